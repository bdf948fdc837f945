package projections

import (
	"math/bits"

	"github.com/routelog/routelog/eventlog/event"
)

// sums is a checksum of a group's entries, by bucket of topic names and in any order.
//
// A broker resends its whole table every 30 s, nearly always as it was. Summing a body costs a fraction
// of looking its topics up, and only those in a bucket whose sum differs need the look.
type sums [sumBuckets]uint64

const sumBuckets = 128

func (t topicHash) bucket() uint8 { return uint8(t % sumBuckets) }

// replace takes one of a topic's entries out of the sums, and puts another in.
func (s *sums) replace(t topicHash, old, next entryHash) {
	s[t.bucket()] += t.with(next) - t.with(old)
}

func (t topicHash) with(e entryHash) uint64 {
	high, low := bits.Mul64(uint64(t), uint64(e))
	return high ^ low
}

// queuesSlot places a topic's configuration in a small table. Most topics have one of a few.
func queuesSlot(q *event.Queues) uint32 {
	return uint32(q.Read+17*q.Write+5*q.Perm+int32(len(q.Attributes))) % queuesSlots
}

const queuesSlots = 61

func (s *sums) total() uint64 {
	var total uint64
	for _, sum := range s {
		total += sum
	}
	return total
}

// sums returns the checksum that the topics that were read would give a group by themselves.
func (c Register) sums(s *State) sums {
	var body sums
	var recent [queuesSlots]struct {
		queues event.Queues
		entry  entryHash
	}
	for t := range c.readTopics(s) {
		known := &recent[queuesSlot(t.queues)]
		if known.entry == 0 || known.queues != *t.queues {
			known.queues = *t.queues
			known.entry = hashEntry(c.entry(s, *t.queues))
		}
		body.replace(t.hash(s.symbols), 0, known.entry)
	}
	return body
}

// differingBuckets returns the buckets whose topics the group may not hold just as the body would write them. It
// returns nil if that may be any.
func (c Register) differingBuckets(s *State) *[sumBuckets]bool {
	g := s.Group(c.Broker.Name)
	if c.Repeat != nil || g.TopicCount() == 0 {
		return nil
	}
	var differs [sumBuckets]bool
	for bucket, sum := range c.sums(s) {
		differs[bucket] = sum != g.sums[bucket]
	}
	return &differs
}
