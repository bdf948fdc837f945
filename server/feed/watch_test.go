package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/servertest"
)

func TestWatchGivesCurrentRoutesThenEachChange(t *testing.T) {
	t.Parallel()
	n := start(t, "n1", "")
	join(n, "a", "orders", "refunds")
	Settle(t, &n.Endpoint)
	all := Watch(t, feed.Options{URL: n.NATSURL}, nil)
	some := Watch(t, feed.Options{URL: n.NATSURL, Topics: []string{"audit", "refunds", "unknown"}}, nil)
	join(n, "b", "orders", "audit")
	join(n, "c", "other", "orders")
	leave(n, "a")
	all.Tells("whole +orders +refunds", "+audit ~orders", "~orders +other", "~orders -refunds")
	some.Tells("whole +refunds", "+audit", "", "-refunds")
	all.Await(Told(t, &n.Endpoint))
}

func TestWatchFiltersAListOfTopicsTooLongToSend(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &natsserver.Options{MaxPayload: 2048})
	n, topics := start(t, "n1", bus.URL), Names("topic", 600)
	join(n, "a", topics...)
	want := Told(t, &n.Endpoint)
	delete(want, topics[0])
	Settle(t, &n.Endpoint)
	Watch(t, feed.Options{URL: bus.URL, Topics: topics[1:]}, nil).Await(want)
}

// saved returns a watcher's position, as read back from JSON, and its routes, and stops it.
func saved(t *testing.T, n *servertest.Node) (at feed.Position, routes Routes) {
	m, routes := Watch(t, feed.Options{URL: n.NATSURL}, nil), Told(t, &n.Endpoint)
	m.Await(routes)
	m.Stop()
	text, err := json.Marshal(m.Last().Position)
	servertest.Check(t, errors.Join(err, json.Unmarshal(text, &at)))
	return at, routes
}

func TestWatchResumesFromASavedPosition(t *testing.T) {
	t.Parallel()
	n := start(t, "n1", "")
	empty, _ := saved(t, n)
	join(n, "a", "orders", "refunds")
	at, routes := saved(t, n)
	join(n, "b", "orders", "audit")
	n.Restart()
	leave(n, "a")
	m := Watch(t, feed.Options{URL: n.NATSURL, From: at}, routes)
	m.Tells("+audit ~orders", "~orders -refunds")
	m.Await(Told(t, &n.Endpoint))
	Watch(t, feed.Options{URL: n.NATSURL, From: empty}, nil).Tells("+orders +refunds", "+audit ~orders", "~orders -refunds")

	// A position that this node never had.
	other := start(t, "n1", "")
	join(other, "c", "new", "orders")
	Settle(t, &other.Endpoint)
	Watch(t, feed.Options{URL: other.NATSURL, From: at}, routes).Tells("whole break +new +orders")
}

func TestWatchGetsEveryChangeMadeWhileNATSWasStopped(t *testing.T) {
	t.Parallel()
	bus, log := StartNATS(t, &natsserver.Options{}), new(servertest.Buffer)
	n := start(t, "n1", bus.URL)
	m := Watch(t, feed.Options{URL: bus.URL, Logger: slog.New(slog.NewTextHandler(log, nil))}, nil)
	join(n, "a", "orders", "refunds")
	m.Tells("whole", "+orders +refunds")

	bus.Stop()
	join(n, "b", "orders", "audit")
	leave(n, "a")
	if got := n.Dial().Sketch("orders"); !strings.HasPrefix(got, "b ") {
		t.Errorf("without NATS the route is %q", got)
	}
	servertest.Eventually(t, func() error {
		f := n.Status().Live.Feed
		return Unless(!f.Connected && f.Lag >= 2 && f.Error != "" && strings.Contains(log.String(), "unreachable"), "status has %+v, and Watch logged %q", f, log)
	})
	n.Restart()
	join(n, "a", "orders", "refunds")
	bus.Start()
	leave(n, "b")

	m.Tells("whole", "+orders +refunds", "+audit ~orders", "~orders -refunds", "~orders +refunds", "-audit ~orders")
	m.Await(Told(t, &n.Endpoint))
	// A node that is still catching up counts as paused, until Watch next asks how it is.
	servertest.Eventually(t, func() error {
		text := log.String()
		return Unless(strings.Count(text, "unreachable") == 1 && strings.Contains(text, "following again"), "Watch logged:\n%s", text)
	})
}

func TestWatchEnds(t *testing.T) {
	t.Parallel()
	n, enough := start(t, "n1", ""), errors.New("enough")
	fail := func(feed.Batch) error { return enough }
	if err := feed.Watch(t.Context(), feed.Options{URL: n.NATSURL}, fail); !errors.Is(err, enough) {
		t.Errorf("when its handler fails: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := feed.Watch(ctx, feed.Options{URL: n.NATSURL}, func(feed.Batch) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("when it is cancelled: %v", err)
	}
	n.Stop()
	if err := feed.Watch(t.Context(), feed.Options{URL: n.NATSURL}, fail); !strings.Contains(fmt.Sprint(err), "connect to NATS") {
		t.Errorf("when nothing listens: %v", err)
	}
}
