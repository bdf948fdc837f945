package routes

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"

	"github.com/routelog/routelog/projections"
)

// A Cache holds at most 16 MiB.
const (
	cacheSlots    = 512
	maxCachedBody = 32 << 10
)

var cacheSeed = maphash.MakeSeed()

// Cache keeps the routes of one node's tables. A route does not name its topic, and topics that have the
// same queues on the same brokers share a Row, so a few bodies serve most lookups. The zero value is ready,
// and safe for concurrent use.
type Cache struct {
	slots [cacheSlots]atomic.Pointer[cached]
}

type cacheKey struct {
	row  projections.Row
	bare bool
}

type cached struct {
	cacheKey
	revision uint64
	body     []byte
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
	slot := &c.slots[maphash.Comparable(cacheSeed, key)%cacheSlots]
	old := slot.Load()
	if old != nil && old.cacheKey == key && old.revision == s.Revision() {
		return append(dst, old.body...), true
	}
	out := route{s, topic, key.row, o}.append(dst)
	// A current body keeps its slot: with more rows than slots, taking turns would only make garbage.
	if body := out[len(dst):]; len(body) <= maxCachedBody && (old == nil || old.revision < s.Revision()) {
		slot.Store(&cached{key, s.Revision(), bytes.Clone(body)})
	}
	return out, true
}
