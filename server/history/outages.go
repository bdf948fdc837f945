package history

import "github.com/routelog/routelog/eventlog/event"

// The kinds of Outage.
const (
	outageStopped = "stopped"
	outageCrashed = "crashed"
	outageGap     = "gap"
)

// drawOutages adds the outages that reach into the timeline. The events may begin before the timeline.
func (c *call) drawOutages(t *Timeline, events []Event) error {
	for _, e := range events {
		endsOutage := e.Kind() == event.NodeStarted || e.Kind() == event.NodeRebased
		if !endsOutage || e.Seq <= t.From.Seq {
			continue
		}
		if err := c.drawOutageAfter(t, e.Seq-1); err != nil {
			return err
		}
	}
	return c.drawOutageAfter(t, t.To.Seq)
}

func (c *call) drawOutageAfter(t *Timeline, seq uint64) error {
	o, _, err := c.outageAfter(seq)
	if err != nil || o == nil {
		return err
	}
	// An import writes events while the node is down. The outage began before them.
	earlier, err := c.outageBeforeImport(seq)
	if err != nil {
		return err
	}
	if earlier != nil {
		o.Kind = earlier.Kind
		o.Began = earlier.Began
	}

	o.From = laterOf(o.Began, t.From.AsOf)
	if o.To.IsZero() || o.To.After(t.To.AsOf) {
		o.To = t.To.AsOf
	}
	if o.From.Before(o.To) {
		t.Outages = append(t.Outages, *o)
	}
	return nil
}

// outageBeforeImport returns the outage in which event seq was imported, or nil if it was not imported.
func (c *call) outageBeforeImport(seq uint64) (*Outage, error) {
	before := seq
	for e, err := range c.paced(c.log.ChangesBackward(c.first(), seq)) {
		if err != nil {
			return nil, err
		}
		if e.Seq != before || !imported(e) {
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
func (c *call) outageAfter(seq uint64) (*Outage, *event.Event, error) {
	if seq < c.first() {
		return nil, nil, nil
	}
	last, err := c.log.Event(seq)
	if err != nil {
		return nil, nil, err
	}
	o := &Outage{From: last.Time.UTC(), Began: last.Time.UTC(), Seq: seq}
	stopped := last.Kind() == event.NodeStopped || imported(last)

	if seq == c.head.Position.Seq {
		switch {
		case stopped:
			o.Kind = outageStopped
			return o, &last, nil
		case c.live != nil && !c.live().Recording:
			o.Kind = outageGap
			return o, nil, nil
		}
		return nil, nil, nil
	}

	next, err := c.log.Event(seq + 1)
	if err != nil {
		return nil, nil, err
	}
	o.To = next.Time.UTC()
	o.Seq = next.Seq
	switch {
	case stopped:
		o.Kind = outageStopped
		return o, &last, nil
	case endsGap(next):
		o.Kind = outageGap
		return o, &next, nil
	case last.Kind() == event.NodeRebased:
		// A salvage, or a peer's routes, come just before the start that they belong to.
	case next.Kind() == event.NodeStarted || imported(next):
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
