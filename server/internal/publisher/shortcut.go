package publisher

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/routes"
)

// shortcut is what an event did to one group, found without the true tables.
type shortcut struct {
	group   string
	delta   feed.Delta
	partial *projections.State // after the event
	wrote   bool               // the group's entries changed, perhaps in a way that no route shows
	left    bool               // the group is gone
}

func (f *follower) skip(s shortcut) {
	f.skipped = true
	f.partial = s.partial
	if s.wrote {
		f.stale[s.group] = true
	}
	if s.left {
		f.gone[s.group] = true
	}
}

// shortcut reports false for an event that it cannot judge.
func (f *follower) shortcut(e event.Event) (shortcut, bool) {
	switch d := e.Data.(type) {
	case *event.Registered:
		if len(d.Replaced) > 0 || len(d.Topics.Removed) > 0 || len(d.Topics.Mappings) > 0 {
			return shortcut{}, false
		}
		return f.edit(d.Broker.Name, f.withBroker(*d), d.Topics.Writes)
	case *event.TopicAdded:
		if len(d.Topics.Writes) != 1 {
			return shortcut{}, false
		}
		return f.edit(d.Topics.Writes[0].Entry.Group, f.partial, d.Topics.Writes)
	case *event.Suspected:
		bare := &event.Suspected{Suspicion: d.Suspicion}
		return f.edit(d.Broker.Name, projections.Apply(f.partial, event.Event{Data: bare}), d.Topics.Writes)
	case *event.Unregistered, *event.Expired, *event.Closed:
		return f.removal(e)
	case *event.Heartbeat, *event.Refused, *event.Stopped, *event.Contested, event.Note:
		return shortcut{partial: f.partial}, true // these change no route
	case *event.TopicRemoved, *event.Retracted, *event.WriteWiped, *event.WriteAdded,
		*event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started, *event.Rebased:
		// These are rare, and do not come in storms.
	case *event.Cleared, *event.Drained, *event.Undrained:
		// These do not name the entries that they change.
	}
	return shortcut{}, false
}

// withBroker returns partial with what a registration did to its broker, as far as routes and marks show that.
func (f *follower) withBroker(r event.Registered) *projections.State {
	live, _ := f.partial.BrokerNamed(r.Broker.Cluster, r.Broker.Addr, r.Broker.Name)
	looksSame := r.Lease == nil || slices.Equal(r.Lease.FilterServers, live.FilterServers) &&
		r.Lease.Lender == live.Lender
	if r.Group == nil && !r.Joined && looksSame {
		return f.partial
	}
	r.Topics = event.TopicChange{}
	return projections.Apply(f.partial, event.Event{Data: &r})
}

func (f *follower) removal(e event.Event) (shortcut, bool) {
	removals := e.Removals()
	if len(removals) == 0 {
		return shortcut{partial: f.partial}, true
	}
	r := removals[0]
	suspicion, _ := f.partial.Suspicion(r.Broker.Name)
	switch {
	case len(removals) > 1:
		return shortcut{}, false
	case r.Last:
		return f.departure(r.Broker.Name)
	case r.ReadOnly || suspicion.Broker == r.Broker: // the entries lose the write bit, or get it back
		return shortcut{}, false
	}
	return f.edit(r.Broker.Name, projections.Apply(f.partial, e), nil)
}

// departure is a group leaving with all its entries.
func (f *follower) departure(group string) (shortcut, bool) {
	g := f.partial.Group(group)
	if g == nil || f.stale[group] || len(f.partial.Mapped(group)) > 0 {
		return shortcut{}, false
	}
	s := shortcut{group: group, partial: f.partial, wrote: true, left: true}
	s.delta.Groups = []feed.Group{goneGroup(group)}
	if mark := markOf(f.partial, group); mark.Suspicion != nil || len(mark.Lenders) > 0 {
		s.delta.Marks = []feed.Mark{{Broker: group, Drain: mark.Drain}} // only a drain outlasts the group
	}
	if g.TopicCount() > 0 {
		topics := slices.AppendSeq(make([]string, 0, g.TopicCount()), g.Topics())
		s.delta.Queues = []feed.Queues{{Topics: topics, Removed: []string{group}}}
	}
	return s, true
}

