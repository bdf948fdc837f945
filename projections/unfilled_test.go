package projections_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Nothing else reads the second tables, so their pages are mostly patches.
func TestUnfilledPagesGiveTheSameEntries(t *testing.T) {
	writable := func(g *projections.Group, e *event.Entry) bool { return g.HasMaster() && e.Perm&event.PermWrite != 0 }
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		filled, unfilled := projections.Empty(), projections.Empty()
		for step := range 300 {
			for _, data := range projections.Decide(filled, randomCommand(r, []int{2, 5, 40}[seed%3])) {
				filled = projections.Apply(filled, event.Event{Data: data})
				unfilled = projections.Apply(unfilled, event.Event{Data: data})
			}
			for g := range filled.Groups() {
				for topic, got := range unfilled.EntriesAmong(g.Name, topicNames) {
					if want, _ := filled.Entries(topic).Find(g.Name); got != want {
						t.Fatalf("seed %d, step %d: %s has %+v, want %+v", seed, step, topic, got, want)
					}
				}
			}
			if step%10 != 0 {
				continue
			}
			hasWritable := unfilled.AnyPart(writable)
			for _, topic := range topicNames {
				want := false
				for g, e := range filled.Parts(filled.Entries(topic), false) {
					want = want || writable(g, e)
				}
				if hasWritable(topic) != want {
					t.Fatalf("seed %d, step %d: %s is writable: want %v", seed, step, topic, want)
				}
			}
		}
	}
}

func TestUnionSortsAnyLists(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		lists := make([][]string, r.IntN(5))
		for i := range lists {
			for range r.IntN(4) {
				lists[i] = append(lists[i], topicNames[r.IntN(len(topicNames))])
			}
		}
		given := slices.Concat(lists...)
		want := slices.Compact(slices.Sorted(slices.Values(given)))
		if got := projections.Union(lists...); !slices.Equal(got, want) || !slices.Equal(slices.Concat(lists...), given) {
			t.Fatalf("the union of %v is %v", lists, got)
		}
	}
}
