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

// around returns the last entry before e, or zero, and the first at or after it.
func (v *view) around(e entry) (before, after entry, err error) {
	k, value := v.tags.Cursor().Seek(e[:])
	if len(k) != len(e) || len(value) != len(e)+crc32.Size {
		return before, after, errTags
	}
	before, after = entry(value), entry(k)
	if !bytes.Equal(value, after.value(before)) || !before.less(e) || after.less(e) {
		err = errTags
	}
	return before, after, err
}

// index adds a change to the index.
func (v *view) index(e event.Event) error {
	tags, wide := tagsOf(e.Data)
	for _, tag := range tags {
		added := entryOf(tag, e.Seq)
		before, after, err := v.around(added)
		if err == nil {
			err = errors.Join(v.tags.Put(added[:], added.value(before)), v.tags.Put(after[:], after.value(added)))
		}
		if err != nil {
			return err
		}
	}
	if wide == nil {
		return nil
	}
	return putBody(v.wide, e.Seq, encodeWide(e.Seq, wide))
}

// unindexAfter removes the entries of every event after seq.
func (v *view) unindexAfter(seq uint64) error {
	for from := entryOf(NodeTag, 0); ; {
		before, e, err := v.around(from)
		if err != nil || e == endEntry {
			return err
		}
		if from = e.next(); e.seq() <= seq {
			continue
		}
		_, after, err := v.around(from)
		if err == nil {
			err = errors.Join(v.tags.Delete(e[:]), v.tags.Put(after[:], after.value(before)))
		}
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
	b := getBody(v.wide, seq)
	n := len(b) - crc32.Size
	if n < 0 || int64(n) > v.tx.Size() || binary.BigEndian.Uint32(b[n:]) != checksum(key(seq), b[:n]) {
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
	tags, wide := tagsOf(e.Data)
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
	for from, done := entryOf(NodeTag, 0), false; !done && err == nil; {
		err = l.view(sp.segment, func(v *view) error {
			for range batchRecords {
				_, e, err := v.around(from)
				if done = e == endEntry; done || err != nil {
					return err
				}
				var wide []byte
				if e.tag() == wideTag {
					if wide, err = v.wideTopics(e.seq()); err != nil {
						return err
					}
				}
				if from = e.next(); e.seq() <= sp.to {
					sum.add(e, wide)
				}
			}
			return nil
		})
	}
	return sum, err
}
