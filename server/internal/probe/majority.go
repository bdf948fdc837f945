package probe

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// This file decides whose fault it is when most masters of a cluster fail: theirs, or the network's.

const (
	// A broker logs an error for each ping down its registration connection.
	pingEvery = 30 * time.Second
	// A request of the master's own shows for this long that it is alive. Brokers register every 30 s.
	signOfLifeCountsFor = 35 * time.Second
)

// cluster counts a cluster's probed masters. Only those that have answered before have a vote.
type cluster struct {
	voters  int
	failing int // voters with no good answer for SuspectAfter
	late    int // voters with none for half of that

	// The masters of a node that is cut off fall silent, and come back, some seconds apart. So no master is newly
	// withheld from when most are late until SuspectAfter after that, unless a peer confirms its failure.
	doubtUntil    time.Duration
	majoritySince time.Duration
}

func (c *cluster) majority() bool { return 2*c.failing > c.voters }

// ping is the state of asking a master down its registration connection. A good answer to a probe resets it.
type ping struct {
	underWay bool
	done     bool // at least once
	answered bool // the last time
	at       time.Duration
}

func (r *rules) countClusters(now time.Duration) {
	for _, c := range r.clusters {
		if !c.majority() {
			c.majoritySince = now
		}
		c.voters = 0
		c.failing = 0
		c.late = 0
	}
	for _, m := range r.order {
		if !m.judged() {
			continue
		}
		c := r.clusters[m.broker.Cluster]
		if c == nil {
			c = &cluster{majoritySince: now}
			r.clusters[m.broker.Cluster] = c
		}
		c.voters++
		if m.hasFault() {
			continue
		}
		if r.isLate(m, now) {
			c.late++
		}
		if r.isFailing(m, now) {
			c.failing++
		}
	}
	for name, c := range r.clusters {
		if c.voters == 0 {
			delete(r.clusters, name)
		} else if 2*c.late > c.voters {
			c.doubtUntil = now + r.SuspectAfter
		}
	}
}

// weighEvidence notes whether the peers confirm a master's failure. A confirmation outlasts the peer that gave it, so
// that a peer's restart sends no producer back to a hung master.
func (r *rules) weighEvidence(s *projections.State, b event.Broker, m *master, now time.Duration, wall time.Time) {
	late := r.isLate(m, now)
	m.speaks = late && m.probed() && (m.hasFault() || m.ping.answered || r.spokeWhileFailing(s, b, now-m.lastGood, wall))
	switch {
	case m.peers.answers || m.peers.speaks || m.speaks:
		m.confirmed = false
	case m.peers.fails && (late || !m.answered):
		m.confirmed = true
	case !late && !m.suspect:
		m.confirmed = false
	}
}

func (r *rules) spokeWhileFailing(s *projections.State, b event.Broker, silent time.Duration, wall time.Time) bool {
	live, _ := s.BrokerNamed(b.Cluster, b.Addr, b.Name)
	ago := wall.Sub(live.LastSeen)
	return !live.Recovered && ago < min(silent-r.SuspectAfter/2, signOfLifeCountsFor)
}

// startPings returns the masters to ask down their registration connections. That tells a hang from a firewall in front
// of all nodes, and matters only when most masters fail here, and for a peer too.
func (r *rules) startPings(now time.Duration) []event.Broker {
	var due []event.Broker
	for _, m := range r.order {
		b := m.broker
		matters := m.judged() && r.isLate(m, now) && now < r.clusters[b.Cluster].doubtUntil && m.peers.fails
		if matters && !m.hasFault() && !m.ping.underWay && (!m.ping.done || now-m.ping.at >= pingEvery) {
			m.ping.underWay = true
			due = append(due, b)
		}
	}
	return due
}

// endPing takes the outcome of a ping. Silence just after our own pause says nothing.
func (r *rules) endPing(m *master, answered bool, now time.Duration, justWoke bool) {
	if m.ping.underWay && (answered || !justWoke) {
		m.ping = ping{done: true, answered: answered, at: now}
	}
	m.ping.underWay = false
}

// modeRestraint is the restraint of a suspicion that is not in doubt.
func (r *rules) modeRestraint() event.Restraint {
	if r.Observe {
		return event.RestraintObserve
	}
	return ""
}

func (r *rules) newRestraint(b event.Broker, m *master, now time.Duration) event.Restraint {
	provenHung := m.confirmed && m.ping.done && !m.ping.answered
	if now < r.clusters[b.Cluster].doubtUntil && !provenHung && !m.hasFault() {
		return event.RestraintMajority
	}
	return r.modeRestraint()
}

// revisedRestraint lifts a restraint only from a master that is still silent. It restrains a suspicion only for a true
// majority, so that a short pause of another master does not send producers back to the suspect.
func (r *rules) revisedRestraint(suspicion event.Suspicion, m *master, now time.Duration) event.Restraint {
	next := r.newRestraint(suspicion.Broker, m, now)
	switch {
	case r.clusters[suspicion.Broker.Cluster].majority() && !m.confirmed && suspicion.SendFault == "":
		return event.RestraintMajority
	case r.Observe && suspicion.Restraint == "":
		return event.RestraintObserve
	case r.isFailing(m, now) && next != event.RestraintMajority:
		return next
	}
	return suspicion.Restraint
}
