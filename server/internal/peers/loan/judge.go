package loan

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// judgement weighs one answer of a peer.
type judgement struct {
	*Ledger
	node   Node
	source *peer
	answer Answer
	now    time.Duration

	topics int // of all loans
	steps  []Step
}

// claim is a Word with its times on our clock. The answer took a while, so each time is the earliest that is possible.
type claim struct {
	Word
	lease, heard, until time.Duration
}

func (j *judgement) judge(w Word, c *pending) {
	vouched := c.vouched
	c.vouched = w.Left > 0
	c.wanted = false
	if !c.vouched {
		c.missed = false
		j.withdrawn(w, vouched)
		return
	}

	// Our own lease for the broker may be shorter than the lender's.
	lease := projections.LeaseLength(event.Lease{TimeoutMillis: w.Timeout}, j.node.Timeout)
	claim := claim{Word: w, lease: lease, heard: j.answer.Asked - w.Age, until: j.answer.Asked + min(w.Left, lease-w.Age)}
	if held := j.loans[w.Broker]; held != nil && held.lender == j.answer.Peer {
		j.renew(claim, c, held)
	} else if claim.until > j.now+Tick && j.needs(claim, c) && j.mayJoin(claim, c) {
		j.take(claim, c)
	}
}

// withdrawn handles a word that gives no lease. vouched says that the peer's word before it did.
func (j *judgement) withdrawn(w Word, vouched bool) {
	b := w.Broker
	if w.Held {
		return // the lender has restarted, or paused: a loan runs on to the end that it had
	}
	d := departure{cause: Closed, why: event.LoanDropped, at: j.now}
	if w.Closed {
		d.why = event.LoanDisconnected
	}
	if w.Goodbye {
		d.cause = Goodbye
	}

	held := j.loans[b]
	_, routed := j.node.live(b)
	switch {
	case held == nil:
		// We recovered the broker and have not heard it, so the peers' word was the only evidence that it lives. The
		// peer must have seen it leave: a peer that has only lost its tables knows nothing.
		hearing := j.node.Hearings[b]
		if routed && hearing.Unheard && vouched && (w.Goodbye || w.Closed) && !j.vouchedByOther(b) {
			d.heard = j.now - hearing.Age
			j.steps = append(j.steps, j.end(j.node, b, d))
		}
	case held.lender != j.answer.Peer || held.dropped:
	case !w.Goodbye && (j.vouchedByOther(b) || j.hasSuccessor(b)):
		held.dropped = true
		held.droppedFor = d.why
		held.until = min(held.until, j.now+settle)
	default:
		d.heard = held.heard
		j.steps = append(j.steps, j.end(j.node, b, d))
	}
}

func (j *judgement) vouchedByOther(b event.Broker) bool {
	for _, p := range j.peers {
		if c := p.cases[b]; c != nil && c.vouched && j.now-p.answered <= unanswered {
			return true
		}
	}
	return false
}

// hasSuccessor reports whether the peer holds a broker that takes b's place, as after a change of master.
func (j *judgement) hasSuccessor(b event.Broker) bool {
	return slices.ContainsFunc(j.source.roster, func(other Holding) bool {
		return other.Name == b.Name && (other.ID == b.ID || other.Addr == b.Addr)
	})
}

// renew takes the lender's word on its own loan.
func (j *judgement) renew(w claim, c *pending, held *loan) {
	heardAgain := w.heard > held.heard+Poll
	held.unconfirmed = false
	held.dropped = false
	held.until = w.until
	leads := j.wouldLead(w.Broker)
	held.leads = held.leads && leads
	if w.Digest != held.digest || leads && !held.leads || heardAgain && j.now-held.taken >= refresh {
		j.take(w, c)
	} else if heardAgain {
		held.heard = w.heard
		j.steps = append(j.steps, newStep(j.node, w.Broker, signOfLife(w.Broker)))
	}
}

func (j *judgement) wouldLead(b event.Broker) bool {
	return projections.Register{Broker: b, Modern: true}.Counts(j.node.State)
}

