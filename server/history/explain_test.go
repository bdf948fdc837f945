package history_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

const (
	routed = "orders is routed to broker-a, with 4 queues to read and 4 to write."
	unsent = "orders is routed to broker-a, with 4 queues to read and 0 to write. Producers cannot send to it."
	ops    = "key:ops at 127.0.9.9:50000"
)

// Each story begins with event 1, the start, and event 2, broker-a joining with orders and refunds.
// It wants the summary, then each finding as code@event.
var stories = map[string]struct {
	play func(w *world) history.Position
	want []string
}{
	"healthy": {func(*world) history.Position { return "2" }, []string{routed}},
	"last broker closed": {func(w *world) history.Position { return w.close(masterA) }, []string{
		"orders has no route. It lost broker-a, whose last broker left when its connection closed.",
		"left@3 It lost broker-a, whose last broker left when its connection closed."}},
	"one of two groups expired": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		return w.do(projections.Expire{Holder: projections.HolderOf(masterB), Silent: 2 * time.Minute})
	}, []string{routed, "left@4 It lost broker-b, whose last broker expired after 2m0s of silence."}},
	"a restart is forgotten": {func(w *world) history.Position {
		w.close(masterA)
		return w.register(masterA, 1, "orders", "refunds")
	}, []string{routed}},
	"deleted": {func(w *world) history.Position { return w.do(projections.DeleteTopic{Topic: "orders"}) }, []string{
		"orders has no route. It was deleted from broker-a by " + ops + ".",
		"deleted@3 It was deleted from broker-a by " + ops + "."}},
	"deleted, and then many refusals and other changes": {func(w *world) history.Position {
		w.do(projections.DeleteTopic{Topic: "orders"})
		w.record(slices.Repeat([]event.Payload{&event.Refused{Code: 217, Topic: "orders"}, &event.WriteWiped{Group: "broker-a"}}, 600)...)
		return w.close(masterA)
	}, []string{
		"orders has no route. It was deleted from broker-a by " + ops + ".",
		"deleted@3 It was deleted from broker-a by " + ops + "."}},
	"brought back": {func(w *world) history.Position {
		w.do(projections.DeleteTopic{Topic: "orders"})
		return w.register(masterA, 1, "orders", "refunds")
	}, []string{routed,
		"brought_back@4 It was deleted by " + ops + " in event 3, and brought back on broker-a by a registration of broker-a/0 (127.0.1.1:10911)."}},
	"wiped": {func(w *world) history.Position { return w.do(projections.WipeWrite{Group: "broker-a"}) }, []string{unsent,
		"wiped@3 The write permission of broker-a was wiped by " + ops + ", so producers skip it."}},
	"wipe lifted by a registration": {func(w *world) history.Position {
		w.do(projections.WipeWrite{Group: "broker-a"})
		return w.register(masterA, 2, "orders", "refunds", "%RETRY%g")
	}, []string{routed, "wipe_lifted@4 The wipe of broker-a by " + ops + " in event 3 was lifted by a registration of " +
		"broker-a/0 (127.0.1.1:10911) with a new data version; --sticky-wipe prevents that."}},
	"wipe lifted on purpose": {func(w *world) history.Position {
		w.do(projections.WipeWrite{Group: "broker-a"})
		return w.do(projections.AddWrite{Group: "broker-a"})
	}, []string{routed}},
	"masterless": {func(w *world) history.Position {
		w.register(slaveA, 1, "orders", "refunds")
		return w.do(projections.Unregister{Broker: masterA})
	}, []string{unsent, "masterless@4 broker-a has no master, so producers skip it. Its master was unregistered by " + ops + "."}},
	"silent": {func(w *world) history.Position {
		moment := w.pass(3 * time.Minute)
		w.register(masterA, 1, "orders", "refunds")
		return moment
	}, []string{routed, "silent@0 broker-a/0 (127.0.1.1:10911) has been silent for 1m30s. It stays in the route until it expires."}},
	"silent by the node's own timeout": {func(w *world) history.Position {
		w.record(&event.Started{Node: "n1", TimeoutMillis: 10_000})
		w.register(masterA, 1, "orders", "refunds")
		return w.pass(12 * time.Second)
	}, []string{routed, "silent@0 broker-a/0 (127.0.1.1:10911) has been silent for 6s. It stays in the route until it expires."}},
	"recovered": {func(w *world) history.Position { return w.start() }, []string{routed,
		"recovered@3 broker-a/0 (127.0.1.1:10911) was recovered when this node started, and has not been heard from since."}},
	"no longer named": {func(w *world) history.Position {
		r := registration(masterA, 2, "refunds", "other")
		r.Unnamed = []string{"orders"}
		return w.do(r)
	}, []string{routed,
		"unnamed@0 The registrations of broker-a no longer name it. It lingers here until it is deleted, or swept after the broker next connects."}},
	"swept": {func(w *world) history.Position {
		return w.do(projections.Retract{Broker: masterA, Topics: []string{"orders"}})
	}, []string{
		"orders has no route. It was swept from broker-a, whose registrations had stopped naming it.",
		"swept@3 It was swept from broker-a, whose registrations had stopped naming it."}},
	"node stopped": {func(w *world) history.Position {
		w.do(projections.Stop{})
		moment := w.pass(19 * time.Second)
		w.start()
		return moment
	}, []string{routed, "node_down@3 This node was stopped for 20s, and answered no client. These are the tables that it stopped with."}},
	"node crashed": {func(w *world) history.Position {
		moment := w.pass(19 * time.Second)
		w.start()
		return moment
	}, []string{routed, "node_down@3 This node may have been down: it crashed some time in the 20s between its last event and its next start."}},
	"the event before a crash": {func(w *world) history.Position { w.start(); return "2" }, []string{routed}},
	"gap": {func(w *world) history.Position {
		since, moment := w.now, w.pass(19*time.Second)
		w.record(&event.Rebased{Reason: event.RebaseGap, Since: since, Tables: *w.state.Tables()})
		return moment
	}, []string{routed, "not_recording@3 This node has no record of the 20s around this moment, so the route may have changed meanwhile."}},
	"not recording now": {func(w *world) history.Position {
		w.live.Store(&history.Live{Reason: "disk full", Since: w.now})
		return w.pass(time.Second)
	}, []string{routed, "not_recording@0 This node is not recording: disk full. It still routes, so the route may have changed since."}},
	"not ready": {func(w *world) history.Position {
		return w.do(projections.UpdateConfig{Set: []event.Pair{{Key: "needWaitForService", Value: "true"}}})
	}, []string{"orders is in the tables, but clients get no route: the node is not ready.",
		"not_ready@0 Clients are turned away: with needWaitForService, the node answers no lookup for 45s after it starts."}},
	"name clash": {func(w *world) history.Position {
		return w.register(event.Broker{Cluster: "test", Name: "broker-a", ID: 1, Addr: "127.0.3.1:10911"}, 1, "x", "y")
	}, []string{routed, "clash@0 The name broker-a is claimed by clusters prod and test, whose brokers overwrite each other."}},
	"not yet": {func(*world) history.Position { return "1" }, []string{
		"orders has no route: this node had never seen it.", "never_seen@0 No broker had registered it.", "later@2 It first appears 1s later, on broker-a."}},
}

