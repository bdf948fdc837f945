package routes

import (
	"bytes"
	"sync/atomic"

	"github.com/routelog/routelog/projections"
)

const (
	cacheSlots = 256
	// Writing a wider route to the socket costs far more than building it.
	mostCachedGroups = 32
	cacheBytes       = 2 << 20
)

// Cache keeps a few small routes of one node's tables. A route does not name its topic, and topics that were
// created on a whole cluster with the same queues have the same route. Routes that all differ gain nothing
// from it, and lose little. The zero value is ready, and safe for concurrent use.
type Cache struct {
	current atomic.Pointer[generation]
}

// generation is the bodies of one revision of the tables.
type generation struct {
	revision uint64
	bytes    atomic.Int64
	slots    [cacheSlots]atomic.Pointer[cached]
}

type cached struct {
	hash uint64
	row  projections.Row
	bare bool
	body []byte
}

// Append is the function Append, sooner.
func (c *Cache) Append(dst []byte, s *projections.State, topic string, o Options) ([]byte, bool) {
	r := route{s: s, topic: topic, row: s.Entries(topic), Options: o}
	if r.row.Len() == 0 {
		return dst, false
	}
	if r.row.Len() > mostCachedGroups || o.Zone != "" || !s.SharesRoute(topic) {
		return r.append(dst), true
	}
	g := c.of(s.Revision())
	if g == nil {
		return r.append(dst), true
	}

	hash := r.row.Hash()
	if o.BareKeys {
		hash++
	}
	slot := &g.slots[hash%cacheSlots]
	kept := slot.Load()
	if kept != nil && kept.hash == hash && kept.bare == o.BareKeys && kept.row.Equal(r.row) {
		return append(dst, kept.body...), true
	}

	// A body keeps its slot: with more routes than room, taking turns would only make garbage.
	out := r.append(dst)
	body := out[len(dst):]
	if kept == nil && g.bytes.Add(int64(len(body))) <= cacheBytes {
		slot.Store(&cached{hash: hash, row: r.row, bare: o.BareKeys, body: bytes.Clone(body)})
	}
	return out, true
}

// of returns the generation of a revision, or nil if a later one has begun.
func (c *Cache) of(revision uint64) *generation {
	g := c.current.Load()
	if g == nil || g.revision < revision {
		c.current.CompareAndSwap(g, &generation{revision: revision})
		g = c.current.Load()
	}
	if g.revision != revision {
		return nil
	}
	return g
}
