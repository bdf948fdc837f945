package routes

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"

	"github.com/routelog/routelog/projections"
)

const (
	cacheSlots = 4096
	cacheTries = 8 // neighbouring slots that a body may take
	cacheBytes = 8 << 20
)

var cacheSeed = maphash.MakeSeed()

// Cache keeps the routes of one node's tables. A route does not name its topic, and topics that have the
// same queues on the same brokers share a Row, so a few bodies serve most lookups. The zero value is ready,
// and safe for concurrent use.
type Cache struct {
	current atomic.Pointer[generation]
}

// generation is the bodies of one revision of the tables.
type generation struct {
	revision uint64
	bytes    atomic.Int64
	slots    [cacheSlots]atomic.Pointer[cached]
}

type cacheKey struct {
	row  projections.Row
	bare bool
}

type cached struct {
	cacheKey
	body []byte
}

// Append is the function Append, sooner.
func (c *Cache) Append(dst []byte, s *projections.State, topic string, o Options) ([]byte, bool) {
	if o.Zone != "" || !s.SharesRoute(topic) {
		return Append(dst, s, topic, o)
	}
	key := cacheKey{s.Entries(topic), o.BareKeys}
	if key.row.Len() == 0 {
		return dst, false
	}
	g := c.of(s.Revision())
	if g == nil {
		return route{s, topic, key.row, o}.append(dst), true
	}
	kept, free := g.find(key)
	if kept != nil {
		return append(dst, kept.body...), true
	}
	out := route{s, topic, key.row, o}.append(dst)
	// A body keeps its slot: with more rows than room, taking turns would only make garbage.
	if body := out[len(dst):]; free != nil && g.bytes.Add(int64(len(body))) <= cacheBytes {
		free.Store(&cached{key, bytes.Clone(body)})
	}
	return out, true
}

// find returns a key's body, or else a slot for it if one is free.
func (g *generation) find(key cacheKey) (*cached, *atomic.Pointer[cached]) {
	first := maphash.Comparable(cacheSeed, key)
	for i := range uint64(cacheTries) {
		slot := &g.slots[(first+i)%cacheSlots]
		if kept := slot.Load(); kept == nil {
			return nil, slot
		} else if kept.cacheKey == key {
			return kept, nil
		}
	}
	return nil, nil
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
