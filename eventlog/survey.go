package eventlog

import "slices"

// maxSightings is how many wide events a Survey lists for one topic: the latest.
const maxSightings = 64

// Survey knows which wide events name each of some topics. A search for one topic otherwise unpacks the tags of
// every wide event, and a Survey has done that once for all of them.
type Survey struct {
	log   *Log
	byTag map[Tag]*sightings
}

// sightings lists all the wide events from one number to another that have a tag.
type sightings struct {
	tag      Tag
	from, to uint64
	seqs     []uint64 // rising
}

// Survey reads the index from event to back to event from.
func (l *Log) Survey(from, to uint64, topics []string) (*Survey, error) {
	s := &Survey{log: l, byTag: map[Tag]*sightings{}}
	var open []*sightings // those with room for more
	for _, topic := range topics {
		if tag := TopicTag(topic); s.byTag[tag] == nil {
			s.byTag[tag] = &sightings{tag: tag, from: from, to: to}
			open = append(open, s.byTag[tag])
		}
	}

	note := func(b *batch, v *view, sp *span) error {
		for range batchRecords {
			e, _, err := around(v.tags.Cursor(), entryOf(wideTag, sp.to+1))
			if err != nil {
				return err
			}
			if len(open) == 0 || e.tag() != wideTag || e.seq() < sp.from {
				sp.from = sp.to + 1
				return nil
			}
			b.at = e.seq()
			wide, err := v.wideTopics(e.seq())
			if err != nil {
				return err
			}
			open = slices.DeleteFunc(open, func(known *sightings) bool { return known.note(e.seq(), wide) })
			sp.to = e.seq() - 1
		}
		return nil
	}
	for _, err := range l.backward(from, to, note) { // it yields no events
		return nil, err
	}
	return s, nil
}

// note takes in the wide event before the last one. It reports whether the list is now full.
func (k *sightings) note(seq uint64, wide []byte) (full bool) {
	if holds(wide, k.tag) {
		k.seqs = slices.Insert(k.seqs, 0, seq)
	}
	if len(k.seqs) < maxSightings {
		return false
	}
	k.from = seq
	return true
}

// Narrow is like Log.Narrow, also for a topic that was not surveyed.
func (s *Survey) Narrow(topic string) Narrowed {
	return Narrowed{log: s.log, topic: topic, known: s.byTag[TopicTag(topic)]}
}

// skip shortens a span, at the end where a search begins, by the events that are known to lack the tag.
func (k *sightings) skip(sp span, backward bool) span {
	switch {
	case backward && k.from <= sp.to && sp.to <= k.to:
		later, _ := slices.BinarySearch(k.seqs, sp.to+1)
		sp.to = max(k.from, 1) - 1
		if later > 0 {
			sp.to = k.seqs[later-1]
		}
	case !backward && k.from <= sp.from && sp.from <= k.to:
		next, _ := slices.BinarySearch(k.seqs, sp.from)
		sp.from = k.to + 1
		if next < len(k.seqs) {
			sp.from = k.seqs[next]
		}
	}
	return sp
}
