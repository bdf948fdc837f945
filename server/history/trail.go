package history

import (
	"iter"
	"maps"
	"slices"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// trail follows one topic through the log. Most events that change a route do not name the topic: a
// close names only a broker. So it knows which groups hold the topic as it goes.
type trail struct {
	topic    string
	held     map[string]event.Entry // by group
	switches event.Switches
	filters  map[event.Broker][]string // of the brokers that have filter servers
}

// trailAfter returns a topic's trail as it stood after event seq.
func (c *call) trailAfter(topic string, seq uint64) (*trail, error) {
	state, err := c.stateAt(seq)
	if err != nil {
		return nil, err
	}
	t := &trail{topic: topic, held: map[string]event.Entry{}, switches: state.Switches(), filters: map[event.Broker][]string{}}
	for b := range state.Brokers() {
		t.setFilters(b.Broker, &b.Lease)
	}
	for e := range state.Entries(topic).All() {
		t.held[e.Group] = e
	}
	return t, nil
}

// candidates yields the changes that may touch the topic. The caller must step through each.
func (t *trail) candidates(log *eventlog.Log, from, to uint64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for again := true; again && from <= to; {
			again = false
			held, filtering := maps.Clone(t.held), len(t.filters) > 0
			for e, err := range t.seek(log, from, to) {
				if !yield(e, err) || err != nil {
					return
				}
				sameGroups := maps.EqualFunc(held, t.held, func(_, _ event.Entry) bool { return true })
				if from, again = e.Seq+1, !sameGroups || filtering != (len(t.filters) > 0); again {
					break
				}
			}
		}
	}
}

// seek yields all that may touch the topic for as long as the same groups hold it.
func (t *trail) seek(log *eventlog.Log, from, to uint64) iter.Seq2[event.Event, error] {
	if len(t.filters) > 0 { // the index cannot tell which registration drops a filter server
		return log.Changes(from, to)
	}
	tags := []eventlog.Tag{eventlog.TopicTag(t.topic), eventlog.NodeTag}
	for group := range t.held {
		tags = append(tags, eventlog.GroupTag(group))
	}
	return log.Tagged(from, to, tags...)
}

// step moves the trail past an event, and reports whether that touched the topic. A sign of life from a
// group that holds the topic does.
func (t *trail) step(e event.Event) bool {
	holds := func(group string) bool { _, ok := t.held[group]; return ok }
	switch d := narrow(e, t.topic).Data.(type) {
	case *event.Registered:
		touched := t.remove(d.Replaced...) || !d.Topics.Empty()
		if t.setFilters(d.Broker, d.Lease) || d.Joined || d.Group != nil || e.Quiet() {
			touched = touched || holds(d.Broker.Name)
		}
		t.write(d.Topics.Writes)
		if len(d.Topics.Removed) > 0 {
			delete(t.held, d.Broker.Name)
		}
		return touched
	case *event.Heartbeat:
		return holds(d.Broker.Name)
	case *event.Unregistered, *event.Expired, *event.Closed:
		return t.remove(removals(e)...)
	case *event.Refused:
		return d.Topic == t.topic
	case *event.TopicAdded:
		t.write(d.Topics.Writes)
		return d.Topic == t.topic
	case *event.TopicRemoved:
		for _, group := range d.Groups {
			delete(t.held, group)
		}
		return d.Topic == t.topic
	case *event.Retracted:
		if len(d.Topics) > 0 {
			delete(t.held, d.Broker.Name)
		}
		return len(d.Topics)+len(d.Mappings) > 0
	case *event.WriteWiped:
		return t.setWiped(d.Group, true)
	case *event.WriteAdded:
		return t.setWiped(d.Group, false)
	case *event.KeyPut:
		return d.Namespace == projections.OrderNamespace && d.Key == t.topic
	case *event.KeyDeleted:
		return d.Namespace == projections.OrderNamespace && d.Key == t.topic
	case *event.Configured:
		return t.setSwitches(d.Switches)
	case *event.Started:
		return t.setSwitches(d.Switches)
	case *event.Rebased:
		before := len(t.held)
		t.rebase(&d.Tables)
		return before+len(t.held) > 0
	}
	return false
}

