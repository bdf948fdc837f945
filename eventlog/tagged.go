package eventlog

import (
	"iter"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// Tagged is like Changes, but yields only the events that have one of the tags, and takes no time over
// the rest.
func (l *Log) Tagged(from, to uint64, tags ...Tag) iter.Seq2[event.Event, error] {
	return l.forward(from, to, newSearch(tags, false).read)
}

// TaggedBackward yields what Tagged does, newest first.
func (l *Log) TaggedBackward(from, to uint64, tags ...Tag) iter.Seq2[event.Event, error] {
	return l.backward(from, to, newSearch(tags, true).read)
}

// Narrowed reads a log for a caller that cares about one topic. In the events that it yields, each
// Write.Topics holds that topic or nothing.
type Narrowed struct {
	log   *Log
	topic string
	known *sightings // from a Survey; may be nil
}

// Narrow returns a reader that takes little time over the other topics of a large registration.
func (l *Log) Narrow(topic string) Narrowed { return Narrowed{log: l, topic: topic} }

// Changes is like Log.Changes.
func (n Narrowed) Changes(from, to uint64) iter.Seq2[event.Event, error] {
	return n.log.forward(from, to, n.picker((*batch).changesForward))
}

// Tagged is like Log.Tagged.
func (n Narrowed) Tagged(from, to uint64, tags ...Tag) iter.Seq2[event.Event, error] {
	return n.log.forward(from, to, n.picker(n.search(tags, false).read))
}

// TaggedBackward is like Log.TaggedBackward.
func (n Narrowed) TaggedBackward(from, to uint64, tags ...Tag) iter.Seq2[event.Event, error] {
	return n.log.backward(from, to, n.picker(n.search(tags, true).read))
}

func (n Narrowed) search(tags []Tag, backward bool) search {
	s := newSearch(tags, backward)
	if n.known != nil && slices.Equal(s.topics, []Tag{n.known.tag}) {
		s.known = n.known
	}
	return s
}

func (n Narrowed) picker(read picker) picker {
	return func(b *batch, v *view, sp *span) error {
		b.decoding.OnlyTopic = &n.topic
		return read(b, v, sp)
	}
}

type search struct {
	tags     []Tag // to look up
	topics   []Tag // to look for in wide events
	backward bool
	known    *sightings // of the only one of topics; may be nil
}

func newSearch(tags []Tag, backward bool) search {
	s := search{tags: slices.Clone(tags), backward: backward}
	s.topics = slices.DeleteFunc(slices.Clone(tags), func(t Tag) bool { return t < topicTags })
	if len(s.topics) > 0 {
		s.tags = append(s.tags, wideTag)
	}
	return s
}

// read merges the tags' events into the batch.
func (s search) read(b *batch, v *view, sp *span) (err error) {
	heads := make([]uint64, len(s.tags)) // each tag's next event; 0 if it has no more
	var seq uint64                       // the event that was added last
	for !b.full() {
		for i, tag := range s.tags {
			if heads[i] != seq {
				continue
			}
			heads[i], err = s.find(v, tag, *sp)
			if err != nil {
				return err
			}
		}
		seq = s.nearest(heads)
		if seq == 0 {
			sp.from = sp.to + 1
			return nil
		}
		b.at = seq
		if _, err := b.add(v, seq, v.events.Get(key(seq))); err != nil {
			return err
		}
		*sp = s.past(*sp, seq)
	}
	return nil
}

// nearest returns the head that comes first in the search's direction, or 0 if all are 0.
func (s search) nearest(heads []uint64) uint64 {
	var first uint64
	for _, head := range heads {
		earlier := head < first
		if s.backward {
			earlier = head > first
		}
		if head != 0 && (first == 0 || earlier) {
			first = head
		}
	}
	return first
}

func (s search) past(sp span, seq uint64) span {
	if s.backward {
		sp.to = seq - 1
	} else {
		sp.from = seq + 1
	}
	return sp
}

// find returns the first event of the span, in the search's direction, that has the tag; or 0.
func (s search) find(v *view, tag Tag, sp span) (uint64, error) {
	for {
		if tag == wideTag && s.known != nil {
			sp = s.known.skip(sp, s.backward)
		}
		if sp.from > sp.to {
			return 0, nil
		}
		var e entry
		var err error
		if s.backward {
			e, _, err = around(v.tags.Cursor(), entryOf(tag, sp.to+1))
		} else {
			_, e, err = around(v.tags.Cursor(), entryOf(tag, sp.from))
		}
		if err != nil || e.tag() != tag || e.seq() < sp.from || e.seq() > sp.to {
			return 0, err
		}
		if tag != wideTag {
			return e.seq(), nil
		}
		wide, err := v.wideTopics(e.seq())
		if err != nil || slices.ContainsFunc(s.topics, func(t Tag) bool { return holds(wide, t) }) {
			return e.seq(), err
		}
		sp = s.past(sp, e.seq())
	}
}
