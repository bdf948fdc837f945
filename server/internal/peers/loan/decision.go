package loan

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// decision chooses the steps that follow from one answer of a peer.
type decision struct {
	*Ledger
	node   Node
	source *peer
	answer Answer
	now    time.Duration

	topics int // of all loans
	steps  []Step
}

// timedReport is a PeerReport with its times on our clock. The answer took a while, so each time is the earliest that
// is possible.
type timedReport struct {
	PeerReport
	lease, heard, until time.Duration
}

func (j *decision) onReport(r PeerReport, c *candidate) {
	hadLease := c.hasLease
	c.hasLease = r.Left > 0
	c.wanted = false
	if !c.hasLease {
		c.missed = false
		j.onPeerLostBroker(r, hadLease)
		return
	}

	// Our own lease for the broker may be shorter than the lender's.
	lease := projections.LeaseLength(event.Lease{TimeoutMillis: r.Timeout}, j.node.Timeout)
	timed := timedReport{
		PeerReport: r,
		lease:      lease,
		heard:      j.answer.Asked - r.Age,
		until:      j.answer.Asked + min(r.Left, lease-r.Age),
	}
	if held := j.loans[r.Broker]; held != nil && held.lender == j.answer.Peer {
		j.renew(timed, c, held)
	} else if timed.until > j.now+Tick && j.needs(timed, c) && j.mayJoin(timed, c) {
		j.take(timed, c)
	}
}

// onPeerLostBroker runs when a peer reports that it no longer hears a broker. hadLease is true if its last report
// had a lease.
func (j *decision) onPeerLostBroker(r PeerReport, hadLease bool) {
	b := r.Broker
	if r.Held {
		return // the lender has restarted, or paused: a loan runs on to the end that it had
	}
	d := departure{cause: Closed, why: event.LoanDropped, at: j.now}
	if r.Closed {
		d.why = event.LoanDisconnected
	}
	if r.Unregistered {
		d.cause = Unregistered
	}

	held := j.loans[b]
	_, routed := j.node.live(b)
	switch {
	case held == nil:
		// We recovered the broker and have not heard it, so the peers' reports were the only evidence that it lives.
		// The peer must have seen it leave: a peer that has only lost its tables knows nothing.
		last := j.node.LastHeard[b]
		if routed && last.Unheard && hadLease && (r.Unregistered || r.Closed) && !j.otherPeerHears(b) {
			d.heard = j.now - last.Age
			j.steps = append(j.steps, j.end(j.node, b, d))
		}
	case held.lender != j.answer.Peer || held.dropped:
	case !r.Unregistered && (j.otherPeerHears(b) || j.hasSuccessor(b)):
		held.dropped = true
		held.droppedFor = d.why
		held.until = min(held.until, j.now+settle)
	default:
		d.heard = held.heard
		j.steps = append(j.steps, j.end(j.node, b, d))
	}
}

func (j *decision) otherPeerHears(b event.Broker) bool {
	for _, p := range j.peers {
		if c := p.candidates[b]; c != nil && c.hasLease && j.now-p.answered <= unanswered {
			return true
		}
	}
	return false
}

// hasSuccessor reports whether the peer holds a broker that takes b's place, as after a change of master.
func (j *decision) hasSuccessor(b event.Broker) bool {
	return slices.ContainsFunc(j.source.brokers, func(other HeldBroker) bool {
		return other.Name == b.Name && (other.ID == b.ID || other.Addr == b.Addr)
	})
}

// renew takes the lender's report on a broker that it already lends us.
func (j *decision) renew(r timedReport, c *candidate, held *loan) {
	heardAgain := r.heard > held.heard+Poll
	held.unconfirmed = false
	held.dropped = false
	held.until = r.until
	leads := j.wouldLead(r.Broker)
	held.leads = held.leads && leads
	if r.Digest != held.digest || leads && !held.leads || heardAgain && j.now-held.taken >= refresh {
		j.take(r, c)
	} else if heardAgain {
		held.heard = r.heard
		j.steps = append(j.steps, newStep(j.node, r.Broker, signOfLife(r.Broker)))
	}
}

func (j *decision) wouldLead(b event.Broker) bool {
	return projections.Register{Broker: b, Modern: true}.Counts(j.node.State)
}

