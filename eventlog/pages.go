package eventlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// This file reads bbolt's pages without bbolt, to find the damage that guard cannot catch. bbolt
// answers a bad meta page by forgetting the last commit, two bad ones by panicking with its locks held,
// a loop of pages by overflowing the stack, and a bad freelist by overwriting live pages. Its own
// Tx.Check runs on a goroutine where a fault ends the process.

const (
	pageSize     = 4096
	pageHeader   = 16 // id (8 bytes), flags (2), count (2), overflow pages (4)
	pageElement  = 16 // in a branch: offset, key size, child (8); in a leaf: flags, offset, key size, value size
	bucketHeader = 16 // root page, and a counter

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketValue  = 0x01
)

var (
	native = binary.NativeEndian

	errPageLoop = errors.New("its pages do not form a tree")
	errNoMeta   = errors.New("it is empty, or not a bbolt file")
	errOneMeta  = errors.New("a meta page is unreadable, so the last commit may be lost")
)

type metaPage struct{ root, freelist, pages, txid uint64 }

// readMeta returns the newer valid meta page, and how many of the two are valid.
func readMeta(f io.ReaderAt) (newest metaPage, valid int) {
	var page [pageHeader + 64]byte
	for i := range int64(2) {
		_, err := f.ReadAt(page[:], i*pageSize)
		b, sum := page[pageHeader:], fnv.New64a()
		_, _ = sum.Write(b[:56])
		if err != nil || sum.Sum64() != native.Uint64(b[56:]) {
			continue
		}
		valid++
		if txid := native.Uint64(b[48:]); txid >= newest.txid {
			newest = metaPage{native.Uint64(b[16:]), native.Uint64(b[32:]), native.Uint64(b[40:]), txid}
		}
	}
	return newest, valid
}

// pageWalk visits the pages of a file that nobody is writing.
type pageWalk struct {
	file     io.ReaderAt
	thorough bool   // false: do not read the leaves under a branch, but for the first
	used     []bool // by page id
	err      error  // the first fault; errPageLoop displaces others
}

// checkPages returns the first fault in the file's structure. Unless that is errNoMeta or
// errPageLoop, bbolt can still be trusted to read the file under guard.
func checkPages(f *os.File, thorough bool) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	meta, valid := readMeta(f)
	if valid == 0 {
		return errNoMeta
	}
	present := uint64(info.Size() / pageSize)
	w := pageWalk{file: f, thorough: thorough, used: make([]bool, min(meta.pages, present))}
	switch {
	case present <= meta.pages || info.Size()%pageSize != 0: // bbolt keeps a spare page at the end
		w.err = fmt.Errorf("it is cut short, at %d bytes", info.Size())
	case valid == 1:
		w.err = errOneMeta
	}
	w.tree(meta.root)
	if thorough {
		w.freelist(meta.freelist)
	}
	return w.err
}

func (w *pageWalk) fail(id uint64, what string) {
	if w.err == nil {
		w.err = fmt.Errorf("page %d %s", id, what)
	}
}

func (w *pageWalk) claim(id uint64) bool {
	switch {
	case id < 2 || id >= uint64(len(w.used)):
		w.fail(id, "is out of range")
	case w.used[id]:
		w.err = errPageLoop
	default:
		w.used[id] = true
		return true
	}
	return false
}

// read claims a page with its overflow, and returns the first pageSize bytes.
func (w *pageWalk) read(id uint64) (page []byte, flags uint16, count int) {
	if !w.claim(id) {
		return nil, 0, 0
	}
	page = make([]byte, pageSize)
	if _, err := w.file.ReadAt(page, int64(id)*pageSize); err != nil || native.Uint64(page) != id {
		w.fail(id, "is unreadable")
		return nil, 0, 0
	}
	for i := range uint64(native.Uint32(page[12:])) {
		if !w.claim(id + 1 + i) {
			break
		}
	}
	return page, native.Uint16(page[8:]), int(native.Uint16(page[10:]))
}

