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
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

const (
	routed = "orders is routed to broker-a, with 4 queues to read and 4 to write."
	unsent = "orders is routed to broker-a, with 4 queues to read and 0 to write. Producers cannot send to it."
	closed = "It lost broker-a when the last broker there, broker-a/0 (127.0.1.1:10911), lost its connection."
	ops    = "key:ops at 127.0.9.9:50000"

	routedToBoth = "orders is routed to broker-a and broker-b, with 8 queues to read and 8 to write."
	halfWritable = "orders is routed to broker-a and broker-b, with 8 queues to read and 4 to write."
	suspectA     = "broker-a/0 (127.0.1.1:10911) is suspect: it fails its probes (no answer). "
)

const cameBack = "It lost broker-a when the last broker there, broker-a/0 (127.0.1.1:10911), lost its connection. " +
	"broker-a came back without it."

// Each story begins with event 1, the start, and event 2, broker-a joining with orders and refunds.
// It wants the summary, then each finding as code@event.
var stories = map[string]struct {
	play func(w *world) history.Position
	want []string
}{
	"healthy": {func(*world) history.Position { return "2" }, []string{routed}},
	"last broker closed": {func(w *world) history.Position { return w.close(masterA) }, []string{
		"orders has no route. " + closed,
		"left@3 " + closed}},
	"one of two groups expired": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		return w.do(projections.Expire{Holder: projections.HolderOf(masterB), Silent: 2 * time.Minute})
	}, []string{routed, "left@4 It lost broker-b when the last broker there, broker-b/0 (127.0.2.1:10911), expired after 2m of silence. Clients were sent to it for all that time."}},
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
		"brought_back@4 It was deleted by " + ops + " in event 3, and brought back on broker-a by a registration of broker-a/0 (127.0.1.1:10911), which still has it."}},
	"created anew": {func(w *world) history.Position {
		w.do(projections.DeleteTopic{Topic: "orders"})
		return w.register(masterA, 2, "orders", "refunds")
	}, []string{routed,
		"brought_back@4 It was deleted by " + ops + " in event 3, and created anew on broker-a/0 (127.0.1.1:10911): " +
			"by a producer's send through TBW102, as autoCreateTopicEnable allows, or by updateTopic."}},
	"came back without it": {func(w *world) history.Position {
		w.close(masterA)
		return w.register(masterA, 1, "audit", "refunds")
	}, []string{
		"orders has no route. " + cameBack,
		"left@3 " + cameBack}},
	"wiped": {func(w *world) history.Position { return w.do(projections.WipeWrite{Group: "broker-a"}) }, []string{unsent,
		"wiped@3 The write permission of broker-a was wiped by " + ops + ", so producers skip it. A change to the broker's topics can undo that."}},
	"wipe lifted by a registration": {func(w *world) history.Position {
		w.do(projections.WipeWrite{Group: "broker-a"})
		return w.register(masterA, 2, "orders", "refunds", "%RETRY%g")
	}, []string{routed, "wipe_lifted@4 The wipe of broker-a by " + ops + " in event 3 was undone by a registration of " +
		"broker-a/0 (127.0.1.1:10911) with a new data version. " +
		"The broker had gained %RETRY%g, as it does when consumer group g first connects. --sticky-wipe prevents this."}},
	"wipe lifted on purpose": {func(w *world) history.Position {
		w.do(projections.WipeWrite{Group: "broker-a"})
		return w.do(projections.AddWrite{Group: "broker-a"})
	}, []string{routed}},
	"suspect": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		return w.suspect(masterA, "")
	}, []string{halfWritable, "suspect@4 " + suspectA + "It is taken out of writes, so producers skip it. Consumers keep their queues."}},
	"suspect, and the last writable": {func(w *world) history.Position { return w.suspect(masterA, "") }, []string{routed,
		"suspect_writable@3 " + suspectA + "It stays writable, because no healthy broker takes this topic's writes."}},
	"suspect, and exempt": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		return w.suspect(masterA, "", "ord*")
	}, []string{routedToBoth, "suspect_writable@4 " + suspectA + "It stays writable, because the topic matches --failover-exempt."}},
	"observed": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		return w.suspect(masterA, event.RestraintObserve)
	}, []string{routedToBoth, "suspect@4 " + suspectA +
		"This node only observes, so the route is unchanged. With --failover on, it would be taken out of writes."}},
	"observed, and ordered": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		w.do(projections.PutKV{Namespace: projections.OrderNamespace, Key: "orders", Value: "broker-a:4"})
		return w.suspect(masterA, event.RestraintObserve)
	}, []string{routedToBoth, "suspect_writable@5 " + suspectA + "This node only observes, so the route is unchanged. " +
		"With --failover on, it would stay writable too, because the topic is ordered or static, and a shorter list of queues would move its sharding keys."}},
	"suspect, and then expired": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		w.suspect(masterB, "")
		return w.do(projections.Expire{Holder: projections.HolderOf(masterB), Silent: 2 * time.Minute})
	}, []string{routed, "left@5 It lost broker-b when the last broker there, broker-b/0 (127.0.2.1:10911), expired after 2m of silence. " +
		"Suspicion had already taken it out of writes."}},
	"a suspicion hides nothing older": {func(w *world) history.Position {
		w.do(projections.DeleteTopic{Topic: "orders"})
		w.register(masterA, 1, "orders", "refunds")
		w.register(masterB, 1, "orders", "refunds")
		w.suspect(masterA, "")
		return w.do(projections.Clear{Broker: masterA})
	}, []string{routedToBoth,
		"brought_back@4 It was deleted by " + ops + " in event 3, and brought back on broker-a by a registration of broker-a/0 (127.0.1.1:10911), which still has it."}},
	"drained, and restarted": {func(w *world) history.Position {
		w.drain("broker-a")
		w.close(masterA)
		return w.register(masterA, 2, "orders", "refunds")
	}, []string{unsent,
		"drained@3 broker-a was drained by deploy@ci (" + ops + "), so producers skip it until 'routelog undrain'. The reason given: new disk"}},
	"undrained": {func(w *world) history.Position {
		w.drain("broker-a")
		return w.do(projections.Undrain{Group: "broker-a"})
	}, []string{routed}},
	"a loan ended": {func(w *world) history.Position {
		w.borrow(masterB, "orders", "refunds")
		return w.do(projections.Expire{Holder: projections.HolderOf(masterB)})
	}, []string{routed,
		"left@4 It lost broker-b when the last broker there, broker-b/0 (127.0.2.1:10911), does not reach this node, and its loan from peer 127.0.0.2:9876 has ended."}},
	"masterless": {func(w *world) history.Position {
		w.register(slaveA, 1, "orders", "refunds")
		return w.do(projections.Unregister{Broker: masterA})
	}, []string{unsent, "masterless@4 broker-a has no master, so producers skip it. " +
		"Its master, broker-a/0 (127.0.1.1:10911), unregistered (the request came from " + ops + ")."}},
	"silent": {func(w *world) history.Position {
		moment := w.pass(3 * time.Minute)
		w.register(masterA, 1, "orders", "refunds")
		return moment
	}, []string{routed, "silent@0 broker-a/0 (127.0.1.1:10911) has been silent for 1m30s. Clients are sent to it until that reaches 2m."}},
	"silent by the node's own timeout": {func(w *world) history.Position {
		w.record(&event.Started{Node: "n1", TimeoutMillis: 10_000})
		w.register(masterA, 1, "orders", "refunds")
		return w.pass(12 * time.Second)
	}, []string{routed, "silent@0 broker-a/0 (127.0.1.1:10911) has been silent for 6s. Clients are sent to it until that reaches 10s."}},
	"frozen, though not yet for long": {func(w *world) history.Position {
		w.register(masterB, 1, "orders", "refunds")
		moment := w.pass(38 * time.Second)
		w.register(masterB, 1, "orders", "refunds")
		w.pass(79 * time.Second)
		w.do(projections.Expire{Holder: projections.HolderOf(masterA), Silent: 2 * time.Minute})
		w.do(projections.Expire{Holder: projections.HolderOf(masterB), Silent: 2 * time.Minute})
		return moment
	}, []string{"orders is routed to broker-a and broker-b, with 8 queues to read and 8 to write.",
		"silent@5 broker-a/0 (127.0.1.1:10911) has been silent for 20s, and was not heard from again. Clients are sent to it for another 1m40s, until it is removed."}},
	"about to crash": {func(w *world) history.Position {
		moment := w.pass(20 * time.Second)
		w.close(masterA)
		return moment
	}, []string{routed}},
	"turned away, then let in": {func(w *world) history.Position {
		w.close(masterA)
		moment := w.register(masterA, 1, "orders")
		w.pass(29 * time.Second)
		w.register(masterA, 1, "orders", "refunds")
		return moment
	}, []string{"orders has no route. " + closed, "left@3 " + closed,
		"refused@4 A registration from broker-a/0 (127.0.1.1:10911), which may have the topic, was refused: " + projections.ReasonOneTopic + ".",
		"later@5 It comes back 30s later, on broker-a."}},
	"a peer differs": {func(w *world) history.Position {
		w.now = time.Now().Add(-2 * time.Second)
		w.register(masterA, 1, "orders", "refunds")
		w.live.Store(&history.Live{Recording: true, Peers: []history.Peer{
			{Addr: "127.0.0.2:9876"}, {Addr: "127.0.0.3:9876", Differences: []history.Difference{{Summary: "broker-b is missing here"}, {}}},
		}})
		return "now"
	}, []string{routed,
		"peer_differs@0 Clients of peer 127.0.0.3:9876 may be told another route: broker-b is missing here, and 1 other difference that 'routelog status' lists."}},
	"recovered": {func(w *world) history.Position { return w.start() }, []string{routed,
		"recovered@3 broker-a/0 (127.0.1.1:10911) is not yet confirmed: this node recovered it without hearing from it, and its last sign of life is 1s old."}},
	"no longer named": {func(w *world) history.Position {
		r := registration(masterA, 2, "refunds", "other")
		r.Unnamed = []string{"orders"}
		return w.do(r)
	}, []string{routed + " But those brokers no longer register it, so sends fail.",
		"unnamed@0 orders is still routed to broker-a, whose registrations no longer name it."}},
	"swept": {func(w *world) history.Position {
		return w.do(projections.Retract{Broker: masterA, Topics: []string{"orders"}})
	}, []string{
		"orders has no route. It was swept from broker-a, whose registrations had stopped naming it.",
		"swept@3 It was swept from broker-a, whose registrations had stopped naming it."}},
	"node stopped": {func(w *world) history.Position {
		w.do(projections.Stop{})
		moment := w.pass(10 * time.Hour)
		w.start()
		return moment
	}, []string{routed, "node_down@3 This node was stopped for 10h, and answered no client. These are the tables that it stopped with."}},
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
	"taken from a peer a moment later": {func(w *world) history.Position {
		theirs := w.state.Tables()
		moment := w.close(masterA)
		w.pass(132*time.Millisecond - time.Second)
		w.do(projections.Adopt{Peer: "127.0.0.2:9876", Tables: theirs, Now: w.now})
		w.register(masterA, 2, "orders", "refunds")
		return moment
	}, []string{"orders has no route. " + closed, "left@3 " + closed,
		"later@4 It comes back 132ms later, on broker-a, when the tables are replaced whole: took the routes of 127.0.0.2:9876."}},
	"not yet": {func(*world) history.Position { return "1" }, []string{
		"orders has no route: this node has never seen it.", "never_seen@0 No broker has registered it. This node has no broker at all.",
		"later@2 It first appears 1s later, on broker-a."}},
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

