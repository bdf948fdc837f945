package server_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// subscribe returns a function that waits for a plain NATS subscriber's next message about any topic.
func subscribe(t *testing.T, e *st.Endpoint) (next func() string) {
	t.Helper()
	e.AwaitMetric("routelog_feed_connected", 1)
	conn, err := nats.Connect(e.NATSURL)
	st.Check(t, err)
	t.Cleanup(conn.Close)
	sub, err := conn.SubscribeSync("routelog.*.route.*")
	st.Check(t, err)
	st.Check(t, conn.Flush())
	return func() string {
		t.Helper()
		msg, err := sub.NextMsg(st.Patience)
		st.Check(t, err)
		var m struct {
			Topic, Change string
			Cause         struct{ Kind, Broker string }
		}
		st.Check(t, json.Unmarshal(msg.Data, &m))
		return fmt.Sprint(m.Topic, " ", m.Change, " ", m.Cause.Kind, " ", m.Cause.Broker)
	}
}

func TestAFrozenBrokerExpiresOnItsOwnTimeout(t *testing.T) {
	t.Parallel()
	n := st.Start(t, st.WithNATS, func(c *server.Config) { c.ScanInterval = time.Hour })
	next := subscribe(t, &n.Endpoint)
	a, b, frozen, lively := masterA, masterB, n.Dial(), n.Dial()
	a.Timeout, b.Timeout = 3*time.Second, 3*time.Second
	lively.Register(b, 1, "T", "U")
	frozen.Register(a, 1, "T", "V")
	st.Eventually(t, func() error {
		st.Check(t, lively.Send(t.Context(), b.QueryDataVersion(remoting.DataVersion{Counter: 1})))
		if lively.Lookup("V") != "" {
			return fmt.Errorf("%s is still routed", a.Name)
		}
		return nil
	})
	lively.WantRoute("T", onlyB)
	b.Timeout = time.Hour // it sends no more heartbeats
	lively.Register(b, 2, "last")
	<-frozen.Done()

	for _, want := range []string{
		"T created broker.registered b", "U created broker.registered b", "T updated broker.registered a", "V created broker.registered a",
		"T updated broker.expired a", "V deleted broker.expired a", "last created broker.registered b",
	} {
		st.Equal(t, next(), want)
	}
	st.Equal(t, len(n.Events(string(event.BrokerExpired), string(event.ChannelClosed))), 1)
}

func TestClosingAnOlderConnectionKeepsTheRoute(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	old := n.Dial()
	old.Register(masterA, 1, "T", "U")
	old.Register(masterB, 1, "U", "V") // its removal shows that the close was handled
	c := n.Dial()
	c.Register(masterA, 1, "T", "U")
	old.Must(masterA.QueryDataVersion(remoting.DataVersion{Counter: 1}))
	st.Check(t, old.Close())
	c.AwaitRoute("V", "")
	c.WantRoute("T", onlyA)
	n.Restart()
	n.Dial().WantRoute("T", onlyA)
}

func TestAClosedConnectionTakesAllItsBrokers(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	c := n.Dial()
	for _, b := range []remoting.Broker{masterA, slaveA, masterB} {
		c.Register(b, 1, "T", "U")
	}
	st.Check(t, c.Close())
	n.Dial().AwaitRoute("T", "")
	closed := logged[*event.Closed](&n.Endpoint)
	st.Equal(t, [2]int{len(closed), len(closed[0].Removed)}, [2]int{1, 3})
	n.AwaitMetric(`routelog_broker_removals_total{cause="closed"}`, 3)
}

func TestAnIdleConnectionLeavesItsBrokerToTheLease(t *testing.T) {
	t.Parallel()
	n := st.Start(t, func(c *server.Config) { c.IdleTimeout = 2 * time.Second })
	n.Dial().Register(masterA, 1, "T", "U")
	closed := awaitClose(t, n)
	st.Equal(t, closed.Reason, event.ReasonIdle)
	st.Equal(t, [2]int{len(closed.Kept), len(closed.Removed)}, [2]int{1, 0})
}

func TestEverySignOfLifeIsAnEventAndLookupsAreNone(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	c := n.Dial()
	for _, req := range []*remoting.Frame{
		masterA.Register(st.Body(1, "T", "U")), masterA.Register(st.Body(1, "T", "U")), masterA.Heartbeat(),
		masterA.QueryDataVersion(remoting.DataVersion{}), masterB.Heartbeat(), remoting.NewRequest(remoting.GetRoute, "topic", "T"),
	} {
		c.Must(req)
	}
	var got []string
	for _, e := range n.Events("broker") {
		got = append(got, fmt.Sprint(e.Kind(), " ", e.Quiet(), " ", e.Caller.Language, " ", e.Caller.Version))
	}
	st.Equal(t, got, []string{
		"broker.registered false GO 513", "broker.registered true GO 513", "broker.heartbeat true GO 513", "broker.heartbeat true GO 513",
	})
}
