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

// sums returns the checksum that the body's topics alone would give a group. If buckets is not nil, it
// gets each topic's bucket.
func (c Register) sums(s *State, buckets []uint8) sums {
	var body sums
	var recent [queuesSlots]struct {
		queues event.Queues
		entry  entryHash
	}
	for i := range c.Topics {
		t := &c.Topics[i]
		known := &recent[queuesSlot(&t.Queues)]
		if known.entry == 0 || known.queues != t.Queues {
			known.queues = t.Queues
			known.entry = hashEntry(c.entry(s, t.Queues))
		}
		topic := hashTopic(t.Name)
		body.replace(topic, 0, known.entry)
		if buckets != nil {
			buckets[i] = topic.bucket()
		}
	}
	return body
}

// maybeChanged returns the topics of a body that the group may not yet hold just as the body would write
// them. If the group holds all of them that way and no others, it reports a match.
func (c Register) maybeChanged(s *State) (topics []TopicConfig, match bool) {
	if c.Repeat != nil {
		return nil, true
	}
	g := s.Group(c.Broker.Name)
	if g.TopicCount() == 0 {
		return c.Topics, len(c.Topics) == 0
	}

	buckets := make([]uint8, len(c.Topics))
	body := c.sums(s, buckets)
	if body == *g.sums {
		return nil, true
	}

	for i, bucket := range buckets {
		if body[bucket] != g.sums[bucket] {
			topics = append(topics, c.Topics[i])
		}
	}
	return topics, false
}
