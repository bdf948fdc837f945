package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Timeline is who served when.
type Timeline struct {
	From    Moment   `json:"from"`
	To      Moment   `json:"to"`
	Lanes   []Lane   `json:"lanes"` // by name and address
	Outages []Outage `json:"outages"`
	// Truncated says that too much happened: From is later than was asked.
	Truncated bool `json:"truncated,omitempty"`
}

// Lane is one address under one name. Its spans run without a break from its first appearance to the end.
type Lane struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Addr    string `json:"addr"`
	Spans   []Span `json:"spans"`
}

// Span is a stretch of time in one role.
type Span struct {
	Role  Role      `json:"role"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Seq   uint64    `json:"seq"`             // where it begins
	Cause string    `json:"cause,omitempty"` // the summary of the event that began it
}

// Outage is a stretch of time of which the log knows nothing.
type Outage struct {
	Kind string    `json:"kind"` // stopped, crashed or gap
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	Seq  uint64    `json:"seq"` // the event that ended it, or the stop if none has
}

type laneCache struct{}

// A timeline covers at most this many events, and this much effort.
const (
	maxTimelineEvents = 5000
	maxTimelineWork   = maxPageWork
)

func (h *local) Timeline(ctx context.Context, since, until Position) (*Timeline, error) {
	return answer(ctx, h, func(c *call) (*Timeline, error) {
		from, to, err := c.between(since, until)
		if err != nil {
			return nil, err
		}
		t := &Timeline{To: to, Lanes: []Lane{}, Outages: []Outage{}}
		var events []Event
		work := 0
		for e, err := range c.paced(c.log.TaggedBackward(from, to.Seq, eventlog.AnyGroupTag, eventlog.NodeTag)) {
			if err != nil {
				return nil, err
			}
			if work += effort(e); len(events) == maxTimelineEvents || work > maxTimelineWork {
				t.Truncated, from = true, e.Seq+1
				break
			}
			events = append(events, Event{withoutTopics(e), summarize(e)})
		}
		slices.Reverse(events)
		if t.From, err = c.timelineStart(since, from, t.Truncated); err != nil {
			return nil, err
		}
		state, err := c.stateAt(from - 1)
		if err != nil {
			return nil, err
		}
		t.drawLanes(projections.Restore(brokersOf(state.Tables())), events)
		return t, c.drawOutages(t, events)
	})
}

// timelineStart returns the moment before event from. Its AsOf is where the drawing begins.
func (c *call) timelineStart(since Position, from uint64, truncated bool) (Moment, error) {
	before, err := c.log.Position(from - 1)
	m := momentOf(before)
	if from == c.first() {
		m.AsOf = c.log.First().Time.UTC()
	}
	if p, _ := since.parse(c.now); !truncated && p.time.After(m.AsOf) {
		m.AsOf = p.time.UTC().Truncate(time.Millisecond)
	}
	return m, err
}

func brokersOf(t *event.Tables) *event.Tables {
	return &event.Tables{Groups: t.Groups, Brokers: t.Brokers}
}

// withoutTopics returns only what the event did to brokers, which is small.
func withoutTopics(e event.Event) event.Event {
	switch d := e.Data.(type) {
	case *event.Registered:
		d.Topics = event.TopicChange{}
	case *event.Rebased:
		d.Tables = *brokersOf(&d.Tables)
	}
	return e
}

// drawLanes replays the events on tables that hold only brokers.
func (t *Timeline) drawLanes(state *projections.State, events []Event) {
	lanes := map[event.Broker]int{} // without its id
	last := t.From.AsOf
	draw := func(at time.Time, seq uint64, cause string) {
		if at.After(last) { // the clock may have stepped back
			last = at.UTC()
		}
		roles := make([]Role, len(t.Lanes))
		for g := range state.Groups() {
			for _, b := range g.Members {
				role := roleOf(b)
				if role == RoleMaster && g.Drained {
					role = RoleWiped
				}
				b.ID = 0
				if _, ok := lanes[b]; !ok {
					lanes[b] = len(t.Lanes)
					t.Lanes, roles = append(t.Lanes, Lane{Cluster: b.Cluster, Name: b.Name, Addr: b.Addr}), append(roles, "")
				}
				roles[lanes[b]] = role
			}
		}
		for i, role := range roles {
			t.Lanes[i].begin(Span{Role: cmp.Or(role, RoleGone), From: last, Seq: seq, Cause: cause})
		}
	}
	draw(t.From.AsOf, t.From.Seq, "")
	for _, e := range events {
		state = projections.Apply(state, e.Event)
		draw(e.Time, e.Seq, e.Summary)
	}
	if t.To.AsOf.Before(last) {
		t.To.AsOf = last
	}
	for _, lane := range t.Lanes {
		lane.Spans[len(lane.Spans)-1].To = t.To.AsOf
	}
	slices.SortFunc(t.Lanes, func(a, b Lane) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Cluster, b.Cluster))
	})
}

// begin ends the lane's last span, unless the new one has the same role.
func (l *Lane) begin(span Span) {
	if n := len(l.Spans); n > 0 {
		if l.Spans[n-1].Role == span.Role {
			return
		}
		l.Spans[n-1].To = span.From
	}
	l.Spans = append(l.Spans, span)
}

func (c *call) drawOutages(t *Timeline, events []Event) error {
	add := func(after uint64) error {
		o, _, err := c.outageAfter(after)
		if o == nil {
			return err
		}
		if o.From.Before(t.From.AsOf) {
			o.From = t.From.AsOf
		}
		if o.To.IsZero() || o.To.After(t.To.AsOf) {
			o.To = t.To.AsOf
		}
		if o.From.Before(o.To) {
			t.Outages = append(t.Outages, *o)
		}
		return nil
	}
	for _, e := range events {
		if kind := e.Kind(); kind == event.NodeStarted || kind == event.NodeRebased {
			if err := add(e.Seq - 1); err != nil {
				return err
			}
		}
	}
	return add(t.To.Seq)
}

// The kinds of Outage.
const (
	outageStopped = "stopped"
	outageCrashed = "crashed"
	outageGap     = "gap"
)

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
	o := &Outage{From: last.Time.UTC(), Seq: seq}
	shows := &last
	if last.Kind() == event.NodeStopped {
		o.Kind = outageStopped
	}
	if seq == c.head.Position.Seq {
		if o.Kind == "" && c.live != nil && !c.live().Recording {
			o.Kind, shows = outageGap, nil
		}
	} else {
		next, err := c.log.Event(seq + 1)
		if err != nil {
			return nil, nil, err
		}
		o.To, o.Seq = next.Time.UTC(), next.Seq
		rebased, _ := next.Data.(*event.Rebased)
		switch {
		case o.Kind != "":
		case rebased != nil && (rebased.Reason == event.RebaseGap || rebased.Reason == event.RebaseSalvage):
			o.Kind, shows = outageGap, &next
		case next.Kind() == event.NodeStarted && last.Kind() != event.NodeRebased: // an import or a salvage precedes its start
			o.Kind, shows = outageCrashed, &next
		}
	}
	if o.Kind == "" {
		return nil, nil, nil
	}
	return o, shows, nil
}
