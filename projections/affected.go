package projections

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// Affected returns the groups and topics that an event may have changed in routes, sorted. No other
// route differs between before and after, and some of these may not. If before and after lie around several events,
// that holds for the answers of all those events together. The topics may be a list of the event's own.
func Affected(before, after *State, e event.Event) (groups, topics []string) {
	a := affected{before: before, after: after}
	a.removals(e.Removals())
	switch d := e.Data.(type) {
	case *event.Registered:
		a.group(d.Broker.Name, false)
		a.change(d.Broker.Name, d.Topics)
	case *event.TopicAdded:
		for _, w := range d.Topics.Writes {
			a.add(w.Entry.Group, d.Topic)
		}
	case *event.TopicRemoved:
		for _, group := range d.Groups {
			a.add(group, d.Topic)
		}
	case *event.Retracted:
		a.add(d.Broker.Name, slices.Concat(d.Topics, d.Mappings)...)
	case *event.WriteWiped, *event.WriteAdded, *event.Drained, *event.Undrained:
		a.group(e.Groups()[0], true)
	case *event.Suspected:
		a.change(d.Broker.Name, d.Topics)
	case *event.Cleared:
		a.group(d.Broker.Name, d.Topics > 0)
	case *event.KeyPut, *event.KeyDeleted:
		a.topics = append(a.topics, slices.Collect(e.Topics()))
	case *event.Configured, *event.Started:
		x := before.switches
		y := after.switches
		if x.OrderMessageEnable != y.OrderMessageEnable || x.SupportActingMaster != y.SupportActingMaster {
			a.everything()
		}
	case *event.Rebased:
		a.everything()
	case *event.Unregistered, *event.Expired, *event.Closed:
		// Their removals are all that they change.
	case *event.Heartbeat, *event.Refused, *event.Stopped, *event.Contested, event.Note:
		// They change no route.
	}
	return sortedSet(a.groups), Union(a.topics...)
}

type affected struct {
	before, after *State
	groups        []string
	topics        [][]string
}

func (a *affected) add(group string, topics ...string) {
	if len(topics) > 0 {
		a.groups = append(a.groups, group)
		a.topics = append(a.topics, topics)
	}
}

// group adds all that a group held, if its entries or its brokers changed. Topics that it gained are
// named by the event.
func (a *affected) group(name string, entries bool) {
	if entries || !sameBrokers(a.before, a.after, name) {
		a.groups = append(a.groups, name)
		g := a.before.Group(name)
		a.topics = append(a.topics, slices.AppendSeq(make([]string, 0, g.TopicCount()), g.Topics()))
	}
}

func (a *affected) removals(removals []event.Removal) {
	for _, r := range removals {
		a.group(r.Broker.Name, r.Last || r.ReadOnly || a.before.isSuspect(r.Broker))
		if r.Last {
			a.add(r.Broker.Name, a.before.Mapped(r.Broker.Name)...)
		}
	}
}

func (a *affected) change(group string, change event.TopicChange) {
	a.add(group, change.Removed...)
	for _, w := range change.Writes {
		a.add(group, w.Topics...)
	}
	for _, m := range change.Mappings {
		a.add(group, m.Topic)
	}
}

func (a *affected) everything() {
	for _, s := range []*State{a.before, a.after} {
		a.groups = append(a.groups, s.groups.Keys()...)
		a.topics = append(a.topics, s.topics.Keys())
	}
}
