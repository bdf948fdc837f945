package lookups

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
)

// fingerprints lets the clients of a topic share the hashing of its route, which for a wide route costs a tenth of
// the lookup. A slot has the high half of a routeID's hash above the fingerprint. A later route takes the slot over.
type fingerprints [1 << 16]atomic.Uint64

var routeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// routeID is all that a route's bytes depend on.
type routeID struct {
	topic    string
	revision uint64
	options  routes.Options
}

// of returns the fingerprint of the route with the brokers' own addresses, which is what history can rebuild.
func (f *fingerprints) of(a *Answer) Fingerprint {
	if len(a.Body) == 0 {
		return NoRoute
	}
	if a.Options.Outside == nil {
		return f.find(a.State, a.Topic, a.Options, a.Body)
	}
	inside := a.Options
	inside.Outside = nil
	return f.find(a.State, a.Topic, inside, nil)
}

// find returns the fingerprint of a route that exists. body is that route, or nil if it is not at hand.
func (f *fingerprints) find(state *projections.State, topic string, options routes.Options, body []byte) Fingerprint {
	hash := maphash.Comparable(seed, routeID{topic: topic, revision: state.Revision(), options: options})
	slot := &f[hash%uint64(len(f))]
	if kept := slot.Load(); kept != 0 && kept>>32 == hash>>32 {
		return Fingerprint(kept)
	}

	if body == nil {
		buffer := routeBuffers.Get().(*[]byte)
		defer routeBuffers.Put(buffer)
		*buffer, _ = routes.Append((*buffer)[:0], state, topic, options)
		body = *buffer
	}
	route := FingerprintOf(body)
	slot.Store(hash>>32<<32 | uint64(route))
	return route
}