func TestEachMomentGetsItsOwnStart(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	for range 3 {
		w.start()
		w.do(projections.PutKV{Namespace: "n", Key: "k"})
	}
	for _, n := range []uint64{6, 3, 8, 4, 7, 5} {
		equal(t, fmt.Sprint("the start before ", n), must(w.Explain(t.Context(), "orders", seq(n)))(t).Findings[0].Event.Seq, n-(n+1)%2)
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

func TestExplainNamesThePeerThatHasTheTopic(t *testing.T) {
	w := newWorld(t)
	past := w.register(masterA, 1, "orders", "refunds")
	w.live.Store(&history.Live{Recording: true, PeersWith: func(string) []string { return []string{"127.0.0.2:9876"} }})
	why := must(w.remote().Explain(t.Context(), "orders2", ""))(t)
	equal(t, "summary", why.Summary, "orders2 has no route on this node, but it has one on 127.0.0.2:9876.")
	equal(t, "finding", why.Findings[0].Code, "on_peer")
	equal(t, "near names", why.Near, []string{})
	equal(t, "near names in the past, of which peers say nothing", must(w.Explain(t.Context(), "orders2", past))(t).Near, []string{"orders"})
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

func TestExplainSaysWhoAsks(t *testing.T) {
	node := servertest.Start(t)
	node.Dial().Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds")
	client := node.Dial()
	for _, topic := range []string{"orders", "ordres"} {
		client.Ask(remoting.NewRequest(remoting.GetRoute, "topic", topic))
		why := must(node.History().Explain(t.Context(), topic, ""))(t)
		last := why.Findings[len(why.Findings)-1]
		if last.Code != "asking" || !strings.Contains(last.Text, "1 client asked this node for it in the three minutes before: 127.0.0.1 (") {
			t.Errorf("%s: %+v", topic, last)
		}
		equal(t, "its topics", why.Clients.Clients[0].Topics, []string{topic})
	}
	equal(t, "clients of a topic that nobody asks for", len(must(node.History().Explain(t.Context(), "refunds", ""))(t).Clients.Clients), 0)
}
