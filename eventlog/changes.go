package eventlog

import (
	"errors"
	"iter"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

var errIndex = errors.New("the index of changes is broken")

// Changes is like Events, but leaves out the quiet ones and takes no time over them.
func (l *Log) Changes(from, to uint64) iter.Seq2[event.Event, error] {
	return l.forward(from, to, (*batch).changesForward)
}

// ChangesBackward yields what Changes does, newest first: it begins at to, and ends at from.
func (l *Log) ChangesBackward(from, to uint64) iter.Seq2[event.Event, error] {
	return l.backward(from, to, (*batch).changesBackward)
}

// picker fills a batch from one end of a span, and shortens the span by what it has covered.
type picker func(*batch, *view, *span) error

func (l *Log) forward(from, to uint64, read picker) iter.Seq2[event.Event, error] {
	return l.eachSpan(from, to, func(sp span, _ *fixedPosition, visit func(event.Event) error) error {
		return l.walkChanges(sp, read, visit)
	})
}

func (l *Log) backward(from, to uint64, read picker) iter.Seq2[event.Event, error] {
	return iterate(func(visit func(event.Event) error) error {
		spans, trimmed := l.spans(from, to)
		for _, sp := range slices.Backward(spans) {
			if err := l.walkChanges(sp, read, visit); err != nil {
				return err
			}
		}
		return trimmed
	})
}

func (l *Log) walkChanges(sp span, read picker, visit func(event.Event) error) error {
	var b batch
	for sp.from <= sp.to {
		cut := b.fill(l, sp.segment, sp.from, func(v *view) error {
			if sp.to > v.Last.Seq {
				b.at = v.Last.Seq + 1
				return missingAfter(v.Last.Seq)
			}
			return read(&b, v, &sp)
		})
		err := b.each(cut, func(b *batch, it item) error {
			e, err := b.decode(sp.segment, it)
			if err != nil {
				return err
			}
			return visit(e)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// changeBefore returns the segment's last change before seq, or 0.
func (v *view) changeBefore(seq uint64) (uint64, error) {
	if v.LastChange < seq {
		return v.LastChange, nil
	}
	next, _ := v.changes.Cursor().Seek(key(seq))
	_, k, err := v.record(nil, seqOf(next), v.events.Get(next))
	if err == nil && (!k.change || seqOf(next) < seq || k.to >= seq) {
		err = errIndex
	}
	return k.to, err
}

func (b *batch) changesForward(v *view, sp *span) error {
	c := v.changes.Cursor()
	for k, _ := c.Seek(key(sp.from)); sp.from <= min(sp.to, v.LastChange); k, _ = c.Next() {
		if b.full() {
			return nil
		}
		seq := seqOf(k)
		if seq < sp.from {
			return errIndex
		}
		b.at = seq
		link, err := b.add(v, seq, v.events.Get(k))
		if err != nil {
			return err
		}
		// Even a change beyond the range is read, since its link shows that none within was skipped.
		skipped := !link.change || link.to >= sp.from
		if skipped || seq > sp.to {
			b.items = b.items[:len(b.items)-1]
		}
		if skipped {
			b.at = sp.from
			return errIndex
		}
		sp.from = seq + 1
	}
	sp.from = sp.to + 1
	return nil
}

func (b *batch) changesBackward(v *view, sp *span) error {
	b.at = sp.to
	seq, err := v.changeBefore(sp.to + 1)
	for err == nil && seq >= sp.from && !b.full() {
		b.at = seq
		var k link
		k, err = b.add(v, seq, v.events.Get(key(seq)))
		seq = k.to
	}
	sp.to = min(seq, b.at-1)
	return err
}
