package event

import "iter"

// This file answers the questions that many readers ask of an event, whatever its kind.

// Quiet reports whether the event only shows that a broker is alive: a heartbeat, or a registration
// that changed nothing and was taken whole. A replay that skips quiet events gives the same routes and digest.
func (e Event) Quiet() bool {
	if d, ok := e.Data.(*Registered); ok {
		return d.Group == nil && d.Lease == nil && d.Clash == "" && d.Topics.Empty() &&
			len(d.Replaced) == 0 && len(d.LeftOut) == 0
	}
	return e.Kind() == BrokerHeartbeat
}

// AdminWrite reports whether the event is an operator's request that the node accepted.
func (e Event) AdminWrite() bool {
	switch e.Data.(type) {
	case *TopicRemoved, *WriteWiped, *WriteAdded, *KeyPut, *KeyDeleted, *Configured, *Drained, *Undrained:
		return true
	case *Registered, *Heartbeat, *Unregistered, *Expired, *Closed, *Refused, *TopicAdded, *Retracted,
		*Started, *Stopped, *Rebased, *Suspected, *Cleared, *Contested, Note:
		// A broker sent these, or the node made them itself.
	}
	return false
}

// ByOperator reports whether an operator caused the event: an admin write, a restore, an import or new settings.
func (e Event) ByOperator() bool {
	_, isNote := e.Data.(Note)
	return e.AdminWrite() || isNote && e.Kind() != KindNodePaused && e.Kind() != KindNodeFound
}

// ChangedNothing reports whether the event is a write that left the tables as they were.
// Records of formats 1 and 2 say so only of topics and of long KV values.
func (e Event) ChangedNothing() bool {
	switch d := e.Data.(type) {
	case *TopicAdded:
		return d.Topics.Empty()
	case *TopicRemoved:
		return len(d.Groups) == 0
	case *WriteWiped:
		return d.Unchanged
	case *WriteAdded:
		return d.Unchanged
	case *Drained:
		return d.Unchanged
	case *KeyPut:
		return d.Unchanged || d.Repeat != nil
	case *KeyDeleted:
		return d.Unchanged
	case *Configured:
		return d.Unchanged
	default:
		return false
	}
}

// Removals returns the brokers that the event says have left. The tables never had the one that an
// Unregistered marks as Unknown.
func (e Event) Removals() []Removal {
	switch d := e.Data.(type) {
	case *Registered:
		return d.Replaced
	case *Unregistered:
		return []Removal{d.Removal}
	case *Expired:
		return []Removal{d.Removal}
	case *Closed:
		return d.Removed
	default:
		return nil
	}
}

// Brokers returns the brokers that the event is about, beginning with those that left.
func (e Event) Brokers() []Broker {
	var brokers []Broker
	for _, r := range e.Removals() {
		brokers = append(brokers, r.Broker)
	}
	switch d := e.Data.(type) {
	case *Registered:
		brokers = append(brokers, d.Broker)
	case *Heartbeat:
		brokers = append(brokers, d.Broker)
	case *Refused:
		if d.Broker != (Broker{}) {
			brokers = append(brokers, d.Broker)
		}
	case *Retracted:
		brokers = append(brokers, d.Broker)
	case *Suspected:
		brokers = append(brokers, d.Broker)
	case *Cleared:
		brokers = append(brokers, d.Broker)
	case *Contested:
		brokers = append(brokers, d.Namesake, d.Master)
	case *Closed:
		brokers = append(brokers, d.Kept...)
	case *Rebased:
		for _, live := range d.Tables.Brokers {
			brokers = append(brokers, live.Broker)
		}
	case *Unregistered, *Expired:
		// Their broker is among the removals.
	case *TopicAdded, *TopicRemoved, *WriteWiped, *WriteAdded, *KeyPut, *KeyDeleted, *Configured,
		*Started, *Stopped, *Drained, *Undrained, Note:
		// These name no single broker.
	}
	return brokers
}

// Groups returns the groups that the event is about as a whole, with no broker joining or leaving.
func (e Event) Groups() []string {
	switch d := e.Data.(type) {
	case *TopicAdded:
		return d.Groups
	case *TopicRemoved:
		return d.Groups
	case *Retracted:
		return []string{d.Broker.Name}
	case *WriteWiped:
		return []string{d.Group}
	case *WriteAdded:
		return []string{d.Group}
	case *Drained:
		return []string{d.Group}
	case *Undrained:
		return []string{d.Group}
	case *Refused:
		if d.Broker.Name != "" && d.Broker.Addr == "" {
			return []string{d.Broker.Name}
		}
	case *Registered, *Heartbeat, *Unregistered, *Expired, *Closed, *KeyPut, *KeyDeleted, *Configured,
		*Started, *Stopped, *Rebased, *Suspected, *Cleared, *Contested, Note:
		// These are about single brokers, or about none.
	}
	return nil
}

// TopicChange returns the entries and mappings that a registration, a new topic or a suspicion wrote or removed.
func (e Event) TopicChange() TopicChange {
	switch d := e.Data.(type) {
	case *Registered:
		return d.Topics
	case *TopicAdded:
		return d.Topics
	case *Suspected:
		return d.Topics
	default:
		return TopicChange{}
	}
}

// Topics yields the topics that the event names, some of them more than once. It leaves out those that change
// only because something happens to their whole group.
func (e Event) Topics() iter.Seq[string] {
	change := e.TopicChange()
	lists := [][]string{change.Removed}
	for _, w := range change.Writes {
		lists = append(lists, w.Topics)
	}
	var single []string
	for _, m := range change.Mappings {
		single = append(single, m.Topic)
	}
	switch d := e.Data.(type) {
	case *TopicAdded:
		single = append(single, d.Topic)
	case *TopicRemoved:
		single = append(single, d.Topic)
	case *Retracted:
		lists = append(lists, d.Topics, d.Mappings)
	case *Refused:
		if d.Topic != "" {
			single = append(single, d.Topic)
		}
	case *KeyPut:
		if d.Namespace == OrderNamespace {
			single = append(single, d.Key)
		}
	case *KeyDeleted:
		if d.Namespace == OrderNamespace {
			single = append(single, d.Key)
		}
	case *Registered, *Heartbeat, *Unregistered, *Expired, *Closed, *WriteWiped, *WriteAdded, *Configured,
		*Started, *Stopped, *Rebased, *Suspected, *Cleared, *Drained, *Undrained, *Contested, Note:
		// These name no topic outside their TopicChange.
	}
	return func(yield func(string) bool) {
		for _, list := range append(lists, single) {
			for _, topic := range list {
				if !yield(topic) {
					return
				}
			}
		}
	}
}

// ImportIdentity is the caller's identity in the events that "routelog import" writes.
const ImportIdentity = "import"

// Imported reports whether "routelog import" wrote the event, which it does while no node is running.
func (e Event) Imported() bool { return e.Caller == Caller{Identity: ImportIdentity} }
