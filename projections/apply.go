package projections

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Apply returns the tables after the events. It reads only their Time and Data. One call with many
// events is much cheaper than many calls.
func Apply(s *State, events ...event.Event) *State {
	if len(events) == 0 {
		return s
	}
	s = s.draft()
	for _, e := range events {
		if s.apply(e.Data, asRecorded(e.Time)); !e.Quiet() {
			s.revision++
		}
	}
	return s
}

// asRecorded drops what the log would, so that live tables equal replayed ones.
func asRecorded(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return time.UnixMilli(t.UnixMilli()).UTC()
}

func (s *State) apply(data event.Payload, at time.Time) {
	switch d := data.(type) {
	case *event.Registered:
		s.register(d, at)
	case *event.Heartbeat:
		if live, ok := s.live(d.Broker); ok {
			live.LastSeen, live.Recovered = at, false
			s.setBroker(live)
		}
	case *event.Unregistered:
		s.remove(d.Removal, !d.Unknown)
	case *event.Expired:
		s.remove(d.Removal, true)
	case *event.Closed:
		for _, r := range d.Removed {
			s.remove(r, true)
		}
	case *event.TopicAdded:
		for _, w := range d.Topics.Writes {
			s.changeTopics(w.Entry.Group, event.TopicChange{Writes: []event.Write{w}})
		}
	case *event.TopicRemoved:
		for _, group := range d.Groups {
			s.changeTopics(group, event.TopicChange{Removed: []string{d.Topic}})
		}
	case *event.Retracted:
		s.changeTopics(d.Broker.Name, event.TopicChange{Removed: d.Topics})
		s.unmap(d.Broker.Name, d.Mappings...)
	case *event.WriteWiped:
		s.editGroup(d.Group, func(e *edit) {
			e.group.Drained = true
			e.adjust(wipe)
		})
	case *event.WriteAdded:
		s.editGroup(d.Group, func(e *edit) {
			e.group.Drained = false
			e.adjust(func(v *event.Entry) { v.Perm, v.Wiped = event.PermRead|event.PermWrite, false })
		})
	case *event.KeyPut:
		s.putValues(d.Namespace, event.Pair{Key: d.Key, Value: d.Value})
	case *event.KeyDeleted:
		s.deleteValue(d.Namespace, d.Key)
	case *event.Configured:
		s.switches = d.Switches
	case *event.Started:
		s.switches, s.configured = d.Switches, d.Configured
		for _, live := range slices.Collect(s.Brokers()) {
			live.Recovered = true
			s.setBroker(live)
		}
	case *event.Rebased:
		revision := s.revision
		*s = *Restore(&d.Tables)
		s.revision = revision
	}
}

func wipe(e *event.Entry) { e.Perm, e.Wiped = e.Perm&^event.PermWrite, true }

func (s *State) register(d *event.Registered, at time.Time) {
	for _, r := range d.Replaced {
		s.remove(r, true)
	}
	if d.Group != nil || d.Joined {
		var g Group
		if old := s.Group(d.Broker.Name); old != nil {
			g = *old
		}
		if d.Group != nil {
			g.Group = *d.Group
		}
		if d.Joined {
			g.Members = withMember(g.Members, d.Broker)
		}
		s.groups.Set(d.Broker.Name, &g)
	}
	live, _ := s.live(d.Broker)
	live.Broker, live.LastSeen, live.Recovered = d.Broker, at, false
	if d.Lease != nil {
		live.Lease = *d.Lease
	}
	s.setBroker(live)
	s.changeTopics(d.Broker.Name, d.Topics)
}

func withMember(members []event.Broker, b event.Broker) []event.Broker {
	i, _ := slices.BinarySearchFunc(members, b.ID, func(m event.Broker, id int64) int { return cmp.Compare(m.ID, id) })
	return slices.Concat(members[:i], []event.Broker{b}, members[i:])
}

func (s *State) remove(r event.Removal, member bool) {
	name := r.Broker.Name
	if member {
		s.deleteBroker(r.Broker)
	}
	s.editGroup(name, func(e *edit) {
		e.group.Members = slices.DeleteFunc(slices.Clone(e.group.Members), func(m event.Broker) bool { return m == r.Broker })
		switch {
		case r.Last:
			e.remove(e.group.Topics())
		case r.ReadOnly:
			e.adjust(func(v *event.Entry) { v.Perm &^= event.PermWrite })
		}
	})
	if r.Last {
		s.groups.Delete(name)
		s.unmap(name, s.Mapped(name)...)
	}
}

func (s *State) changeTopics(group string, change event.TopicChange) {
	if change.Empty() {
		return
	}
	s.editGroup(group, func(e *edit) {
		e.remove(slices.Values(change.Removed))
		for _, w := range change.Writes {
			e.put(slices.Values(w.Topics), w.Entry)
		}
	})
	s.unmap(group, change.Removed...)
	for _, m := range change.Mappings {
		s.setMapping(m)
	}
}

func (s *State) setMapping(m event.Mapping) {
	old := s.Mappings(m.Topic)
	i, found := slices.BinarySearchFunc(old, m.BName, func(m event.Mapping, key string) int { return strings.Compare(m.BName, key) })
	rest := old[i:]
	if found {
		rest = rest[1:]
	}
	s.mappings.Set(m.Topic, slices.Concat(old[:i], []event.Mapping{m}, rest))
}

// unmap drops the mappings that a group registered for the topics.
func (s *State) unmap(group string, topics ...string) {
	for _, topic := range topics {
		left := slices.DeleteFunc(slices.Clone(s.Mappings(topic)), func(m event.Mapping) bool { return m.Group == group })
		if len(left) == 0 {
			s.mappings.Delete(topic)
		} else {
			s.mappings.Set(topic, left)
		}
	}
}
