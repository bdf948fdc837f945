package projections_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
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

func BenchmarkTenThousandTopics(b *testing.B) {
	c := projections.Register{}
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(10_000) {
		c.Topics = append(c.Topics, projections.TopicConfig{Name: fmt.Sprintf("payment-settlement-%05d", i), Queues: event.Queues{Read: 1 << (i % 4), Perm: 6}})
	}
	s := projections.Empty()
	for i := range 100 {
		c.Broker = event.Broker{Cluster: "prod", Name: fmt.Sprint("broker-", i), Addr: fmt.Sprintf("127.0.0.%d:10911", i)}
		s = applyAll(s, projections.Decide(s, c))
	}
	grown := c
	grown.Topics = append(slices.Clip(c.Topics), projections.TopicConfig{Name: "new"})
	for name, command := range map[string]projections.Command{
		"unchanged": c, "new topic": grown, "removal": projections.Unregister{Broker: c.Broker},
		"heartbeat": projections.Heartbeat{Holder: projections.HolderOf(c.Broker)},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				applyAll(s, projections.Decide(s, command))
			}
		})
	}
	b.Run("restore", func(b *testing.B) {
		tables := s.Tables()
		for b.Loop() {
			projections.Restore(tables)
		}
	})
}
