package projections

import (
	"hash/maphash"
	"math/bits"

	"github.com/routelog/routelog/eventlog/event"
)

// sums is a checksum of a group's entries, by bucket of topic names and in any order.
//
// A broker resends its whole table every 30 s, nearly always as it was. Summing a body costs a tenth of
// looking its topics up, and only those in a bucket whose sum differs need the look. The seed is random,
// so no caller can aim at a collision, and none of this shows outside the process.
type sums [sumBuckets]uint64

const sumBuckets = 128

var sumSeed = maphash.MakeSeed()

type (
	topicHash uint64
	entryHash uint64 // 0: no entry
)

func hashTopic(name string) topicHash { return topicHash(maphash.String(sumSeed, name)) }

func hashEntry(e event.Entry) entryHash { return entryHash(maphash.Comparable(sumSeed, e) | 1) }

func (t topicHash) bucket() uint8 { return uint8(t % sumBuckets) }

// replace takes one of a topic's entries out of the sums, and puts another in.
func (s *sums) replace(t topicHash, old, next entryHash) {
	s[t.bucket()] += t.with(next) - t.with(old)
}

func (t topicHash) with(e entryHash) uint64 {
	high, low := bits.Mul64(uint64(t), uint64(e))
	return high ^ low
}

// doubtful returns the topics of a body that the group may not yet hold just as the body would write
// them. If the group holds all of them that way and no others, it reports a match.
func (c Register) doubtful(s *State) (topics []TopicConfig, match bool) {
	g := s.Group(c.Broker.Name)
	if g.TopicCount() == 0 {
		return c.Topics, len(c.Topics) == 0
	}
	var body sums
	var recent [61]struct { // most topics have one of a few configurations
		queues event.Queues
		entry  entryHash
	}
	buckets := make([]uint8, len(c.Topics))
	for i, t := range c.Topics {
		known := &recent[uint32(t.Read+8*t.Perm)%uint32(len(recent))]
		if known.entry == 0 || known.queues != t.Queues {
			known.queues, known.entry = t.Queues, hashEntry(c.entry(s, t.Queues))
		}
		topic := hashTopic(t.Name)
		body.replace(topic, 0, known.entry)
		buckets[i] = topic.bucket()
	}
	for i, b := range buckets {
		if body[b] != g.sums[b] {
			topics = append(topics, c.Topics[i])
		}
	}
	return topics, body == *g.sums
}
