package projections_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func decideAndApply(s *projections.State, c projections.Command) *projections.State {
	for _, data := range projections.Decide(s, c) {
		s = projections.Apply(s, event.Event{Data: data})
	}
	return s
}

// BenchmarkHungRack suspects and clears 490 of 1,000 masters. Each of 100,000 topics is on 2 to 30 of them.
func BenchmarkHungRack(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	masters := make([]projections.Register, 1000)
	for t := range 100_000 {
		name := fmt.Sprintf("payment-settlement-log-%07d", t)
		for _, g := range r.Perm(len(masters))[:2+r.IntN(29)] {
			count := 1 + r.Int32N(16)
			queues := event.Queues{Read: count, Write: count, Perm: 6}
			masters[g].Topics = append(masters[g].Topics, projections.TopicConfig{Name: name, Queues: queues})
		}
	}
	healthy := projections.Empty()
	for g := range masters {
		addr := fmt.Sprint("127.0.0.1:", g)
		masters[g].Broker = event.Broker{Cluster: "prod", Name: fmt.Sprint("broker-", g), Addr: addr}
		healthy = decideAndApply(healthy, masters[g])
	}
	rack := masters[:490]

	var hung *projections.State
	b.Run("suspect", func(b *testing.B) {
		for b.Loop() {
			hung = healthy
			for _, m := range rack {
				hung = decideAndApply(hung, projections.Suspect{Suspicion: event.Suspicion{Broker: m.Broker}})
			}
		}
	})
	b.Run("clear", func(b *testing.B) {
		for b.Loop() {
			s := hung
			for _, m := range rack {
				s = decideAndApply(s, projections.Clear{Broker: m.Broker})
			}
		}
	})
}
