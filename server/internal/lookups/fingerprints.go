package lookups

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/routelog/routelog/server/internal/routes"
)

// fingerprints lets the clients of a topic share the hashing of its route, which for a wide route costs a tenth of
// the lookup. A slot has the high half of a routeID's hash above the fingerprint. A later route takes the slot over.
type fingerprints [1 << 16]atomic.Uint64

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
	inside := a.Options
	inside.Outside = nil
	hash := maphash.Comparable(seed, routeID{topic: a.Topic, revision: a.State.Revision(), options: inside})
	slot := &f[hash%uint64(len(f))]
	if kept := slot.Load(); kept != 0 && kept>>32 == hash>>32 {
		return Fingerprint(kept)
	}

	body := a.Body
	if a.Options.Outside != nil {
		body, _ = routes.Append(make([]byte, 0, len(body)), a.State, a.Topic, inside)
	}
	route := FingerprintOf(body)
	slot.Store(hash>>32<<32 | uint64(route))
	return route
}
