package eventlog

import (
	"bytes"
	"io"
	"slices"
	"sort"
)

const (
	// maxDepth is far more than any segment needs, so a deeper path is a loop of pages.
	maxDepth = 12
	// A larger node holds one large body, which nobody reads twice.
	maxCachedNode = 4 * pageSize
)

// tree reads the buckets of one commit. After a failure it finds nothing more, and err says why.
type tree struct {
	file  io.ReaderAt
	pages uint64
	nodes map[uint64]page
	err   error
}

// rootBucket returns the bucket that holds the others.
func rootBucket(file io.ReaderAt, m meta) *bucket {
	t := &tree{file: file, pages: m.pages, nodes: map[uint64]page{}}
	return &bucket{tree: t, root: m.root}
}

// node returns nil after a failure.
func (t *tree) node(id uint64) page {
	if t.err != nil {
		return nil
	}
	if p, ok := t.nodes[id]; ok {
		return p
	}
	p, err := readNode(t.file, id, t.pages)
	if err != nil {
		t.err = err
		return nil
	}
	if len(p) <= maxCachedNode {
		t.nodes[id] = p
	}
	return p
}

// seek returns the leaf and the index of the first key at or after key, below p. The leaf is nil if
// there is no such key.
func (t *tree) seek(p page, key []byte, depth int) (page, int) {
	if p == nil {
		return nil, 0
	}
	if depth > maxDepth {
		t.err = errPageLoop
		return nil, 0
	}
	if p.isLeaf() {
		i := sort.Search(p.count(), func(i int) bool { return bytes.Compare(p.key(i), key) >= 0 })
		if i == p.count() {
			return nil, 0
		}
		return p, i
	}

	// The key belongs under the child before the first that begins after it.
	after := sort.Search(p.count(), func(i int) bool { return bytes.Compare(p.key(i), key) > 0 })
	for child := max(after-1, 0); child <= after && child < p.count(); child++ {
		if leaf, i := t.seek(t.node(p.child(child)), key, depth+1); leaf != nil {
			return leaf, i
		}
	}
	return nil, 0
}

// bucket reads like a bolt.Bucket.
type bucket struct {
	tree   *tree
	root   uint64
	inline page // in place of a root
}

// Get returns nil if the key is missing or names a bucket.
func (b *bucket) Get(key []byte) []byte {
	found, value := b.Cursor().Seek(key)
	if !bytes.Equal(found, key) {
		return nil
	}
	return value
}

// Bucket returns nil if the key is missing or names a plain value.
func (b *bucket) Bucket(key []byte) *bucket {
	c := b.Cursor()
	found, _ := c.Seek(key)
	if found == nil || !bytes.Equal(found, key) || c.leaf.valueFlags(c.index) != bucketValue {
		return nil
	}
	root, inline, err := parseBucket(c.leaf.value(c.index))
	if err != nil {
		b.tree.err = err
		return nil
	}
	return &bucket{tree: b.tree, root: root, inline: inline}
}

func (b *bucket) Cursor() *cursor { return &cursor{bucket: b} }

// cursor reads like a bolt.Cursor: the key is nil past the end, and the value is nil for a bucket.
type cursor struct {
	bucket *bucket
	leaf   page
	index  int
}

func (c *cursor) Seek(seek []byte) (key, value []byte) {
	b := c.bucket
	root := b.inline
	if root == nil {
		root = b.tree.node(b.root)
	}
	c.leaf, c.index = b.tree.seek(root, seek, 0)
	return c.current()
}

func (c *cursor) Next() (key, value []byte) {
	if c.leaf != nil && c.index == c.leaf.count()-1 {
		successor := slices.Concat(c.leaf.key(c.index), []byte{0})
		return c.Seek(successor)
	}
	c.index++
	return c.current()
}

func (c *cursor) current() (key, value []byte) {
	switch {
	case c.leaf == nil:
		return nil, nil
	case c.leaf.valueFlags(c.index) == bucketValue:
		return c.leaf.key(c.index), nil
	}
	return c.leaf.key(c.index), c.leaf.value(c.index)
}
