package projections

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// A longer lease than this would overflow a clock, and means "never" anyway.
const longestLease = 100 * 365 * 24 * time.Hour

// LeaseLength returns how long a broker may be silent: what it asked for, or else the node's own timeout.
func LeaseLength(lease event.Lease, nodeTimeout time.Duration) time.Duration {
	if lease.TimeoutMillis <= 0 {
		return min(nodeTimeout, longestLease)
	}
	return time.Duration(min(lease.TimeoutMillis, longestLease.Milliseconds())) * time.Millisecond
}
