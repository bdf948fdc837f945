package registry

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
)

// This file follows each contest to its end: the namesake leaves, or gets the place.

const (
	reviewEvery = 500 * time.Millisecond
	// A broker that runs registers again within this time, at the longest period that it allows.
	registersWithin = 75 * time.Second
	// A lender's report of a sign of life reaches the tables within this time.
	loanDelay = 2 * time.Second
)

// nextReviewAt returns when reviewContests has work.
func (w *writer) nextReviewAt() time.Duration {
	switch {
	case w.head.Revision() != w.reviewed:
		return 0
	case len(w.claims) == 0:
		return never
	}
	return w.nextReview
}

// reviewContests runs between batches of admin writes, so it never acts on one that may yet be undone.
func (w *writer) reviewContests(now time.Duration) {
	if now < w.nextReviewAt() {
		return
	}
	if w.started && !w.registry.detached.Load() {
		for contest := range w.head.Contests() {
			w.review(w.claimOf(contest.Namesake), contest, now)
		}
		for _, c := range w.claims {
			if _, contested := w.head.Contest(c.broker); !contested && !c.asking {
				w.dropClaim(c, "")
			}
		}
	}
	w.reviewed = w.head.Revision()
	w.nextReview = now + reviewEvery
}

func (w *writer) review(c *claim, contest event.Contest, now time.Duration) {
	if now-c.heard > c.timeout {
		w.dropClaim(c, event.ContestLeft)
		return
	}
	if c.asking {
		return
	}

	retirements := w.head.Retirements(contest.Master)
	retired := c.retirements != nil && *c.retirements != retirements && retirements != [2]string{}
	c.retirements = &retirements
	if retired {
		contest.Proven = false // a master that still runs will prove it again
		delete(w.closedMasters, contest.Master.Name)
	}

	rival, hasRival := w.head.Rival(c.broker)
	if !hasRival {
		w.reviewAbsence(c, contest, now)
		return
	}
	c.rival = rival
	c.absent = false
	contest.Master = rival.Broker
	contest.MasterFirstSeen = rival.FirstSeen
	if rival.Lender != "" && !retired && rival.LastSeen.Sub(contest.Since) > loanDelay {
		contest.Proven = true
	}
	w.decide(event.Caller{}, projections.SetContest{Contest: contest})

	switch {
	case contest.Proven || rival.Lender != "" || c.last == nil:
	case retired:
		w.ask(c)
	case c.hasAnswer(rival.Broker, now) && c.answer == probe.DoesNotAnswer:
		req, whole := c.registration()
		w.replace(req, whole, rival)
		w.dropClaim(c, event.ContestAdmitted)
	}
}

// reviewAbsence follows a contest in which nobody stands in the namesake's way.
func (w *writer) reviewAbsence(c *claim, contest event.Contest, now time.Duration) {
	if !c.absent {
		c.absent = true
		c.absentAt = now
	}
	if !w.isKeptFrom(c.broker, contest, c) {
		w.admitNamesake(c)
		return
	}
	if closed, mayRun := w.closedRival(c.broker); mayRun && !contest.Proven && !c.hasAnswer(closed.Broker, now) {
		c.rival = closed
		w.ask(c)
	}
}

// isKeptFrom reports whether the place of an absent master is still kept from its namesake. c may be nil.
func (w *writer) isKeptFrom(b event.Broker, contest event.Contest, c *claim) bool {
	becameSlave := b.ID != event.MasterID && b.Cluster == contest.Master.Cluster
	if becameSlave || w.head.Belongs(b) {
		return false
	}
	var absence time.Duration
	if c != nil && c.absent {
		absence = w.now() - c.absentAt
	}
	if contest.Proven {
		return absence < projections.PlaceKeptFor
	}

	// Only its connection has ended, so it keeps its place for as long as it answers.
	closed, mayRun := w.closedRival(b)
	if c == nil || !mayRun {
		return false
	}
	return !c.hasAnswer(closed.Broker, w.now()) || c.answer == probe.Answers
}

func (w *writer) admitNamesake(c *claim) {
	_, isRouted := w.head.BrokerNamed(c.broker.Cluster, c.broker.Addr, c.broker.Name)
	closed, mayRun := w.closedRival(c.broker)
	switch {
	case c.last == nil || isRouted:
		delete(w.closedMasters, c.broker.Name) // so that its next registration is taken
	case mayRun:
		req, whole := c.registration()
		w.replace(req, whole, closed)
	default:
		w.register(c.registration())
	}
	w.dropClaim(c, event.ContestAdmitted)
}

// dropClaim forgets a claim, and ends its contest if it has one.
func (w *writer) dropClaim(c *claim, why event.ContestEnd) {
	w.failWaiting(c, errWithdrawn)
	w.forgetTopics(c)
	delete(w.claims, keyOf(c.broker))
	if contest, contested := w.head.Contest(c.broker); contested {
		w.decide(event.Caller{}, projections.SetContest{Contest: contest, Ended: why})
	}
}

// noteAccepted follows a registration that went into the tables.
func (w *writer) noteAccepted(req Request, b event.Broker) {
	req.Conn.noteID(b)
	delete(w.formerMasters, keyOf(b))
	if b.ID == event.MasterID {
		delete(w.closedMasters, b.Name)
	}
	if c := w.claims[keyOf(b)]; c != nil {
		w.dropClaim(c, event.ContestAdmitted)
	}
	for _, contest := range w.head.ContestsOver(b.Name) {
		if contest.Master == b {
			contest.Proven = true
			w.decide(req.Caller, projections.SetContest{Contest: contest})
		}
	}
}

// hearClaim takes the heartbeat of a broker that has no lease. A namesake's lease may be shorter than its period.
func (w *writer) hearClaim(req Request, c projections.Heartbeat) {
	if known := w.claims[BrokerKey{Cluster: c.Cluster, Addr: c.Addr, Name: c.Name}]; known != nil {
		known.heard = max(known.heard, req.readAt)
	}
}

// awaitsProof reports whether a registration of the broker would prove a contest.
func (w *writer) awaitsProof(b event.Broker) bool {
	for _, contest := range w.head.ContestsOver(b.Name) {
		if contest.Master == b && !contest.Proven {
			return true
		}
	}
	return false
}

// withdraw handles the unregistration of a broker that may have a claim.
func (w *writer) withdraw(b event.Broker) {
	if w.closedMasters[b.Name].Addr == b.Addr {
		delete(w.closedMasters, b.Name)
	}
	delete(w.formerMasters, keyOf(b))
	if c := w.claims[keyOf(b)]; c != nil {
		w.leave(c, false)
	}
}

// closeClaims handles the end of a connection.
func (w *writer) closeClaims(conn *Conn, ourDoing bool) {
	conn.ended = true
	for _, c := range w.claims {
		if c.conn == conn {
			w.leave(c, ourDoing)
		}
	}
}

// leave ends a claim whose broker has gone. Its contest lasts while its lease does if the close was our doing, or if it
// keeps the place of an absent master: the namesake may be back first.
func (w *writer) leave(c *claim, ourDoing bool) {
	contest, _ := w.head.Contest(c.broker)
	_, masterIsRouted := w.head.Rival(c.broker)
	keepsPlace := contest.Proven && !masterIsRouted
	if !ourDoing && !keepsPlace {
		w.dropClaim(c, event.ContestLeft)
		return
	}
	w.failWaiting(c, errWithdrawn)
	w.forgetTopics(c)
	c.conn = nil
}
