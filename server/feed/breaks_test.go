package feed_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

// bothServers runs a test with the embedded server, whose stream goes with the data directory, and with
// an outside one, whose stream stays.
func bothServers(t *testing.T, test func(*testing.T, *servertest.Node)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, start(t, "n1", ""))
	})
	t.Run("outside", func(t *testing.T) {
		t.Parallel()
		test(t, start(t, "n1", StartNATS(t, &natsserver.Options{}).URL))
	})
}

// wantBreak checks that a watcher was told of missed changes, and never to start over.
func wantBreak(t *testing.T, m *Mirror) {
	t.Helper()
	told := false
	for _, b := range m.Batches()[1:] {
		told = told || b.Break != ""
		for _, u := range b.Updates {
			if b.Whole || (b.Break != "") != (u.Cause.Kind == feed.Reset) {
				t.Errorf("got %+v", b)
			}
		}
	}
	if !told {
		t.Errorf("no break among:\n%s", m.Story())
	}
}

func TestWatchConvergesAfterARestore(t *testing.T) {
	bothServers(t, func(t *testing.T, n *servertest.Node) {
		m := Watch(t, feed.Options{URL: n.NATSURL}, nil)
		join(n, "a", "orders", "refunds")
		var backup bytes.Buffer
		servertest.Check(t, n.History().Backup(t.Context(), &backup))
		join(n, "b", "orders", "lost")
		leave(n, "a")
		m.Await(Told(t, &n.Endpoint))

		n.Stop()
		servertest.Check(t, os.RemoveAll(n.Config.DataDir))
		_, err := snapshots.Restore(t.Context(), &backup, n.Config.DataDir)
		servertest.Check(t, err)
		n.Start()
		for _, name := range []string{"c", "d", "e"} { // so that the numbers pass the watcher's
			join(n, name, "orders", name)
		}
		told := Told(t, &n.Endpoint)
		if m.Await(told); told["lost"] != nil || told["refunds"] == nil {
			t.Errorf("the restored node routes %v", told)
		}
		wantBreak(t, m)
	})
}

func TestWatchConvergesOnANewLog(t *testing.T) {
	bothServers(t, func(t *testing.T, n *servertest.Node) {
		m := Watch(t, feed.Options{URL: n.NATSURL}, nil)
		join(n, "a", "orders", "refunds")
		m.Tells("whole", "+orders +refunds")
		n.Stop()
		n.Config.DataDir = t.TempDir()
		n.Start()
		m.Tells("whole", "+orders +refunds", "break -orders -refunds")
		join(n, "b", "orders", "audit")
		m.Await(Told(t, &n.Endpoint))
		wantBreak(t, m)
	})
}

func TestWatchConvergesAfterTheStreamIsTrimmed(t *testing.T) {
	t.Parallel()
	n := start(t, "n1", "", func(c *server.Config) { c.NATS.StreamSize = 1 << 20 })
	join(n, "a", "orders", "refunds")
	join(n, "same", "quiet", "still")
	at, routes := saved(t, n)
	leave(n, "a")
	for range 3 {
		join(n, "large", Names(strings.Repeat("x", 200), 1000)...)
		leave(n, "large")
	}
	join(n, "b", "orders", "audit")
	Settle(t, &n.Endpoint)
	m := Watch(t, feed.Options{URL: n.NATSURL, From: at}, routes)
	m.Tells("break +audit ~orders -refunds")
	m.Await(Told(t, &n.Endpoint))
}

func TestWatchConvergesAfterTheStreamIsDeleted(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &natsserver.Options{})
	n := start(t, "n1", bus.URL)
	m := Watch(t, feed.Options{URL: bus.URL}, nil)
	join(n, "a", "orders", "refunds")
	m.Tells("whole", "+orders +refunds")

	// The watcher is kept busy with one change while the next is stored and lost.
	release := m.Hold()
	join(n, "b", "orders", "audit")
	Settle(t, &n.Endpoint)
	_, js := Connect(t, bus.URL)
	servertest.Check(t, js.DeleteConsumer(t.Context(), "ROUTELOG_n1", consumerOf(t, bus.URL)))
	leave(n, "a")
	Settle(t, &n.Endpoint)
	servertest.Check(t, js.DeleteStream(t.Context(), "ROUTELOG_n1"))
	release()
	m.Await(Told(t, &n.Endpoint))
	wantBreak(t, m)
}

func TestWatchMissesNothingWhenItsConsumerIsDeleted(t *testing.T) {
	bothServers(t, func(t *testing.T, n *servertest.Node) {
		m := Watch(t, feed.Options{URL: n.NATSURL}, nil)
		_, js := Connect(t, n.NATSURL)
		servertest.Check(t, js.DeleteConsumer(t.Context(), "ROUTELOG_n1", consumerOf(t, n.NATSURL)))
		join(n, "a", "orders", "refunds")
		leave(n, "a")
		m.Tells("whole", "+orders +refunds", "-orders -refunds")
	})
}

func consumerOf(t *testing.T, url string) (name string) {
	_, js := Connect(t, url)
	stream, err := js.Stream(t.Context(), "ROUTELOG_n1")
	servertest.Check(t, err)
	servertest.Eventually(t, func() error {
		for name = range stream.ConsumerNames(t.Context()).Name() {
		}
		return Unless(name != "", "the stream has no consumer")
	})
	return name
}
