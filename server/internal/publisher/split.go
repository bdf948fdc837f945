package publisher

import (
	"encoding/base64"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/feed"
)

// deltaKeys is room for the names and brackets of a Delta's fields.
const deltaKeys = len(`,"caller":,"causes":[],"groups":[],"marks":[],"queues":[],"extras":[]`)

// splitter fills parts in order.
type splitter struct {
	parts      []feed.Delta
	room, left int
	oversized  feed.Delta
}

// split cuts a delta into one or more parts whose JSON takes at most room bytes each. The same input
// always gives the same parts.
func split(d *feed.Delta, room int) []feed.Delta {
	s := splitter{parts: make([]feed.Delta, 1), room: room - deltaKeys, left: room - deltaKeys}
	if d.Caller != (event.Caller{}) {
		s.take(len(encode(d.Caller))).Caller = d.Caller
	}
	for _, c := range d.Causes {
		part := s.take(len(encode(c)) + 1)
		part.Causes = append(part.Causes, c)
	}
	for _, g := range d.Groups {
		part := s.take(len(encode(g)) + 1)
		part.Groups = append(part.Groups, g)
	}
	for _, m := range d.Marks {
		part := s.take(len(encode(m)) + 1)
		part.Marks = append(part.Marks, m)
	}
	for _, q := range d.Queues {
		s.addQueues(q)
	}
	for _, x := range d.Extras {
		part := s.take(len(encode(x)) + 1)
		part.Extras = append(part.Extras, x)
	}
	if rest := encode(s.oversized); string(rest) != "{}" {
		for _, chunk := range chunks(rest, s.room) {
			s.parts = append(s.parts, feed.Delta{Chunk: chunk})
		}
	}
	return s.parts
}

// take returns where to put something of that size.
func (s *splitter) take(size int) *feed.Delta {
	if size > s.room {
		return &s.oversized
	}
	if size > s.left {
		s.parts = append(s.parts, feed.Delta{})
		s.left = s.room
	}
	s.left -= size
	return &s.parts[len(s.parts)-1]
}

// addQueues repeats the change in each part that takes some of its topics.
func (s *splitter) addQueues(q feed.Queues) {
	topics := q.Topics
	q.Topics = nil
	fixed := len(encode(q)) + 1
	for len(topics) > 0 {
		n := 1
		size := fixed + quotedSize(topics[0])
		part := s.take(size)
		if size > s.room {
			n = len(topics)
		}
		for ; n < len(topics); n++ {
			next := quotedSize(topics[n])
			if next > s.left {
				break
			}
			s.left -= next
		}
		q.Topics = topics[:n]
		topics = topics[n:]
		part.Queues = append(part.Queues, q)
	}
}

// chunks cuts data into pieces that each take at most room bytes in base64.
func chunks(data []byte, room int) [][]byte {
	return slices.Collect(slices.Chunk(data, base64.StdEncoding.DecodedLen(room)))
}