func (t *trail) write(writes []event.Write) {
	for _, w := range writes {
		t.held[w.Entry.Group] = w.Entry
	}
}

func (t *trail) remove(gone ...event.Removal) (touched bool) {
	for _, r := range gone {
		if _, ok := t.held[r.Broker.Name]; ok {
			touched = true
		}
		if delete(t.filters, r.Broker); r.Last {
			delete(t.held, r.Broker.Name)
		}
	}
	return touched
}

func (t *trail) setWiped(group string, wiped bool) bool {
	entry, ok := t.held[group]
	if ok {
		entry.Wiped = wiped
		t.held[group] = entry
	}
	return ok
}

// setFilters takes in a broker's lease, which may be nil, and reports whether its filter servers changed.
func (t *trail) setFilters(b event.Broker, lease *event.Lease) bool {
	if lease == nil || slices.Equal(t.filters[b], lease.FilterServers) {
		return false
	}
	if t.filters[b] = lease.FilterServers; len(lease.FilterServers) == 0 {
		delete(t.filters, b)
	}
	return true
}

func (t *trail) setSwitches(next event.Switches) bool {
	changed := next.OrderMessageEnable != t.switches.OrderMessageEnable || next.SupportActingMaster != t.switches.SupportActingMaster
	t.switches = next
	return changed && len(t.held) > 0
}

func (t *trail) rebase(tables *event.Tables) {
	clear(t.held)
	clear(t.filters)
	for _, b := range tables.Brokers {
		t.setFilters(b.Broker, &b.Lease)
	}
	t.switches = tables.Switches
	if i := slices.IndexFunc(tables.Topics, func(topic event.Topic) bool { return topic.Name == t.topic }); i >= 0 {
		for _, index := range tables.Rows[tables.Topics[i].Row] {
			t.held[tables.Entries[index].Group] = tables.Entries[index]
		}
	}
}

// narrow returns the event with its lists of topics cut down to one. It does not change e.
func narrow(e event.Event, topic string) event.Event {
	only := func(topics []string) []string {
		if slices.Contains(topics, topic) {
			return []string{topic}
		}
		return nil
	}
	cut := func(change event.TopicChange) event.TopicChange {
		left := event.TopicChange{Removed: only(change.Removed), Lifted: change.Lifted}
		for _, w := range change.Writes {
			if w.Topics = only(w.Topics); w.Topics != nil {
				left.Writes = append(left.Writes, w)
			}
		}
		for _, m := range change.Mappings {
			if m.Topic == topic {
				left.Mappings = append(left.Mappings, m)
			}
		}
		return left
	}
	switch d := e.Data.(type) {
	case *event.Registered:
		narrowed := *d
		narrowed.Topics = cut(d.Topics)
		e.Data = &narrowed
	case *event.TopicAdded:
		e.Data = &event.TopicAdded{Topic: d.Topic, Groups: d.Groups, Topics: cut(d.Topics)}
	case *event.TopicRemoved:
		if d.Topic != topic {
			e.Data = &event.TopicRemoved{Topic: d.Topic, Cluster: d.Cluster}
		}
	case *event.Retracted:
		e.Data = &event.Retracted{Broker: d.Broker, Topics: only(d.Topics), Mappings: only(d.Mappings)}
	}
	return e
}

// removals returns the brokers that an event took out of the tables.
func removals(e event.Event) []event.Removal {
	switch d := e.Data.(type) {
	case *event.Registered:
		return d.Replaced
	case *event.Unregistered:
		return []event.Removal{d.Removal}
	case *event.Expired:
		return []event.Removal{d.Removal}
	case *event.Closed:
		return d.Removed
	}
	return nil
}
