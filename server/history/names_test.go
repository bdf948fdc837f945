package history_test

import (
	"errors"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

func TestAPastedTopicIsTheCleanOneUnlessItExists(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	both := w.register(masterB, 1, "refunds ", "audit") // 3
	w.close(masterB)
	h := w.remote()

	equal(t, "route", must(h.Route(t.Context(), " orders\n", both))(t), must(h.Route(t.Context(), "orders", both))(t))
	equal(t, "explain", must(h.Explain(t.Context(), "orders ", both))(t), must(h.Explain(t.Context(), "orders", both))(t))
	equal(t, "a real space", must(h.Explain(t.Context(), "refunds ", both))(t).Summary,
		"refunds  is routed to broker-b, with 4 queues to read and 4 to write.")
	equal(t, "found after it left", must(h.Route(t.Context(), "refunds ", ""))(t).Found, false)
	equal(t, "its events", allEvents(t, h, history.Filter{Topic: "refunds "}, 0), []uint64{3, 4})
	if _, err := h.Route(t.Context(), " ", ""); !errors.Is(err, history.ErrInvalid) {
		t.Errorf("a blank name gives %v", err)
	}
}

func TestABrokerWithAnOddNameStaysReachable(t *testing.T) {
	w := newWorld(t)
	for i, name := range []string{"a", "a ", "a/0", "a:1"} {
		b := event.Broker{Cluster: "prod", Name: name, Addr: "127.0.5.1:" + string(seq(uint64(i)))}
		w.register(b, 1, "orders", "refunds")
		w.close(b)
	}
	for name, first := range map[string]uint64{"a": 2, " a": 2, "a ": 4, "a/0": 6, "a/0 ": 6, "a:1": 8} {
		equal(t, name, allEvents(t, w, history.Filter{Broker: name}, 0), []uint64{first, first + 1})
	}
}

func TestAnAddressHasTheWipesOfTheGroupThatItWasInAtTheTime(t *testing.T) {
	w := newWorld(t)
	renamed := masterA
	renamed.Name = "broker-z"
	wipeBoth := func() {
		w.do(projections.WipeWrite{Group: masterA.Name})
		w.do(projections.WipeWrite{Group: renamed.Name})
	}
	w.register(masterA, 1, "orders", "refunds") // 2
	wipeBoth()
	w.register(renamed, 1, "orders", "refunds") // 5
	wipeBoth()
	w.close(renamed) // 8
	wipeBoth()

	filter := history.Filter{Broker: masterA.Addr, Kinds: []string{"perm"}}
	equal(t, "oldest first", allEvents(t, w, filter, 0), []uint64{3, 7})
	filter.Newest = true
	equal(t, "newest first", allEvents(t, w, filter, 0), []uint64{7, 3})
}

func TestASearchPutsTheExactMatchFirst(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "%RETRY%orders-a", "%RETRY%orders-b", "orders", "orders-eu", "refunds")
	for _, search := range []string{"orders", "ORDERS", " orders "} {
		for _, limit := range []int{1, 2, 10} {
			var names []string
			for page := (history.Page{Limit: limit}); ; {
				found := must(w.Topics(t.Context(), "", search, page))(t)
				equal(t, "total", found.Total, 4)
				for _, topic := range found.Topics {
					names = append(names, topic.Name)
				}
				page.After = found.Next
				if page.After == "" {
					break
				}
			}
			equal(t, search, names, []string{"orders", "%RETRY%orders-a", "%RETRY%orders-b", "orders-eu"})
		}
	}
}
