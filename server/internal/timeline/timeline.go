// Package timeline draws who served when: a lane for each broker, and the outages of the node.
package timeline

import (
	"context"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

// Timeline is who served when.
type Timeline struct {
	From    query.Moment       `json:"from"`
	To      query.Moment       `json:"to"`
	Lanes   []Lane             `json:"lanes"` // by name and address
	Outages []lifecycle.Outage `json:"outages"`

	Uncovered []query.Uncovered `json:"uncovered,omitempty"` // of the range that was asked for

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
	Role  query.Role `json:"role"`
	From  time.Time  `json:"from"`
	To    time.Time  `json:"to"`
	Seq   uint64     `json:"seq"`             // the event that began it
	Cause string     `json:"cause,omitempty"` // that event's summary, without its lists of topics
	Began time.Time  `json:"began"`           // before From, if the role began before the timeline
	// OrEarlier says that the beginning is too far back to read. The role was already held at Began and Seq.
	OrEarlier bool `json:"orEarlier,omitempty"`

	Suspect   bool            `json:"suspect,omitempty"`   // it is a master that has stopped answering probes
	Restraint event.Restraint `json:"restraint,omitempty"` // why that suspicion changes no route
	Drained   bool            `json:"drained,omitempty"`   // it is the master of a drained group, so its Role is RoleWiped
	Lender    string          `json:"lender,omitempty"`    // the peer that it is borrowed from

	Drain event.Drain `json:"drain,omitzero"` // who drained it, when and why
	Was   query.Role  `json:"was,omitempty"`  // for RoleGone: the role that it had
}

// Drawer draws timelines. It keeps what the last one read.
type Drawer struct {
	events *query.Source
	lanes  laneCache
}

// New returns a Drawer.
func New(events *query.Source) *Drawer { return &Drawer{events: events} }

// reader is one timeline being drawn.
type reader struct {
	*query.Reader
	lanes *laneCache
}

// Timeline implements history.History.
func (h *Drawer) Timeline(ctx context.Context, since, until query.Position) (*Timeline, error) {
	return query.Answer(ctx, h.events, func(r *query.Reader) (*Timeline, error) {
		c := &reader{Reader: r, lanes: &h.lanes}
		from, to, err := c.Between(since, until)
		if err != nil {
			return nil, err
		}
		source, err := c.laneSourceFor(from, to.Seq)
		if err != nil {
			return nil, err
		}

		t := &Timeline{To: to, Outages: []lifecycle.Outage{}}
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
		t.Uncovered, err = c.Uncovered(since, until)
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
func (c *reader) timelineStart(since query.Position, from uint64, truncated bool) (query.Moment, error) {
	start, err := c.MomentBefore(from)
	if err != nil {
		return query.Moment{}, err
	}
	asked, err := c.Parse(since)
	if err != nil {
		return query.Moment{}, err
	}
	if !truncated && asked.Time.After(start.AsOf) {
		start.AsOf = asked.Time.UTC().Truncate(time.Millisecond)
	}
	return start, nil
}

// drawOutages adds the outages that reach into the timeline. The events may begin before the timeline.
func (c *reader) drawOutages(t *Timeline, events []query.Event) error {
	for _, e := range events {
		if !lifecycle.MayEndOutage(e.Event) || e.Seq <= t.From.Seq {
			continue
		}
		if err := c.drawOutageAfter(t, e.Seq-1); err != nil {
			return err
		}
	}
	return c.drawOutageAfter(t, t.To.Seq)
}

func (c *reader) drawOutageAfter(t *Timeline, seq uint64) error {
	o, err := c.WholeOutageAfter(seq)
	if err != nil || o == nil {
		return err
	}
	o.From = query.LaterOf(o.Began, t.From.AsOf)
	if o.To.IsZero() || o.To.After(t.To.AsOf) {
		o.To = t.To.AsOf
	}
	if o.From.Before(o.To) {
		t.Outages = append(t.Outages, *o)
	}
	return nil
}