func TestExplainNamesEachCause(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.register(masterA, 1, "orders", "refunds")
			why := must(w.Explain(t.Context(), "orders", story.play(w)))(t)
			got := []string{why.Summary}
			for _, f := range why.Findings {
				var cause uint64
				if f.Event != nil {
					cause = f.Event.Seq
				}
				got = append(got, fmt.Sprintf("%s@%d %s", f.Code, cause, f.Text))
			}
			equal(t, "explanation", got, story.want)
			equal(t, "found", why.Found, strings.Contains(why.Summary, "is routed"))
		})
	}
}

func TestExplainOffersNearNames(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "Order", "%RETRY%orders-billing", "refunds", "订单")
	for asked, want := range map[string][]string{
		"ordres": {"Order", "orders"}, "ORDERS": {"orders", "Order", "%RETRY%orders-billing"}, "订里": {"订单"}, "payments": {},
	} {
		equal(t, asked, must(w.Explain(t.Context(), asked, ""))(t).Near, want)
	}
}

func TestExplainKeepsTheEventThatWroteEachEntry(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	for range 30 {
		w.close(masterB)
		w.register(masterB, 1, "orders", "refunds")
	}
	why := must(w.Explain(t.Context(), "orders", seq(w.head())))(t)
	if len(why.Events) != 11 || why.Events[0].Seq != 2 || why.Events[10].Seq != w.head() {
		t.Fatalf("want event 2 and the last ten, got %s", asJSON(t, why.Events))
	}
	equal(t, "summary", why.Events[0].Summary, "broker-a/0 (127.0.1.1:10911) joined with 2 topics; set orders (4 read, 4 write, perm 6)")
}
