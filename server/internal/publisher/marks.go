package publisher

import (
	"reflect"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
)

// markOf returns an empty mark for a group that is not suspect, drained or borrowed.
func markOf(s *projections.State, group string) feed.Mark {
	m := feed.Mark{Broker: group}
	if suspicion, ok := s.Suspicion(group); ok {
		m.Suspicion = new(suspicion)
	}
	if drain, ok := s.Drain(group); ok {
		m.Drain = new(drain)
	}
	g := s.Group(group)
	if g == nil {
		return m
	}
	for _, b := range g.Members {
		live, _ := s.BrokerNamed(b.Cluster, b.Addr, b.Name)
		if live.Lender == "" {
			continue
		}
		if m.Lenders == nil {
			m.Lenders = map[string]string{}
		}
		m.Lenders[b.Addr] = live.Lender
	}
	return m
}

// changedMarks returns the marks of those groups whose marks differ, sorted. A name may be given twice.
func changedMarks(before, after *projections.State, groups ...string) []feed.Mark {
	slices.Sort(groups)
	var marks []feed.Mark
	for _, group := range slices.Compact(groups) {
		if now := markOf(after, group); !reflect.DeepEqual(markOf(before, group), now) {
			marks = append(marks, now)
		}
	}
	return marks
}

// mayHaveMarks names every group that is registered or drained.
func mayHaveMarks(s *projections.State) []string {
	var groups []string
	for g := range s.Groups() {
		groups = append(groups, g.Name)
	}
	for drain := range s.Drains() {
		groups = append(groups, drain.Group)
	}
	return groups
}

// marksChangedBy returns what one event did to marks.
func marksChangedBy(before, after *projections.State, e event.Event) []feed.Mark {
	var groups []string
	if e.Kind() == event.NodeRebased {
		groups = append(mayHaveMarks(before), mayHaveMarks(after)...)
	}
	for _, cause := range causes(e) {
		groups = append(groups, cause.Broker)
	}
	for _, r := range e.Removals() {
		groups = append(groups, r.Broker.Name)
	}
	return changedMarks(before, after, groups...)
}
