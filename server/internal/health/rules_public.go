package health

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
)

// The rule in this file is about callers that are refused because their address is public.

// maxPublicCallers is how many of them a Memory keeps. Those that were refused longest ago go first.
const maxPublicCallers = 100

// publicCaller is one host's latest refusal.
type publicCaller struct {
	host        string
	code        remoting.Code
	reason      string
	first, last time.Time
}

func (m *Memory) notePublicCaller(e event.Event, d *event.Refused) {
	if !access.IsPublicRefusal(d.Reason) {
		return
	}
	caller := publicCaller{
		host:   hostOf(e.Caller.Addr),
		code:   remoting.Code(d.Code),
		reason: d.Reason,
		first:  e.Time,
		last:   e.Time,
	}
	callers := m.publicCallers
	if i := slices.IndexFunc(callers, func(c publicCaller) bool { return c.host == caller.host }); i >= 0 {
		if earlier := callers[i]; e.Time.Sub(earlier.last) <= RecentFor {
			caller.first = earlier.first
			if access.IsBroker(earlier.code) && !access.IsBroker(caller.code) {
				return // a broker also makes a client's requests, which say less
			}
		}
		callers = slices.Delete(callers, i, i+1)
	}
	callers = append(callers, caller)
	m.publicCallers = callers[max(0, len(callers)-maxPublicCallers):]
}

// checkPublicCallers warns only of brokers. Scanners try admin requests on every public port, and to refuse them is
// right.
func (c *checker) checkPublicCallers() {
	refusedBrokers := c.stillRefused()
	for _, caller := range c.Memory.publicCallers {
		isReported := slices.ContainsFunc(refusedBrokers, func(r refusal) bool { return r.host == caller.host })
		// A start may have brought the flag.
		isOver := !c.within(RecentFor, caller.last) || caller.last.Before(c.Node.Started)
		if isReported || isOver {
			continue
		}
		severity := Info
		if access.IsBroker(caller.code) {
			severity = Warning
		}
		c.add(about(PublicRefused, severity, caller.host).since(caller.first),
			"This node refused a request, %s: %s.", remoting.RequestName(caller.code), caller.reason)
	}
}
