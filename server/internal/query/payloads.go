package query

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// Narrow returns the event with its lists of topics cut down to one. It does not change e.
func Narrow(e event.Event, topic string) event.Event {
	only := func(topics []string) []string {
		if slices.Contains(topics, topic) {
			return []string{topic}
		}
		return nil
	}
	cut := func(change event.TopicChange) event.TopicChange {
		left := event.TopicChange{Removed: only(change.Removed), Lifted: change.Lifted}
		for _, w := range change.Writes {
			w.Topics = only(w.Topics)
			if w.Topics != nil {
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
	case *event.TopicRemoved:
		if d.Topic != topic {
			e.Data = &event.TopicRemoved{Topic: d.Topic, Cluster: d.Cluster}
		}
	case *event.Retracted:
		e.Data = &event.Retracted{Broker: d.Broker, Topics: only(d.Topics), Mappings: only(d.Mappings)}
	default:
		e = withTopicChange(e, cut(e.TopicChange()))
	}
	return e
}

// WithWritesCut returns the event with each write's topics replaced by those that keep returns. It does not change e.
func WithWritesCut(e event.Event, keep func(event.Write) []string) event.Event {
	change := e.TopicChange()
	change.Writes = slices.Clone(change.Writes)
	for i, w := range change.Writes {
		change.Writes[i].Topics = keep(w)
	}
	return withTopicChange(e, change)
}

// withTopicChange returns the event with another TopicChange, if its kind has one. It does not change e.
func withTopicChange(e event.Event, change event.TopicChange) event.Event {
	switch d := e.Data.(type) {
	case *event.Registered:
		changed := *d
		changed.Topics = change
		e.Data = &changed
	case *event.Suspected:
		changed := *d
		changed.Topics = change
		e.Data = &changed
	case *event.TopicAdded:
		changed := *d
		changed.Topics = change
		e.Data = &changed
	default:
		// The others have none.
	}
	return e
}

// Writes returns the queue entries that an event set to what a broker or an operator gave.
func Writes(e event.Event) []event.Write {
	if e.Kind() == event.BrokerSuspected { // it only changes the write bit of entries that are there
		return nil
	}
	return e.TopicChange().Writes
}

// Weigh returns about how many names an event holds, as a measure of its size.
func Weigh(e event.Event) int {
	change := e.TopicChange()
	weight := 1 + len(change.Removed) + 10*len(change.Mappings)
	for _, w := range change.Writes {
		weight += len(w.Topics)
	}
	switch d := e.Data.(type) {
	case *event.Retracted:
		weight += len(d.Topics) + len(d.Mappings)
	case *event.KeyPut:
		weight += len(d.Value) / 32
	case *event.Rebased:
		weight += len(d.Tables.Topics)
	default:
		// The rest of an event is always small.
	}
	return weight
}

// Effort returns what it costs to read an event, in names: the record itself is worth about twenty.
func Effort(e event.Event) int { return 20 + Weigh(e) }

// GivesRoute returns a group on which the event put the topic, or "" if there is none.
func GivesRoute(e event.Event, topic string) string {
	if rebased, ok := e.Data.(*event.Rebased); ok {
		if entries := entriesIn(&rebased.Tables, topic); len(entries) > 0 {
			return entries[0].Group
		}
	}
	if written := Writes(Narrow(e, topic)); len(written) > 0 {
		return written[0].Entry.Group
	}
	return ""
}

// entriesIn returns a topic's queue entries in an image of the tables.
func entriesIn(tables *event.Tables, topic string) []event.Entry {
	i := slices.IndexFunc(tables.Topics, func(t event.Topic) bool { return t.Name == topic })
	if i < 0 {
		return nil
	}
	var entries []event.Entry
	for _, index := range tables.Rows[tables.Topics[i].Row] {
		entries = append(entries, tables.Entries[index])
	}
	return entries
}

// NarrowedEffort is effort for an event of a narrowed read, which no longer shows how many names it held.
// A registration that wrote any entry counts with all the topics of its body.
func NarrowedEffort(e event.Event) int {
	if registered, ok := e.Data.(*event.Registered); ok && len(registered.Topics.Writes) > 0 {
		return Effort(e) + int(registered.Named)
	}
	if suspected, ok := e.Data.(*event.Suspected); ok && len(suspected.Topics.Writes) > 0 {
		return Effort(e) + int(suspected.Withheld)
	}
	return Effort(e)
}

// WithoutTopics returns a copy that is cheap to keep, and is the same to a Memory.
func WithoutTopics(e event.Event) event.Event {
	if e.Kind() != event.TopicRegistered { // which names only one
		e = withTopicChange(e, event.TopicChange{Lifted: e.TopicChange().Lifted})
	}
	if d, ok := e.Data.(*event.Rebased); ok {
		t := d.Tables
		slim := event.Tables{
			Groups:     t.Groups,
			Brokers:    t.Brokers,
			Suspicions: t.Suspicions,
			Drains:     t.Drains,
			Contests:   t.Contests,
		}
		e.Data = &event.Rebased{Reason: d.Reason, Tables: slim}
	}
	return e
}
