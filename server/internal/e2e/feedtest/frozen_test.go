//go:build unix

package feedtest

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/servertest"
)

// NATS stays frozen until every request is answered, so none can have waited for it.
func TestAFrozenNATSDelaysNobody(t *testing.T) {
	t.Parallel()
	bus := startCluster(t, 1, 1<<20)
	n := servertest.Run(t, "--nats-url", bus.url())
	Settle(t, &n.Endpoint)
	m := Watch(t, feed.Options{URL: bus.url()}, nil)
	bus[0].Freeze()

	conn, topics := n.Dial(), Names("topic", 4000) // more in route messages than a socket holds
	for i, name := range Names("broker", 8) {
		conn.Register(servertest.Broker(name, 0, i), 1, topics...)
		if got := conn.Sketch(topics[0]); !strings.Contains(got, name) {
			t.Fatalf("after %s the route is %q", name, got)
		}
	}
	servertest.Eventually(t, func() error {
		_, shown := servertest.Command(t, "status", "--server", n.HTTPURL)
		return Unless(strings.Contains(shown, "not connected, lag 8"), "status shows:\n%s", shown)
	})

	bus[0].Signal(syscall.SIGCONT)
	m.Await(Told(t, &n.Endpoint))
	if batches := m.Batches(); len(batches) != 9 || m.Last().Break != "" {
		t.Errorf("got %d batches, want the routes and 8 changes", len(batches))
	}
}

func TestWatchLeavesANodeThatFreezes(t *testing.T) {
	t.Parallel()
	frozen, well := servertest.Run(t, "--node", "frozen"), servertest.Run(t, "--node", "well")
	frozen.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds")
	well.Dial().Register(servertest.Broker("b", 0, 2), 1, "orders", "audit")
	Settle(t, &frozen.Endpoint)
	Settle(t, &well.Endpoint)
	m := Watch(t, feed.Options{URL: frozen.NATSURL + "," + well.NATSURL, Patience: time.Second}, nil)
	frozen.Freeze()
	m.Tells("whole +orders +refunds", "break +audit ~orders -refunds")
}
