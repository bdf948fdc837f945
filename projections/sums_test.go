package projections_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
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

// The tables may change between the moment a body is read and the moment it is judged.
func TestARepeatIsJudgedAsItsTopicsWouldBe(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 1))
	repeats := 0
	for step := range 3000 {
		c, ok := randomCommand(r, 1).(projections.Register)
		if !ok {
			continue
		}
		slices.SortFunc(c.Topics, func(a, b projections.TopicConfig) int { return strings.Compare(a.Name, b.Name) })
		s := applyAll(projections.Empty(), projections.Decide(projections.Empty(), randomCommand(r, 1)))
		unread := c
		unread.Topics = c.Topics[:r.IntN(len(c.Topics)+1)]
		listing := unread.Listing(s)
		s = applyAll(s, projections.Decide(s, c))

		repeated := c
		repeated.ActingMaster = r.IntN(2) == 0
		repeated.Lease.DataVersion.Counter = r.Int64N(2)
		repeated.Topics = c.Topics[len(unread.Topics):]
		if other, ok := randomCommand(r, 1).(projections.Register); ok { // topics come, go and change
			repeated.Topics = append(slices.Clip(repeated.Topics[r.IntN(len(repeated.Topics)+1)/2:]), other.Topics...)
		}
		whole := repeated
		whole.Topics = slices.Concat(unread.Topics, repeated.Topics)
		repeated.Repeat = repeated.AsRepeat([]projections.Listing{listing}, s)
		if repeated.Repeat == nil {
			continue
		}
		repeats++
		for range 4 {
			got, want := projections.Decide(s, repeated), projections.Decide(s, whole)
			if !reflect.DeepEqual(got, want) || !slices.Equal(repeated.Missing(s), whole.Missing(s)) ||
				repeated.Listing(s) != whole.Listing(s) {
				t.Fatalf("step %d: got %+v, want %+v", step, got[0], want[0])
			}
			s = applyAll(s, projections.Decide(s, randomCommand(r, 1)))
		}
	}
	if repeats < 300 {
		t.Errorf("only %d registrations were repeats", repeats)
	}
}

func TestNumberedTopicsAreJudgedAsTheirNamesWouldBe(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 1))
	s := projections.Empty()
	for step := range 2000 {
		command := randomCommand(r, 2)
		if c, ok := command.(projections.Register); ok {
			numbered := c
			name := func(i int) string { return c.Topics[i].Name }
			numbered.SetTopics(s, len(c.Topics), name, func(i int) event.Queues { return c.Topics[i].Queues })

			// The tables may gain names meanwhile, or be renumbered.
			s = applyAll(s, projections.Decide(s, randomCommand(r, 2)))
			if step%5 == 0 {
				s = projections.Restore(s.Tables())
			}
			got := applyAll(s, projections.Decide(s, numbered))
			want := applyAll(s, projections.Decide(s, c))
			if got.Digest() != want.Digest() || !slices.Equal(numbered.Missing(s), c.Missing(s)) ||
				numbered.Listing(s) != c.Listing(s) || len(numbered.AllTopics()) != len(c.Topics) {
				t.Fatalf("step %d: %+v is judged otherwise with numbers", step, c)
			}
		}
		s = applyAll(s, projections.Decide(s, command))
	}
}
