package projections

import (
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// GroupQueues is one group's queues for a topic.
type GroupQueues struct {
	Group string
	event.Queues
}

// RegisterTopic is request 217. It is all or nothing: every group must be known.
type RegisterTopic struct {
	Topic      string
	Queues     []GroupQueues
	StickyWipe bool
}

func (c RegisterTopic) decide(s *State) []event.Payload {
	e := &event.TopicAdded{Topic: c.Topic}
	changes := writeSet{symbols: s.symbols}
	seen := map[string]bool{}
	for _, q := range slices.Backward(c.Queues) { // of two entries for a group, the last counts
		if s.Group(q.Group) == nil {
			reason := fmt.Sprintf("broker %q is not registered", q.Group)
			return one(&event.Refused{Code: codeRegisterTopic, Reason: reason, Topic: c.Topic})
		}
		if seen[q.Group] {
			continue
		}
		seen[q.Group] = true
		old, held := s.Entries(c.Topic).Find(q.Group)
		room := s.roomFor(s.Group(q.Group))
		if reason := room.take(c.Topic, s.Entries(c.Topic).Len() > 0); reason != "" && !held {
			return one(&event.Refused{Code: codeRegisterTopic, Reason: reason, Topic: c.Topic})
		}
		next := event.Entry{Group: q.Group, Reported: q.Queues, Perm: q.Perm}
		next.Reported.Ordered = old.Reported.Ordered // this request cannot say
		next.Reported.OrderUnknown = old.Reported.OrderUnknown
		next.Reported.Order = old.Reported.Order
		next.Reported.Attributes = old.Reported.Attributes
		if s.wipesNewEntries(q.Group, c.StickyWipe) {
			wipe(&next)
		}
		if old.Withheld {
			withhold(&next)
		}
		changes.add(c.Topic, old, next)
		e.Groups = append(e.Groups, q.Group)
	}
	slices.Sort(e.Groups)
	e.Topics = changes.finish()
	return one(e)
}

// DeleteTopic is request 216. With a Cluster, only that cluster's groups lose the topic.
type DeleteTopic struct{ Topic, Cluster string }

func (c DeleteTopic) decide(s *State) []event.Payload {
	var groups []string
	for e := range s.Entries(c.Topic).All() {
		groups = append(groups, e.Group)
	}
	for _, m := range s.Mappings(c.Topic) {
		groups = append(groups, m.Group)
	}
	groups = slices.DeleteFunc(groups, func(name string) bool {
		g := s.Group(name)
		return c.Cluster != "" && (g == nil || !slices.Contains(g.Clusters, c.Cluster))
	})
	return one(&event.TopicRemoved{Topic: c.Topic, Cluster: c.Cluster, Groups: sortedSet(groups)})
}

// Retract removes entries and mappings that a broker's registrations have not confirmed.
type Retract struct {
	Broker   event.Broker
	Topics   []string
	Mappings []string
}

func (c Retract) decide(s *State) []event.Payload {
	e := &event.Retracted{Broker: c.Broker}
	for _, topic := range c.Topics {
		if _, held := s.Entries(topic).Find(c.Broker.Name); held {
			e.Topics = append(e.Topics, topic)
		}
	}
	e.Topics = sortedSet(e.Topics)
	for _, topic := range sortedSet(slices.Clone(c.Mappings)) {
		_, whole := slices.BinarySearch(e.Topics, topic)
		if !whole && s.IsMappedBy(topic, c.Broker.Name) {
			e.Mappings = append(e.Mappings, topic)
		}
	}
	if len(e.Topics)+len(e.Mappings) == 0 {
		return nil
	}
	return one(e)
}

// IsMappedBy reports whether a group has registered a static mapping for a topic.
func (s *State) IsMappedBy(topic, group string) bool {
	return slices.ContainsFunc(s.Mappings(topic), func(m event.Mapping) bool { return m.Group == group })
}

// Mapped returns the topics for which a group has registered a static mapping, sorted.
func (s *State) Mapped(group string) []string {
	var topics []string
	for m := range s.AllMappings() {
		if m.Group == group {
			topics = append(topics, m.Topic)
		}
	}
	return slices.Compact(topics)
}

// WipeWrite is request 205.
type WipeWrite struct{ Group string }

func (c WipeWrite) decide(s *State) []event.Payload {
	g := s.Group(c.Group)
	return one(&event.WriteWiped{Group: c.Group, Topics: int32(g.TopicCount()), Unchanged: g.isAlready(true, wipe)})
}

// AddWrite is request 327. It does not end a drain.
type AddWrite struct{ Group string }

func (c AddWrite) decide(s *State) []event.Payload {
	if s.hasDrain(c.Group) {
		reason := fmt.Sprintf("%s is drained; end that with routelog undrain", c.Group)
		return one(&event.Refused{Code: codeAddWrite, Reason: reason, Broker: event.Broker{Name: c.Group}})
	}
	g := s.Group(c.Group)
	unchanged := g.isAlready(false, allowWrites)
	return one(&event.WriteAdded{Group: c.Group, Topics: int32(g.TopicCount()), Unchanged: unchanged})
}

// isAlready reports whether State.setWiped would leave the group as it is.
func (g *Group) isAlready(wiped bool, change func(*event.Entry)) bool {
	if g == nil {
		return true
	}
	for entry := range g.Entries() {
		changed := entry
		change(&changed)
		if changed != entry {
			return false
		}
	}
	return g.Wiped == wiped
}

func sortedSet(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return slices.Compact(names)
}
