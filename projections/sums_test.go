package projections_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func applyAll(s *projections.State, payloads []event.Payload) *projections.State {
	for _, data := range payloads {
		s = projections.Apply(s, event.Event{Data: data})
	}
	return s
}

func TestChecksumsOnlySaveTime(t *testing.T) {
	for seed := range uint64(10) {
		r, s := rand.New(rand.NewPCG(seed, 1)), projections.Empty()
		var last projections.Register
		for step := range 500 {
			c := randomCommand(r, 2)
			if next, ok := c.(projections.Register); ok {
				if last.Topics != nil && r.IntN(3) > 0 { // the same table again, as from a real broker
					next.Broker, next.Topics = last.Broker, last.Topics
				}
				c, last = next, next
			}
			got, want := projections.Decide(s, c), projections.Decide(projections.WithoutSums(s), c)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, step %d: got %+v, want %+v", seed, step, got[0], want[0])
			}
			s = applyAll(s, got)
			for g := range s.Groups() {
				if !projections.SumsAreRight(s, g) {
					t.Fatalf("seed %d, step %d: %T left wrong sums", seed, step, c)
				}
			}
		}
	}
}
