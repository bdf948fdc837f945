package query

import (
	"context"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Timeline is who served when.
type Timeline struct {
	From    Moment   `json:"from"`
	To      Moment   `json:"to"`
	Lanes   []Lane   `json:"lanes"` // by name and address
	Outages []Outage `json:"outages"`

	Uncovered []Uncovered `json:"uncovered,omitempty"` // of the range that was asked for

	// Truncated says that too much happened: From is later than was asked.
	Truncated bool `json:"truncated,omitempty"`
	// SilencesFrom is set if there were too many heartbeats to read. Before it, the lanes have only the
	// silences that ended in an expiry.
	SilencesFrom time.Time `json:"silencesFrom,omitzero"`
}

// Lane is one address under one name. Its spans run without a break from its first appearance to the end.
// A broker that left in the day before the timeline begins has a lane too.
type Lane struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Addr    string `json:"addr"`
	Spans   []Span `json:"spans"`

	Silences []Silence `json:"silences,omitempty"` // they lie over the spans
}

// Silence is a stretch in which a routed broker went unheard for longer than a healthy broker does. It begins at the
// broker's last sign of life. From and To are cut to the timeline's own range.
type Silence struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Began time.Time `json:"began"` // before From, if the silence began before the timeline
}

// Span is a stretch of time in one role, with the same suspicion, drain and lender.
// From and To are cut to the timeline's own range.
type Span struct {
	Role  Role      `json:"role"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Seq   uint64    `json:"seq"`             // the event that began it
	Cause string    `json:"cause,omitempty"` // that event's summary, without its lists of topics
	Began time.Time `json:"began"`           // before From, if the role began before the timeline
	// OrEarlier says that the beginning is too far back to read. The role was already held at Began and Seq.
	OrEarlier bool `json:"orEarlier,omitempty"`

	Suspect   bool            `json:"suspect,omitempty"`   // it is a master that has stopped answering probes
	Restraint event.Restraint `json:"restraint,omitempty"` // why that suspicion changes no route
	Drained   bool            `json:"drained,omitempty"`   // it is the master of a drained group, so its Role is RoleWiped
	Lender    string          `json:"lender,omitempty"`    // the peer that it is borrowed from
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

func (h *Source) Timeline(ctx context.Context, since, until Position) (*Timeline, error) {
	return Answer(ctx, h, func(c *Reader) (*Timeline, error) {
		from, to, err := c.between(since, until)
		if err != nil {
			return nil, err
		}
		source, err := c.laneSourceFor(from, to.Seq)
		if err != nil {
			return nil, err
		}

		t := &Timeline{To: to, Outages: []Outage{}}
		if source.start.Seq >= from {
			t.Truncated = true
			from = source.start.Seq + 1
		}
		t.From, err = c.timelineStart(since, from, t.Truncated)
		if err != nil {
			return nil, err
		}
		if t.To.AsOf.Before(t.From.AsOf) { // the clock stepped back
			t.To.AsOf = t.From.AsOf
		}
		t.Uncovered, err = c.uncovered(since, until)
		if err != nil {
			return nil, err
		}
		t.Lanes = drawLanes(source, t.From, t.To)
		if err := c.drawSilences(t, source.events); err != nil {
			return nil, err
		}
		return t, c.drawOutages(t, source.events)
	})
}

// timelineStart returns the moment before event from. Its AsOf is where the drawing begins.
func (c *Reader) timelineStart(since Position, from uint64, truncated bool) (Moment, error) {
	start, err := c.momentBefore(from)
	if err != nil {
		return Moment{}, err
	}
	asked, err := c.Parse(since)
	if err != nil {
		return Moment{}, err
	}
	if !truncated && asked.Time.After(start.AsOf) {
		start.AsOf = asked.Time.UTC().Truncate(time.Millisecond)
	}
	return start, nil
}

// momentBefore returns the moment before an event. Before the oldest event kept, AsOf is that event's time.
func (c *Reader) momentBefore(seq uint64) (Moment, error) {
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

func RoleOf(b event.Broker) Role {
	if b.ID == event.MasterID {
		return RoleMaster
	}
	return RoleSlave
}
