package projections

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	rowsPerPage = 16
	// A page is filled once it is this many patches behind, which bounds the work left to a reader.
	maxPatches = 128
)

// page holds the rows of topics with neighbouring numbers, end to end.
//
// A change replaces the pages that it touches, and no others. It does not copy their rows: a new page is
// a list of patches to an older one, until somebody reads it and so fills it. When a rack fails, nobody
// reads the tables between one broker and the next, so a row is not copied once for each broker.
type page struct {
	starts  [rowsPerPage + 1]uint32 // where each row begins in entries, and where the last one ends
	filled  atomic.Bool
	entries []entryID // read only once filled is true
	symbols *symbols
	// sameGroups says that its patches only replace entries, as suspicions and wipes do.
	sameGroups bool

	mu      sync.Mutex // guards the rest, which a filled page no longer has
	base    *page      // a filled page, or nil for one of empty rows
	patches []patch
}

// patch puts an entry in some rows of a page, or takes the entry's group out of them.
type patch struct {
	entry   entryID
	rows    uint16 // a bit for each
	removes bool
}

// rowLen returns the length of the page's row i. A nil page has only empty rows.
func (p *page) rowLen(i uint32) int {
	if p == nil {
		return 0
	}
	return int(p.starts[i+1] - p.starts[i])
}

func (p *page) row(i uint32) []entryID {
	if p == nil {
		return nil
	}
	if !p.filled.Load() {
		p.fill()
	}
	return p.entries[p.starts[i]:p.starts[i+1]]
}

// peek is row for a caller that reads few rows of each page. Where it is cheaper than to fill the page, it builds
// the row in room.
func (p *page) peek(i uint32, room *[shortRow]entryID) []entryID {
	if p == nil || !p.sameGroups || p.filled.Load() || p.rowLen(i) > shortRow {
		return p.row(i)
	}

	base, patches := p.unfilled()
	row := room[:copy(room[:], base.entries[p.starts[i]:p.starts[i+1]])]
	briefs := p.symbols.briefs.all()
	for _, patch := range patches {
		if patch.rows&(1<<i) != 0 {
			row[placeOfGroup(briefs, row, briefs[patch.entry].group)] = patch.entry
		}
	}
	return row
}

// patched returns the page after one group's changes to its rows, or nil if all are then empty.
func (p *page) patched(y *symbols, changes []rowChange) *page {
	var growth [rowsPerPage]int
	added := make([]patch, 0, rowsPerPage)
	for _, c := range changes {
		growth[c.topic%rowsPerPage] = c.growth()
		added = addPatch(added, c)
	}

	next := &page{symbols: y}
	for i := range uint32(rowsPerPage) {
		next.starts[i+1] = next.starts[i] + uint32(p.rowLen(i)+growth[i])
	}
	if next.starts[rowsPerPage] == 0 {
		return nil
	}

	next.sameGroups = p != nil && growth == [rowsPerPage]int{}
	if next.sameGroups && !p.sameGroups {
		p.fill() // or each of a rack's suspicions would have to fill its own page, to peek
	}
	next.base, next.patches = p.pending()
	next.patches = append(next.patches, added...)
	if len(next.patches) >= next.patchLimit(added[0]) {
		next.fill()
	}
	return next
}

func (p *page) patchLimit(last patch) int {
	switch {
	case p.sameGroups: // peek goes through them for each row that it reads
		return maxPatches / 4
	case last.removes: // routes must show a failure soon
		return 2 * maxPatches
	}
	return maxPatches
}

// addPatch adds a change to the patches of one group.
func addPatch(patches []patch, c rowChange) []patch {
	wanted := patch{entry: c.after, rows: 1 << (c.topic % rowsPerPage)}
	if c.after == noEntry {
		wanted.entry = c.before
		wanted.removes = true
	}
	for i := range patches {
		if patches[i].entry == wanted.entry && patches[i].removes == wanted.removes {
			patches[i].rows |= wanted.rows
			return patches
		}
	}
	return append(patches, wanted)
}

// pending returns a filled page, and the patches that make this page of it. The caller may append to
// them: the first caller gets the spare room in this page's list, and the others get none.
func (p *page) pending() (base *page, patches []patch) {
	if p == nil {
		return nil, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.filled.Load() {
		return p, nil
	}
	patches = p.patches
	p.patches = slices.Clip(patches)
	return p.base, patches
}

func (p *page) fill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.filled.Load() {
		return
	}

	if p.sameGroups {
		p.fillInPlace()
	} else {
		p.fillRowByRow()
	}
	p.base = nil
	p.patches = nil
	p.filled.Store(true)
}

// fillInPlace is the quick way for a page with sameGroups.
func (p *page) fillInPlace() {
	p.entries = slices.Clone(p.base.entries)
	for _, patch := range p.patches {
		f := p.symbols.finderOf(patch.entry)
		for rows := patch.rows; rows != 0; rows &= rows - 1 {
			i := bits.TrailingZeros16(rows)
			row := p.entries[p.starts[i]:p.starts[i+1]]
			place, _ := f.place(row)
			row[place] = patch.entry
		}
	}
}

func (p *page) fillRowByRow() {
	finders := make([]finder, 0, maxPatches+rowsPerPage)
	for _, patch := range p.patches {
		finders = append(finders, p.symbols.finderOf(patch.entry))
	}
	p.entries = make([]entryID, 0, p.starts[rowsPerPage])
	row := make([]entryID, 0, 128)
	for i := range uint32(rowsPerPage) {
		row = append(row[:0], p.base.row(i)...)
		for j, patch := range p.patches {
			switch {
			case patch.rows&(1<<i) == 0:
			case patch.removes:
				row = finders[j].put(row, noEntry)
			default:
				row = finders[j].put(row, patch.entry)
			}
		}
		p.entries = append(p.entries, row...)
	}
}
