package eventlog

import (
	"fmt"
	"math"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
)

// Salvage visits, in order, every event after base that can still be read from the damaged log in dir.
// It returns nil if they are surely all the changes that there were, and otherwise why not. That is a
// *DamageError if the loss is in the files. After any other error, a later call may read more.
func Salvage(dir string, base Position, visit func(event.Event)) error {
	segments, err := listSegments(dir)
	if err != nil {
		return err
	}
	if len(segments) == 0 {
		return &DamageError{File: dir, Err: errNoSegment}
	}
	l := New(dir, ulid.ULID{}, Position{}, Options{})
	l.segments = segments
	defer l.Close()

	s := salvager{log: l, base: base.fixed(), prev: base.fixed(), visit: visit}
	for i, seg := range segments {
		if end := lastOf(segments, i, math.MaxUint64); end > base.Seq {
			s.segment(seg, end)
		}
	}
	return s.possibleLoss
}

type salvager struct {
	log          *Log
	base         fixedPosition
	prev         fixedPosition // the last event of the segment before
	visit        func(event.Event)
	possibleLoss error
}

// note keeps the first damage, unless there is a failure that is not damage.
func (s *salvager) note(err error) {
	if err != nil && (s.possibleLoss == nil || isDamage(s.possibleLoss) && !isDamage(err)) {
		s.possibleLoss = err
	}
}

func (s *salvager) noteBreak(seg *segment, after uint64) {
	s.note(seg.asDamageError(fmt.Errorf("it does not continue from event %d", after)))
}

// segment visits what can be read of a segment, up to event end.
func (s *salvager) segment(seg *segment, end uint64) {
	s.note(seg.checkMetaPages())
	h, err := s.log.header(seg)
	if err != nil {
		s.note(err)
		return
	}

	next := s.prev.Seq + 1
	if h.Last.Seq < s.prev.Seq || seg.first > next || seg.first == next && h.Base.Hash != s.prev.Hash {
		s.noteBreak(seg, s.prev.Seq)
	}
	if h.Sealed && end == math.MaxUint64 {
		s.note(seg.asDamageError(missingAfter(h.Last.Seq)))
	}
	s.events(span{segment: seg, from: max(seg.first, s.base.Seq+1), to: min(end, h.Last.Seq)})
	s.prev = h.Last
}

// events visits the records of a span that can be read. Only a lost change counts as a loss.
func (s *salvager) events(sp span) {
	changes := 0 // how many the index has, less those that were visited
	s.note(s.log.walkChanges(sp, (*batch).changesForward, func(event.Event) error {
		changes++
		return nil
	}))
	for sp.from <= sp.to {
		err := s.log.walk(sp, new(fixedPosition), func(e event.Event, k link) error {
			if e.Seq == s.base.Seq+1 && e.Prev != s.base.Hash {
				s.noteBreak(sp.segment, s.base.Seq)
			}
			if k.change {
				changes--
			}
			s.visit(e)
			sp.from++
			return nil
		})
		if err != nil && !isDamage(err) {
			s.note(err)
			return
		}
		sp.from++ // past the record that failed
	}
	if changes != 0 {
		s.note(sp.asDamageError(errIndex))
	}
}

// checkMetaPages fails if a later commit than the one that can be read may have been lost.
func (s *segment) checkMetaPages() error {
	return s.use(false, func(m meta) error {
		if m.valid < metaPages {
			return s.asDamageError(errOneMeta)
		}
		return nil
	})
}

// OpenUpTo opens a damaged log for reading, as though it ended at event limit. If the end of the log
// cannot be read, it ends earlier: at the last event before the damage.
func OpenUpTo(dir string, limit uint64) (*Log, error) {
	segments, err := listSegments(dir)
	if err != nil {
		return nil, err
	}
	for i, s := range slices.Backward(segments) {
		h, err := s.intactPart(limit)
		if err != nil && !isDamage(err) {
			return nil, err
		}
		if h.Last.Seq >= s.first {
			return withSegments(dir, segments[:i+1], h, Options{}), nil
		}
	}
	return nil, &DamageError{File: dir, Err: errNoEvent}
}

// intactPart returns the header with Last lowered to limit, or to the last event before any damage.
func (s *segment) intactPart(limit uint64) (header, error) {
	l := &Log{segments: []*segment{s}}
	defer s.close()
	h, err := l.header(s)
	if err != nil {
		return header{}, err
	}
	sp := span{segment: s, from: s.first, to: min(limit, h.Last.Seq)}
	h.Last = h.Base
	err = l.walk(sp, &h.Last, func(event.Event, link) error { return nil })
	return h, err
}
