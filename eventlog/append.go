package eventlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/eventlog/repeats"
)

// writer is the state of the newest segment.
type writer struct {
	segment    *segment
	header     header            // as of the last commit that succeeded
	bodies     map[string]uint64 // quiet bodies in the segment, and the events that hold them
	changes    repeats.Packer    // what the bodies of later changes need not store again
	wide       repeats.Packer    // likewise for their lists of tags
	nameSynced bool              // the directory has been synced since the segment was made or found
	needsUndo  bool              // a commit failed, and may be in the file all the same
	unusable   bool              // the segment can take no more

	readErrors int // since the last commit that succeeded
}

// maxReadErrors is how often the writer tries to read its segment before it begins another. A bad
// sector must not stop recording for good.
const maxReadErrors = 5

// maxSaved ends a segment whose repeats stand for this many bytes, because a start reads every record of
// the newest segment.
const maxSaved = 256 << 20

// Append stamps the events in place with Seq, ID, Prev and Hash, and writes them in one synced commit.
//
// After an error no reader sees any of them, and the next call takes their numbers. They are struck
// from the file as soon as the disk allows; only a crash before that can bring them back.
func (l *Log) Append(events []event.Event) error {
	return l.append(events, func(dst []byte, e *event.Event, prev fixedPosition) ([]byte, error) {
		e.Seq = prev.Seq + 1
		e.ID = nextID(prev.ID, e.Time)
		e.Prev = prev.Hash
		return e.AppendRecord(dst), nil
	})
}

// Import appends events that were read from a log with the same history, and keeps their stamps.
func (l *Log) Import(events []event.Event) error {
	return l.append(events, func(dst []byte, e *event.Event, prev fixedPosition) ([]byte, error) {
		again := *e
		dst = again.AppendRecord(dst)
		if again.Hash != e.Hash {
			return nil, fmt.Errorf("event %d has fields that were %w", e.Seq, ErrNewerFormat)
		}
		return dst, follows(*e, prev)
	})
}

// scratch holds buffers for the records of a commit, so that a storm of large ones leaves no garbage.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// follows checks that e is the event after prev.
func follows(e event.Event, prev fixedPosition) error {
	switch {
	case e.Seq != prev.Seq+1:
		return fmt.Errorf("event %d stands where %d should", e.Seq, prev.Seq+1)
	case e.Prev != prev.Hash:
		return fmt.Errorf("the hash chain breaks between events %d and %d", prev.Seq, e.Seq)
	case e.ID.Compare(prev.ID) <= 0:
		return fmt.Errorf("the ULID of event %d does not rise", e.Seq)
	}
	return nil
}

func millis(t time.Time) uint64 { return min(uint64(max(t.UnixMilli(), 0)), ulid.MaxTime()-1) }

// nextID returns a ULID for time t, or one just above last if that is as late. The step is random so
// that two logs restored from one backup never share an ID, whatever their clocks say.
func nextID(last ulid.ULID, t time.Time) (id ulid.ULID) {
	high := millis(t)<<16 | rand.Uint64N(1<<15)
	low := rand.Uint64()
	if millis(t) <= last.Time() {
		step := 1 + rand.Uint64N(1<<32)
		var carry uint64
		low, carry = bits.Add64(binary.BigEndian.Uint64(last[8:]), step, 0)
		high = binary.BigEndian.Uint64(last[:]) + carry
	}
	binary.BigEndian.PutUint64(id[:], high)
	binary.BigEndian.PutUint64(id[8:], low)
	return id
}

// encoder appends the record of the event after prev.
type encoder func(dst []byte, e *event.Event, prev fixedPosition) ([]byte, error)

func (l *Log) append(events []event.Event, encode encoder) (err error) {
	if len(events) == 0 {
		return nil
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	records := make([][]byte, len(events))
	prev := l.Last().fixed()
	for i := range events {
		if events[i].Data == nil {
			return errors.New("an event has no payload")
		}
		buf := scratch.Get().(*[]byte)
		defer scratch.Put(buf)
		if *buf, err = encode((*buf)[:0], &events[i], prev); err != nil {
			return err
		}
		records[i] = *buf
		prev = fixedPositionOf(events[i])
	}
	if err := l.makeRoom(l.full(events[0].Time)); err != nil {
		return err
	}
	if err := l.writer.commit(events, records); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = prev.position()
	if l.first.Seq == 0 {
		l.first = PositionOf(events[0])
	}
	l.wake()
	return nil
}

func (l *Log) full(now time.Time) bool {
	w := &l.writer
	return w.segment != nil && w.segment.size.Load() >= l.opts.SegmentSize ||
		w.changes.Saved()+w.wide.Saved() >= maxSaved ||
		l.opts.SegmentAge > 0 && now.Sub(time.UnixMilli(w.header.Began)).Abs() >= l.opts.SegmentAge
}

// Rotate seals the newest segment, unless it is empty, and begins another.
func (l *Log) Rotate() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.makeRoom(true)
}

