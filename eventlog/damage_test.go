package eventlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/eventlog/repeats"
)

var flips = flag.Int("flips", 150, "how many single bits TestAFlippedBitIsHarmlessOrReported flips")

// victim is a closed log of one segment, to damage again and again.
type victim struct {
	dir, path string
	bytes     []byte
	events    []event.Event
}

func newVictim(t testing.TB) victim {
	v := victim{dir: t.TempDir()}
	l := open(t, v.dir, Options{})
	v.events, v.path = fill(t, l, 1), l.Tail().Path
	must(t, l.Close())
	var err error
	v.bytes, err = os.ReadFile(v.path)
	must(t, err)
	return v
}

// try puts other bytes in the segment. Every reader must then give the true events or a DamageError,
// and if CheckTail finds nothing, nothing may be wrong. It reports whether damage was found.
func (v victim) try(t *testing.T, what string, content []byte) bool {
	t.Helper()
	must(t, os.WriteFile(v.path, content, 0o600))
	var saved []event.Event
	if Salvage(v.dir, Position{}, func(e event.Event) { saved = append(saved, e) }) == nil &&
		!slices.EqualFunc(changesOf(saved), changesOf(v.events), sameEvent) {
		t.Fatalf("%s: Salvage lost a change and did not say so", what)
	}
	l, err := Open(v.dir, Options{})
	if err == nil {
		defer l.Close()
		err = l.CheckTail()
	}
	var damage *DamageError
	if err != nil && (!errors.As(err, &damage) || damage.File != v.path) {
		t.Fatalf("%s: %v", what, err)
	}
	if l == nil {
		return true
	}
	backward := changesOf(v.events)
	slices.Reverse(backward)
	for i, reader := range []struct {
		events iter.Seq2[event.Event, error]
		want   []event.Event
	}{
		{l.Events(0, math.MaxUint64), v.events},
		{l.Verify(math.MaxUint64), v.events},
		{l.Changes(0, math.MaxUint64), changesOf(v.events)},
		{l.ChangesBackward(0, math.MaxUint64), backward},
		{l.Tagged(0, math.MaxUint64, TopicTag("topic-12"), GroupTag("group-1")), naming(v.events, "topic-12", "group-1")},
	} {
		got, failed := collect(reader.events)
		if isDamage(failed) && err != nil {
			reader.want = reader.want[:min(len(got), len(reader.want))]
		} else if failed != nil {
			t.Fatalf("%s: reader %d: %v; CheckTail: %v", what, i, failed, err)
		}
		if !slices.EqualFunc(got, reader.want, sameEvent) {
			t.Fatalf("%s: reader %d gave %d events that are not the %d written; %v", what, i, len(got), len(reader.want), failed)
		}
	}
	if err == nil {
		more := mixed(len(v.events), 20)
		if err := l.Append(more); err != nil {
			t.Fatalf("%s: CheckTail passed, but: %v", what, err)
		}
		expect(t, what+": after appending", l.Verify(math.MaxUint64), slices.Concat(v.events, more))
	}
	return err != nil
}

func TestAnOverwrittenPageIsHarmlessOrReported(t *testing.T) {
	v, found, pages := newVictim(t), 0, 0
	for at := 0; at < len(v.bytes); at += pageSize {
		for _, filler := range []byte{0, 0xff} {
			content := slices.Clone(v.bytes)
			copy(content[at:], bytes.Repeat([]byte{filler}, pageSize))
			if pages++; v.try(t, fmt.Sprintf("page %d filled with %#x", at/pageSize, filler), content) {
				found++
			} else if at < 2*pageSize {
				t.Fatalf("the loss of meta page %d went unnoticed", at/pageSize)
			}
		}
	}
	if found < pages/2 {
		t.Fatalf("only %d of %d overwrites were found", found, pages)
	}
}

func TestAFlippedBitIsHarmlessOrReported(t *testing.T) {
	v, rng, found := newVictim(t), rand.New(rand.NewPCG(1, 2)), 0
	for range *flips {
		// Half of the flips go near the start of a page, where bbolt keeps its own structure.
		at := rng.IntN(len(v.bytes)/pageSize)*pageSize + rng.IntN([]int{96, pageSize}[rng.IntN(2)])
		content, bit := slices.Clone(v.bytes), rng.IntN(8)
		if content[at] ^= 1 << bit; v.try(t, fmt.Sprintf("bit %d of byte %d", bit, at), content) {
			found++
		}
	}
	if found < *flips/4 {
		t.Fatalf("only %d of %d flips were found", found, *flips)
	}
}

func TestAFileCutShortIsReported(t *testing.T) {
	v := newVictim(t)
	for _, size := range []int{0, 1, pageSize, 2 * pageSize, 3 * pageSize, len(v.bytes) / 2 &^ (pageSize - 1), len(v.bytes) - 1} {
		if !v.try(t, fmt.Sprint("cut to ", size), v.bytes[:size]) {
			t.Errorf("a cut to %d bytes went unnoticed", size)
		}
	}
}