// edit is a group whose brokers and mark are now those in partial, and which got some entries.
func (f *follower) edit(group string, partial *projections.State, writes []event.Write) (shortcut, bool) {
	wrote := len(writes) > 0
	if f.gone[group] || wrote && f.stale[group] {
		return shortcut{}, false
	}
	s := shortcut{group: group, partial: partial, wrote: wrote}
	if partial != f.partial && !sameGroup(groupOf(f.partial, group), groupOf(partial, group)) {
		s.delta.Groups = []feed.Group{groupOf(partial, group)}
	}
	if partial != f.partial {
		s.delta.Marks = changedMarks(f.partial, partial, group)
	}
	s.delta.Queues = f.queues(group, writes)
	return s, true
}

// queues returns those of a group's writes that show in routes, just as a diff would list them.
func (f *follower) queues(group string, writes []event.Write) []feed.Queues {
	var shown []event.Write
	for _, w := range writes {
		if f.partial.Group(group).TopicCount() > 0 {
			w.Topics = slices.DeleteFunc(slices.Clone(w.Topics), func(topic string) bool {
				old, had := f.partial.Entries(topic).Find(group)
				return had && routes.QueueData(old) == routes.QueueData(w.Entry)
			})
		}
		if len(w.Topics) > 0 {
			shown = append(shown, w)
		}
	}
	slices.SortFunc(shown, func(a, b event.Write) int { return strings.Compare(a.Topics[0], b.Topics[0]) })

	var b bundles
	for _, w := range shown {
		bundle := b.of([]queueEdit{{entry: routes.QueueData(w.Entry)}})
		if bundle.topics == nil {
			bundle.topics = w.Topics
		} else { // two entries that look the same in a route
			bundle.topics = slices.Concat(bundle.topics, w.Topics)
			slices.Sort(bundle.topics)
		}
	}
	return b.queues()
}

// changesBrokers reports whether the group stays and looks different, in the routes of all its topics.
func (s shortcut) changesBrokers() bool { return len(s.delta.Groups) > 0 && !s.left }

// knowsTopics reports whether all the routes that a shortcut changes can be listed.
func (f *follower) knowsTopics(s shortcut) bool { return !s.changesBrokers() || !f.stale[s.group] }

// heardTopics returns the topics whose routes a shortcut may change and somebody listens to, sorted.
func (f *follower) heardTopics(s shortcut, heard func(topic string) bool) []string {
	if heard == nil {
		return nil
	}
	var topics []string
	for _, q := range s.delta.Queues {
		topics = append(topics, q.Topics...)
	}
	if s.changesBrokers() {
		topics = slices.AppendSeq(topics, f.partial.Group(s.group).Topics())
	}
	topics = slices.DeleteFunc(topics, func(topic string) bool { return !heard(topic) })
	slices.Sort(topics)
	return slices.Compact(topics)
}

// mayChangeExtras reports whether a topic with extras may get or lose its route, and so its extras.
func (f *follower) mayChangeExtras(s shortcut) bool {
	if !mayHaveExtras(f.partial) {
		return false
	}
	for _, q := range s.delta.Queues {
		for _, topic := range q.Topics {
			if !f.partial.SharesRoute(topic) && !f.routedWithout(topic, s.group) {
				return true
			}
		}
	}
	return false
}

// routedWithout reports whether a topic is known to have an entry of another group.
func (f *follower) routedWithout(topic, group string) bool {
	for e := range f.partial.Entries(topic).All() {
		if e.Group != group && !f.gone[e.Group] {
			return true
		}
	}
	return false
}

func mayHaveExtras(s *projections.State) bool {
	for range s.AllMappings() {
		return true
	}
	return s.Switches().OrderMessageEnable
}
