package eventlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"sort"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
)

// One read transaction copies at most this much, and one record more. Decoding happens outside it.
const (
	batchRecords = 1024
	batchBytes   = 256 << 10
)

// batch is the records that one transaction read.
type batch struct {
	buf   []byte
	items []item
	limit int    // small at first, since many readers want only an event or two
	at    uint64 // the event being read, to name if it is damaged

	decoding event.Decoding
	asStored bool // do not upgrade the events
}

type item struct {
	seq        uint64
	link       link
	start, end int
}

func (b *batch) full() bool { return len(b.items) >= b.limit || len(b.buf) >= batchBytes }

func (b *batch) add(v *view, seq uint64, value []byte) (link, error) {
	buf, k, err := v.record(b.buf, seq, value)
	if err == nil {
		b.items = append(b.items, item{seq: seq, link: k, start: len(b.buf), end: len(buf)})
		b.buf = buf
	}
	return k, err
}

// fill replaces the batch with what read adds. After an error it holds the records before the fault.
func (b *batch) fill(l *Log, s *segment, at uint64, read func(*view) error) error {
	b.buf = b.buf[:0]
	b.items = b.items[:0]
	b.at = at
	b.limit = min(max(4*b.limit, 4), batchRecords)
	err := l.view(s, read)
	var damage *DamageError
	if errors.As(err, &damage) {
		damage.Seq = b.at
	}
	return err
}

// run reads consecutive events.
func (b *batch) run(l *Log, s *segment, from, to uint64) error {
	return b.fill(l, s, from, func(v *view) error {
		c := v.events.Cursor()
		for k, value := c.Seek(key(from)); ; k, value = c.Next() {
			if b.at > v.Last.Seq {
				return missingAfter(v.Last.Seq)
			}
			if seqOf(k) != b.at {
				value = nil
			}
			if _, err := b.add(v, b.at, value); err != nil {
				return err
			}
			b.at++
			if b.at > to || b.full() {
				return nil
			}
		}
	})
}

func missingAfter(last uint64) error {
	return fmt.Errorf("it ends at event %d, and %s is missing", last, segmentName(last+1))
}

func (b *batch) decode(s *segment, it item) (event.Event, error) {
	e, err := b.decoding.Decode(b.buf[it.start:it.end])
	if errors.Is(err, event.ErrUnknownKind) {
		return e, fmt.Errorf("event %d was %w: %w", it.seq, ErrNewerFormat, err)
	}
	if err == nil && e.Seq != it.seq {
		err = fmt.Errorf("event %d stands in its place", e.Seq)
	}
	if !b.asStored {
		e = e.Upgraded()
	}
	return e, asDamageError(s.path, it.seq, err)
}

// span is the part of a range of events that lies in one segment.
type span struct {
	*segment
	from, to uint64
	asStored bool // see Log.StoredEvents
}

// spans cuts a range up. A from of 0 means the oldest event kept; to is lowered to the last.
func (l *Log) spans(from, to uint64) ([]span, error) {
	segments, last := l.extent()
	if len(segments) == 0 {
		return nil, nil
	}
	if from == 0 {
		from = segments[0].first
	}
	var spans []span
	for i, s := range segments {
		sp := span{segment: s, from: max(from, s.first), to: min(to, lastOf(segments, i, last))}
		if sp.from <= sp.to {
			spans = append(spans, sp)
		}
	}
	if from < segments[0].first && from <= to {
		return spans, trimmed(from, segments[0].first)
	}
	return spans, nil
}

// errStop is how a visitor says that it has seen enough.
var errStop = errors.New("stop")

// iterate turns a walk into an iterator that ends with the walk's error, if it has one.
func iterate(walk func(visit func(event.Event) error) error) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		err := walk(func(e event.Event) error {
			if !yield(e, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(event.Event{}, err)
		}
	}
}

// Events yields the events numbered from to to, both included. A from of 0 means the oldest event
// kept, and the iteration stops at the event that was last when it began. An error ends it.
func (l *Log) Events(from, to uint64) iter.Seq2[event.Event, error] {
	return l.events(from, to, false)
}

// StoredEvents is like Events, but does not upgrade old records. So each event encodes to the record that is stored.
func (l *Log) StoredEvents(from, to uint64) iter.Seq2[event.Event, error] {
	return l.events(from, to, true)
}

func (l *Log) events(from, to uint64, asStored bool) iter.Seq2[event.Event, error] {
	return l.eachSpan(from, to, func(sp span, prev *fixedPosition, visit func(event.Event) error) error {
		sp.asStored = asStored
		return l.walk(sp, prev, func(e event.Event, _ link) error { return visit(e) })
	})
}

