package probe

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Status is what probing knows beyond the suspicions in the tables. The zero value is that of a node that probes nobody.
type Status struct {
	Mode       string // "observe" or "on"; empty if failover is off
	Unprobed   []Unprobed
	Majorities []Majority

	Probed  int // masters that are being dialled
	Failing int // of those, how many have given no good answer for SuspectAfter

	Good, Failed uint64 // probes since the start
}

// Reason says why a master cannot become suspect.
type Reason string

// The reasons.
const (
	Forbidden     Reason = "forbidden"      // its address is neither where it registered from, nor in the probe networks
	Denied        Reason = "denied"         // its ACL refuses both kinds of probe
	HangsUp       Reason = "hangs-up"       // it closes each connection unanswered, as when we lack the TLS that it enforces
	NeverAnswered Reason = "never-answered" // it has not answered well since it joined, or since we started
	Borrowed      Reason = "borrowed"       // we know it only from a peer
	Unregistered  Reason = "unregistered"   // it has not registered since failover was turned on
	TooMany       Reason = "too-many"       // the limit on probed masters is reached
)

// Unprobed is a master that cannot become suspect.
type Unprobed struct {
	Broker event.Broker
	Reason Reason
	Detail string // may hold a broker's text
	Since  time.Time
}

// Majority is a cluster in which more than half of the probed masters fail. That includes a lone master.
type Majority struct {
	Cluster          string
	Failing, Masters int
	Since            time.Time
}
