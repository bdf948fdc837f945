package eventlog

import (
	"cmp"
	"errors"
	"iter"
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
	// Damage to the structure is reported last, since a record is the better thing to name.
	structure := s.checkFile(checkPages)
	if structure != nil && !isDamage(structure) {
		return structure
	}
	all := span{segment: s, from: s.first, to: last}
	if err := l.scan(all, func(*batch, item) error { return nil }); err != nil {
		return err
	}
	if _, err := l.sumIndex(all); err != nil || structure != nil {
		return cmp.Or(structure, err)
	}
	return l.view(s, func(v *view) error {
		if v.Sealed && v.Last.Seq == l.Last().Seq && len(l.Segments()) == len(segments) {
			return &DamageError{File: s.path, Seq: last + 1, Err: missingAfter(last)}
		}
		return nil
	})
}

// Verify is like Events from the oldest kept to the one numbered to, but also checks each file's pages
// and header, the links between files, and the indexes.
func (l *Log) Verify(to uint64) iter.Seq2[event.Event, error] {
	return l.eachSpan(0, to, l.verify)
}

func (l *Log) verify(sp span, prev *fixedPosition, visit func(event.Event) error) error {
	h, err := l.header(sp.segment)
	if err != nil {
		return err
	}
	if _, err := os.Stat(sp.path); err != nil { // an open file outlives its name
		return asDamageError(sp.path, sp.first, err)
	}
	if prev.Seq != 0 && h.Base != *prev {
		return asDamageError(sp.path, sp.first, errors.New("it does not continue the file before it"))
	}
	structure := sp.checkFile(checkPages)
	*prev = h.Base
	var lastChange, changes uint64
	var wanted, indexed indexSum
	err = l.walk(sp, prev, func(e event.Event, k link) error {
		switch {
		case e.Seq == 1 && e.Prev != event.Hash{}:
			return asDamageError(sp.path, 1, errors.New("the first event has a hash before it"))
		case k.change == e.Quiet() || k.change && k.to != lastChange:
			return asDamageError(sp.path, e.Seq, errIndex)
		case k.change:
			lastChange = e.Seq
			changes++
			wanted.addEvent(e)
		}
		return visit(e)
	})
	if err == nil {
		err = l.walkChanges(sp, (*batch).changesForward, func(event.Event) error {
			changes--
			return nil
		})
	}
	if err == nil {
		indexed, err = l.sumIndex(sp)
	}
	switch {
	case err != nil:
		return err
	case indexed != wanted:
		return asDamageError(sp.path, sp.first, errTags)
	case changes != 0:
		return asDamageError(sp.path, sp.first, errIndex)
	case h.Last.Seq == prev.Seq && h.Last != *prev:
		return asDamageError(sp.path, prev.Seq, errors.New("the event is not the one that the header names"))
	}
	return structure
}
