package projections

import "github.com/routelog/routelog/eventlog/event"

// heldEntries looks up one group's entries.
type heldEntries struct {
	state   *State
	finder  *finder // nil if the group has no entry
	cleared bool    // entries are given as the end of the group's suspicion leaves them
}

func (s *State) heldEntries(group string, cleared bool) heldEntries {
	held := heldEntries{state: s, cleared: cleared}
	if g := s.Group(group); g.TopicCount() > 0 {
		held.finder = newFinder(g)
	}
	return held
}

// find returns noEntry if the group does not have the topic.
func (h heldEntries) find(topic topicID) entryID {
	if h.finder == nil || topic == unknownTopic {
		return noEntry
	}
	return h.finder.entry(h.state.row(topic))
}

func (h heldEntries) findName(name string) entryID { return h.find(h.state.symbols.findTopic(name)) }

func (h heldEntries) entry(id entryID) event.Entry {
	if id == noEntry {
		return event.Entry{}
	}
	entry := h.finder.symbols[id].entry
	if h.cleared {
		giveBack(&entry)
	}
	return entry
}
