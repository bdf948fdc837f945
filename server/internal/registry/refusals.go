package registry

import (
	"net"
	"time"

	"golang.org/x/time/rate"

	"github.com/routelog/routelog/eventlog/event"
)

const (
	sourceBurst = 50
	sourceEvery = 5 * time.Second
	totalBurst  = 500
	totalEvery  = 200 * time.Millisecond
	maxSources  = 4096
)

// refusals keeps a stream of refused requests from filling the log, or from hiding another caller's.
type refusals struct {
	total      *rate.Limiter
	sources    map[source]*rate.Limiter
	suppressed int64
}

type source struct {
	host string
	code int32
}

func newRefusals() *refusals {
	return &refusals{total: rate.NewLimiter(rate.Every(totalEvery), totalBurst), sources: map[source]*rate.Limiter{}}
}

// admit reports whether to record a refusal, and if so notes in it how many were left out before.
func (r *refusals) admit(e event.Event, refused *event.Refused) bool {
	host, _, _ := net.SplitHostPort(e.Caller.Addr)
	key := source{host, refused.Code}
	limiter := r.sources[key]
	if limiter == nil {
		if len(r.sources) >= maxSources {
			clear(r.sources)
		}
		limiter = rate.NewLimiter(rate.Every(sourceEvery), sourceBurst)
		r.sources[key] = limiter
	}
	if !limiter.AllowN(e.Time, 1) || !r.total.AllowN(e.Time, 1) {
		r.suppressed++
		return false
	}
	refused.Suppressed, r.suppressed = r.suppressed, 0
	return true
}
