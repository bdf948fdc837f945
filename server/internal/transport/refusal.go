package transport

import (
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Cause is the kind of a refusal. There are few, so it can label a metric.
type Cause string

// Why a connection is closed, or a reply withheld.
const (
	CauseMalformed     Cause = "malformed"
	CauseFrameSize     Cause = "frame_size"
	CauseFrameTime     Cause = "frame_time"
	CauseBuffered      Cause = "buffered_bytes"
	CauseUnreadReplies Cause = "unread_replies"
	CauseConnections   Cause = "connections"
	CauseTLS           Cause = "tls"
	CausePanic         Cause = "panic"
)

// refusal is an error that the log should hear of. A peer that merely goes away causes none.
type refusal struct {
	cause Cause
	text  string
}

func (r *refusal) Error() string { return r.text }

func refuse(cause Cause, format string, args ...any) *refusal {
	return &refusal{cause, fmt.Sprintf(format, args...)}
}

// refusals counts every refusal and logs a few: for each host and cause the first three and then one a
// minute, and no more than one a second in the long run.
type refusals struct {
	logger *slog.Logger
	all    *rate.Limiter

	mu      sync.Mutex // guards the rest
	counts  map[Cause]uint64
	repeats map[repeatKey]*repeat
}

type repeatKey struct {
	cause Cause
	host  netip.Addr
}

type repeat struct {
	limiter    *rate.Limiter
	suppressed int
}

func newRefusals(logger *slog.Logger) *refusals {
	// A metric must be there before its first increase, or a rate misses that.
	counts := map[Cause]uint64{
		CauseMalformed: 0, CauseFrameSize: 0, CauseFrameTime: 0, CauseBuffered: 0,
		CauseUnreadReplies: 0, CauseConnections: 0, CauseTLS: 0, CausePanic: 0,
	}
	return &refusals{logger: logger, all: rate.NewLimiter(1, 30), counts: counts, repeats: map[repeatKey]*repeat{}}
}

func (rs *refusals) report(message string, peer netip.AddrPort, r *refusal) {
	suppressed, ok := rs.count(repeatKey{r.cause, peer.Addr()})
	if !ok {
		return
	}
	log := rs.logger.With("peer", peer.String(), "cause", string(r.cause), "error", r.text)
	if suppressed > 0 {
		log = log.With("suppressed", suppressed)
	}
	log.Warn(message)
}

// count reports whether to log this refusal, and how many like it were left out since the last.
func (rs *refusals) count(key repeatKey) (suppressed int, log bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.counts[key.cause]++
	r := rs.repeats[key]
	if r == nil {
		if len(rs.repeats) >= 1024 {
			clear(rs.repeats)
		}
		r = &repeat{limiter: rate.NewLimiter(rate.Every(time.Minute), 3)}
		rs.repeats[key] = r
	}
	if !r.limiter.Allow() || !rs.all.Allow() {
		r.suppressed++
		return 0, false
	}
	suppressed, r.suppressed = r.suppressed, 0
	return suppressed, true
}

func (rs *refusals) totals() map[Cause]uint64 {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return maps.Clone(rs.counts)
}