// makeRoom leaves the writer with a segment that can take a commit.
func (l *Log) makeRoom(rotate bool) error {
	l.mu.Lock()
	closed := l.closed
	l.mu.Unlock()
	if closed {
		return ErrClosed
	}
	w := &l.writer
	if err := w.undo(); err != nil {
		return err
	}

	empty := w.header.Last == w.header.Base
	if w.segment != nil && !w.unusable && (empty || !rotate) {
		return l.syncNames()
	}
	old := *w
	if err := l.beginSegment(); err != nil {
		return err
	}
	err := l.syncNames()
	if old.segment == nil {
		return err
	}
	// The seal only serves to notice that a later file was deleted, so the log can do without it.
	if err == nil && !old.unusable {
		old.header.Sealed = true
		_ = old.commit(nil, nil)
	}
	_ = old.segment.close()
	return err
}

// beginSegment gives the writer a new, empty segment.
func (l *Log) beginSegment() error {
	if l.writer.segment == nil {
		found, err := listSegments(l.dir)
		if err != nil {
			return err
		}
		if len(found) > 0 {
			return fmt.Errorf("%s already holds another event log", l.dir)
		}
	}
	last := l.Last().fixed()
	h := header{Format: Format, Log: l.id, Base: last, Last: last}
	next, err := createSegment(l.dir, h)
	if err != nil {
		return err
	}
	l.writer = writer{segment: next, header: h}

	l.mu.Lock()
	defer l.mu.Unlock()
	// An unusable segment with no event in it had the same name, and is gone.
	segments := slices.DeleteFunc(slices.Clone(l.segments), func(s *segment) bool { return s.first == next.first })
	l.segments = append(segments, next)
	return nil
}

// syncNames makes the name of the writer's segment durable, unless that has been done.
func (l *Log) syncNames() error {
	if l.writer.nameSynced {
		return nil
	}
	err := cmp.Or(SyncDir(l.dir), SyncDir(filepath.Dir(l.dir)))
	l.writer.nameSynced = err == nil
	return err
}

// commit writes the events after the last good commit, over whatever a failed one left.
func (w *writer) commit(events []event.Event, records [][]byte) error {
	indexings := make([]indexing, len(events))
	var entries []entry
	for i, e := range events {
		if !e.Quiet() {
			indexings[i] = indexingOf(e)
			entries = append(entries, indexings[i].entries...)
		}
	}

	h := w.header
	err := w.segment.update(h.Last.Seq, entries, func(tx *writeTx) error {
		for i, e := range events {
			if err := w.put(tx, &h, e, records[i]); err != nil {
				return err
			}
			in := indexings[i]
			in.wide = w.wide.Pack(e.Seq, in.wide, 0)
			if err := tx.index(e.Seq, in); err != nil {
				return err
			}
		}
		return h.put(tx.tx)
	})
	if err == nil {
		w.header = h
		w.needsUndo = false
		w.readErrors = 0
		return nil
	}

	// What bbolt holds in memory is not to be trusted after a failure.
	_ = w.segment.close()
	w.bodies = nil
	w.changes.Forget()
	w.wide.Forget()
	w.needsUndo = true
	if isReadError(err) {
		w.readErrors++
	}
	w.unusable = isDamage(err) || w.readErrors >= maxReadErrors
	if len(events) > 0 {
		_ = w.undo() // or the next call will
	}
	return err
}

// put stores one event, and moves h on to it.
func (w *writer) put(tx *writeTx, h *header, e event.Event, record []byte) error {
	k := link{change: true, to: h.LastChange}
	if e.Quiet() {
		k = link{to: w.holder(e.Seq, record)}
	} else {
		h.LastChange = e.Seq
	}
	if h.Last == h.Base {
		h.Began = e.Time.UnixMilli()
	}
	h.Last = fixedPositionOf(e)
	h.Format = Format
	return tx.put(e.Seq, record, k, &w.changes)
}

// holder returns the event under which a quiet record's body is stored: seq itself, if it is new.
func (w *writer) holder(seq uint64, record []byte) uint64 {
	_, body := splitRecord(record)
	if holder, ok := w.bodies[string(body)]; ok {
		return holder
	}
	if w.bodies == nil {
		w.bodies = map[string]uint64{}
	}
	w.bodies[string(body)] = seq
	return seq
}

// undo strikes a failed commit from the file, if it got there.
func (w *writer) undo() error {
	if !w.needsUndo || w.unusable {
		return nil
	}
	if h, err := w.segment.trustedHeader(); err == nil && h == w.header {
		w.needsUndo = false
		return nil
	}
	return w.commit(nil, nil)
}