// bbolt would follow such a page until the stack overflows, which cannot be recovered from.
func TestABranchThatPointsAtItselfIsReported(t *testing.T) {
	v := newVictim(t)
	content := slices.Clone(v.bytes)
	for at := 2 * pageSize; at < len(content); at += pageSize {
		if page := content[at:]; native.Uint16(page[8:]) == branchPage {
			copy(page[pageHeader+pageElement+8:], page[:8])
		}
	}
	if !v.try(t, "a loop", content) {
		t.Fatal("it went unnoticed")
	}
}

func TestAMissingSegmentIsReported(t *testing.T) {
	for victim, firstLost := range map[int]uint64{1: 201, 2: 401} {
		dir := t.TempDir()
		l := open(t, dir, Options{})
		fill(t, l, 3)
		path := l.Segments()[victim].Path
		must(t, errors.Join(l.Close(), os.Remove(path)))

		l = open(t, dir, Options{})
		_, err := collect(l.Verify(math.MaxUint64))
		var damage *DamageError
		if err = errors.Join(err, l.CheckTail()); !errors.As(err, &damage) || damage.Seq != firstLost {
			t.Errorf("without %s: %v", filepath.Base(path), err)
		}
		must(t, l.Close())
		if Salvage(dir, Position{}, func(event.Event) {}) == nil {
			t.Errorf("without %s: Salvage saw no loss", filepath.Base(path))
		}
	}
}

func TestTheWriterLeavesASegmentThatIsDamagedUnderIt(t *testing.T) {
	for name, harm := range map[string]func(string) error{
		"deleted":     os.Remove,
		"emptied":     func(path string) error { return os.Truncate(path, 0) },
		"cut short":   func(path string) error { return os.Truncate(path, 3*pageSize) },
		"overwritten": func(path string) error { return os.WriteFile(path, make([]byte, 1<<20), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			l := open(t, t.TempDir(), Options{})
			fill(t, l, 1)
			must(t, harm(l.Tail().Path))
			if _, err := collect(l.Verify(math.MaxUint64)); !isDamage(err) {
				t.Fatalf("reading: %v", err)
			}
			more := mixed(200, 10)
			if err := l.Append(more); !isDamage(err) {
				t.Fatalf("writing: %v", err)
			}
			must(t, l.Append(more))
			expect(t, "the new segment", l.Events(201, 210), more)
		})
	}
}

// edit changes a closed segment as someone with bbolt's own tools could.
func edit(t *testing.T, path string, change func(*writeTx) error) {
	db, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(func(tx *bolt.Tx) error { return change(newWriteTx(tx)) }), db.Close()))
}

func TestVerifyFindsEditsThatKeepTheChecksums(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*writeTx, []event.Event) error
		seq    uint64
	}{
		"a rewritten record": {seq: 5, change: func(v *writeTx, events []event.Event) error {
			events[3].Data = &event.KeyPut{Namespace: "n", Key: "small", Value: "forged"}
			return v.put(4, events[3].AppendRecord(nil), link{change: true}, new(repeats.Packer))
		}},
		"a change hidden from the index": {seq: 4, change: func(v *writeTx, events []event.Event) error {
			return errors.Join(v.changes.Delete(key(4)), v.put(4, events[3].AppendRecord(nil), link{to: 4}, new(repeats.Packer)))
		}},
		"tags taken out": {seq: 1, change: func(v *writeTx, _ []event.Event) error { return v.unindexAfter(100) }},
	} {
		v := newVictim(t)
		edit(t, v.path, func(content *writeTx) error { return c.change(content, v.events) })
		_, err := collect(open(t, v.dir, Options{}).Verify(math.MaxUint64))
		var damage *DamageError
		if !errors.As(err, &damage) || damage.Seq != c.seq {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	v := newVictim(t)
	edit(t, v.path, func(v *writeTx) error {
		b := binary.BigEndian.AppendUint32(nil, Format+1)
		return v.tx.Bucket(bucketMeta).Put(keyHeader, append(binary.BigEndian.AppendUint32(nil, crc32.Checksum(b, castagnoli)), b...))
	})
	if _, err := Open(v.dir, Options{}); !errors.Is(err, ErrNewerFormat) || isDamage(err) {
		t.Fatal(err)
	}
}

// FuzzSegment writes its input over part of a segment.
func FuzzSegment(f *testing.F) {
	v := newVictim(f)
	f.Add(uint32(0), []byte{1})
	f.Add(uint32(4*pageSize+8), []byte{branchPage, 0, 2, 0})
	f.Add(uint32(9*pageSize+pageHeader), bytes.Repeat([]byte{0x7f}, 2*pageElement))
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		content := slices.Clone(v.bytes)
		copy(content[int(at)%len(content):], patch)
		v.try(t, "the patch", content)
	})
}
