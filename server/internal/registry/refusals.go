package registry

import (
	"net"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/throttle"
)

// How many refusals the event log takes from one source, and from all together.
var (
	refusalsPerSource = throttle.Rate{Burst: 50, Every: 5 * time.Second}
	refusalsInAll     = throttle.Rate{Burst: 500, Every: 200 * time.Millisecond}
)

type refusalSource struct {
	host string
	code int32
}

// admitRefusal reports whether to record a refusal, and if so notes in it how many were left out before.
func (w *writer) admitRefusal(caller event.Caller, refused *event.Refused) bool {
	host, _, _ := net.SplitHostPort(caller.Addr) // the node's own commands have no host
	skipped, keep := w.refusals.Allow(refusalSource{host: host, code: refused.Code})
	refused.Suppressed = skipped
	return keep
}