// needs reports whether we should borrow a broker that this peer does not lend us yet.
func (j *decision) needs(r timedReport, c *candidate) bool {
	if held := j.loans[r.Broker]; held != nil {
		c.missed = false
		return j.isBetterLender(r, held)
	}
	live, routed := j.node.live(r.Broker)
	if !routed {
		return j.isMissing(r, c)
	}

	last := j.node.LastHeard[r.Broker]
	ourLast := j.now - last.Age
	if c.missedAt < ourLast {
		c.missed = false // a node that only lags behind its peers still hears the broker
	}
	if last.Unheard && r.heard > ourLast && j.hasMissed(c, r.heard) {
		return true
	}
	// The wait begins only now, since a pause of ours may have left the same registration unread.
	if isLater(c.version, live.DataVersion) && r.heard > ourLast && j.hasMissed(c, j.answer.Asked) {
		return true
	}
	return nearEnd(last.Left, r.lease) && r.until > j.now+last.Left+settle
}

// hasMissed notes that a broker has reached the peer and not us, and reports whether that has lasted.
func (j *decision) hasMissed(c *candidate, since time.Duration) bool {
	if !c.missed {
		c.missed = true
		c.missedAt = since
	}
	return j.answer.Asked >= c.missedAt+settle
}

func (j *decision) isBetterLender(r timedReport, held *loan) bool {
	inTouch := r.Connected && r.heard >= held.heard-settle
	switch {
	case held.unconfirmed:
		return true
	case held.dropped, j.now-j.peer(held.lender).answered > unanswered:
		return inTouch || r.heard > held.heard+settle
	}
	return nearEnd(held.until-j.now, r.lease) && r.until > held.until+settle
}

// isMissing reports whether a broker that we do not route lives, and will not reach us by itself.
func (j *decision) isMissing(r timedReport, c *candidate) bool {
	d, removed := j.lastDeparture(j.node, r.Broker, j.now)
	if !removed {
		succeeds := slices.ContainsFunc(holdersOf(j.node.State, r.Broker), func(h holder) bool {
			return j.isDropped(h.Broker)
		})
		return j.hasMissed(c, j.answer.Asked) || succeeds
	}
	if j.answer.Asked < d.at+settle {
		return false
	}
	// A peer that wakes from a pause reads old requests, and they look new. So a broker that we saw end must also
	// have an open connection there.
	sawItEnd := d.cause == Closed || d.cause == Unregistered
	if r.heard > d.at && (r.Connected || !sawItEnd) {
		return j.hasMissed(c, r.heard)
	}

	// The peer has not heard it since we removed it. But a crash would have closed the peer's connection too.
	return d.cause == Closed && r.Connected && r.heard >= d.heard-settle
}

func (j *decision) isDropped(b event.Broker) bool { return j.loans[b] != nil && j.loans[b].dropped }

// mayDisplace reports whether the broker may take its id and its address from those that have them.
func (j *decision) mayDisplace(r PeerReport) bool {
	return !slices.ContainsFunc(holdersOf(j.node.State, r.Broker), func(h holder) bool {
		doubtful := j.isDropped(h.Broker) || h.lender == "" && j.node.LastHeard[h.Broker].Unheard
		held := h.version.StateVersion
		return h.Broker != r.Broker && (held > r.StateVersion || held == r.StateVersion && !doubtful)
	})
}

// take begins or updates a loan, or asks for the offer that it takes.
func (j *decision) take(r timedReport, c *candidate) {
	growth := r.Topics
	old := j.loans[r.Broker]
	if old != nil {
		growth -= old.topics
	}
	if j.topics+growth > maxTopicsInAll || old == nil && len(j.loans) >= MaxBrokers {
		j.source.overfull = true
		return
	}
	if r.Offer == nil {
		c.wanted = true
		return
	}

	c.missed = false
	j.topics += growth
	j.loans[r.Broker] = &loan{
		lender: j.answer.Peer,
		digest: r.Digest,
		topics: r.Topics,
		leads:  j.wouldLead(r.Broker),
		taken:  j.now,
		heard:  r.heard,
		until:  r.until,
	}
	j.steps = append(j.steps, newStep(j.node, r.Broker, borrow(r.Broker, j.answer.Peer, r.Offer, j.options)))
}
