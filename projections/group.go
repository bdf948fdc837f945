package projections

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/routelog/routelog/eventlog/event"
)

// Group is the brokers that share a name: a master and its slaves.
type Group struct {
	event.Group
	Members []event.Broker // by rising id; never empty

	key      groupKey
	symbols  *symbols
	topics   []topicID       // sorted by name, so that a removal costs what the group held
	uses     map[entryID]int // how many topics have each of its entries
	sums     *sums
	checksum uint64
	derived  *derived

	nameBytes int // of its topics
}

// newGroup returns a group with no members and no entries.
func (s *State) newGroup(name string) *Group {
	return &Group{
		Group:   event.Group{Name: name},
		key:     groupKey{id: s.symbols.numberGroup(name), name: name, spread: spread(name)},
		symbols: s.symbols,
		uses:    map[entryID]int{},
		sums:    new(sums),
		derived: new(derived),
	}
}

// clone returns a copy whose exported fields may be set.
func (g *Group) clone() *Group {
	clone := *g
	clone.derived = new(derived)
	return &clone
}

func (s *State) setGroup(g *Group) {
	s.groups.Set(g.Name, g)
	s.groupsByID.set(uint32(g.key.id), g)
}

// Derived returns what derive makes of a group's exported fields, and keeps it until they change. A group
// keeps one such value, so there must be one derive for each T, and only the first T is kept.
func Derived[T any](g *Group, derive func(*Group) *T) *T {
	g.derived.once.Do(func() { g.derived.value = derive(g) })
	if value, ok := g.derived.value.(*T); ok {
		return value
	}
	return derive(g)
}

type derived struct {
	once  sync.Once
	value any // a *T, whose type only its package knows
}

// Topics walks the group's topics by name.
func (g *Group) Topics() iter.Seq[string] {
	return func(yield func(string) bool) {
		if g.TopicCount() == 0 {
			return
		}
		names := g.symbols.topics.all()
		for _, topic := range g.topics {
			if !yield(names[topic].name) {
				return
			}
		}
	}
}

// EntriesOf walks a group's topics by name, each with the group's entry.
func (s *State) EntriesOf(group string) iter.Seq2[string, event.Entry] {
	return func(yield func(string, event.Entry) bool) {
		g := s.Group(group)
		if g == nil {
			return
		}
		names := s.symbols.topics.all()
		finder := newFinder(g)
		for _, topic := range g.topics {
			id := finder.entry(s.row(topic))
			if !yield(names[topic].name, finder.symbols[id].entry) {
				return
			}
		}
	}
}

// mostCopiedNames is the size up to which a group's own copy of its names takes less memory than keeping all names
// of its tables.
const mostCopiedNames = 1000

// CopyEntriesOf is like EntriesOf for a group that exists, but does not keep the tables in memory.
func (s *State) CopyEntriesOf(group string) iter.Seq2[string, event.Entry] {
	g := s.Group(group)
	finder := newFinder(g)
	distinct := map[entryID]*event.Entry{}
	for id := range g.uses {
		distinct[id] = new(finder.symbols[id].entry)
	}
	ids := make([]entryID, len(g.topics))
	for i, topic := range g.topics {
		ids[i] = finder.entry(s.row(topic))
	}

	topics := g.Topics()
	if len(ids) <= mostCopiedNames {
		var names []string
		for topic := range topics {
			names = append(names, strings.Clone(topic))
		}
		topics = slices.Values(names)
	}

	return func(yield func(string, event.Entry) bool) {
		var entry *event.Entry
		i := 0
		for topic := range topics {
			if i == 0 || ids[i] != ids[i-1] {
				entry = distinct[ids[i]]
			}
			if !yield(topic, *entry) {
				return
			}
			i++
		}
	}
}

// Entries walks the group's distinct entries in a fixed order, each with how many topics have it. There
// are few, however many topics there are.
func (g *Group) Entries() iter.Seq2[event.Entry, int] {
	return func(yield func(event.Entry, int) bool) {
		if g.TopicCount() == 0 {
			return
		}
		symbols := g.symbols.entries.all()
		byValue := func(a, b entryID) int { return compareEntries(symbols[a].entry, symbols[b].entry) }
		for _, id := range slices.SortedFunc(maps.Keys(g.uses), byValue) {
			if !yield(symbols[id].entry, g.uses[id]) {
				return
			}
		}
	}
}

func compareEntries(a, b event.Entry) int {
	return cmp.Or(
		cmp.Compare(a.Reported.Read, b.Reported.Read),
		cmp.Compare(a.Reported.Write, b.Reported.Write),
		cmp.Compare(a.Reported.Perm, b.Reported.Perm),
		cmp.Compare(a.Reported.SysFlag, b.Reported.SysFlag),
		cmp.Compare(a.Perm, b.Perm),
		cmp.Compare(a.Writer, b.Writer),
		compareFlags(a.Wiped, b.Wiped),
		compareFlags(a.Unnamed, b.Unnamed),
		compareFlags(a.Withheld, b.Withheld),
		compareFlags(a.Reported.Ordered, b.Reported.Ordered),
		compareFlags(a.Reported.OrderUnknown, b.Reported.OrderUnknown),
		cmp.Compare(a.Reported.Order, b.Reported.Order),
		cmp.Compare(a.Reported.Attributes, b.Reported.Attributes),
	)
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// TopicCount returns how many topics have an entry for the group. A nil group has none.
func (g *Group) TopicCount() int {
	if g == nil {
		return 0
	}
	return len(g.topics)
}

// WipedTopics returns how many of its entries an operator has made read-only.
func (g *Group) WipedTopics() int {
	return g.countTopics(func(e *event.Entry) bool { return e.Wiped })
}

func (g *Group) countTopics(match func(*event.Entry) bool) int {
	count := 0
	for id, uses := range g.uses {
		if match(&g.symbols.entries.all()[id].entry) {
			count += uses
		}
	}
	return count
}

// Member returns the broker that holds an id. A nil group has none.
func (g *Group) Member(id int64) (event.Broker, bool) {
	members := g.members()
	if i := slices.IndexFunc(members, func(m event.Broker) bool { return m.ID == id }); i >= 0 {
		return members[i], true
	}
	return event.Broker{}, false
}

func (g *Group) members() []event.Broker {
	if g == nil {
		return nil
	}
	return g.Members
}

// HasMaster reports whether a broker holds id 0. A nil group has none.
func (g *Group) HasMaster() bool {
	_, found := g.Member(event.MasterID)
	return found
}
