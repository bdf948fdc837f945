// Package throttle keeps repeated trouble from filling the event log or the process log.
package throttle

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A Limiter forgets all its sources when it has this many. The total rate still holds then.
const maxSources = 4096

// Rate allows Burst records at once, and after that one in each period of Every.
type Rate struct {
	Burst int
	Every time.Duration
}

func (r Rate) limiter() *rate.Limiter { return rate.NewLimiter(rate.Every(r.Every), r.Burst) }

// Limiter chooses which records to keep. Each source has a rate of its own, so that a noisy source does not
// hide another. It is safe for concurrent use.
type Limiter[Source comparable] struct {
	perSource Rate

	mu      sync.Mutex // guards the rest
	total   *rate.Limiter
	sources map[Source]*rate.Limiter
	skipped int64
}

// New returns a Limiter with a rate for each source, and a rate for all of them together.
func New[Source comparable](perSource, total Rate) *Limiter[Source] {
	return &Limiter[Source]{perSource: perSource, total: total.limiter(), sources: map[Source]*rate.Limiter{}}
}

// Allow reports whether to keep a record. If so, it also says how many were left out, from any source,
// since the last that was kept.
func (l *Limiter[Source]) Allow(source Source) (skipped int64, keep bool) {
	l.mu.Lock()
	defer l.mu.Unlock()

	own := l.sources[source]
	if own == nil {
		if len(l.sources) >= maxSources {
			clear(l.sources)
		}
		own = l.perSource.limiter()
		l.sources[source] = own
	}
	if !own.Allow() || !l.total.Allow() {
		l.skipped++
		return 0, false
	}

	skipped = l.skipped
	l.skipped = 0
	return skipped, true
}
