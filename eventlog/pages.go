package eventlog

import (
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
	pageSize    = 4096
	pageHeader  = 16 // id (8 bytes), flags (2), count (2), overflow pages (4)
	pageElement = 16 // in a branch: offset, key size, child (8); in a leaf: flags, offset, key size, value size

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketValue  = 0x01
)

var (
	native = binary.NativeEndian

	errPageLoop = errors.New("a page is used twice")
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

// word reads eight bytes that may lie in a page's overflow.
func (w *pageWalk) word(id uint64, page []byte, offset int64) uint64 {
	if offset+8 <= pageSize {
		return native.Uint64(page[offset:])
	}
	var b [8]byte
	if _, err := w.file.ReadAt(b[:], int64(id)*pageSize+offset); err != nil {
		w.fail(id, "points outside the file")
	}
	return native.Uint64(b[:])
}

// tree walks the pages from id down, and reports whether id is a leaf.
func (w *pageWalk) tree(id uint64) bool {
	page, flags, count := w.read(id)
	if flags != branchPage && flags != leafPage || pageHeader+count*pageElement > pageSize {
		w.fail(id, "is malformed")
		return false
	}
	skip := false
	for i := range count {
		offset := pageHeader + i*pageElement
		element := page[offset:]
		switch {
		case flags == branchPage && skip:
			w.claim(native.Uint64(element[8:]))
		case flags == branchPage:
			skip = w.tree(native.Uint64(element[8:])) && !w.thorough
		case native.Uint32(element)&bucketValue != 0:
			value := int64(offset) + int64(native.Uint32(element[4:])) + int64(native.Uint32(element[8:]))
			if root := w.word(id, page, value); root != 0 { // 0: the bucket is inline
				w.tree(root)
			}
		}
	}
	return flags == leafPage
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
	n, offset := uint64(count), int64(pageHeader)
	if count == 0xffff { // the true count comes first
		n, offset = w.word(id, page, offset), offset+8
	}
	for ; n > 0 && w.err == nil; n, offset = n-1, offset+8 {
		if free := w.word(id, page, offset); free < uint64(len(w.used)) && w.used[free] {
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
