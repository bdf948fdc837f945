package query

import (
	"iter"
	"maps"
	"slices"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// TopicHistory follows one topic through the event log. Most events that change a route do not name the topic: a
// close names only a broker. So it knows which groups hold the topic as it goes.
type TopicHistory struct {
	topic    string
	Held     map[string]event.Entry // by group
	mapped   map[string]string      // the group behind each static mapping, by its key
	switches event.Switches
	filters  map[event.Broker][]string // of the brokers that have filter servers
	// Before holds, for each group whose entry the last step set or dropped, the entry that it had.
	Before map[string]*event.Entry
	// everyGroup makes it read the joins and removals of groups that do not hold the topic. Without that
	// it may miss that a broker drops filter servers which it had before its group gained the topic.
	everyGroup bool
}

// TopicHistoryAfter returns a topic's history as it stood after event seq.
func (c *Reader) TopicHistoryAfter(topic string, seq uint64, everyGroup bool) (*TopicHistory, error) {
	state, err := c.TopicStateAt(seq, topic)
	if err != nil {
		return nil, err
	}
	t := &TopicHistory{
		topic:      topic,
		Held:       map[string]event.Entry{},
		mapped:     map[string]string{},
		switches:   state.Switches(),
		filters:    map[event.Broker][]string{},
		Before:     map[string]*event.Entry{},
		everyGroup: everyGroup,
	}
	t.write(event.TopicChange{Mappings: state.Mappings(topic)})
	for b := range state.Brokers() {
		t.setFilters(b.Broker, &b.Lease)
	}
	for e := range state.Entries(topic).All() {
		t.Held[e.Group] = e
	}
	return t, nil
}

// Narrower is an event log, or a survey of one.
type Narrower interface {
	Narrow(topic string) eventlog.Narrowed
}

// Candidates yields the changes that may touch the topic. The caller must step through each.
func (t *TopicHistory) Candidates(log Narrower, from, to uint64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for from <= to {
			events, stillComplete := t.read(log, from, to)
			from = to + 1
			for e, err := range events {
				if !yield(e, err) || err != nil {
					return
				}
				if !stillComplete() {
					from = e.Seq + 1
					break
				}
			}
		}
	}
}

// maxGroupTags is how many groups a TopicHistory looks up one by one. Beyond that it reads the events of all.
const maxGroupTags = 40

// read returns the events that may touch the topic as it is now. After each step, stillComplete says
// whether to go on with them.
func (t *TopicHistory) read(
	log Narrower, from, to uint64,
) (events iter.Seq2[event.Event, error], stillComplete func() bool) {
	if len(t.filters) > 0 { // the index cannot tell which registration drops a filter server
		return log.Narrow(t.topic).Changes(from, to), func() bool { return len(t.filters) > 0 }
	}
	tags := []eventlog.Tag{eventlog.TopicTag(t.topic), eventlog.NodeTag}
	if t.everyGroup || len(t.Held)+len(t.mapped) > maxGroupTags {
		events = log.Narrow(t.topic).Tagged(from, to, append(tags, eventlog.AnyGroupTag)...)
		return events, func() bool { return len(t.filters) == 0 && (t.everyGroup || len(t.Held) > 0) }
	}
	groups := t.groups()
	for _, group := range groups {
		tags = append(tags, eventlog.GroupTag(group))
	}
	events = log.Narrow(t.topic).Tagged(from, to, tags...)
	return events, func() bool { return len(t.filters) == 0 && slices.Equal(t.groups(), groups) }
}

// groups returns the groups that have an entry or a static mapping, sorted.
func (t *TopicHistory) groups() []string {
	groups := slices.AppendSeq(slices.Collect(maps.Keys(t.Held)), maps.Values(t.mapped))
	slices.Sort(groups)
	return slices.Compact(groups)
}

