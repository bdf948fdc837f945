package feed_test

import (
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/servertest"
)

// disagreeing starts two nodes that share one broker, and each have one more.
func disagreeing(t *testing.T, url string) map[string]*servertest.Node {
	nodes := map[string]*servertest.Node{}
	for _, name := range []string{"n1", "n2"} {
		n := start(t, name, url)
		join(n, "both", "orders", "refunds")
		join(n, name, "orders", "only-"+name)
		Settle(t, &n.Endpoint)
		nodes[name] = n
	}
	return nodes
}

func TestWatchMovesToAnotherNode(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name    string
		outside bool
		nodes   []string
	}{{"each with its own server", false, nil}, {"on one server", true, nil}, {"named", true, []string{"absent", "n2", "n1"}}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			options := feed.Options{Nodes: c.nodes, Patience: 100 * time.Millisecond}
			if c.outside {
				options.URL = StartNATS(t, &natsserver.Options{}).URL
			}
			nodes := disagreeing(t, options.URL)
			if !c.outside {
				options.URL = nodes["n1"].NATSURL + "," + nodes["n2"].NATSURL
			}
			m := Watch(t, options, nil)
			from := m.Last().Position.Node
			to := map[string]string{"n1": "n2", "n2": "n1"}[from]
			if c.nodes != nil && from != "n2" {
				t.Errorf("began with %s", from)
			}
			nodes[from].Stop()
			m.Await(Told(t, &nodes[to].Endpoint))
			if b := m.Last(); len(b.Updates) != 3 || b.Break != "moved from node "+from+" to node "+to {
				t.Errorf("got %+v", b)
			}
			leave(nodes[to], "both")
			m.Await(Told(t, &nodes[to].Endpoint))
		})
	}
}

func TestWatchKeepsToTheNodesThatItMayFollow(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &natsserver.Options{})
	nodes := disagreeing(t, bus.URL)
	options := feed.Options{URL: bus.URL, Nodes: []string{"n1"}, Patience: time.Millisecond}
	bound := Watch(t, options, nil)
	options.Nodes = []string{"n1", "n2"}
	free := Watch(t, options, nil)
	nodes["n1"].Stop()
	free.Await(Told(t, &nodes["n2"].Endpoint))
	nodes["n1"].Start()
	leave(nodes["n1"], "n1")
	bound.Tells("whole +only-n1 +orders +refunds", "-only-n1 ~orders")
}