// needs reports whether we should borrow a broker that this peer does not lend us yet.
func (j *judgement) needs(w claim, c *pending) bool {
	if held := j.loans[w.Broker]; held != nil {
		c.missed = false
		return j.isBetterLender(w, held)
	}
	live, routed := j.node.live(w.Broker)
	if !routed {
		return j.isMissing(w, c)
	}

	hearing := j.node.Hearings[w.Broker]
	ourLast := j.now - hearing.Age
	if c.missedAt < ourLast {
		c.missed = false // a node that only lags behind its peers still hears the broker
	}
	if hearing.Unheard && w.heard > ourLast && j.hasMissed(c, w.heard) {
		return true
	}
	// The wait begins only now, since a pause of ours may have left the same registration unread.
	if isLater(c.version, live.DataVersion) && w.heard > ourLast && j.hasMissed(c, j.answer.Asked) {
		return true
	}
	return nearEnd(hearing.Left, w.lease) && w.until > j.now+hearing.Left+settle
}

// hasMissed notes that a broker has reached the peer and not us, and reports whether that has lasted.
func (j *judgement) hasMissed(c *pending, since time.Duration) bool {
	if !c.missed {
		c.missed = true
		c.missedAt = since
	}
	return j.answer.Asked >= c.missedAt+settle
}

func (j *judgement) isBetterLender(w claim, held *loan) bool {
	inTouch := w.Connected && w.heard >= held.heard-settle
	switch {
	case held.unconfirmed:
		return true
	case held.dropped, j.now-j.peer(held.lender).answered > unanswered:
		return inTouch || w.heard > held.heard+settle
	}
	return nearEnd(held.until-j.now, w.lease) && w.until > held.until+settle
}

// isMissing reports whether a broker that we do not route lives, and will not reach us by itself.
func (j *judgement) isMissing(w claim, c *pending) bool {
	d, removed := j.lastDeparture(j.node, w.Broker, j.now)
	if !removed {
		succeeds := slices.ContainsFunc(holdersOf(j.node.State, w.Broker), func(h holder) bool { return j.isDropped(h.Broker) })
		return j.hasMissed(c, j.answer.Asked) || succeeds
	}
	if j.answer.Asked < d.at+settle {
		return false
	}
	if w.heard > d.at {
		return j.hasMissed(c, w.heard)
	}

	// The peer has not heard it since we removed it. But a crash would have closed the peer's connection too.
	return d.cause == Closed && w.Connected && w.heard >= d.heard-settle
}

func (j *judgement) isDropped(b event.Broker) bool { return j.loans[b] != nil && j.loans[b].dropped }

// mayDisplace reports whether the broker may take its id and its address from those that have them.
func (j *judgement) mayDisplace(w Word) bool {
	return !slices.ContainsFunc(holdersOf(j.node.State, w.Broker), func(h holder) bool {
		doubtful := j.isDropped(h.Broker) || h.lender == "" && j.node.Hearings[h.Broker].Unheard
		held := h.version.StateVersion
		return h.Broker != w.Broker && (held > w.StateVersion || held == w.StateVersion && !doubtful)
	})
}

// take begins or updates a loan, or asks for the offer that it takes.
func (j *judgement) take(w claim, c *pending) {
	growth := w.Topics
	old := j.loans[w.Broker]
	if old != nil {
		growth -= old.topics
	}
	if j.topics+growth > maxTopicsInAll || old == nil && len(j.loans) >= MaxBrokers {
		j.source.overfull = true
		return
	}
	if w.Offer == nil {
		c.wanted = true
		return
	}

	c.missed = false
	j.topics += growth
	j.loans[w.Broker] = &loan{
		lender: j.answer.Peer,
		digest: w.Digest,
		topics: w.Topics,
		leads:  j.wouldLead(w.Broker),
		taken:  j.now,
		heard:  w.heard,
		until:  w.until,
	}
	j.steps = append(j.steps, newStep(j.node, w.Broker, borrow(w.Broker, j.answer.Peer, w.Offer, j.options)))
}
