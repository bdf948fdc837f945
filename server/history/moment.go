package history

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/projections"
)

// view is the tables at a moment.
type view struct {
	Moment
	state *projections.State
}

func seqPosition(seq uint64) Position { return Position(strconv.FormatUint(seq, 10)) }

func momentOf(p eventlog.Position) Moment {
	t := p.Time.UTC()
	return Moment{Seq: p.Seq, ID: p.ID, Hash: p.Hash, Time: t, AsOf: t}
}

func (c *call) view(at Position) (view, error) {
	m, err := c.resolve(at)
	if err != nil {
		return view{}, err
	}
	state, err := c.stateAt(m.Seq)
	return view{Moment: m, state: state}, c.explainTrim(at, err)
}

// present is the moment that "now" names. A data directory's present is its last event.
func (c *call) present() Moment {
	m := momentOf(c.head.Position)
	if c.live != nil {
		m.AsOf = c.now.UTC().Truncate(time.Millisecond)
		m.Unrecorded = !c.live().Recording
	}
	return m
}

// errBeforeFirst marks a time before an event log that has never been trimmed.
var errBeforeFirst = fmt.Errorf("%w: before the first event", ErrOutOfRange)

// errNotKept marks a position that retention has removed.
var errNotKept = fmt.Errorf("%w: no longer kept", ErrOutOfRange)

func (c *call) resolve(at Position) (Moment, error) {
	p, err := c.parse(at)
	switch {
	case err != nil:
		return Moment{}, err
	case p.form == byNow:
		return c.present(), nil
	case p.seq > c.head.Position.Seq, p.time.After(c.now) && p.time.After(c.head.Position.ID.Timestamp()):
		return Moment{}, c.refuse(ErrOutOfRange, at, "is in the future")
	}
	seq, unsure, err := c.locate(p)
	if err != nil {
		return Moment{}, c.explainTrim(at, err)
	}
	if seq == 0 && p.form != bySeq {
		return Moment{}, c.refuse(errBeforeFirst, at, "is before this history begins")
	}
	position, err := c.log.Position(min(seq, c.head.Position.Seq))
	if err != nil {
		return Moment{}, c.explainTrim(at, err)
	}
	m := momentOf(position)
	if p.form == bySeq || p.form == byID && p.id == m.ID {
		return m, nil
	}

	m.AsOf = p.time.UTC().Truncate(time.Millisecond)
	m.TimeUnsure = unsure
	// Of the times that are yet to come, a clock that was ahead has left only those of its own events.
	if m.AsOf.After(c.now) && m.AsOf.After(c.head.Position.Time) && !m.AsOf.Equal(m.Time) {
		return Moment{}, c.refuse(ErrOutOfRange, at, "is in the future")
	}
	if c.live != nil {
		live := c.live()
		m.Unrecorded = !live.Recording && !m.AsOf.Before(live.Since)
	}
	return m, nil
}

// locate returns the last event at or before a position, and whether the clock leaves that in doubt.
func (c *call) locate(p parsed) (seq uint64, unsure bool, err error) {
	switch p.form {
	case byID:
		seq, err = c.log.SeqOf(p.id)
		return seq, false, err
	case byTime, byAge:
		return c.seqAt(p.time)
	}
	return p.seq, false, nil
}

func (c *call) explainTrim(at Position, err error) error {
	if errors.Is(err, eventlog.ErrTrimmed) {
		return c.refuse(errNotKept, at, "is no longer kept")
	}
	return err
}

func (c *call) refuse(kind error, at Position, why string) error {
	have := "no event has been recorded yet"
	first := c.log.First()
	if last := c.head.Position; last.Seq > 0 {
		have = fmt.Sprintf("history runs from event %d (%s) to event %d (%s)", first.Seq, stamp(first.Time), last.Seq, stamp(last.Time))
	}
	// A time is shown as it was read, in the zone of the range.
	return problem{kind: kind, text: fmt.Sprintf("position %q %s; %s", clip(at.portable(c.now)), why, have)}
}

// first returns the number of the oldest event that was kept when the question began.
func (c *call) first() uint64 { return c.oldest }

// between resolves a range to its first event and its end. If since is a time, it may lie before the
// history that is kept: "the last hour" of a node that is a minute old is all of it.
func (c *call) between(since, until Position) (from uint64, to Moment, err error) {
	to, err = c.resolve(until)
	if err != nil || since == "" {
		return c.first(), to, err
	}
	start, err := c.resolve(since)
	p, _ := c.parse(since) // resolve reports its error
	isTime := p.form == byTime || p.form == byAge
	if errors.Is(err, errBeforeFirst) || isTime && errors.Is(err, errNotKept) {
		return c.first(), to, nil
	}
	if err != nil {
		return 0, to, err
	}
	from = max(1, start.Seq)
	switch {
	case start.Seq > to.Seq:
		err = invalid("the range begins at event %d, after its end at event %d", start.Seq, to.Seq)
	case isTime: // all of that millisecond's events are in the range
		from, _, err = c.seqAt(p.time.Add(-time.Millisecond))
		if errors.Is(err, eventlog.ErrTrimmed) {
			return c.first(), to, nil
		}
		from = min(from, start.Seq) + 1
	case p.form == byNow || p.form == byID && p.id != start.ID:
		from = start.Seq + 1
	}
	if err == nil && from < c.first() {
		err = eventlog.ErrTrimmed
	}
	return from, to, c.explainTrim(since, err)
}
