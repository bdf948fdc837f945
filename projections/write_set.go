package projections

import (
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// writeSet gathers changed entries by value.
type writeSet struct {
	symbols *symbols
	change  event.TopicChange
	indexes map[event.Entry]int // into change.Writes
	recent  [queuesSlots]int    // likewise; a guess that saves hashing the entry

	topics []string  // in the order that they were added
	writes []entryID // for each of topics: its index into change.Writes
}

// expect makes room for that many topics.
func (w *writeSet) expect(topics int) {
	w.topics = make([]string, 0, topics)
	w.writes = make([]entryID, 0, topics)
}

func (w *writeSet) add(topic string, old, next event.Entry) {
	if old == next {
		return
	}
	if old.Wiped && !next.Wiped {
		w.change.Lifted++
	}
	w.topics = append(w.topics, topic)
	w.writes = append(w.writes, entryID(w.indexOf(next)))
}

func (w *writeSet) indexOf(entry event.Entry) int {
	guess := &w.recent[queuesSlot(&entry.Reported)]
	if *guess < len(w.change.Writes) && w.change.Writes[*guess].Entry == entry {
		return *guess
	}
	index, known := w.indexes[entry]
	if !known {
		if w.indexes == nil {
			w.indexes = map[event.Entry]int{}
		}
		index = len(w.change.Writes)
		w.indexes[entry] = index
		w.change.Writes = append(w.change.Writes, event.Write{Entry: entry})
	}
	*guess = index
	return index
}

// finishInOrder is a quicker finish, for topics that were added by name, once each, with the tables' own strings.
func (w *writeSet) finishInOrder() event.TopicChange {
	writes := w.makeRoom()
	for i, topic := range w.topics {
		topics := &writes[w.writes[i]].Topics
		*topics = append(*topics, topic)
	}
	return w.change
}

// makeRoom gives each write an empty list with room for its topics.
func (w *writeSet) makeRoom() []event.Write {
	writes := w.change.Writes
	counts := make([]int, len(writes))
	for _, index := range w.writes {
		counts[index]++
	}
	for i := range writes {
		writes[i].Topics = make([]string, 0, counts[i])
	}
	return writes
}

func (w *writeSet) finish() event.TopicChange {
	writes := w.makeRoom()

	// Taken in the order of their numbers, known names are nearly sorted already.
	numbered := make([]write, 0, len(w.topics))
	for i, id := range w.symbols.findTopics(len(w.topics), func(i int) string { return w.topics[i] }) {
		if id != unknownTopic {
			numbered = append(numbered, write{topic: id, entry: w.writes[i]})
			continue
		}
		// The name may be a slice of something much larger, and the event will keep it.
		topics := &writes[w.writes[i]].Topics
		*topics = append(*topics, strings.Clone(w.topics[i]))
	}
	names := w.symbols.topics.all()
	for _, n := range sortWrites(numbered) {
		topics := &writes[n.entry].Topics
		*topics = append(*topics, names[n.topic].name)
	}
	for i := range writes {
		writes[i].Topics = sortedSet(writes[i].Topics)
	}
	return w.change
}
