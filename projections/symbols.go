package projections

import (
	"hash/maphash"
	"iter"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/routelog/routelog/eventlog/event"
)

// The tables hold small numbers in place of names and queue entries. A million entries then take four
// bytes each, and the collector has no pointers to follow among them.
type (
	topicID uint32
	groupID uint32
	entryID uint32
)

const noEntry entryID = 0

// symbols says what the numbers stand for. A State shares it with all that descend from it, so it only
// grows, and reading it takes no lock. State.renumber drops what is no longer used.
type symbols struct {
	topics  growing[topicSymbol]
	entries growing[entrySymbol]
	briefs  growing[entryBrief] // by entryID, and never shorter than entries
	index   atomic.Pointer[topicIndex]

	mu       sync.Mutex      // held while anything is added; guards the rest
	names    strings.Builder // holds the latest topic names
	groupIDs map[string]groupID
	entryIDs map[event.Entry]entryID
}

type topicSymbol struct {
	name       string
	hash       topicHash
	stableHash topicHash // the same in every process
}

type entrySymbol struct {
	group      groupID
	spread     uint32 // of the group's name
	entry      event.Entry
	hash       entryHash
	stableHash entryHash // the same in every process
}

// entryBrief is the little of an entry that a scan of many rows needs. All of them together fit the processor's cache.
type entryBrief struct {
	group  groupID
	traits traits
}

func newSymbols(topics int) *symbols {
	y := &symbols{groupIDs: map[string]groupID{}, entryIDs: map[event.Entry]entryID{}}
	y.topics.publish(make([]topicSymbol, 0, topics))
	y.briefs.publish([]entryBrief{noEntry: {}})
	y.entries.publish([]entrySymbol{noEntry: {}})
	y.index.Store(newTopicIndex(topics))
	return y
}

// count returns how many numbers have been given out.
func (y *symbols) count() int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return len(y.topics.all()) + len(y.entries.all()) + len(y.groupIDs)
}

func (y *symbols) groupCount() int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return len(y.groupIDs)
}

func (y *symbols) numberGroup(name string) groupID {
	y.mu.Lock()
	defer y.mu.Unlock()
	id, known := y.groupIDs[name]
	if !known {
		id = groupID(len(y.groupIDs))
		y.groupIDs[name] = id
	}
	return id
}

func (y *symbols) numberEntry(g *Group, entry event.Entry) entryID {
	entry.Group = g.Name
	y.mu.Lock()
	defer y.mu.Unlock()
	id, known := y.entryIDs[entry]
	if !known {
		entries := y.entries.all()
		id = entryID(len(entries))
		symbol := entrySymbol{group: g.key.id, spread: g.key.spread, entry: entry, hash: hashEntry(entry)}
		symbol.stableHash = stableEntryHash(entry)
		y.briefs.publish(append(y.briefs.all(), entryBrief{group: g.key.id, traits: ownTraits(entry)}))
		y.entries.publish(append(entries, symbol))
		y.entryIDs[entry] = id
	}
	return id
}

const unknownTopic = ^topicID(0)

// findTopic returns the number of a name, or unknownTopic. The topic need not have a route.
func (y *symbols) findTopic(name string) topicID {
	hash := hashTopic(name)
	index := *y.index.Load()
	for slot := index.first(hash); ; slot = index.next(slot) {
		var id topicID
		slot, id = index.candidate(slot, hash)
		if id == unknownTopic || y.topics.all()[id].name == name {
			return id
		}
	}
}

// findTopics is findTopic for many names, and gives each number with the name's index. In a large table each step
// misses the processor's cache. Taking one step for several names lets the misses overlap.
func (y *symbols) findTopics(count int, name func(i int) string) iter.Seq2[int, topicID] {
	const together = 64
	return func(yield func(int, topicID) bool) {
		var hashes [together]topicHash
		var ids [together]topicID
		var candidates [together]string
		for from := 0; from < count; from += together {
			n := min(together, count-from)
			index := *y.index.Load()
			for i := range n {
				hashes[i] = hashTopic(name(from + i))
			}
			for i := range n {
				_, ids[i] = index.candidate(index.first(hashes[i]), hashes[i])
			}
			topics := y.topics.all()
			for i, id := range ids[:n] {
				if id != unknownTopic {
					candidates[i] = topics[id].name
				}
			}
			for i, id := range ids[:n] {
				if id != unknownTopic && candidates[i] != name(from+i) {
					ids[i] = y.findTopic(name(from + i))
				}
			}
			for i, id := range ids[:n] {
				if !yield(from+i, id) {
					return
				}
			}
		}
	}
}

func (y *symbols) numberTopic(name string) topicID {
	y.mu.Lock()
	defer y.mu.Unlock()
	if id := y.findTopic(name); id != unknownTopic {
		return id
	}

	symbol := topicSymbol{name: y.keep(name), hash: hashTopic(name), stableHash: stableTopicHash(name)}
	topics := append(y.topics.all(), symbol)
	id := topicID(len(topics) - 1)
	y.topics.publish(topics)

	if index := y.index.Load(); 2*len(topics) <= len(*index) {
		index.add(id, symbol.hash)
		return id
	}
	larger := newTopicIndex(len(topics))
	for i, topic := range topics {
		larger.add(topicID(i), topic.hash)
	}
	y.index.Store(larger)
	return id
}

// keep copies a name. Names that share a few large blocks cost the collector much less than a block each.
func (y *symbols) keep(name string) string {
	const smallestBlock, largestBlock = 256, 64 << 10
	if y.names.Cap()-y.names.Len() < len(name) {
		size := min(max(2*y.names.Cap(), smallestBlock), largestBlock)
		y.names.Reset()
		y.names.Grow(max(size, len(name)))
	}
	y.names.WriteString(name)
	return y.names.String()[y.names.Len()-len(name):]
}

// growing is a list that one goroutine appends to while others read it.
type growing[T any] struct{ items atomic.Pointer[[]T] }

func (g *growing[T]) all() []T { return *g.items.Load() }

func (g *growing[T]) publish(items []T) { g.items.Store(&items) }

// topicIndex is a hash table that is at most half full. A slot holds the high half of a name's hash
// above its number plus one, or 0 if it is free.
type topicIndex []atomic.Uint64

func newTopicIndex(topics int) *topicIndex {
	size := 16
	for size < 2*topics {
		size *= 2
	}
	return new(make(topicIndex, size))
}

func (x topicIndex) first(hash topicHash) int { return int(uint64(hash) & uint64(len(x)-1)) }

func (x topicIndex) next(slot int) int { return (slot + 1) & (len(x) - 1) }

// candidate returns the first slot from this one on that may hold a hash, and its number. A free slot has unknownTopic.
func (x topicIndex) candidate(slot int, hash topicHash) (int, topicID) {
	for ; ; slot = x.next(slot) {
		if held := x[slot].Load(); held == 0 || held>>32 == uint64(hash)>>32 {
			return slot, topicID(held) - 1
		}
	}
}

func (x topicIndex) add(id topicID, hash topicHash) {
	slot := x.first(hash)
	for x[slot].Load() != 0 {
		slot = x.next(slot)
	}
	x[slot].Store(uint64(hash)>>32<<32 | uint64(id+1))
}

// The seed is random, so no caller can aim at a collision, and no hash shows outside the process.
var hashSeed = maphash.MakeSeed()

type (
	topicHash uint64
	entryHash uint64 // 0: no entry
)

func hashTopic(name string) topicHash { return topicHash(maphash.String(hashSeed, name)) }

func hashEntry(e event.Entry) entryHash { return entryHash(maphash.Comparable(hashSeed, e) | 1) }
