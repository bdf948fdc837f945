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
	unchanged := map[uint64]bool{}
	note := func(write func()) {
		before, head := w.state.Digest(), w.head()
		write()
		if w.head() > head {
			unchanged[w.head()] = before == w.state.Digest()
		}
	}
	w.register(masterA, 1, "orders", "refunds")
	for _, c := range []projections.Command{
		projections.WipeWrite{Group: "broker-a"},
		projections.AddWrite{Group: "broker-a"},
		projections.PutKV{Namespace: "n", Key: "k"},
		projections.DeleteKV{Namespace: "n", Key: "k"},
		projections.UpdateConfig{Set: []event.Pair{{Key: "orderMessageEnable", Value: "true"}}},
		projections.RegisterTopic{Topic: "new", Queues: []projections.GroupQueues{{Group: "broker-a"}}},
		projections.DeleteTopic{Topic: "new"},
	} {
		note(func() { w.do(c) })
		note(func() { w.do(c) })
	}
	for range 250 {
		note(func() { churn(w, r) })
	}

	type outcome struct {
		kind      event.Kind
		unchanged bool
	}
	outcomes := map[outcome]bool{}
	writes := []string{"perm", "kv", "topic", "config"}
	for _, newest := range []bool{false, true} {
		for _, e := range must(w.remote().Events(t.Context(), history.Filter{Kinds: writes, Newest: newest}, history.Page{}))(t).Events {
			outcomes[outcome{e.Kind(), e.Unchanged}] = true
			if want := unchanged[e.Seq]; e.Unchanged != want || strings.HasSuffix(e.Summary, "; nothing changed") != want {
				t.Errorf("event %d, %q: unchanged is %t", e.Seq, e.Summary, e.Unchanged)
			}
		}
	}
	equal(t, "both outcomes of seven kinds", len(outcomes), 14)
}
