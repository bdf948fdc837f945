package publisher_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

func ask(t *testing.T, nc *nats.Conn, what feed.Get, body string, reply any) {
	t.Helper()
	m, err := nc.Request(feed.GetSubject("n1", what), []byte(body), servertest.Patience)
	servertest.Check(t, err)
	servertest.Check(t, json.Unmarshal(m.Data, reply))
}

func TestGetRoute(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{MaxPayload: 1024})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	nc, _ := Connect(t, bus.URL)
	for _, group := range Names("broker", 10) {
		n.Register(group, "everywhere", "on."+group)
	}
	for _, c := range []struct {
		topic, problem string
	}{{"on.broker-00001", ""}, {"unknown", ""}, {"everywhere", "too large"}, {"", "name of a topic"}, {strings.Repeat("x", 1000), "name of a topic"}} {
		var reply feed.RouteReply
		ask(t, nc, feed.GetRoute, c.topic, &reply)
		if reply.Seq != 10 || !strings.Contains(reply.Error, c.problem) {
			t.Errorf("%q: %+v", c.topic, reply)
		}
		if c.problem == "" {
			servertest.Check(t, Routes{reply.Topic: reply.Route}.Equal(Routes{c.topic: n.Routes()[c.topic]}))
		}
	}
}

func TestPagesStayAtOnePosition(t *testing.T) {
	t.Parallel()
	bus := StartNATS(t, &server.Options{MaxPayload: 2048})
	n := StartNode(t, publisher.Config{URL: bus.URL})
	nc, _ := Connect(t, bus.URL)
	n.Register("a", Names("topic", 1000)...)
	n.Settle()
	var first feed.Page
	ask(t, nc, feed.GetRoutes, "", &first)
	n.Do(Hangup("a"))
	n.Stop() // and with it any pages kept ready
	n.Start()
	n.Settle()

	topics := len(first.Queues[0].Topics)
	for part := 2; part <= first.Parts; part++ {
		var page feed.Page
		ask(t, nc, feed.GetRoutes, fmt.Sprintf(`{"seq":%d,"id":%q,"part":%d}`, first.Seq, first.ID, part), &page)
		if page.Header != first.Header || page.Part != part {
			t.Fatalf("part %d is %+v", part, page)
		}
		topics += len(page.Queues[0].Topics)
	}
	if topics != 1000 || first.Parts < 5 {
		t.Errorf("%d topics in %d parts", topics, first.Parts)
	}
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	nc, _ := Connect(t, n.URL())
	n.Register("a", "orders", "refunds")
	for body, want := range map[string]string{
		`orders`:                 "must be empty, or JSON",
		`{"part":-1}`:            "must be empty, or JSON",
		`{"seq":1,"id":"short"}`: "must be empty, or JSON",
		`{"part":2}`:             "no part 2 of 1",
		`{"seq":1}`:              "does not hold event 1",
		`{"seq":99}`:             "does not hold event 99",
	} {
		var page feed.Page
		if ask(t, nc, feed.GetRoutes, body, &page); !strings.Contains(page.Error, want) || page.Node != "n1" {
			t.Errorf("%s: got %+v, want %q", body, page, want)
		}
	}
}

func TestStatusNamesTheLastChange(t *testing.T) {
	t.Parallel()
	var unrecorded atomic.Bool
	n := StartNode(t, publisher.Config{Recording: func() bool { return !unrecorded.Load() }})
	nc, _ := Connect(t, n.URL())
	n.Register("a", "orders", "refunds")
	change := n.Store.Head().Position
	n.Do(projections.Heartbeat{Holder: Holder("a"), Code: 904})
	n.Settle()

	var s feed.Status
	ask(t, nc, feed.GetStatus, fmt.Sprintf(`{"seq":2,"id":%q}`, n.Store.Head().Position.ID), &s)
	if s.ID != change.ID || s.Offset != 1 || s.Stream != "ROUTELOG_n1" || s.Log != n.Store.Log().ID().String() || s.Paused || !s.Known {
		t.Errorf("got %+v", s)
	}
	unrecorded.Store(true)
	ask(t, nc, feed.GetStatus, fmt.Sprintf(`{"seq":2,"id":%q}`, change.ID), &s)
	if !s.Paused || s.Known || n.Status().State != publisher.Paused {
		t.Errorf("got %+v and %+v", s, n.Status())
	}
}

func TestWatchLeavesANodeThatIsNotRecording(t *testing.T) {
	t.Parallel()
	var unrecorded atomic.Bool
	bus := StartNATS(t, &server.Options{})
	first := StartNode(t, publisher.Config{URL: bus.URL, Recording: func() bool { return !unrecorded.Load() }})
	first.Register("a", "orders", "refunds")
	first.Settle()
	m := Watch(t, feed.Options{URL: bus.URL, Patience: time.Millisecond}, nil)
	second := StartNode(t, publisher.Config{URL: bus.URL, Node: "n2"})
	second.Register("b", "orders", "audit")
	second.Settle()
	unrecorded.Store(true)
	m.Tells("whole +orders +refunds", "break +audit ~orders -refunds")
}

func TestRoutesThatAllDifferDoNotRepeatTheirEntries(t *testing.T) {
	t.Parallel()
	n, topics := StartNode(t, publisher.Config{}), Names("topic", 256)
	for g, group := range Names("broker", 16) {
		r := n.Registration(group, topics...)
		for i := range r.Topics {
			r.Topics[i].Write <<= i >> (g % 8) & 1
		}
		n.Do(r)
	}
	n.Settle()
	nc, _ := Connect(t, n.URL())
	var page feed.Page
	if ask(t, nc, feed.GetRoutes, "", &page); page.Parts != 1 || len(page.Queues) != 2*16 {
		t.Errorf("%d parts, the first with %d lists of topics", page.Parts, len(page.Queues))
	}
	Watch(t, feed.Options{URL: n.URL()}, nil).Await(n.Routes())
}
