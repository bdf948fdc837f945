package namesrv

import (
	"net/netip"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
)

func TestHowLongAUseIsWaitedFor(t *testing.T) {
	drainedAt := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(seconds int) lookups.Millis {
		return lookups.MillisOf(drainedAt.Add(time.Duration(seconds) * time.Second))
	}
	tables := &event.Tables{
		Groups:  []event.Group{{Name: "a", Cluster: "prod", Clusters: []string{"prod"}}},
		Brokers: []event.Live{{Broker: event.Broker{Cluster: "prod", Name: "a", Addr: "127.0.1.1:10911"}}},
		Entries: []event.Entry{{Group: "a", Reported: event.Queues{Read: 4, Write: 4, Perm: 6}, Perm: 4}},
		Rows:    []event.Row{{0}},
		Topics:  []event.Topic{{Name: "a"}, {Name: "orders"}, {Name: "prod"}},
		Drains:  []event.Drain{{Group: "a", Since: drainedAt}},
	}
	state := projections.Restore(tables)
	proxy := netip.MustParseAddr("127.0.0.2")
	plain := netip.MustParseAddr("127.0.0.3")

	// Times are in seconds after the drain. A client that polls after it is given the new route.
	for name, c := range map[string]struct {
		host             netip.Addr
		topic            string
		first, last, now int
		want             drainwire.Why
	}{
		"a client that has polled":          {host: plain, topic: "orders", first: -60, last: 10, now: 11},
		"a proxy that has not":              {host: proxy, topic: "orders", first: -60, last: -5, now: 100, want: drainwire.OldRoute},
		"a proxy that has just polled":      {host: proxy, topic: "orders", first: -60, last: 10, now: 44, want: drainwire.BehindProxy},
		"a proxy whose clients have too":    {host: proxy, topic: "orders", first: -60, last: 10, now: 46},
		"a route that a proxy may have had": {host: proxy, topic: "orders", first: 100, last: 100, now: 101, want: drainwire.BehindProxy},
		"a route that it cannot have had":   {host: proxy, topic: "orders", first: 400, last: 400, now: 401},
		"its one lookup of the cluster":     {host: proxy, topic: "prod", first: -30, last: -30, now: 6},
		"its one lookup of the broker":      {host: proxy, topic: "a", first: -30, last: -30, now: 6},
		"its next lookup of the broker":     {host: proxy, topic: "a", first: -30, last: 5, now: 6},
		"a sender to the broker's topic":    {host: plain, topic: "a", first: -90, last: -5, now: 6, want: drainwire.OldRoute},
	} {
		search := holderSearch{state: state, group: "a", now: at(c.now).Time(), proxies: []netip.Addr{proxy}}
		judge := search.judgeOf(c.topic)
		use := lookups.Use{Client: &lookups.Client{Caller: lookups.Caller{Host: c.host}}, First: at(c.first), Last: at(c.last)}
		told := lookups.Told{At: use.First, Route: lookups.FingerprintOf([]byte("the old route"))}
		if c.last > 0 {
			told = lookups.Told{At: use.Last, Route: judge.presentRoute(routes.Options{})}
		}
		use.Told = []lookups.Told{told}
		if got := judge.whyHeld(&use); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
