package projections

import (
	"iter"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// Row is one topic's queue entries, in the order of a route's queueDatas. Rows that are == hold the same
// entries, though others may too.
type Row struct {
	page  *page
	index uint32
}

func (s *State) row(id topicID) Row {
	row := Row{page: s.pages.get(uint32(id / rowsPerPage)), index: uint32(id % rowsPerPage)}
	if row.Len() == 0 {
		return Row{}
	}
	return row
}

func (r Row) ids() []entryID { return r.page.row(r.index) }

func (r Row) peek(room *[shortRow]entryID) []entryID { return r.page.peek(r.index, room) }

func (r Row) symbols() entrySymbols {
	if r.page == nil {
		return nil
	}
	return r.page.symbols.entries.all()
}

// Len returns the number of entries.
func (r Row) Len() int { return r.page.rowLen(r.index) }

// At returns entry i.
func (r Row) At(i int) event.Entry { return r.symbols()[r.ids()[i]].entry }

// All walks the entries in order.
func (r Row) All() iter.Seq[event.Entry] {
	return func(yield func(event.Entry) bool) {
		symbols := r.symbols()
		for _, id := range r.ids() {
			if !yield(symbols[id].entry) {
				return
			}
		}
	}
}

// Find returns a group's entry.
func (r Row) Find(group string) (event.Entry, bool) {
	ids := r.peek(new([shortRow]entryID))
	if i, found := r.symbols().search(ids, group, spread(group)); found {
		return r.symbols()[ids[i]].entry, true
	}
	return event.Entry{}, false
}

// Equal reports whether two rows hold the same entries.
func (r Row) Equal(other Row) bool {
	if r.page == nil || other.page == nil || r.page.symbols == other.page.symbols {
		return slices.Equal(r.ids(), other.ids())
	}
	own, others := r.symbols(), other.symbols()
	return slices.EqualFunc(r.ids(), other.ids(), func(a, b entryID) bool { return own[a].entry == others[b].entry })
}

// Hash returns the same for rows of one State that are Equal. It means nothing outside the process.
func (r Row) Hash() uint64 { return hashRow(r.ids()) }

// Parts walks one of this State's rows, and gives each entry with its group. The order is that of a route's
// queueDatas, or of its brokerDatas.
func (s *State) Parts(row Row, forBrokerDatas bool) iter.Seq2[*Group, *event.Entry] {
	return func(yield func(*Group, *event.Entry) bool) {
		ids := row.ids()
		symbols := row.symbols()
		if mask := slotMask(len(ids)); forBrokerDatas && mask != slotMask(len(ids)+1) {
			var room [96]entryID
			ids = symbols.appendGrown(room[:0], ids, mask)
		}
		for _, id := range ids {
			symbol := &symbols[id]
			if !yield(s.groupsByID.get(uint32(symbol.group)), &symbol.entry) {
				return
			}
		}
	}
}
