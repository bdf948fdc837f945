package projections

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// writeSet gathers changed entries by value.
type writeSet struct {
	symbols *symbols
	change  event.TopicChange
	indexes map[event.Entry]int // into change.Writes
	recent  [queuesSlots]int    // likewise; a guess that saves hashing the entry

	// The topics that have a number, each with its index into change.Writes in place of an entry. Taken in
	// the order of their numbers, their names are nearly sorted already.
	numbered []write
}

func (w *writeSet) add(topic string, old, next event.Entry) {
	if old == next {
		return
	}
	if old.Wiped && !next.Wiped {
		w.change.Lifted++
	}
	index := w.indexOf(next)
	if id, known := w.symbols.findTopic(topic); known {
		w.numbered = append(w.numbered, write{topic: id, entry: entryID(index)})
		return
	}
	// The name may be a slice of something much larger, and the event will keep it.
	topics := &w.change.Writes[index].Topics
	*topics = append(*topics, strings.Clone(topic))
}

func (w *writeSet) indexOf(entry event.Entry) int {
	guess := &w.recent[queuesSlot(entry.Reported)]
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

func (w *writeSet) finish() event.TopicChange {
	writes := w.change.Writes
	counts := make([]int, len(writes))
	for _, numbered := range w.numbered {
		counts[numbered.entry]++
	}
	for i := range writes {
		writes[i].Topics = slices.Grow(writes[i].Topics, counts[i])
	}

	names := w.symbols.topics.all()
	for _, numbered := range sortWrites(w.numbered) {
		topics := &writes[numbered.entry].Topics
		*topics = append(*topics, names[numbered.topic].name)
	}
	for i := range writes {
		writes[i].Topics = sortedSet(writes[i].Topics)
	}
	return w.change
}
