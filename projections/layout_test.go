package projections_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// plainTables is topicQueueTable as plain maps: topic, then group, then the number of queues.
type plainTables map[string]map[string]int32

func (p plainTables) register(c projections.Register) {
	for _, t := range c.Topics {
		if p[t.Name] == nil {
			p[t.Name] = map[string]int32{}
		}
		p[t.Name][c.Broker.Name] = t.Read
	}
}

func (p plainTables) remove(group string, topics []string) {
	for _, topic := range topics {
		delete(p[topic], group)
		if len(p[topic]) == 0 {
			delete(p, topic)
		}
	}
}

func (p plainTables) mustEqual(t *testing.T, s *projections.State) {
	t.Helper()
	if problem := consistency(s); problem != "" {
		t.Fatal(problem)
	}
	if s.TopicCount() != len(p) {
		t.Fatalf("got %d topics, want %d", s.TopicCount(), len(p))
	}
	for topic, want := range p {
		got := map[string]int32{}
		var order []string
		for g, e := range s.Parts(s.Entries(topic), true) {
			got[g.Name] = e.Reported.Read
			order = append(order, e.Group)
		}
		sorted := slices.Clone(order)
		projections.SortNames(sorted, true)
		if !maps.Equal(got, want) || !slices.Equal(order, sorted) {
			t.Fatalf("%s: got %v in the order %v, want %v", topic, got, order, want)
		}
	}
	for g := range s.Groups() {
		uses := map[event.Entry]int{}
		for topic, e := range s.EntriesOf(g.Name) {
			uses[e]++
			if e.Reported.Read != p[topic][g.Name] {
				t.Fatalf("%s on %s: got %+v", topic, g.Name, e)
			}
		}
		if got := maps.Collect(g.Entries()); !maps.Equal(got, uses) {
			t.Fatalf("%s: got the entries %v, want %v", g.Name, got, uses)
		}
	}
}

// The sizes take rows across changes of order, and writes across pages, chunks and the sort's digits.
func TestLargeTablesEqualPlainMaps(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	groups := emptyRegistrations(30)
	s := projections.Empty()
	plain := plainTables{}
	for step := range 240 {
		c := groups[r.IntN(len(groups))]
		c.Lease.DataVersion.Counter = int64(step)
		topics := r.Perm(2500)[:[]int{2, 40, 2400}[r.IntN(3)]]
		var names []string
		for _, topic := range topics {
			c.Topics = append(c.Topics, topicConfig(topic, 1+r.Int32N(3)))
			names = append(names, c.Topics[len(c.Topics)-1].Name)
		}

		var command projections.Command = c
		switch leaving := step > 160; {
		case leaving && r.IntN(4) > 0:
			command = projections.Unregister{Broker: c.Broker}
			plain.remove(c.Broker.Name, slices.Collect(maps.Keys(plain)))
		case r.IntN(10) == 0:
			command = projections.Retract{Broker: c.Broker, Topics: names}
			plain.remove(c.Broker.Name, names)
		default:
			plain.register(c)
		}
		s = applyAll(s, projections.Decide(s, command))
		if step%40 == 39 {
			plain.mustEqual(t, s)
		}
	}
	restored := projections.Restore(s.Tables())
	plain.mustEqual(t, restored)

	var previous string
	for topic, row := range s.Topics("") {
		same := maps.Equal(plain[topic], plain[previous])
		if !row.Equal(restored.Entries(topic)) || row.Equal(s.Entries(previous)) != same || row.Equal(restored.Entries(previous)) != same {
			t.Fatalf("Equal is wrong about %s and %s", topic, previous)
		}
		previous = topic
	}
}

func TestRowsAreRightAfterManyChangesThatNobodyRead(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	groups := emptyRegistrations(110)
	s := projections.Empty()
	plain := plainTables{}
	var topics []string
	for _, c := range groups {
		for _, topic := range r.Perm(40)[:38] {
			c.Topics = append(c.Topics, topicConfig(topic, 1+r.Int32N(3)))
		}
		s = applyAll(s, projections.Decide(s, c))
		plain.register(c)
		topics = slices.Collect(maps.Keys(plain))
	}
	full := s
	fullPlain := plainTables{}
	for topic, row := range plain {
		fullPlain[topic] = maps.Clone(row)
	}
	for _, i := range r.Perm(len(groups))[:100] {
		s = applyAll(s, projections.Decide(s, projections.Unregister{Broker: groups[i].Broker}))
		plain.remove(groups[i].Broker.Name, topics)
	}
	plain.mustEqual(t, s)
	fullPlain.mustEqual(t, full)
}

func TestNamesThatHaveGoneAreForgotten(t *testing.T) {
	groups := emptyRegistrations(2)
	staying := groups[0]
	staying.Topics = []projections.TopicConfig{topicConfig(0, 1), topicConfig(1, 2)}
	first := registerAll(projections.Empty(), []projections.Register{staying})
	s := first
	for round := range 60 {
		passing := groups[1]
		for i := range 1000 {
			passing.Topics = append(passing.Topics, topicConfig(round*1000+i, 3))
		}
		s = applyAll(s, projections.Decide(s, passing))
		s = applyAll(s, projections.Decide(s, projections.Unregister{Broker: passing.Broker}))
	}

	if kept := projections.SymbolCount(s); kept > 20_000 {
		t.Errorf("%d symbols are kept for 2 topics", kept)
	}
	if s.Digest() != first.Digest() || s.Revision() != 121 {
		t.Errorf("at revision %d the tables are %+v", s.Revision(), s.Tables())
	}
}

// History applies events to the same State as the writer does, and both give out numbers.
func TestOneStateMayGoSeveralWaysAtOnce(t *testing.T) {
	start := projections.Empty()
	shared := emptyRegistrations(11)[10]
	shared.Topics = []projections.TopicConfig{topicConfig(1, 1), topicConfig(2, 2)}
	start = applyAll(start, projections.Decide(start, shared)) // its page is not filled yet
	var wg sync.WaitGroup
	ends := make([]*projections.State, 4)
	plains := make([]plainTables, len(ends))
	for way := range ends {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(uint64(way), 0))
			ends[way] = start
			plains[way] = plainTables{}
			plains[way].register(shared)
			if row := start.Entries(shared.Topics[0].Name); row.At(0).Reported.Read != 1 {
				t.Errorf("got %+v", row.At(0))
			}
			for _, c := range emptyRegistrations(10) {
				c.Broker.Name += fmt.Sprint("-", r.IntN(2))
				for _, topic := range r.Perm(3000)[:300] {
					c.Topics = append(c.Topics, topicConfig(topic, 1+r.Int32N(8)))
				}
				ends[way] = applyAll(ends[way], projections.Decide(ends[way], c))
				plains[way].register(c)
			}
		})
	}
	wg.Wait()

	for way, end := range ends {
		plains[way].mustEqual(t, end)
	}
	plain := plainTables{}
	plain.register(shared)
	plain.mustEqual(t, start)
}
