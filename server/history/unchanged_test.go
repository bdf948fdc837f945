package history_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

func TestAWriteSaysWhenItChangedNothing(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(7, 7))
	w.register(masterA, 1, "orders", "refunds")
	for _, c := range []projections.Command{
		projections.WipeWrite{Group: "broker-a"},
		projections.AddWrite{Group: "broker-a"},
		projections.Drain{Group: "broker-a", Force: true},
		projections.Undrain{Group: "broker-a"},
		projections.PutKV{Namespace: "n", Key: "k"},
		projections.DeleteKV{Namespace: "n", Key: "k"},
		projections.UpdateConfig{Set: []event.Pair{{Key: "orderMessageEnable", Value: "true"}}},
		projections.RegisterTopic{Topic: "new", Queues: []projections.GroupQueues{{Group: "broker-a"}}},
		projections.DeleteTopic{Topic: "new"},
	} {
		w.do(c)
		w.do(c)
	}
	for range 250 {
		churn(w, r)
	}
	_, states := replayed(w)

	type outcome struct {
		kind      event.Kind
		unchanged bool
	}
	outcomes := map[outcome]bool{}
	writes := []string{"perm", "kv", "topic", "config", "broker.drained", "broker.undrained"}
	for _, newest := range []bool{false, true} {
		for _, e := range must(w.remote().Events(t.Context(), history.Filter{Kinds: writes, Newest: newest}, history.Page{}))(t).Events {
			outcomes[outcome{e.Kind(), e.Unchanged}] = true
			if want := states[e.Seq-1].Digest() == states[e.Seq].Digest(); e.Unchanged != want || strings.HasSuffix(e.Summary, "; nothing changed") != want {
				t.Errorf("event %d, %q: unchanged is %t", e.Seq, e.Summary, e.Unchanged)
			}
		}
	}
	equal(t, "both outcomes of eight kinds, and an undrain", len(outcomes), 17)
}
