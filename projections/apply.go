package projections

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Apply returns the tables after the events. It reads only their Time and Data. One call with many
// quiet events is much cheaper than many calls.
func Apply(s *State, events ...event.Event) *State {
	if len(events) == 0 {
		return s
	}
	s = s.draft()
	for _, e := range events {
		s.apply(e.Data, asRecorded(e.Time))
		if !e.Quiet() {
			s.revision++
			s.renumber()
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
			live.LastSeen = at
			live.Recovered = false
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
		s.setWiped(d.Group, true, wipe)
	case *event.WriteAdded:
		s.setWiped(d.Group, false, allowWrites)
	case *event.Suspected:
		s.suspect(d)
	case *event.Cleared:
		s.endSuspicion(d.Broker)
	case *event.Drained:
		s.drains.Set(d.Group, d.Drain)
		s.setWiped(d.Group, true, wipe)
	case *event.Undrained:
		s.undrain(d)
	case *event.Contested:
		s.setContest(d)
	case *event.KeyPut:
		if d.Repeat == nil {
			s.putValues(d.Namespace, event.Pair{Key: d.Key, Value: d.Value})
		}
	case *event.KeyDeleted:
		s.deleteValue(d.Namespace, d.Key)
	case *event.Configured:
		s.switches = d.Switches
	case *event.Started:
		s.switches = d.Switches
		s.configured = d.Configured
		for _, live := range slices.Collect(s.Brokers()) {
			live.Recovered = true
			s.setBroker(live)
		}
	case *event.Rebased:
		s.replace(&d.Tables)
	case *event.Refused, *event.Stopped, event.Note:
		// They change no table.
	}
}

func wipe(e *event.Entry) {
	e.Perm &^= event.PermWrite
	e.Wiped = true
	e.Withheld = false
}

func allowWrites(e *event.Entry) {
	e.Perm = event.PermRead | event.PermWrite
	e.Wiped = false
	e.Withheld = false
}

func (s *State) setWiped(group string, wiped bool, change func(*event.Entry)) {
	if g := s.Group(group); g != nil {
		g = g.clone()
		g.Wiped = wiped
		s.adjustEntries(g, change)
	}
}

func (s *State) register(d *event.Registered, at time.Time) {
	for _, r := range d.Replaced {
		s.remove(r, true)
	}
	if d.Group != nil || d.Joined {
		g := s.Group(d.Broker.Name)
		if g == nil {
			g = s.newGroup(d.Broker.Name)
		}
		g = g.clone()
		if d.Group != nil {
			g.Group = *d.Group
			g.Name = d.Broker.Name
		}
		if d.Joined {
			g.Members = withMember(g.Members, d.Broker)
		}
		s.setGroup(g)
	}

	live, _ := s.live(d.Broker)
	live.Broker = d.Broker
	live.LastSeen = at
	live.Recovered = false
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
		s.endSuspicion(r.Broker)
		s.deleteBroker(r.Broker)
	}
	if r.Last {
		s.unmap(name, s.Mapped(name)...)
	}
	g := s.Group(name)
	if g == nil {
		return
	}

	g = g.clone()
	g.Members = slices.DeleteFunc(slices.Clone(g.Members), func(m event.Broker) bool { return m == r.Broker })
	switch {
	case r.Last:
		s.deleteGroup(g)
	case r.ReadOnly:
		s.adjustEntries(g, func(e *event.Entry) { e.Perm &^= event.PermWrite })
	default:
		s.setGroup(g)
	}
}

func (s *State) changeTopics(group string, change event.TopicChange) {
	if change.Empty() {
		return
	}
	if g := s.Group(group); g != nil {
		s.changeEntries(g, change.Removed, change.Writes)
	}
	s.unmap(group, change.Removed...)
	for _, m := range change.Mappings {
		s.setMapping(m)
	}
}

func (s *State) setMapping(m event.Mapping) {
	old := s.Mappings(m.Topic)
	byName := func(m event.Mapping, key string) int { return strings.Compare(m.BName, key) }
	i, found := slices.BinarySearchFunc(old, m.BName, byName)
	rest := old[i:]
	if found {
		rest = rest[1:]
	}
	s.mappings.Set(m.Topic, slices.Concat(old[:i], []event.Mapping{m}, rest))
}

// unmap drops the mappings that a group registered for the topics.
func (s *State) unmap(group string, topics ...string) {
	for _, topic := range topics {
		ofGroup := func(m event.Mapping) bool { return m.Group == group }
		left := slices.DeleteFunc(slices.Clone(s.Mappings(topic)), ofGroup)
		if len(left) == 0 {
			s.mappings.Delete(topic)
		} else {
			s.mappings.Set(topic, left)
		}
	}
}
