package timeline

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/query"
)

// goneLaneKept is how long before a timeline begins a broker may have left, and still have a lane.
const goneLaneKept = 24 * time.Hour

// drawLanes replays the source, and returns the part of each lane that lies between two moments.
func drawLanes(source *laneSource, from, to query.Moment) []Lane {
	r := laneReplay{state: source.brokers, byGroup: map[string][]*Lane{}}
	for _, group := range r.allGroups() {
		r.update(group, Span{
			Began:     query.EarlierOf(source.start.AsOf, from.AsOf),
			Seq:       source.start.Seq,
			OrEarlier: true,
		})
	}
	times := drawnTimes(source.events, from, to)
	for i, e := range source.events {
		r.state = projections.Apply(r.state, e.Event)
		for _, group := range r.groupsChangedBy(e.Event) {
			r.update(group, Span{Began: times[i], Seq: e.Seq, Cause: e.Summary})
		}
	}

	lanes := []Lane{}
	for _, group := range r.byGroup {
		for _, lane := range group {
			lane.cut(from, to)
			if !lane.longGone() {
				lanes = append(lanes, *lane)
			}
		}
	}
	slices.SortFunc(lanes, func(a, b Lane) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Cluster, b.Cluster))
	})
	return lanes
}

// drawnTimes returns each event's time. Where a clock that jumped has put an event out of order, or outside
// the timeline, the event takes the time of the next event, and moves no other.
func drawnTimes(events []query.Event, from, to query.Moment) []time.Time {
	times := make([]time.Time, len(events))
	next := to.AsOf
	for i, e := range slices.Backward(events) {
		at := e.Time.UTC()
		switch {
		case e.Seq <= from.Seq:
			at = query.EarlierOf(at, from.AsOf)
		case at.Before(from.AsOf) || at.After(next):
			at = next
		}
		times[i] = at
		next = at
	}
	return times
}

// laneReplay is the lanes up to some event, and the brokers after that event.
type laneReplay struct {
	state   *projections.State
	byGroup map[string][]*Lane
}

// allGroups names the groups that have a lane or a broker. A name may come twice.
func (r *laneReplay) allGroups() []string {
	names := slices.Collect(maps.Keys(r.byGroup))
	for g := range r.state.Groups() {
		names = append(names, g.Name)
	}
	return names
}

// groupsChangedBy names the groups in which the event may have changed a standing.
func (r *laneReplay) groupsChangedBy(e event.Event) []string {
	if e.Kind() == event.NodeRebased {
		return r.allGroups()
	}
	names := slices.Clone(e.Groups())
	for _, b := range e.Brokers() {
		names = append(names, b.Name)
	}
	return names
}

// standing is what a span says of its broker. A new span begins when any of it changes.
type standing struct {
	role      query.Role
	suspect   bool
	restraint event.Restraint
	drain     event.Drain
	lender    string
}

func (s Span) standing() standing {
	return standing{role: s.Role, suspect: s.Suspect, restraint: s.Restraint, drain: s.Drain, lender: s.Lender}
}

// update begins a span in each of the group's lanes whose standing has changed. Its beginning is that of start.
func (r *laneReplay) update(group string, start Span) {
	spans := map[*Lane]Span{}
	if g := r.state.Group(group); g != nil {
		for _, b := range g.Members {
			spans[r.laneOf(b)] = r.spanOf(g, b, start)
		}
	}
	for _, lane := range r.byGroup[group] {
		next, routed := spans[lane]
		if !routed {
			next = start
			next.Role = query.RoleGone
			next.Was = lane.Spans[len(lane.Spans)-1].Role
		}
		if len(lane.Spans) == 0 || lane.Spans[len(lane.Spans)-1].standing() != next.standing() {
			lane.Spans = append(lane.Spans, next)
		}
	}
}

// spanOf returns the span with the standing that a member of a group has now.
func (r *laneReplay) spanOf(g *projections.Group, b event.Broker, span Span) Span {
	live, _ := r.state.BrokerNamed(b.Cluster, b.Addr, b.Name)
	span.Lender = live.Lender
	span.Role = query.RoleOf(b)
	if span.Role != query.RoleMaster {
		return span
	}

	if g.Wiped {
		span.Role = query.RoleWiped
	}
	suspicion, suspect := r.state.Suspicion(g.Name)
	span.Suspect = suspect
	span.Restraint = suspicion.Restraint
	span.Drain, span.Drained = r.state.Drain(g.Name)
	span.Drain.Since = span.Drain.Since.UTC()
	return span
}

// laneOf returns the broker's lane, which it adds if the broker has none.
func (r *laneReplay) laneOf(b event.Broker) *Lane {
	for _, lane := range r.byGroup[b.Name] {
		if lane.Addr == b.Addr && lane.Cluster == b.Cluster {
			return lane
		}
	}
	lane := &Lane{Cluster: b.Cluster, Name: b.Name, Addr: b.Addr}
	r.byGroup[b.Name] = append(r.byGroup[b.Name], lane)
	return lane
}

// cut drops the spans that had ended by the first moment, and sets From and To in the rest.
func (l *Lane) cut(from, to query.Moment) {
	for len(l.Spans) > 1 && l.Spans[1].Seq <= from.Seq {
		l.Spans = l.Spans[1:]
	}
	end := to.AsOf
	for i := len(l.Spans) - 1; i >= 0; i-- {
		span := &l.Spans[i]
		span.From = query.LaterOf(span.Began, from.AsOf)
		span.To = end
		end = span.From
	}
}

// longGone reports whether a lane that has been cut shows only a broker that left long before.
func (l *Lane) longGone() bool {
	first := l.Spans[0]
	return len(l.Spans) == 1 && first.Role == query.RoleGone && first.From.Sub(first.Began) > goneLaneKept
}
