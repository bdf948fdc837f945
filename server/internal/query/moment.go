package query

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// View is the tables at a moment.
type View struct {
	Moment
	State *projections.State
}

func seqPosition(seq uint64) Position { return Position(strconv.FormatUint(seq, 10)) }

func MomentOf(p eventlog.Position) Moment {
	t := p.Time.UTC()
	return Moment{Seq: p.Seq, ID: p.ID, Hash: p.Hash, Time: t, AsOf: t}
}

func (c *Reader) ViewAt(at Position) (View, error) {
	m, err := c.Resolve(at)
	if err != nil {
		return View{}, err
	}
	state, err := c.StateAt(m.Seq)
	return View{Moment: m, State: state}, c.ExplainTrim(at, err)
}

// Present is the moment that "now" names. A data directory's present is its last event.
func (c *Reader) Present() Moment {
	m := MomentOf(c.Head.Position)
	if c.Live != nil {
		m.AsOf = c.Now.UTC().Truncate(time.Millisecond)
		m.Unrecorded = !c.Live().Recording
	}
	return m
}

// errBeforeFirst marks a time before an event log that has never been trimmed.
var errBeforeFirst = fmt.Errorf("%w: before the first event", ErrOutOfRange)

// errNotKept marks a position that retention has removed.
var errNotKept = fmt.Errorf("%w: no longer kept", ErrOutOfRange)

func (c *Reader) Resolve(at Position) (Moment, error) {
	p, err := c.Parse(at)
	switch {
	case err != nil:
		return Moment{}, err
	case p.Form == byNow:
		return c.Present(), nil
	case p.seq > c.Head.Position.Seq, p.Time.After(c.Now) && p.Time.After(c.Head.Position.ID.Timestamp()):
		return Moment{}, c.refuse(ErrOutOfRange, at, "is in the future")
	}
	seq, unsure, err := c.locate(p)
	if err != nil {
		return Moment{}, c.ExplainTrim(at, err)
	}
	if seq == 0 && p.Form != bySeq {
		return Moment{}, c.refuse(errBeforeFirst, at, "is before this history begins")
	}
	position, err := c.Log.Position(min(seq, c.Head.Position.Seq))
	if err != nil {
		return Moment{}, c.ExplainTrim(at, err)
	}
	m := MomentOf(position)
	if p.Form == bySeq || p.Form == byID && p.id == m.ID {
		return m, nil
	}

	m.AsOf = p.Time.UTC().Truncate(time.Millisecond)
	m.TimeUnsure = unsure
	// Of the times that are yet to come, a clock that was ahead has left only those of its own events.
	if m.AsOf.After(c.Now) && m.AsOf.After(c.Head.Position.Time) && !m.AsOf.Equal(m.Time) {
		return Moment{}, c.refuse(ErrOutOfRange, at, "is in the future")
	}
	if c.Live != nil {
		live := c.Live()
		m.Unrecorded = !live.Recording && !m.AsOf.Before(live.Since)
	}
	m.Within = c.changesWithin(p, m.Seq)
	return m, nil
}

// locate returns the last event at or before a position, and whether the clock leaves that in doubt.
func (c *Reader) locate(p ParsedPosition) (seq uint64, unsure bool, err error) {
	switch p.Form {
	case byID:
		seq, err = c.Log.SeqOf(p.id)
		return seq, false, err
	case ByTime, ByAge:
		return c.SeqAt(p.Time)
	}
	return p.seq, false, nil
}

func (c *Reader) ExplainTrim(at Position, err error) error {
	if errors.Is(err, eventlog.ErrTrimmed) {
		return c.refuse(errNotKept, at, "is no longer kept")
	}
	return err
}

func (c *Reader) refuse(kind error, at Position, why string) error {
	have := "no event has been recorded yet"
	first := c.Log.First()
	if last := c.Head.Position; last.Seq > 0 {
		have = fmt.Sprintf("history runs from event %d (%s) to event %d (%s)",
			first.Seq, words.Stamp(first.Time), last.Seq, words.Stamp(last.Time))
	}
	// A time is shown as it was read, in the zone of the range.
	return Error{Kind: kind, Text: fmt.Sprintf("position %q %s; %s", words.Clip(at.Portable(c.Now)), why, have)}
}

// First returns the number of the oldest event that was kept when the question began.
func (c *Reader) First() uint64 { return c.oldest }

// Between resolves a range to its first event and its end. If since is a time, it may lie before the
// history that is kept: "the last hour" of a node that is a minute old is all of it.
func (c *Reader) Between(since, until Position) (from uint64, to Moment, err error) {
	to, err = c.Resolve(until)
	if err != nil || since == "" {
		return c.First(), to, err
	}
	start, err := c.Resolve(since)
	p, _ := c.Parse(since) // resolve reports its error
	isTime := p.Form == ByTime || p.Form == ByAge
	if errors.Is(err, errBeforeFirst) || isTime && errors.Is(err, errNotKept) {
		return c.First(), to, nil
	}
	if err != nil {
		return 0, to, err
	}
	from = max(1, start.Seq)
	switch {
	case start.Seq > to.Seq:
		err = Invalid("the range begins at event %d, after its end at event %d", start.Seq, to.Seq)
	case isTime: // all of that millisecond's events are in the range
		from, _, err = c.SeqAt(p.Time.Add(-time.Millisecond))
		if errors.Is(err, eventlog.ErrTrimmed) {
			return c.First(), to, nil
		}
		from = min(from, start.Seq) + 1
	case p.Form == byNow || p.Form == byID && p.id != start.ID:
		from = start.Seq + 1
	}
	if err == nil && from < c.First() {
		err = eventlog.ErrTrimmed
	}
	return from, to, c.ExplainTrim(since, err)
}

// Moment is a position, resolved: the last event at or before it.
type Moment struct {
	Seq  uint64     `json:"seq"` // 0: before the first event
	ID   ulid.ULID  `json:"id"`
	Hash event.Hash `json:"hash"`
	Time time.Time  `json:"time,omitzero"` // of that event
	AsOf time.Time  `json:"asOf,omitzero"` // the time asked about; silence is measured up to it
	// Unrecorded says that the server is not recording, so its routes may have changed since.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// TimeUnsure says that the node's clock was set back near the time asked about, and showed that time
	// more than once or not at all. Seq may then be the wrong event.
	TimeUnsure bool `json:"timeUnsure,omitempty"`
	// Within is set if a time such as 03:12 was asked about, and something changed later in that minute.
	Within LaterChanges `json:"within,omitzero"`
}

func (c *Reader) IsNow(at Position) bool {
	p, err := c.Parse(at)
	return err == nil && p.Form == byNow
}

// MomentBefore returns the moment before an event. Before the oldest event kept, AsOf is that event's time.
func (c *Reader) MomentBefore(seq uint64) (Moment, error) {
	position, err := c.Log.Position(seq - 1)
	if err != nil {
		return Moment{}, err
	}
	m := MomentOf(position)
	if seq == c.First() {
		m.AsOf = c.Log.First().Time.UTC()
	}
	return m, nil
}