// bytes returns part of a page, which may lie in its overflow.
func (w *pageWalk) bytes(id uint64, page []byte, offset, size int64) []byte {
	if offset+size <= pageSize {
		return page[offset:][:size]
	}
	b := make([]byte, min(size, pageSize))
	if _, err := w.file.ReadAt(b, int64(id)*pageSize+offset); err != nil {
		w.fail(id, "points outside the file")
	}
	return b
}

// subtree is what a branch needs to know of a child.
type subtree struct {
	leaf        bool
	first, last []byte // keys
}

// tree walks the pages from id down.
func (w *pageWalk) tree(id uint64) (t subtree) {
	page, flags, count := w.read(id)
	if flags != branchPage && flags != leafPage || pageHeader+count*pageElement > pageSize {
		w.fail(id, "is malformed")
		return t
	}
	t.leaf = flags == leafPage
	for i, skip := 0, false; i < count; i++ {
		offset := int64(pageHeader + i*pageElement)
		field := func(n int64) int64 { return int64(native.Uint32(page[offset+4*n:])) }
		var child subtree
		switch below := native.Uint64(page[offset+8:]); {
		case t.leaf:
			child.first = w.bytes(id, page, offset+field(1), field(2))
			if child.last = child.first; field(0) == bucketValue {
				w.bucket(id, w.bytes(id, page, offset+field(1)+field(2), max(field(3), bucketHeader)))
			} else if field(0) != 0 {
				w.fail(id, "is malformed")
			}
		case skip:
			w.claim(below)
			continue
		default:
			child = w.tree(below)
			skip = child.leaf && !w.thorough
			if !bytes.Equal(w.bytes(id, page, offset+field(0), field(1)), child.first) {
				w.fail(id, "has a wrong key")
			}
		}
		if i == 0 {
			t.first = child.first
		} else if bytes.Compare(t.last, child.first) >= 0 {
			w.fail(id, "has keys out of order")
		}
		t.last = child.last
	}
	return t
}

// bucket walks a bucket, given its value in page id: a root page, or 0 and then a leaf of its own.
func (w *pageWalk) bucket(id uint64, value []byte) {
	if root := native.Uint64(value); root != 0 {
		w.tree(root)
		return
	}
	leaf := value[bucketHeader:]
	if len(leaf) < pageHeader || native.Uint64(leaf) != 0 || native.Uint16(leaf[8:]) != leafPage {
		w.err = errPageLoop // as a branch it could lead anywhere
		return
	}
	size, count := int64(pageHeader), int(native.Uint16(leaf[10:]))
	for i := 0; i < count && pageHeader+(i+1)*pageElement <= len(leaf); i++ {
		element := leaf[pageHeader+i*pageElement:]
		size += pageElement + int64(native.Uint32(element[8:])) + int64(native.Uint32(element[12:]))
	}
	if size != int64(len(leaf)) || pageHeader+count*pageElement > len(leaf) {
		w.fail(id, "has a malformed bucket")
	}
}

// freelist checks that the pages which the tree left over are exactly the free ones.
func (w *pageWalk) freelist(id uint64) {
	page, flags, count := w.read(id)
	if flags != freelistPage {
		w.fail(id, "is not the freelist")
	}
	if w.err != nil {
		return
	}
	word := func(offset int64) uint64 { return native.Uint64(w.bytes(id, page, offset, 8)) }
	n, offset := uint64(count), int64(pageHeader)
	if count == 0xffff { // the true count comes first
		n, offset = word(offset), offset+8
	}
	for ; n > 0 && w.err == nil; n, offset = n-1, offset+8 {
		if free := word(offset); free < uint64(len(w.used)) && w.used[free] {
			w.fail(free, "is both free and in use")
		} else {
			w.claim(free)
		}
	}
	for id := 2; id < len(w.used); id++ {
		if !w.used[id] {
			w.fail(uint64(id), "is neither free nor in use")
		}
	}
}
