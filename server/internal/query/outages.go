package query

import (
	"iter"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
)

// outagesBackward yields the outages that the events from and to, or those between them, ended. The newest is first.
func (c *Reader) outagesBackward(from, to uint64) iter.Seq2[lifecycle.Outage, error] {
	return func(yield func(lifecycle.Outage, error) bool) {
		for e, err := range c.Paced(c.Log.Narrow("").TaggedBackward(from, to, eventlog.NodeTag)) {
			var o *lifecycle.Outage
			if err == nil && lifecycle.MayEndOutage(e) {
				o, err = c.WholeOutageAfter(e.Seq - 1)
			}
			if err != nil {
				yield(lifecycle.Outage{}, err)
				return
			}
			if o != nil && !yield(*o, nil) {
				return
			}
		}
	}
}

// WholeOutageAfter is like outageAfter, but finds the true beginning. An import writes events while the
// node is down, and the outage began before them.
func (c *Reader) WholeOutageAfter(seq uint64) (*lifecycle.Outage, error) {
	o, _, err := c.outageAfter(seq)
	if err != nil || o == nil {
		return nil, err
	}
	earlier, err := c.outageBeforeImport(seq)
	if earlier != nil && o.Kind != lifecycle.NodeRestored {
		o.Kind = earlier.Kind
		o.Began = earlier.Began
	}
	return o, err
}

// outageBeforeImport returns the outage in which event seq was imported, or nil if it was not imported.
func (c *Reader) outageBeforeImport(seq uint64) (*lifecycle.Outage, error) {
	before := seq
	for e, err := range c.Paced(c.Log.ChangesBackward(c.First(), seq)) {
		if err != nil {
			return nil, err
		}
		if e.Seq != before || !e.Imported() {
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
func (c *Reader) outageAfter(seq uint64) (*lifecycle.Outage, *event.Event, error) {
	if seq < c.First() {
		return nil, nil, nil
	}
	last, err := c.Log.Event(seq)
	if err != nil {
		return nil, nil, err
	}
	if seq < c.Head.Position.Seq {
		next, err := c.Log.Event(seq + 1)
		if err != nil {
			return nil, nil, err
		}
		o := lifecycle.OutageBetween(last, next)
		if o != nil && o.Kind == lifecycle.NodeStopped {
			return o, &last, nil
		}
		return o, &next, nil
	}

	o := &lifecycle.Outage{From: last.Time.UTC(), Began: last.Time.UTC(), Seq: seq}
	switch {
	case lifecycle.NotRunningAfter(last):
		o.Kind = lifecycle.NodeStopped
		return o, &last, nil
	case c.Live != nil && !c.Live().Recording:
		o.Kind = lifecycle.NotRecording
		return o, nil, nil
	}
	return nil, nil, nil
}

// AbsenceAt returns the outage that a moment lies in, or nil. It also returns the event that shows it, if one does.
func (c *Reader) AbsenceAt(v View) (*lifecycle.Outage, *event.Event, error) {
	if v.Unrecorded {
		return &lifecycle.Outage{Kind: lifecycle.NotRecording, From: v.Time}, nil, nil
	}
	o, shows, err := c.outageAfter(v.Seq)
	switch {
	case err != nil:
		return nil, nil, err
	case o == nil && c.Live == nil && v.Seq == c.Head.Position.Seq:
		o = &lifecycle.Outage{Kind: lifecycle.LogEnded, From: v.Time}
	case o == nil || shows == nil:
		return nil, nil, nil
	}
	// At an event's own time the node was up, unless that event is its stop.
	if o.Kind != lifecycle.NodeStopped && !v.AsOf.After(o.From) {
		return nil, nil, nil
	}
	return o, shows, nil
}
