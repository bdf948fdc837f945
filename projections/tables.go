package projections

import (
	"hash/maphash"
	"slices"
	"unsafe"

	"github.com/routelog/routelog/eventlog/event"
)

// Tables returns an image of the state. Equal tables give equal images, however they came to be.
func (s *State) Tables() *event.Tables {
	t := &event.Tables{
		Brokers:    slices.Collect(s.Brokers()),
		Mappings:   slices.Collect(s.AllMappings()),
		Namespaces: s.Namespaces(),
		Switches:   s.switches,
		Configured: s.configured,
		Suspicions: slices.Collect(s.Suspicions()),
		Drains:     slices.Collect(s.Drains()),
		Contests:   slices.Collect(s.Contests()),
	}
	for g := range s.Groups() {
		t.Groups = append(t.Groups, g.Group)
	}
	if s.TopicCount() == 0 {
		return t
	}

	symbols := s.symbols.entries.all()
	rows := imageRows{
		tables:  t,
		symbols: symbols,
		indexes: make([]uint32, len(symbols)),
		byHash:  map[uint64]uint32{},
	}
	t.Topics = make([]event.Topic, 0, s.TopicCount())
	for name, row := range s.Topics("") {
		t.Topics = append(t.Topics, event.Topic{Name: name, Row: rows.add(row.ids())})
	}
	return t
}

// imageRows lists an image's distinct rows and entries, each where it first occurs.
type imageRows struct {
	tables  *event.Tables
	symbols entrySymbols
	indexes []uint32          // by entryID: one more than its index in tables.Entries, or 0
	byHash  map[uint64]uint32 // indexes in tables.Rows; a row whose hash is taken has the next free one
	row     event.Row
}

// add returns a row's index in the image.
func (r *imageRows) add(ids []entryID) uint32 {
	r.row = r.row[:0]
	for _, id := range ids {
		if r.indexes[id] == 0 {
			r.tables.Entries = append(r.tables.Entries, r.symbols[id].entry)
			r.indexes[id] = uint32(len(r.tables.Entries))
		}
		r.row = append(r.row, r.indexes[id]-1)
	}

	for hash := hashRow(r.row); ; hash++ {
		index, taken := r.byHash[hash]
		if !taken {
			index = uint32(len(r.tables.Rows))
			r.byHash[hash] = index
			r.tables.Rows = append(r.tables.Rows, slices.Clone(r.row))
			return index
		}
		if slices.Equal(r.tables.Rows[index], r.row) {
			return index
		}
	}
}

func hashRow[T ~uint32](row []T) uint64 {
	return maphash.Bytes(hashSeed, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(row))), 4*len(row)))
}

// Digest sums the tables. It leaves out when each broker was last heard, so a heartbeat or a restart
// does not change it.
func (s *State) Digest() event.Hash {
	_, digest := s.Tables().Encode()
	return digest
}
