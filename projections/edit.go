package projections

import (
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// changeEntries removes a group's entries for some topics, and then writes others.
func (s *State) changeEntries(g *Group, removed []string, written []event.Write) {
	count := len(removed)
	for _, w := range written {
		count += len(w.Topics)
	}
	writes := make([]write, 0, count)
	for _, name := range removed {
		if topic := s.symbols.findTopic(name); topic != unknownTopic {
			writes = append(writes, write{topic: topic, entry: noEntry})
		}
	}

	type newTopic struct {
		name  string
		entry entryID
	}
	var newTopics []newTopic
	for _, w := range written {
		entry := s.symbols.numberEntry(g, w.Entry)
		for i, topic := range s.symbols.findTopics(len(w.Topics), func(i int) string { return w.Topics[i] }) {
			if topic != unknownTopic {
				writes = append(writes, write{topic: topic, entry: entry})
			} else {
				newTopics = append(newTopics, newTopic{name: w.Topics[i], entry: entry})
			}
		}
	}
	// Numbers that rise with the names leave little to do when topics are sorted either way.
	slices.SortStableFunc(newTopics, func(a, b newTopic) int { return strings.Compare(a.name, b.name) })
	for _, t := range newTopics {
		writes = append(writes, write{topic: s.symbols.numberTopic(t.name), entry: t.entry})
	}
	s.writeEntries(g, writes)
}

// adjustEntries changes every entry of a group.
func (s *State) adjustEntries(g *Group, change func(*event.Entry)) {
	adjusted := make(map[entryID]entryID, len(g.uses))
	for id := range g.uses {
		entry := s.symbols.entries.all()[id].entry
		change(&entry)
		adjusted[id] = s.symbols.numberEntry(g, entry)
	}

	finder := newFinder(g)
	writes := make([]write, len(g.topics))
	for i, topic := range g.topics {
		writes[i] = write{topic: topic, entry: adjusted[finder.entry(s.row(topic))]}
	}
	s.writeEntries(g, writes)
}

// deleteGroup removes a group and all its entries.
func (s *State) deleteGroup(g *Group) {
	writes := make([]write, len(g.topics))
	for i, topic := range g.topics {
		writes[i] = write{topic: topic, entry: noEntry}
	}
	// Any of the group's entries will do to take it out of a row. To ask which is there would fill the page.
	someEntry := noEntry
	for id := range g.uses {
		someEntry = max(someEntry, id)
	}
	changes := make([]rowChange, len(writes))
	for i, w := range sortWrites(writes) {
		changes[i] = rowChange{topic: w.topic, before: someEntry, after: noEntry}
	}
	s.changeRows(changes)

	s.distinctEntries -= len(g.uses)
	s.groups.Delete(g.Name)
	s.groupsByID.set(uint32(g.key.id), nil)
}

// rowChange is a write that makes a difference.
type rowChange struct {
	topic         topicID
	before, after entryID
}

func (c rowChange) growth() int {
	switch {
	case c.before == noEntry:
		return 1
	case c.after == noEntry:
		return -1
	}
	return 0
}

// changeRows makes one group's changes, which are sorted by topic.
func (s *State) changeRows(changes []rowChange) {
	names := s.symbols.topics.all()
	for _, c := range changes {
		length := s.pages.get(uint32(c.topic / rowsPerPage)).rowLen(uint32(c.topic % rowsPerPage))
		if length == 0 {
			s.topics.Set(names[c.topic].name, c.topic)
			s.nameBytes += len(names[c.topic].name)
		} else if length+c.growth() == 0 {
			s.topics.Delete(names[c.topic].name)
			s.nameBytes -= len(names[c.topic].name)
		}
	}

	for len(changes) > 0 {
		number := uint32(changes[0].topic / rowsPerPage)
		n := 1
		for n < len(changes) && uint32(changes[n].topic/rowsPerPage) == number {
			n++
		}
		s.pages.set(number, s.pages.get(number).patched(s.symbols, changes[:n]))
		changes = changes[n:]
	}
}

// rowChanges returns the writes that make a difference, by rising topic.
func (s *State) rowChanges(g *Group, writes []write) []rowChange {
	changes := make([]rowChange, 0, len(writes))
	finder := newFinder(g)
	for _, w := range lastWrites(sortWrites(writes)) {
		change := rowChange{topic: w.topic, before: noEntry, after: w.entry}
		if len(g.topics) > 0 {
			change.before = finder.entry(s.row(w.topic))
		}
		if change.before != change.after {
			changes = append(changes, change)
		}
	}
	return changes
}

// writeEntries changes the rows, and keeps the group's account of its entries in step.
func (s *State) writeEntries(old *Group, writes []write) {
	changes := s.rowChanges(old, writes)
	s.changeRows(changes)

	g := *old
	g.sums = new(*old.sums)
	g.uses = maps.Clone(old.uses)
	topics := s.symbols.topics.all()
	entries := s.symbols.entries.all()
	added := make([]topicID, 0, len(changes))
	var removed []topicID
	for _, c := range changes {
		g.replaceInSums(&topics[c.topic], &entries[c.before], &entries[c.after])
		g.nameBytes += c.growth() * len(topics[c.topic].name)
		if c.before == noEntry {
			added = append(added, c.topic)
		} else {
			g.uses[c.before]--
		}
		if c.after == noEntry {
			removed = append(removed, c.topic)
		} else {
			g.uses[c.after]++
		}
	}

	maps.DeleteFunc(g.uses, func(_ entryID, uses int) bool { return uses == 0 })
	g.topics = mergeTopics(topics, withoutTopics(g.topics, removed), added)
	s.distinctEntries += len(g.uses) - len(old.uses)
	s.setGroup(&g)
}

// withoutTopics returns a list without some topics, which are sorted by number.
func withoutTopics(list, removed []topicID) []topicID {
	if len(removed) == 0 {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), func(topic topicID) bool {
		_, found := slices.BinarySearch(removed, topic)
		return found
	})
}

// mergeTopics returns a list that is sorted by name, with more topics in it.
func mergeTopics(symbols []topicSymbol, sorted, added []topicID) []topicID {
	if len(added) == 0 {
		return sorted
	}
	byName := func(a, b topicID) int { return strings.Compare(symbols[a].name, symbols[b].name) }
	slices.SortFunc(added, byName)

	merged := make([]topicID, 0, len(sorted)+len(added))
	for _, topic := range added {
		i, _ := slices.BinarySearchFunc(sorted, topic, byName)
		merged = append(merged, sorted[:i]...)
		merged = append(merged, topic)
		sorted = sorted[i:]
	}
	return append(merged, sorted...)
}