// Step moves the topic's history past an event, and reports whether that touched the topic. A sign of life from a
// group that holds the topic does.
func (t *TopicHistory) Step(e event.Event) bool {
	clear(t.Before)
	switch d := Narrow(e, t.topic).Data.(type) {
	case *event.Registered:
		touched := t.remove(d.Replaced...) || !d.Topics.Empty()
		if t.setFilters(d.Broker, d.Lease) || d.Joined || d.Group != nil || e.Quiet() {
			touched = touched || t.holds(d.Broker.Name)
		}
		if len(d.Topics.Removed) > 0 {
			t.drop(d.Broker.Name)
		}
		t.write(d.Topics)
		return touched
	case *event.Heartbeat:
		return t.holds(d.Broker.Name)
	case *event.Unregistered:
		if d.Unknown && !d.Last {
			return t.holds(d.Broker.Name)
		}
		return t.remove(d.Removal)
	case *event.Expired, *event.Closed:
		return t.remove(e.Removals()...)
	case *event.Refused:
		return d.Topic == t.topic
	case *event.TopicAdded:
		t.write(d.Topics)
		return d.Topic == t.topic
	case *event.TopicRemoved:
		for _, group := range d.Groups {
			t.drop(group)
		}
		return d.Topic == t.topic
	case *event.Retracted:
		if len(d.Topics) > 0 {
			t.drop(d.Broker.Name)
		} else if len(d.Mappings) > 0 {
			t.unmap(d.Broker.Name)
		}
		return len(d.Topics)+len(d.Mappings) > 0
	case *event.WriteWiped:
		return t.setWiped(d.Group, true)
	case *event.WriteAdded:
		return t.setWiped(d.Group, false)
	case *event.Drained:
		return t.setWiped(d.Group, true)
	case *event.Undrained:
		return t.setWiped(d.Group, false)
	case *event.Suspected:
		t.write(d.Topics)
		return !d.Topics.Empty() || !d.Revised && t.holds(d.Broker.Name)
	case *event.Cleared:
		t.endSuspicion(d.Broker.Name)
		return t.holds(d.Broker.Name)
	case *event.KeyPut:
		return d.Namespace == projections.OrderNamespace && d.Key == t.topic
	case *event.KeyDeleted:
		return d.Namespace == projections.OrderNamespace && d.Key == t.topic
	case *event.Configured:
		return t.setSwitches(d.Switches)
	case *event.Started:
		return t.setSwitches(d.Switches)
	case *event.Rebased:
		before := len(t.Held)
		t.rebase(&d.Tables)
		return before+len(t.Held) > 0
	case *event.Stopped, *event.Contested, event.Note:
		// These change no route.
	}
	return false
}

func (t *TopicHistory) holds(group string) bool {
	_, ok := t.Held[group]
	return ok
}

func (t *TopicHistory) write(change event.TopicChange) {
	for _, w := range change.Writes {
		t.set(w.Entry)
	}
	for _, m := range change.Mappings {
		if m.Topic == t.topic {
			t.mapped[m.BName] = m.Group
		}
	}
}

// remember notes a group's entry, the first time that a step is about to change it.
func (t *TopicHistory) remember(group string) {
	if _, noted := t.Before[group]; noted {
		return
	}
	t.Before[group] = nil
	if entry, held := t.Held[group]; held {
		t.Before[group] = &entry
	}
}

func (t *TopicHistory) set(entry event.Entry) {
	t.remember(entry.Group)
	t.Held[entry.Group] = entry
}

// drop takes a group out of the topic, and reports whether it had a static mapping.
func (t *TopicHistory) drop(group string) bool {
	t.remember(group)
	delete(t.Held, group)
	return t.unmap(group)
}

func (t *TopicHistory) unmap(group string) bool {
	before := len(t.mapped)
	maps.DeleteFunc(t.mapped, func(_, owner string) bool { return owner == group })
	return len(t.mapped) < before
}

func (t *TopicHistory) remove(gone ...event.Removal) (touched bool) {
	for _, r := range gone {
		if t.holds(r.Broker.Name) {
			touched = true
		}
		delete(t.filters, r.Broker)
		if r.Broker.ID == event.MasterID {
			t.endSuspicion(r.Broker.Name)
		}
		if r.Last && t.drop(r.Broker.Name) {
			touched = true
		}
	}
	return touched
}

func (t *TopicHistory) setWiped(group string, wiped bool) bool {
	entry, ok := t.Held[group]
	if ok {
		entry.Wiped = wiped
		entry.Withheld = false
		t.set(entry)
	}
	return ok
}

func (t *TopicHistory) endSuspicion(group string) {
	if entry := t.Held[group]; entry.Withheld {
		t.set(WithoutSuspicion(entry))
	}
}

func WithoutSuspicion(entry event.Entry) event.Entry {
	if entry.Withheld {
		entry.Perm |= event.PermWrite
		entry.Withheld = false
	}
	return entry
}

// setFilters takes in a broker's lease, which may be nil, and reports whether its filter servers changed.
func (t *TopicHistory) setFilters(b event.Broker, lease *event.Lease) bool {
	if lease == nil || slices.Equal(t.filters[b], lease.FilterServers) {
		return false
	}
	if len(lease.FilterServers) == 0 {
		delete(t.filters, b)
	} else {
		t.filters[b] = lease.FilterServers
	}
	return true
}

func (t *TopicHistory) setSwitches(next event.Switches) bool {
	changed := next.OrderMessageEnable != t.switches.OrderMessageEnable ||
		next.SupportActingMaster != t.switches.SupportActingMaster
	t.switches = next
	return changed && len(t.Held) > 0
}

func (t *TopicHistory) rebase(tables *event.Tables) {
	for group := range t.Held {
		t.drop(group)
	}
	clear(t.mapped)
	clear(t.filters)
	t.write(event.TopicChange{Mappings: tables.Mappings})
	for _, b := range tables.Brokers {
		t.setFilters(b.Broker, &b.Lease)
	}
	t.switches = tables.Switches
	for _, entry := range entriesIn(tables, t.topic) {
		t.set(entry)
	}
}
