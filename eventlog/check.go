package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"

	"github.com/routelog/routelog/eventlog/event"
)

// CheckTail checks what a writer is about to build on: every page and record of the newest segment,
// and that no later one has been deleted.
func (l *Log) CheckTail() error {
	segments, last := l.extent()
	if len(segments) == 0 {
		return nil
	}
	s := segments[len(segments)-1]
	// The pages come first although a record would be the better thing to name: the walk reads
	// with the kernel's read-ahead, which bbolt turns off.
	structure := s.checkPages(true)
	if err := l.scan(span{s, s.first, last}, func(*batch, item) error { return nil }); err != nil {
		return err
	}
	if _, err := l.sumIndex(span{s, s.first, last}); err != nil || structure != nil {
		return cmp.Or(structure, err)
	}
	return l.view(s, func(v *view) error {
		if v.Sealed && v.Last.Seq == l.Last().Seq && len(l.Segments()) == len(segments) {
			return &DamageError{s.path, last + 1, missingAfter(last)}
		}
		return nil
	})
}

// Verify is like Events from the oldest kept to the one numbered to, but also checks each file's pages
// and header, the links between files, and the indexes.
func (l *Log) Verify(to uint64) iter.Seq2[event.Event, error] {
	return iterate(func(visit func(event.Event) error) error {
		spans, err := l.spans(0, to)
		var prev mark
		for i := 0; i < len(spans) && err == nil; i++ {
			err = l.verify(spans[i], &prev, visit)
		}
		return err
	})
}

func (l *Log) verify(sp span, prev *mark, visit func(event.Event) error) error {
	var h header
	if err := l.view(sp.segment, func(v *view) error { h = v.header; return nil }); err != nil {
		return err
	}
	if _, err := os.Stat(sp.path); err != nil { // an open file outlives its name
		return blame(sp.path, sp.first, err)
	}
	if prev.Seq != 0 && h.Base != *prev {
		return blame(sp.path, sp.first, errors.New("it does not continue the file before it"))
	}
	structure := sp.checkPages(true)
	*prev = h.Base
	var lastChange, changes uint64
	var wanted, indexed indexSum
	err := l.walk(sp, prev, func(e event.Event, k link) error {
		switch {
		case e.Seq == 1 && e.Prev != event.Hash{}:
			return blame(sp.path, 1, errors.New("the first event has a hash before it"))
		case k.change == e.Quiet() || k.change && k.to != lastChange:
			return blame(sp.path, e.Seq, errIndex)
		case k.change:
			lastChange, changes = e.Seq, changes+1
			wanted.addEvent(e)
		}
		return visit(e)
	})
	if err == nil {
		err = l.walkChanges(sp, (*batch).changesForward, func(event.Event) error { changes--; return nil })
	}
	if err == nil {
		indexed, err = l.sumIndex(sp)
	}
	switch {
	case err != nil:
		return err
	case indexed != wanted:
		return blame(sp.path, sp.first, errTags)
	case changes != 0:
		return blame(sp.path, sp.first, errIndex)
	case h.Last.Seq == prev.Seq && h.Last != *prev:
		return blame(sp.path, prev.Seq, errors.New("the event is not the one that the header names"))
	}
	return structure
}

// Salvage visits, in order, every event after base that can still be read from the damaged log in dir.
// It returns nil if they are surely all the changes that there were, and otherwise why not.
func Salvage(dir string, base Position, visit func(event.Event)) error {
	segments, err := listSegments(dir)
	if err != nil {
		return err
	}
	if len(segments) == 0 {
		return fmt.Errorf("%s holds no segment", dir)
	}
	l := New(dir, segments[0].log, Position{}, Options{})
	l.segments = segments
	defer l.Close()
	var doubt error
	note := func(err error) {
		if doubt == nil {
			doubt = err
		}
	}
	prev := base.mark()
	for i, s := range segments {
		end := lastOf(segments, i, math.MaxUint64)
		if end <= base.Seq {
			continue
		}
		h, err := l.salvageHeader(s, note)
		if err != nil {
			note(err)
			continue
		}
		sp := span{s, max(s.first, base.Seq+1), min(end, h.Last.Seq)}
		switch {
		case h.Last.Seq < prev.Seq || s.first > prev.Seq+1 || s.first == prev.Seq+1 && h.Base.Hash != prev.Hash:
			note(fmt.Errorf("%s does not continue from event %d", s.path, prev.Seq))
		case h.Sealed && i == len(segments)-1:
			note(fmt.Errorf("%s: %w", s.path, missingAfter(h.Last.Seq)))
		}
		note(l.walkChanges(sp, (*batch).changesForward, func(event.Event) error { return nil }))
		for sp.from <= sp.to {
			_ = l.walk(sp, new(mark), func(e event.Event, _ link) error {
				if e.Seq == base.Seq+1 && e.Prev != base.Hash {
					note(fmt.Errorf("%s does not continue from event %d", s.path, base.Seq))
				}
				visit(e)
				sp.from++
				return nil
			})
			sp.from++ // past the record that failed
		}
		prev = h.Last
	}
	return doubt
}

// salvageHeader reads a header, and notes if a later one may have been lost.
func (l *Log) salvageHeader(s *segment, note func(error)) (h header, err error) {
	err = l.view(s, func(v *view) error {
		if _, valid := readMeta(s.file); valid < 2 {
			note(fmt.Errorf("%s: %w", s.path, errOneMeta))
		}
		h = v.header
		return nil
	})
	return h, err
}
