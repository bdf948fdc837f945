package history_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/httpapi"
	"github.com/routelog/routelog/server/internal/local"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/snapshots"
)

var (
	masterA = event.Broker{Cluster: "prod", Name: "broker-a", ID: 0, Addr: "127.0.1.1:10911"}
	slaveA  = event.Broker{Cluster: "prod", Name: "broker-a", ID: 1, Addr: "127.0.1.2:10911"}
	masterB = event.Broker{Cluster: "prod", Name: "broker-b", ID: 0, Addr: "127.0.2.1:10911"}

	operator = event.Caller{Addr: "127.0.9.9:50000", Identity: "key:ops", Verified: true}
)

// world writes a real data directory on a clock of its own, which began a day ago.
type world struct {
	tb    testing.TB
	dir   string
	store *snapshots.Store
	state *projections.State
	now   time.Time
	live  atomic.Pointer[history.Live]
	history.History
}

func newWorld(tb testing.TB) *world {
	tb.Helper()
	w := &world{tb: tb, dir: tb.TempDir(), state: projections.Empty(), now: time.Now().UTC().Truncate(time.Hour).Add(-24 * time.Hour)}
	w.live.Store(&history.Live{Recording: true})
	w.open(snapshots.Options{Node: "n1"})
	w.start()
	return w
}

func (w *world) open(options snapshots.Options) {
	store, err := snapshots.Open(w.dir, options)
	if err != nil {
		w.tb.Fatal(err)
	}
	w.tb.Cleanup(func() { _ = store.Close() })
	w.store = store
	w.History = w.fresh()
}

// fresh returns the history of the running node, with nothing cached.
func (w *world) fresh() *local.History {
	events := query.NewSource(w.store, func() history.Live { return *w.live.Load() })
	return local.New(events, clients.New(events, nil, nil), health.DefaultForgetAfter)
}

// remote returns the same history, read over HTTP.
func (w *world) remote() history.History {
	server := httptest.NewServer(httpapi.New(httpapi.Config{History: w.History}))
	w.tb.Cleanup(server.Close)
	return must(history.Dial(server.URL, history.DialOptions{Client: server.Client()}))(w.tb)
}

// stopped closes the store, and returns the history in its directory.
func (w *world) stopped() history.History {
	if err := w.store.Close(); err != nil {
		w.tb.Fatal(err)
	}
	h := must(history.Open(w.dir))(w.tb)
	w.tb.Cleanup(func() { _ = h.Close() })
	return h
}

// record appends events a second after the last, and returns the position.
func (w *world) record(payloads ...event.Payload) history.Position {
	w.tb.Helper()
	w.now = w.now.Add(time.Second)
	var events []event.Event
	for _, p := range payloads {
		events = append(events, event.Event{Time: w.now, Caller: callerOf(p), Data: p})
	}
	if w.state = projections.Apply(w.state, events...); len(events) > 0 {
		if err := w.store.Append(events, w.state); err != nil {
			w.tb.Fatal(err)
		}
	}
	return seq(w.head())
}

func callerOf(p event.Payload) event.Caller {
	switch d := p.(type) {
	case *event.Registered:
		return event.Caller{Addr: d.Broker.Addr}
	case *event.TopicRemoved, *event.WriteWiped, *event.WriteAdded, *event.KeyPut, *event.Unregistered,
		*event.Drained, *event.Undrained:
		return operator
	}
	return event.Caller{}
}

func (w *world) head() uint64 { return w.store.Head().Position.Seq }

func (w *world) do(c projections.Command) history.Position {
	w.tb.Helper()
	return w.record(projections.Decide(w.state, c)...)
}

func (w *world) start() history.Position {
	return w.do(projections.Start{Node: "n1", Configured: event.DefaultSwitches(), Now: w.now})
}

func (w *world) register(b event.Broker, version int64, topics ...string) history.Position {
	return w.do(registration(b, version, topics...))
}

func (w *world) close(b event.Broker) history.Position {
	return w.do(projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{b}})
}

func (w *world) borrow(b event.Broker, topics ...string) history.Position {
	r := registration(b, 1, topics...)
	r.Lease.Lender = "127.0.0.2:9876"
	return w.do(r)
}

func (w *world) suspect(b event.Broker, restraint event.Restraint, exempt ...string) history.Position {
	suspicion := event.Suspicion{Broker: b, Since: w.now, Cause: "no answer", Restraint: restraint, Exempt: exempt}
	return w.do(projections.Suspect{Suspicion: suspicion, Silent: 6 * time.Second})
}

func (w *world) drain(group string) history.Position {
	return w.do(projections.Drain{Group: group, By: "deploy@ci", Reason: "new disk", Force: true, Now: w.now})
}

// pass lets time go by, and returns the time halfway.
func (w *world) pass(d time.Duration) history.Position {
	w.now = w.now.Add(d)
	return at(w.now.Add(-d / 2))
}

func registration(b event.Broker, version int64, topics ...string) projections.Register {
	r := projections.Register{Broker: b, Lease: event.Lease{DataVersion: event.DataVersion{Counter: version}}}
	for _, topic := range topics {
		r.Topics = append(r.Topics, projections.TopicConfig{Name: topic, Queues: event.Queues{Read: 4, Write: 4, Perm: 6}})
	}
	return r
}

func seq(n uint64) history.Position { return history.Position(fmt.Sprint(n)) }

func at(t time.Time) history.Position { return history.Position(t.Format(time.RFC3339Nano)) }

// must(f())(t) returns f's result, and fails the test on its error.
func must[T any](result T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return result
	}
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func asJSON(tb testing.TB, v any) string {
	return string(must(json.MarshalIndent(v, "", " "))(tb))
}

// allEvents reads every page, and returns the sequence numbers.
func allEvents(tb testing.TB, h history.History, filter history.Filter, limit int) []uint64 {
	tb.Helper()
	var seqs []uint64
	for page := (history.Page{Limit: limit}); ; {
		found := must(h.Events(tb.Context(), filter, page))(tb)
		if limit > 0 && len(found.Events) > limit {
			tb.Fatalf("a page of %d holds %d", limit, len(found.Events))
		}
		for _, e := range found.Events {
			seqs = append(seqs, e.Seq)
		}
		if page.After = found.Next; page.After == "" {
			return seqs
		}
	}
}