// spanWalker visits the events of a span. prev is for its own use, and lasts from one span to the next.
type spanWalker func(sp span, prev *fixedPosition, visit func(event.Event) error) error

// eachSpan yields what walk visits in a range, oldest first.
func (l *Log) eachSpan(from, to uint64, walk spanWalker) iter.Seq2[event.Event, error] {
	return iterate(func(visit func(event.Event) error) error {
		spans, err := l.spans(from, to)
		if err != nil {
			return err
		}

		var prev fixedPosition
		for _, sp := range spans {
			if err := walk(sp, &prev, visit); err != nil {
				return err
			}
		}
		return nil
	})
}

// walk visits a span's events. It checks that each follows prev, unless that is zero, and moves prev on.
func (l *Log) walk(sp span, prev *fixedPosition, visit func(event.Event, link) error) error {
	return l.scan(sp, func(b *batch, it item) error {
		e, err := b.decode(sp.segment, it)
		if err == nil && prev.Seq != 0 {
			err = asDamageError(sp.path, e.Seq, follows(e, *prev))
		}
		if err != nil {
			return err
		}
		*prev = fixedPositionOf(e)
		return visit(e, it.link)
	})
}

// scan visits a span's records.
func (l *Log) scan(sp span, visit func(*batch, item) error) error {
	b := batch{asStored: sp.asStored}
	for from := sp.from; from <= sp.to; from = b.at {
		cut := b.run(l, sp.segment, from, sp.to)
		if err := b.each(cut, visit); err != nil {
			return err
		}
	}
	return nil
}

// each visits the records, and then returns the error that cut the batch short.
func (b *batch) each(cut error, visit func(*batch, item) error) error {
	for _, it := range b.items {
		if err := visit(b, it); err != nil {
			return err
		}
	}
	return cut
}

// Event returns one event.
func (l *Log) Event(seq uint64) (event.Event, error) {
	if seq == 0 {
		return event.Event{}, errors.New("there is no event 0: they are numbered from 1")
	}
	for e, err := range l.Events(seq, seq) {
		return e, err
	}
	return event.Event{}, fmt.Errorf("event %d is %w: the last is %d", seq, ErrFuture, l.Last().Seq)
}

// Position returns the position of event seq, which may also be the one before the oldest kept.
func (l *Log) Position(seq uint64) (Position, error) {
	if last := l.Last(); seq == last.Seq {
		return last, nil
	}
	segments, _ := l.extent()
	if len(segments) > 0 && seq+1 < segments[0].first {
		return Position{}, trimmed(seq, segments[0].first)
	}
	for _, s := range segments {
		if s.first == seq+1 {
			h, err := l.header(s)
			return h.Base.position(), err
		}
	}
	e, err := l.Event(seq)
	return PositionOf(e), err
}

// SeqAt returns the number of the last event at or before t, going by the time in its ULID.
// It returns 0 for a time before event 1, and ErrTrimmed for one whose event is no longer kept.
func (l *Log) SeqAt(t time.Time) (uint64, error) {
	id := ulid.ULID(bytes.Repeat([]byte{0xff}, len(ulid.ULID{})))
	if err := id.SetTime(millis(t)); err != nil {
		return 0, err
	}
	return l.SeqOf(id)
}

// SeqOf is like SeqAt for a ULID: it finds the event with that ID, or else the last before it.
func (l *Log) SeqOf(id ulid.ULID) (uint64, error) {
	for {
		first := l.First().Seq
		seq, err := l.search(id)
		// A trim may have taken a segment that the search only passed through.
		if !errors.Is(err, ErrTrimmed) || l.First().Seq == first {
			return seq, err
		}
	}
}

func (l *Log) search(id ulid.ULID) (uint64, error) {
	last := l.Last()
	if id.Compare(last.ID) >= 0 {
		return last.Seq, nil
	}
	spans, err := l.spans(0, last.Seq)
	i := sort.Search(len(spans), func(i int) bool {
		h, failed := l.header(spans[i].segment)
		err = cmp.Or(failed, err)
		return h.Base.ID.Compare(id) > 0
	})
	if err != nil {
		return 0, err
	}
	if i == 0 {
		return 0, fmt.Errorf("that moment is %w: the event log begins at %d", ErrTrimmed, l.First().Seq)
	}

	sp := spans[i-1]
	n := sort.Search(int(sp.to-sp.from+1), func(n int) bool {
		e, failed := l.Event(sp.from + uint64(n))
		err = cmp.Or(failed, err)
		return e.ID.Compare(id) > 0
	})
	return sp.from + uint64(n) - 1, err
}
