package query

import (
	"iter"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/words"
)

// The kinds of Outage.
const (
	outageStopped  = "stopped"
	outageCrashed  = "crashed"
	outagePaused   = "paused"
	outageGap      = "gap"
	outageRestored = "restored"
)

// outagesBackward yields the outages that the events from and to, or those between them, ended. The newest is first.
func (c *Reader) outagesBackward(from, to uint64) iter.Seq2[Outage, error] {
	return func(yield func(Outage, error) bool) {
		for e, err := range c.Paced(c.Log.Narrow("").TaggedBackward(from, to, eventlog.NodeTag)) {
			var o *Outage
			if err == nil && MayEndOutage(e) {
				o, err = c.WholeOutageAfter(e.Seq - 1)
			}
			if err != nil {
				yield(Outage{}, err)
				return
			}
			if o != nil && !yield(*o, nil) {
				return
			}
		}
	}
}

func MayEndOutage(e event.Event) bool {
	return e.Kind() == event.NodeStarted || e.Kind() == event.NodeRebased || e.Kind() == event.KindNodeRestored || e.Kind() == event.KindNodePaused
}

// WholeOutageAfter is like outageAfter, but finds the true beginning. An import writes events while the
// node is down, and the outage began before them.
func (c *Reader) WholeOutageAfter(seq uint64) (*Outage, error) {
	o, _, err := c.outageAfter(seq)
	if err != nil || o == nil {
		return nil, err
	}
	earlier, err := c.outageBeforeImport(seq)
	if earlier != nil && o.Kind != outageRestored {
		o.Kind = earlier.Kind
		o.Began = earlier.Began
	}
	return o, err
}

// outageBeforeImport returns the outage in which event seq was imported, or nil if it was not imported.
func (c *Reader) outageBeforeImport(seq uint64) (*Outage, error) {
	before := seq
	for e, err := range c.Paced(c.Log.ChangesBackward(c.First(), seq)) {
		if err != nil {
			return nil, err
		}
		if e.Seq != before || !words.Imported(e) {
			break
		}
		before--
	}
	if before == seq {
		return nil, nil
	}
	o, _, err := c.outageAfter(before)
	return o, err
}

// outageAfter returns the outage between event seq and the next, if there was one, and the event that
// shows it. To is zero while the outage has not ended.
func (c *Reader) outageAfter(seq uint64) (*Outage, *event.Event, error) {
	if seq < c.First() {
		return nil, nil, nil
	}
	last, err := c.Log.Event(seq)
	if err != nil {
		return nil, nil, err
	}
	o := &Outage{From: last.Time.UTC(), Began: last.Time.UTC(), Seq: seq}
	stopped := last.Kind() == event.NodeStopped || words.Imported(last)

	if seq == c.Head.Position.Seq {
		switch {
		case stopped:
			o.Kind = outageStopped
			return o, &last, nil
		case c.Live != nil && !c.Live().Recording:
			o.Kind = outageGap
			return o, nil, nil
		}
		return nil, nil, nil
	}

	next, err := c.Log.Event(seq + 1)
	if err != nil {
		return nil, nil, err
	}
	o.To = next.Time.UTC()
	o.Seq = next.Seq
	switch n, paused := next.Data.(*event.NodePaused); {
	case paused:
		o.Kind = outagePaused
		o.Began = LaterOf(o.Began, n.From)
		o.From = o.Began
		o.To = n.To
		return o, &next, nil
	case next.Kind() == event.KindNodeRestored: // even after a stop: the node may have run again since its backup
		o.Kind = outageRestored
		return o, &next, nil
	case stopped:
		o.Kind = outageStopped
		return o, &last, nil
	case endsGap(next):
		o.Kind = outageGap
		return o, &next, nil
	case last.Kind() == event.NodeRebased || last.Kind() == event.KindNodeRestored:
		// A salvage, a peer's routes, or the note of a restore come just before the start that they belong to.
	case next.Kind() == event.NodeStarted || words.Imported(next):
		o.Kind = outageCrashed
		return o, &next, nil
	}
	return nil, nil, nil
}

// endsGap reports whether the event follows a time in which events were not recorded, or were lost.
func endsGap(e event.Event) bool {
	rebased, ok := e.Data.(*event.Rebased)
	return ok && (rebased.Reason == event.RebaseGap || rebased.Reason == event.RebaseSalvage)
}

// AbsenceAt says whether the event log shows what the node did at a moment. If it does not, absenceAt also
// returns the event that shows the outage, if there is one.
func (c *Reader) AbsenceAt(v View) (health.Absence, *event.Event, error) {
	if v.Unrecorded {
		return health.Absence{Kind: health.Unrecorded, From: v.Time}, nil, nil
	}
	o, shows, err := c.outageAfter(v.Seq)
	if err != nil {
		return health.Absence{}, nil, err
	}
	absence := health.Absence{From: v.Time}
	if o != nil && !o.To.IsZero() {
		absence.Length = max(time.Millisecond, o.To.Sub(o.From))
	}
	// At an event's own time the node was up, unless that event is its stop.
	later := v.AsOf.After(v.Time)
	switch {
	case o == nil:
		if later && c.Live == nil && v.Seq == c.Head.Position.Seq {
			absence.Kind = health.LogEnded
		}
	case o.Kind == outageStopped:
		absence.Kind = health.Stopped
	case o.Kind == outagePaused:
		if v.AsOf.After(o.From) {
			absence.Kind = health.Paused
			absence.From = o.From
		}
	case later && o.Kind == outageRestored:
		absence.Kind = health.Restored
	case later && o.Kind == outageCrashed:
		absence.Kind = health.Crashed
	case later && shows != nil:
		absence.Kind = health.Unrecorded
	}
	return absence, shows, nil
}

// Outage is a stretch of time of which the event log knows nothing. From and To are cut to the timeline's
// own range.
type Outage struct {
	Kind  string    `json:"kind"` // stopped, crashed, paused, gap or restored
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Seq   uint64    `json:"seq"`   // the event that ended it, or the stop if none has
	Began time.Time `json:"began"` // before From, if the outage began before the timeline
}
