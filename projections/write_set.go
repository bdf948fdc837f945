package projections

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// writeSet gathers changed entries by value.
type writeSet struct {
	symbols *symbols
	change  event.TopicChange
	indexes map[event.Entry]int // into change.Writes
	last    int                 // likewise; a guess that saves hashing the entry

	numbered []write // the topics that have a number, each with its index into change.Writes in place of an entry
}

// expect makes room for that many topics.
func (w *writeSet) expect(topics int) { w.numbered = make([]write, 0, topics) }

// transition is what becomes of the topics that have one entry, and get another. The zero transition changes nothing.
type transition struct {
	changes bool
	lifts   bool // a wipe ends
	index   int  // into change.Writes
}

func (w *writeSet) add(topic string, old, next event.Entry) {
	w.take(topic, w.symbols.findTopic(topic), w.transition(old, next))
}

func (w *writeSet) transition(old, next event.Entry) transition {
	if old == next {
		return transition{}
	}
	return transition{changes: true, lifts: old.Wiped && !next.Wiped, index: w.indexOf(next)}
}

func (w *writeSet) take(topic string, id topicID, t transition) {
	if t.lifts {
		w.change.Lifted++
	}
	switch {
	case !t.changes:
	case id != unknownTopic:
		w.numbered = append(w.numbered, write{topic: id, entry: entryID(t.index)})
	default:
		topics := &w.change.Writes[t.index].Topics
		*topics = append(*topics, topic)
	}
}

func (w *writeSet) indexOf(entry event.Entry) int {
	if w.last < len(w.change.Writes) && w.change.Writes[w.last].Entry == entry {
		return w.last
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
	w.last = index
	return index
}

func (w *writeSet) finish() event.TopicChange {
	w.numbered = sortWrites(w.numbered) // by their numbers, names are often sorted already
	change := w.finishInOrder()
	for i, write := range change.Writes {
		change.Writes[i].Topics = sortedSet(write.Topics)
	}
	return change
}

// finishInOrder is enough for topics that have a route, and were taken by name and once each.
func (w *writeSet) finishInOrder() event.TopicChange {
	writes := w.change.Writes
	counts := make([]int, len(writes))
	for _, n := range w.numbered {
		counts[n.entry]++
	}
	for i := range writes {
		writes[i].Topics = slices.Grow(writes[i].Topics, counts[i])
	}

	names := w.symbols.topics.all()
	for _, n := range w.numbered {
		topics := &writes[n.entry].Topics
		*topics = append(*topics, names[n.topic].name)
	}
	return w.change
}
