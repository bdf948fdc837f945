package eventlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
)

// This file reads bbolt's pages with pread, and not through bbolt's memory mapping. A goroutine that
// waits for the disk in a page fault cannot be stopped, so the next garbage collection would stop every
// other goroutine until the disk answered. A system call holds up only its caller, and says why it failed.

const (
	pageSize     = 4096
	pageHeader   = 16 // id (8 bytes), flags (2), count (2), overflow pages (4)
	pageElement  = 16 // in a branch: offset, key size, child (8); in a leaf: flags, offset, key size, value size
	bucketHeader = 16 // root page, and a counter
	metaPages    = 2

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

// meta is what the newer of a file's two meta pages says.
type meta struct {
	root     uint64
	freelist uint64
	pages    uint64
	txid     uint64
	valid    int // how many of the two pass their checksum
}

// readMeta returns errNoMeta if neither meta page is valid.
func readMeta(file io.ReaderAt) (meta, error) {
	var newest meta
	var buf [pageHeader + 64]byte
	for id := range int64(metaPages) {
		_, err := file.ReadAt(buf[:], id*pageSize)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return meta{}, err
		}

		fields := buf[pageHeader:]
		sum := fnv.New64a()
		_, _ = sum.Write(fields[:56])
		if sum.Sum64() != native.Uint64(fields[56:]) {
			continue
		}
		newest.valid++
		if txid := native.Uint64(fields[48:]); txid >= newest.txid {
			newest.txid = txid
			newest.root = native.Uint64(fields[16:])
			newest.freelist = native.Uint64(fields[32:])
			newest.pages = native.Uint64(fields[40:])
		}
	}
	if newest.valid == 0 {
		return meta{}, errNoMeta
	}
	return newest, nil
}

// page is a page with its overflow pages, or the leaf of a bucket that lies inside its parent's page.
type page []byte

func (p page) id() uint64       { return native.Uint64(p) }
func (p page) flags() uint16    { return native.Uint16(p[8:]) }
func (p page) count() int       { return int(native.Uint16(p[10:])) }
func (p page) overflow() uint64 { return uint64(native.Uint32(p[12:])) }
func (p page) isLeaf() bool     { return p.flags() == leafPage }

// readPage reads page id of a file that has so many pages.
func readPage(file io.ReaderAt, id, pages uint64) (page, error) {
	if id < metaPages || id >= pages {
		return nil, badPage(id, "is out of range")
	}
	p := make(page, pageSize)
	if err := readAt(file, p, id); err != nil {
		return nil, err
	}
	if p.id() != id || id+p.overflow() >= pages {
		return nil, badPage(id, "is unreadable")
	}
	if p.overflow() == 0 {
		return p, nil
	}
	whole := make(page, (1+p.overflow())*pageSize)
	copy(whole, p)
	return whole, readAt(file, whole[pageSize:], id+1)
}

func readAt(file io.ReaderAt, b []byte, id uint64) error {
	_, err := file.ReadAt(b, int64(id)*pageSize)
	if errors.Is(err, io.EOF) {
		return badPage(id, "lies beyond the end of the file")
	}
	return err
}

// readNode reads a branch or a leaf.
func readNode(file io.ReaderAt, id, pages uint64) (page, error) {
	p, err := readPage(file, id, pages)
	if err == nil && !p.isNode() {
		return nil, badPage(id, "is malformed")
	}
	return p, err
}

func badPage(id uint64, what string) error { return fmt.Errorf("page %d %s", id, what) }

// isNode reports whether the page is a branch or a leaf whose elements lie within it. The methods
// below are only for such a page.
func (p page) isNode() bool {
	if len(p) < pageHeader || len(p) < pageHeader+p.count()*pageElement {
		return false
	}
	if p.flags() != leafPage && p.flags() != branchPage {
		return false
	}
	for i := range p.count() {
		if _, _, end := p.bounds(i); end > int64(len(p)) {
			return false
		}
	}
	return p.isLeaf() || p.count() > 0
}

// field returns the nth 32-bit field of element i.
func (p page) field(i, n int) int64 { return int64(native.Uint32(p[pageHeader+i*pageElement+4*n:])) }

// bounds returns where the key of element i begins, where its value begins, and where that ends.
func (p page) bounds(i int) (key, value, end int64) {
	element := int64(pageHeader + i*pageElement)
	if p.isLeaf() {
		key = element + p.field(i, 1)
		value = key + p.field(i, 2)
		return key, value, value + p.field(i, 3)
	}
	key = element + p.field(i, 0)
	end = key + p.field(i, 1)
	return key, end, end
}

func (p page) key(i int) []byte {
	start, end, _ := p.bounds(i)
	return p[start:end]
}

// value is for a leaf.
func (p page) value(i int) []byte {
	_, start, end := p.bounds(i)
	return p[start:end]
}

// valueFlags is for a leaf. It is bucketValue or 0.
func (p page) valueFlags(i int) int64 { return p.field(i, 0) }

// child is for a branch.
func (p page) child(i int) uint64 { return native.Uint64(p[pageHeader+i*pageElement+8:]) }

var errBucket = errors.New("a bucket is malformed")

// parseBucket reads a bucket's value, which names its root page or else holds its only leaf.
func parseBucket(value []byte) (root uint64, inline page, err error) {
	if len(value) < bucketHeader {
		return 0, nil, errBucket
	}
	root = native.Uint64(value)
	if root != 0 {
		return root, nil, nil
	}
	inline = value[bucketHeader:]
	if !inline.isNode() || !inline.isLeaf() || inline.id() != 0 {
		return 0, nil, errBucket
	}
	return 0, inline, nil
}
