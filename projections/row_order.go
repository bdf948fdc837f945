package projections

import (
	"cmp"
	"slices"
	"strings"
)

// entrySymbols is indexed by entryID. Its methods keep rows in the order that order.go describes.
type entrySymbols []entrySymbol

// compare places an entry against a group, in a table with the slots of mask.
func (y entrySymbols) compare(id entryID, group string, groupSpread, mask uint32) int {
	symbol := &y[id]
	if order := cmp.Compare(symbol.spread&mask, groupSpread&mask); order != 0 {
		return order
	}
	return strings.Compare(symbol.entry.Group, group)
}

// search returns where a group's entry is in a row, or where it would go.
func (y entrySymbols) search(row []entryID, group string, groupSpread uint32) (int, bool) {
	mask := slotMask(len(row))
	return slices.BinarySearchFunc(row, group, func(id entryID, group string) int {
		return y.compare(id, group, groupSpread, mask)
	})
}

func (y entrySymbols) sort(row []entryID) {
	mask := slotMask(len(row))
	slices.SortFunc(row, func(a, b entryID) int { return y.compare(a, y[b].entry.Group, y[b].spread, mask) })
}

// appendGrown appends a row that is in the order for mask, in the order for twice the slots.
func (y entrySymbols) appendGrown(dst, row []entryID, mask uint32) []entryID {
	newBit := mask + 1
	for _, half := range [...]uint32{0, newBit} {
		for _, id := range row {
			if y[id].spread&newBit == half {
				dst = append(dst, id)
			}
		}
	}
	return dst
}

// appendShrunk appends a row that is in the order for mask, in the order for half the slots.
func (y entrySymbols) appendShrunk(dst, row []entryID, mask uint32) []entryID {
	smaller := mask / 2
	middle := 0
	for middle < len(row) && y[row[middle]].spread&mask <= smaller {
		middle++
	}

	low := row[:middle]
	for _, id := range row[middle:] {
		symbol := &y[id]
		for len(low) > 0 && y.compare(low[0], symbol.entry.Group, symbol.spread, smaller) < 0 {
			dst = append(dst, low[0])
			low = low[1:]
		}
		dst = append(dst, id)
	}
	return append(dst, low...)
}

// finder finds one group in many rows. Rows with the same groups have it in the same place, so the
// finder looks first where it found the group last.
type finder struct {
	symbols entrySymbols
	briefs  []entryBrief
	group   groupKey
	last    int

	// The page that entry read last: a filled page, and the group's own patches to that.
	page, base *page
	patches    []patch
}

// groupKey is what rows need to know of a group.
type groupKey struct {
	id     groupID
	name   string
	spread uint32
}

func (e *entrySymbol) key() groupKey {
	return groupKey{id: e.group, name: e.entry.Group, spread: e.spread}
}

func newFinder(g *Group) *finder {
	return &finder{symbols: g.symbols.entries.all(), briefs: g.symbols.briefs.all(), group: g.key}
}

// finderOf returns a finder of an entry's group.
func (y *symbols) finderOf(id entryID) finder {
	symbols := y.entries.all()
	return finder{symbols: symbols, briefs: y.briefs.all(), group: symbols[id].key()}
}

// A row of up to this many entries is scanned sooner than it is searched.
const shortRow = 32

// placeOfGroup scans a row for a group's entry, and returns -1 if it has none.
func placeOfGroup(briefs []entryBrief, row []entryID, group groupID) int {
	for i, id := range row {
		if briefs[id].group == group {
			return i
		}
	}
	return -1
}

// place returns where the group's entry is in a row, or where it would go.
func (f *finder) place(row []entryID) (index int, found bool) {
	i := f.last
	if i < len(row) && f.briefs[row[i]].group == f.group.id {
		return i, true
	}
	if len(row) <= shortRow {
		if j := placeOfGroup(f.briefs, row, f.group.id); j >= 0 {
			f.last = j
			return j, true
		}
	}
	if f.goesAt(row, i) {
		return i, false
	}
	f.last, found = f.symbols.search(row, f.group.name, f.group.spread)
	return f.last, found
}

func (f *finder) goesAt(row []entryID, i int) bool {
	mask := slotMask(len(row))
	if i > len(row) {
		return false
	}
	if i > 0 && f.symbols.compare(row[i-1], f.group.name, f.group.spread, mask) >= 0 {
		return false
	}
	return i == len(row) || f.symbols.compare(row[i], f.group.name, f.group.spread, mask) > 0
}

// entry returns the group's entry in a row, or noEntry. It fills no page.
func (f *finder) entry(row Row) entryID {
	if row.page != f.page {
		f.turnTo(row.page)
	}
	for _, patch := range slices.Backward(f.patches) {
		switch {
		case patch.rows&(1<<row.index) == 0:
		case patch.removes:
			return noEntry
		default:
			return patch.entry
		}
	}
	ids := f.base.row(row.index)
	if i, found := f.place(ids); found {
		return ids[i]
	}
	return noEntry
}

func (f *finder) turnTo(p *page) {
	var patches []patch
	f.page = p
	f.base, patches = p.unfilled()
	f.patches = f.patches[:0]
	for _, patch := range patches {
		if f.briefs[patch.entry].group == f.group.id {
			f.patches = append(f.patches, patch)
		}
	}
}

// put sets the group's entry in a row that the caller owns. With noEntry it takes the entry out.
func (f *finder) put(row []entryID, entry entryID) []entryID {
	mask := slotMask(len(row))
	switch i, found := f.place(row); {
	case found && entry == noEntry:
		row = slices.Delete(row, i, i+1)
	case found:
		row[i] = entry
	case entry != noEntry:
		row = slices.Insert(row, i, entry)
	}

	wanted := slotMask(len(row))
	if wanted == mask {
		return row
	}
	old := append(make([]entryID, 0, 128), row...)
	if wanted > mask {
		return f.symbols.appendGrown(row[:0], old, mask)
	}
	return f.symbols.appendShrunk(row[:0], old, mask)
}
