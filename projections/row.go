package projections

import (
	"iter"
	"slices"
	"unique"

	"github.com/routelog/routelog/eventlog/event"
)

// entry is interned: a million queue entries are mostly the same few hundred values.
type entry = unique.Handle[event.Entry]

// Row is one topic's queue entries, in the order of a route's queueDatas. Topics that changed together
// share a Row: rows that are == hold the same entries, though others may too.
type Row struct{ shared *[]entry }

func (r Row) entries() []entry {
	if r.shared == nil {
		return nil
	}
	return *r.shared
}

// Len returns the number of entries.
func (r Row) Len() int { return len(r.entries()) }

// At returns entry i.
func (r Row) At(i int) event.Entry { return r.entries()[i].Value() }

// All walks the entries in order.
func (r Row) All() iter.Seq[event.Entry] {
	return func(yield func(event.Entry) bool) {
		for _, e := range r.entries() {
			if !yield(e.Value()) {
				return
			}
		}
	}
}

// Find returns a group's entry.
func (r Row) Find(group string) (event.Entry, bool) {
	if i, ok := r.search(group); ok {
		return r.At(i), true
	}
	return event.Entry{}, false
}

// BrokerOrder returns the groups in the order of a route's brokerDatas, or nil if that is the row's own.
func (r Row) BrokerOrder() []string {
	if slotMask(r.Len()) == slotMask(r.Len()+1) {
		return nil
	}
	names := make([]string, 0, r.Len())
	for e := range r.All() {
		names = append(names, e.Group)
	}
	SortNames(names, true)
	return names
}

func (r Row) search(group string) (int, bool) {
	mask := slotMask(r.Len())
	return slices.BinarySearchFunc(r.entries(), group, func(e entry, group string) int {
		return compareNames(e.Value().Group, group, mask)
	})
}

func (r Row) with(e event.Entry) Row {
	old, handle := r.entries(), unique.Make(e)
	i, found := r.search(e.Group)
	if !found {
		return r.resized(slices.Concat(old[:i], []entry{handle}, old[i:]))
	}
	if old[i] == handle {
		return r
	}
	return r.resized(slices.Concat(old[:i], []entry{handle}, old[i+1:]))
}

func (r Row) without(group string) Row {
	i, found := r.search(group)
	if !found {
		return r
	}
	return r.resized(slices.Concat(r.entries()[:i], r.entries()[i+1:]))
}

// resized takes entries in r's order and returns them in the order for their own number.
func (r Row) resized(entries []entry) Row {
	if len(entries) == 0 || slotMask(len(entries)) != slotMask(r.Len()) {
		return newRow(entries)
	}
	return Row{&entries}
}

func newRow(entries []entry) Row {
	if len(entries) == 0 {
		return Row{}
	}
	mask := slotMask(len(entries))
	slices.SortFunc(entries, func(a, b entry) int { return compareNames(a.Value().Group, b.Value().Group, mask) })
	return Row{&entries}
}
