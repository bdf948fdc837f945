package eventlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"sort"

	"github.com/routelog/routelog/eventlog/event"
)

// entry is a key of the tags bucket: a tag, then the number of an event that has it. Its value is the
// key before it and a CRC of both, so a search proves that nothing lies between what it found.
type entry [12]byte

// endEntry is in every index, so that every search finds something.
var endEntry = entryOf(math.MaxUint32, math.MaxUint64)

var errTags = errors.New("the index of topics and groups is broken")

func entryOf(tag Tag, seq uint64) (e entry) {
	binary.BigEndian.PutUint32(e[:], uint32(tag))
	binary.BigEndian.PutUint64(e[4:], seq)
	return e
}

func (e entry) tag() Tag          { return Tag(binary.BigEndian.Uint32(e[:])) }
func (e entry) seq() uint64       { return binary.BigEndian.Uint64(e[4:]) }
func (e entry) next() entry       { return entryOf(e.tag(), e.seq()+1) }
func (e entry) less(f entry) bool { return bytes.Compare(e[:], f[:]) < 0 }

func (e entry) value(before entry) []byte {
	return binary.BigEndian.AppendUint32(before[:], checksum(before[:], e[:]))
}

// seeker is a cursor on the tags bucket, a reader's or the writer's.
type seeker interface {
	Seek(seek []byte) (key, value []byte)
}

// around returns the last entry before e, or zero, and the first at or after it.
func around(tags seeker, e entry) (before, after entry, err error) {
	k, value := tags.Seek(e[:])
	if len(k) != len(e) || len(value) != len(e)+crc32.Size {
		return before, after, errTags
	}
	before = entry(value)
	after = entry(k)
	if !bytes.Equal(value, after.value(before)) || !before.less(e) || after.less(e) {
		return before, after, errTags
	}
	return before, after, nil
}

// indexing is what a change adds to the index.
type indexing struct {
	entries []entry
	wide    []byte // its value in the wide bucket, or nil
}

func indexingOf(e event.Event) indexing {
	var in indexing
	tags, wide := tagsOf(e)
	for _, tag := range tags {
		in.entries = append(in.entries, entryOf(tag, e.Seq))
	}
	if wide != nil {
		in.wide = encodeWide(e.Seq, wide)
	}
	return in
}

// index adds change seq to the index.
func (w *writeTx) index(seq uint64, in indexing) error {
	for _, added := range in.entries {
		before, after, err := around(w.tags.Cursor(), added)
		if err != nil {
			return err
		}
		err = errors.Join(w.tags.Put(added[:], added.value(before)), w.tags.Put(after[:], after.value(added)))
		if err != nil {
			return err
		}
	}
	if in.wide == nil {
		return nil
	}
	return putBody(w.wide, seq, in.wide)
}

// unindexAfter removes the entries of every event after seq.
func (w *writeTx) unindexAfter(seq uint64) error {
	from := entryOf(NodeTag, 0)
	for {
		before, e, err := around(w.tags.Cursor(), from)
		if err != nil || e == endEntry {
			return err
		}
		from = e.next()
		if e.seq() <= seq {
			continue
		}
		_, after, err := around(w.tags.Cursor(), from)
		if err != nil {
			return err
		}
		err = errors.Join(w.tags.Delete(e[:]), w.tags.Put(after[:], after.value(before)))
		if err != nil {
			return err
		}
	}
}

// encodeWide gives a wide event's value: its topics' tags in order, then a CRC.
func encodeWide(seq uint64, tags []Tag) []byte {
	b := make([]byte, 0, 4*len(tags)+crc32.Size)
	for _, tag := range tags {
		b = binary.BigEndian.AppendUint32(b, uint32(tag))
	}
	return binary.BigEndian.AppendUint32(b, checksum(key(seq), b))
}

// wideTopics returns the encoded tags of a wide event.
func (v *view) wideTopics(seq uint64) ([]byte, error) {
	b, err := appendValue(nil, v.wide, seq)
	n := len(b) - crc32.Size
	if err != nil || n < 0 || binary.BigEndian.Uint32(b[n:]) != checksum(key(seq), b[:n]) {
		return nil, errTags
	}
	return b[:n], nil
}

func holds(encoded []byte, tag Tag) bool {
	at := func(i int) Tag { return Tag(binary.BigEndian.Uint32(encoded[4*i:])) }
	n := len(encoded) / 4
	i := sort.Search(n, func(i int) bool { return at(i) >= tag })
	return i < n && at(i) == tag
}

// indexSum adds up what an index holds, in any order, to compare it with what the events call for.
type indexSum uint64

func (s *indexSum) add(e entry, wide []byte) { *s += indexSum(checksum(e[:], wide)) }

func (s *indexSum) addEvent(e event.Event) {
	tags, wide := tagsOf(e)
	for _, tag := range tags {
		var encoded []byte
		if tag == wideTag {
			encoded = encodeWide(e.Seq, wide)[:4*len(wide)]
		}
		s.add(entryOf(tag, e.Seq), encoded)
	}
}

// sumIndex reads the whole of a segment's index, and sums what belongs to the span.
func (l *Log) sumIndex(sp span) (sum indexSum, err error) {
	next := entryOf(NodeTag, 0)
	sumBatch := func(v *view) error {
		for range batchRecords {
			_, e, err := around(v.tags.Cursor(), next)
			if err != nil {
				return err
			}
			if e == endEntry {
				next = endEntry
				return nil
			}
			var wide []byte
			if e.tag() == wideTag {
				wide, err = v.wideTopics(e.seq())
				if err != nil {
					return err
				}
			}
			if e.seq() <= sp.to {
				sum.add(e, wide)
			}
			next = e.next()
		}
		return nil
	}
	for next != endEntry && err == nil {
		err = l.view(sp.segment, sumBatch)
	}
	return sum, err
}
