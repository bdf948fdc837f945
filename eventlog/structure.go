package eventlog

import (
	"bytes"
	"fmt"
	"os"
)

// This file finds the damage that bbolt must not meet. bbolt answers a bad meta page by forgetting the
// last commit, two bad ones by panicking with its locks held, a loop of pages by overflowing the stack,
// and a bad freelist by overwriting live pages. Its own Tx.Check runs on a goroutine where a fault ends
// the process.

// checkOpens reports whether bbolt can open the file for reading.
func checkOpens(f *os.File) error {
	if _, err := readMeta(f); err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && info.Size() < metaPages*pageSize {
		return cutShort(info.Size())
	}
	return err
}

// checkMeta returns the meta page of a file that nobody is writing, if that is surely the last one written.
func checkMeta(f *os.File) (meta, error) {
	info, err := f.Stat()
	if err != nil {
		return meta{}, err
	}
	m, err := readMeta(f)
	if err != nil {
		return meta{}, err
	}
	// bbolt keeps a spare page at the end.
	if uint64(info.Size()/pageSize) <= m.pages || info.Size()%pageSize != 0 {
		return meta{}, cutShort(info.Size())
	}
	// A meta page's content lies within one sector, so only a disk that can write part of a sector tears it.
	if m.valid < metaPages {
		return meta{}, errOneMeta
	}
	return m, nil
}

func cutShort(size int64) error { return fmt.Errorf("it is cut short, at %d bytes", size) }

// checkPages returns the first fault in the structure of a file that nobody is writing.
func checkPages(f *os.File) error {
	m, err := checkMeta(f)
	if err != nil {
		return err
	}
	w := pageWalk{file: f, used: make([]bool, m.pages)}
	if _, err := w.tree(m.root); err != nil {
		return err
	}
	return w.freelist(m.freelist)
}

// pageWalk visits each page of a file once.
type pageWalk struct {
	file *os.File
	used []bool // by page id
}

func (w *pageWalk) pages() uint64 { return uint64(len(w.used)) }

// claim marks a page and its overflow as used.
func (w *pageWalk) claim(p page) error {
	for id := p.id(); id <= p.id()+p.overflow(); id++ {
		if w.used[id] {
			return errPageLoop
		}
		w.used[id] = true
	}
	return nil
}

// keyRange is the first and the last key under a node.
type keyRange struct{ first, last []byte }

// tree walks the pages from id down.
func (w *pageWalk) tree(id uint64) (keyRange, error) {
	p, err := readNode(w.file, id, w.pages())
	if err != nil {
		return keyRange{}, err
	}
	if err := w.claim(p); err != nil {
		return keyRange{}, err
	}

	var all keyRange
	for i := range p.count() {
		keys, err := w.element(p, i)
		if err != nil {
			return keyRange{}, err
		}
		if i == 0 {
			all.first = keys.first
		} else if bytes.Compare(all.last, keys.first) >= 0 {
			return keyRange{}, badPage(id, "has keys out of order")
		}
		all.last = keys.last
	}
	return all, nil
}

// element walks what lies under element i of a node.
func (w *pageWalk) element(p page, i int) (keyRange, error) {
	key := p.key(i)
	if !p.isLeaf() {
		keys, err := w.tree(p.child(i))
		if err == nil && !bytes.Equal(key, keys.first) {
			err = badPage(p.id(), "has a wrong key")
		}
		return keys, err
	}

	keys := keyRange{first: key, last: key}
	switch p.valueFlags(i) {
	case 0:
		return keys, nil
	case bucketValue:
		return keys, w.bucket(p.id(), p.value(i))
	}
	return keys, badPage(p.id(), "is malformed")
}

// bucket walks a bucket, given its value in page id.
func (w *pageWalk) bucket(id uint64, value []byte) error {
	root, inline, err := parseBucket(value)
	if err != nil {
		return badPage(id, "has a malformed bucket")
	}
	if inline == nil {
		_, err := w.tree(root)
		return err
	}

	size := pageHeader
	for i := range inline.count() {
		size += pageElement + len(inline.key(i)) + len(inline.value(i))
	}
	if size != len(inline) {
		return badPage(id, "has a malformed bucket")
	}
	return nil
}

// freelist checks that the pages which the tree left over are exactly the free ones.
func (w *pageWalk) freelist(id uint64) error {
	p, err := readPage(w.file, id, w.pages())
	if err != nil {
		return err
	}
	if err := w.claim(p); err != nil {
		return err
	}

	count := uint64(p.count())
	ids := p[pageHeader:]
	if count == 0xffff { // the true count comes first
		count = native.Uint64(ids)
		ids = ids[8:]
	}
	if p.flags() != freelistPage || count > uint64(len(ids)/8) {
		return badPage(id, "is not the freelist")
	}

	for i := range count {
		free := native.Uint64(ids[8*i:])
		if free < metaPages || free >= w.pages() {
			return badPage(free, "is out of range")
		}
		if w.used[free] {
			return badPage(free, "is both free and in use")
		}
		w.used[free] = true
	}
	for id := uint64(metaPages); id < w.pages(); id++ {
		if !w.used[id] {
			return badPage(id, "is neither free nor in use")
		}
	}
	return nil
}
