package probe

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Status is what probing knows beyond the suspicions in the tables. The zero value is that of a node that probes
// nobody.
type Status struct {
	Mode       string // "observe" or "on"; empty if failover is off
	Unprobed   []Unprobed
	Partly     []Unprobed // masters that are probed, but not in every way
	Filling    []Disk
	Majorities []Majority
	Confirmed  map[event.Broker]bool // the suspects that a peer has seen fail too

	Probed  int // masters that are being dialled
	Failing int // of those, how many have given no good answer for SuspectAfter

	Good, Failed uint64 // probes since the start
}

// Reason says why a master cannot become suspect.
type Reason string

// The reasons.
const (
	// Its address is neither where it registered from, nor in the probe networks.
	Forbidden Reason = "forbidden"
	Denied    Reason = "denied" // its ACL refuses both kinds of probe
	// It closes each connection unanswered, as when we lack the TLS that it enforces.
	HangsUp       Reason = "hangs-up"
	NeverAnswered Reason = "never-answered" // it has not answered well since it joined, or since we started
	Borrowed      Reason = "borrowed"       // we know it only from a peer, and no peer probes it
	Unregistered  Reason = "unregistered"   // we do not know yet which host it registers from
	TooMany       Reason = "too-many"       // the limit on probed masters is reached
)

// The reasons of Status.Partly.
const (
	NoSends Reason = "no-sends" // it takes no real sends from this node
	NoDisk  Reason = "no-disk"  // it refuses to tell its disk use
)

// Disk is a master's disk that is near the limit above which it refuses sends, or over it.
type Disk struct {
	Broker      event.Broker
	Used, Limit int // percent
	Since       time.Time
}

// Unprobed is a master that cannot become suspect.
type Unprobed struct {
	Broker event.Broker
	Reason Reason
	Detail string // may hold a broker's text
	Since  time.Time
}

// Majority is a cluster in which more than half of the masters that have answered before fail.
// That includes a lone master.
type Majority struct {
	Cluster          string
	Failing, Masters int
	Since            time.Time

	NoneAnswered bool // no master has ever answered, and the numbers count those that are dialled
	Firewall     bool // peers see masters fail too, but those are alive on their registration connections
}

func (r *rules) status(now time.Duration, wall time.Time) Status {
	at := func(reading time.Duration) time.Time { return wall.Add(reading - now) }
	status := Status{Mode: "on", Good: r.good, Failed: r.failed, Confirmed: map[event.Broker]bool{}}
	if r.Observe {
		status.Mode = "observe"
	}
	majorities := map[string]*Majority{}
	for name, c := range r.clusters {
		if c.majority() {
			majorities[name] = &Majority{
				Cluster: name,
				Failing: c.failing,
				Masters: c.voters,
				Since:   at(c.majoritySince),
			}
		}
	}

	for _, m := range r.order {
		b := m.broker
		reason := r.unprobedReason(m, now)
		if reason != "" {
			unprobed := Unprobed{Broker: b, Reason: reason, Detail: m.last.cause, Since: at(m.addedAt)}
			status.Unprobed = append(status.Unprobed, unprobed)
		}
		if m.suspect && m.confirmed && m.peers.fails && m.judged() && !m.fromPeer {
			status.Confirmed[b] = true
		}
		if !m.probed() {
			continue
		}
		status.Probed++
		if reason := r.partlyReason(m); reason != "" {
			status.Partly = append(status.Partly, Unprobed{Broker: b, Reason: reason, Since: at(m.addedAt)})
		}
		if d := &m.disk; d.filling() {
			filling := Disk{Broker: b, Used: percent(d.used), Limit: percent(d.limit), Since: at(d.fillingSince)}
			status.Filling = append(status.Filling, filling)
		}
		if r.isFailing(m, now) {
			status.Failing++
		}

		majority := majorities[b.Cluster]
		if r.clusters[b.Cluster] == nil && reason != "" && !r.Observe {
			majority = cmp.Or(majority, &Majority{Cluster: b.Cluster, NoneAnswered: true, Since: at(m.addedAt)})
			majority.Failing++
			majority.Masters++
			majorities[b.Cluster] = majority
		}
		if majority != nil && m.peers.fails && !m.peers.answers && (m.speaks || m.peers.speaks) {
			majority.Firewall = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(majorities)) {
		status.Majorities = append(status.Majorities, *majorities[name])
	}
	return status
}

// unprobedReason is empty for a master that is suspect or can become so, or that it is too early to report.
func (r *rules) unprobedReason(m *master, now time.Duration) Reason {
	switch {
	case m.suspect, m.judged():
		return ""
	case m.skipped == Borrowed && (m.peers.answers || m.peers.fails || now-m.addedAt < reportsCountFor):
		return ""
	case m.skipped == Unregistered && now-m.addedAt < registrationGrace:
		return ""
	case !m.probed():
		return cmp.Or(m.skipped, m.last.reason)
	case now-m.addedAt >= r.SuspectAfter:
		return cmp.Or(m.last.reason, NeverAnswered)
	}
	return ""
}

func (r *rules) partlyReason(m *master) Reason {
	switch {
	case m.streak == 0:
		return ""
	case r.Sends && !m.stores:
		return NoSends
	case m.disk.refusal != nil:
		return NoDisk
	}
	return ""
}
