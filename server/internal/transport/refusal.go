package transport

import (
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"sync"
	"time"

	"github.com/routelog/routelog/server/internal/throttle"
)

// Cause is the kind of a refusal. There are few, so it can label a metric.
type Cause string

// Why a connection is closed, or a reply is not sent.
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

// refusal is an error that the process log should hear of. A peer that merely goes away causes none.
type refusal struct {
	cause Cause
	text  string
}

func (r *refusal) Error() string { return r.text }

func refuse(cause Cause, format string, args ...any) *refusal {
	return &refusal{cause: cause, text: fmt.Sprintf(format, args...)}
}

// How many refusals the process log takes for one host and cause, and for all together.
var (
	linesPerSource = throttle.Rate{Burst: 3, Every: time.Minute}
	linesInAll     = throttle.Rate{Burst: 30, Every: time.Second}
)

// refusals counts every refusal and logs a few.
type refusals struct {
	logger *slog.Logger
	lines  *throttle.Limiter[refusalSource]

	mu     sync.Mutex // guards counts
	counts map[Cause]uint64
}

type refusalSource struct {
	cause Cause
	host  netip.Addr
}

func newRefusals(logger *slog.Logger) *refusals {
	// A metric must be there before its first increase, or a rate misses that.
	counts := map[Cause]uint64{
		CauseMalformed: 0, CauseFrameSize: 0, CauseFrameTime: 0, CauseBuffered: 0,
		CauseUnreadReplies: 0, CauseConnections: 0, CauseTLS: 0, CausePanic: 0,
	}
	return &refusals{logger: logger, lines: throttle.New[refusalSource](linesPerSource, linesInAll), counts: counts}
}

func (rs *refusals) report(message string, peer netip.AddrPort, r *refusal) {
	rs.mu.Lock()
	rs.counts[r.cause]++
	rs.mu.Unlock()

	suppressed, keep := rs.lines.Allow(refusalSource{cause: r.cause, host: peer.Addr()})
	if !keep {
		return
	}
	log := rs.logger.With("peer", peer.String(), "cause", string(r.cause), "error", r.text)
	if suppressed > 0 {
		log = log.With("suppressed", suppressed)
	}
	log.Warn(message)
}

func (rs *refusals) totals() map[Cause]uint64 {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return maps.Clone(rs.counts)
}
