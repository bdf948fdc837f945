package projections_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func emptyRegistrations(groups int) []projections.Register {
	all := make([]projections.Register, groups)
	for i := range all {
		all[i].Broker = event.Broker{Cluster: "prod", Name: fmt.Sprint("broker-", i), Addr: fmt.Sprint("127.0.0.1:", 10000+i)}
	}
	return all
}

func topicConfig(topic int, queues int32) projections.TopicConfig {
	return projections.TopicConfig{
		Name:   fmt.Sprintf("payment-settlement-log-%07d", topic),
		Queues: event.Queues{Read: queues, Write: queues, Perm: 6},
	}
}

// unlike has 100 groups that all hold 10,000 topics, each entry with 4 or 8 queues.
func unlike(r *rand.Rand) []projections.Register {
	all := emptyRegistrations(100)
	for i := range all {
		for _, topic := range r.Perm(10_000) {
			all[i].Topics = append(all[i].Topics, topicConfig(topic, 4<<r.IntN(2)))
		}
	}
	return all
}

// sparse has 1,000 groups and 100,000 topics, each on 2 to 30 groups with 1 to 16 queues.
func sparse(r *rand.Rand) []projections.Register {
	all := emptyRegistrations(1000)
	held := make([][]int, len(all))
	for _, topic := range r.Perm(100_000) {
		for range 2 + r.IntN(29) {
			group := r.IntN(len(all))
			held[group] = append(held[group], topic)
		}
	}
	for group, topics := range held {
		for _, topic := range topics {
			all[group].Topics = append(all[group].Topics, topicConfig(topic, 1+r.Int32N(16)))
		}
	}
	return all
}

func registerAll(s *projections.State, all []projections.Register) *projections.State {
	for _, c := range all {
		s = applyAll(s, projections.Decide(s, c))
	}
	return s
}

func BenchmarkTables(b *testing.B) {
	b.Run("unlike", func(b *testing.B) { benchmarkTables(b, unlike(rand.New(rand.NewPCG(1, 1)))) })
	b.Run("sparse", func(b *testing.B) { benchmarkTables(b, sparse(rand.New(rand.NewPCG(1, 1)))) })
}

func benchmarkTables(b *testing.B, all []projections.Register) {
	full := registerAll(projections.Empty(), all)
	half := all[:len(all)/2]
	dropHalf := func() *projections.State {
		s := full
		for _, c := range half {
			s = applyAll(s, projections.Decide(s, projections.Unregister{Broker: c.Broker}))
		}
		return s
	}
	full.Digest() // fills every page, as a snapshot does
	halved := dropHalf()
	tables := full.Tables()
	grown := all[0]
	grown.Topics = append(slices.Clip(grown.Topics), projections.TopicConfig{Name: "new"})

	for _, work := range []struct {
		name string
		run  func()
	}{
		{name: "load", run: func() { registerAll(projections.Empty(), all) }},
		{name: "half leave", run: func() { dropHalf() }},
		{name: "half leave, and every row is read", run: func() { dropHalf().Tables() }},
		{name: "half return", run: func() { registerAll(halved, half) }},
		{name: "unchanged", run: func() { registerAll(full, all[:1]) }},
		{name: "new topic", run: func() { registerAll(full, []projections.Register{grown}) }},
		{name: "digest", run: func() { full.Digest() }},
		{name: "restore", run: func() { projections.Restore(tables) }},
	} {
		b.Run(work.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work.run()
			}
		})
	}
}

// BenchmarkManySuspects suspects 49 of 100 groups at once, and then removes them.
func BenchmarkManySuspects(b *testing.B) {
	all := unlike(rand.New(rand.NewPCG(1, 2)))
	loaded := registerAll(projections.Empty(), all)
	var s *projections.State
	b.Run("suspect", func(b *testing.B) {
		for b.Loop() {
			s = loaded
			for _, c := range all[:49] {
				s = applyAll(s, projections.Decide(s, projections.Suspect{Suspicion: event.Suspicion{Broker: c.Broker}}))
			}
		}
	})
	b.Run("remove", func(b *testing.B) {
		for b.Loop() {
			s := s
			for _, c := range all[:49] {
				s = applyAll(s, projections.Decide(s, projections.Unregister{Broker: c.Broker}))
			}
		}
	})
}
