package projections

import (
	"iter"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// edit changes one group's queue entries in a draft, and keeps the group's index of topics in step.
type edit struct {
	s       *State
	group   Group
	added   []*string
	removed map[*string]bool
}

// editGroup runs change on a group's entries. It does nothing if there is no such group.
func (s *State) editGroup(name string, change func(*edit)) {
	g := s.Group(name)
	if g == nil {
		return
	}
	e := edit{s: s, group: *g, removed: map[*string]bool{}}
	if e.group.sums = new(sums); g.sums != nil {
		*e.group.sums = *g.sums
	}
	change(&e)
	group := e.group
	if len(e.removed) > 0 {
		group.topics = slices.DeleteFunc(slices.Clone(group.topics), func(name *string) bool { return e.removed[name] })
	}
	group.topics = mergeNames(group.topics, e.added)
	s.groups.Set(name, &group)
}

func (e *edit) put(topics iter.Seq[string], value event.Entry) {
	e.rewrite(topics, func(r Row) Row { return r.with(value) })
}

func (e *edit) remove(topics iter.Seq[string]) {
	e.rewrite(topics, func(r Row) Row { return r.without(e.group.Name) })
}

// adjust changes every entry of the group.
func (e *edit) adjust(change func(*event.Entry)) {
	e.rewrite(e.group.Topics(), func(r Row) Row {
		value, _ := r.Find(e.group.Name)
		change(&value)
		return r.with(value)
	})
}

// rewrite calls change once for each distinct row, so topics that shared a row go on sharing one.
func (e *edit) rewrite(topics iter.Seq[string], change func(Row) Row) {
	type step struct {
		to        Row
		old, next tally
	}
	steps := map[Row]step{}
	for name := range topics {
		t, _ := e.s.topics.Get(name)
		s, ok := steps[t.row]
		if !ok {
			s.to = change(t.row)
			s.old, s.next = e.tally(t.row), e.tally(s.to)
			steps[t.row] = s
		}
		if s.to == t.row {
			continue
		}
		if t.name == nil {
			t.name = new(name)
		}
		e.group.wiped += s.next.wiped - s.old.wiped
		e.group.sums.replace(hashTopic(name), s.old.hash, s.next.hash)
		switch grown := s.to.Len() - t.row.Len(); {
		case grown > 0:
			e.added = append(e.added, t.name)
		case grown < 0:
			e.removed[t.name] = true
		}
		if s.to.Len() == 0 {
			e.s.topics.Delete(name)
		} else {
			e.s.topics.Set(*t.name, topic{t.name, s.to})
		}
	}
}

// tally is what one entry adds to its group's totals.
type tally struct {
	hash  entryHash
	wiped int
}

func tallyOf(value event.Entry) tally {
	if value.Wiped {
		return tally{hashEntry(value), 1}
	}
	return tally{hashEntry(value), 0}
}

func (e *edit) tally(r Row) tally {
	if value, held := r.Find(e.group.Name); held {
		return tallyOf(value)
	}
	return tally{}
}

func mergeNames(sorted, added []*string) []*string {
	if len(added) == 0 {
		return sorted
	}
	byName := func(a, b *string) int { return strings.Compare(*a, *b) }
	slices.SortFunc(added, byName)
	merged := make([]*string, 0, len(sorted)+len(added))
	for _, name := range added {
		i, _ := slices.BinarySearchFunc(sorted, name, byName)
		merged, sorted = append(append(merged, sorted[:i]...), name), sorted[i:]
	}
	return append(merged, sorted...)
}
