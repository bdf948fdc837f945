package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/remoting"
)

// This file decides on a registration that claims the place of another broker. contests.go has what follows.

// Limits on what newcomers can make the writer hold.
const (
	maxClaims        = 2_000
	maxClaimsPerName = 8
	maxClaimedTopics = 1_000_000 // in all claims; a namesake beyond this is admitted only when it next registers
)

// errWithdrawn answers a registration whose broker left while it waited.
var errWithdrawn = errors.New("the broker unregistered or disconnected")

// places is what the writer knows, beyond the tables, of brokers that want a master's place or have lost it.
type places struct {
	claims        map[BrokerKey]*claim
	claimedTopics int    // in all claims
	reviewed      uint64 // the revision at the last review of the contests
	nextReview    time.Duration

	formerMasters map[BrokerKey]formerMaster
	closedMasters map[string]closedMaster // by name
	forgotAt      time.Duration           // when those two were last cleared of old entries

	probe   func(context.Context, event.Live) probe.Liveness
	asks    sync.WaitGroup
	running context.Context // of the asks
	cancel  context.CancelFunc
}

func newPlaces(ask func(context.Context, event.Live) probe.Liveness) *places {
	p := &places{
		claims:        map[BrokerKey]*claim{},
		formerMasters: map[BrokerKey]formerMaster{},
		closedMasters: map[string]closedMaster{},
		probe:         ask,
	}
	p.running, p.cancel = context.WithCancel(context.Background())
	return p
}

// stopAsking ends the asks that are under way.
func (p *places) stopAsking() {
	p.cancel()
	p.asks.Wait()
}

// claim is a broker that wants the place of another. Either its registration waits while the other is asked, or it is
// the namesake of a contest.
type claim struct {
	broker  event.Broker
	conn    *Conn // nil until it registers, and while its contest outlasts its connection
	caller  event.Caller
	heard   time.Duration
	timeout time.Duration

	// What it has registered, so that it can be admitted without registering again. last is nil if that is not kept.
	last     *projections.Register
	topics   map[string]event.Queues
	mappings map[string]event.Mapping

	rival      event.Live // as last seen in the tables
	asking     bool
	waiting    []Request // its registrations, while asking
	answer     probe.Liveness
	answerOf   event.Broker // who was last asked
	answeredAt time.Duration

	absent      bool // the master has left the tables, at absentAt
	absentAt    time.Duration
	retirements *[2]string // as last seen in the tables
}

// rivalOf returns whom a broker's registration has to be weighed against. In a contest, isKeptFrom judges an absence.
func (w *writer) rivalOf(b event.Broker) (event.Live, bool) {
	rival, found := w.head.Rival(b)
	if _, contested := w.head.Contest(b); found || contested {
		return rival, found
	}
	return w.closedRival(b)
}

type decision int

const (
	admit    decision = iota
	replace           // admit it, because its rival does not answer
	giveBack          // admit it, because its rival had taken its place
	await             // the rival is being asked
	keepOut
)

func (w *writer) decideClaim(req Request, c projections.Register, rival event.Live, hasRival bool) decision {
	b := c.Broker
	known := w.claims[keyOf(b)]
	contest, contested := w.head.Contest(b)
	switch {
	case known != nil && known.asking:
		return await
	case !hasRival && w.isPlaceKept(c, known):
		return keepOut
	case !hasRival, w.isElection(req.Conn, c, rival):
		return admit
	case w.mayReturn(req.Conn, b, rival):
		return giveBack
	case contest.Proven, rival.Lender != "":
		// A borrowed master is one that this node cannot reach, so its silence would prove nothing.
		return keepOut
	case known == nil || !known.hasAnswer(rival.Broker, w.now()):
		return await
	case known.answer == probe.Answers, known.answer == probe.CannotTell && contested:
		return keepOut
	}
	return replace
}

// isPlaceKept reports whether a registration must stay out although no master is in its way. known may be nil.
func (w *writer) isPlaceKept(c projections.Register, known *claim) bool {
	contest, contested := w.head.Contest(c.Broker)
	if !contested {
		_, kept := w.keptFromCluster(c.Broker)
		return kept
	}
	wasElected := known != nil && known.rival.Addr != "" && outranks(c, known.rival)
	return !wasElected && w.isKeptFrom(c.Broker, contest, known)
}

// isElection reports whether the brokers have settled the matter among themselves. Decide compares their stateVersions.
func (w *writer) isElection(conn *Conn, c projections.Register, rival event.Live) bool {
	if l := w.leases.held[keyOf(rival.Broker)]; l != nil && l.conn == conn {
		return true // one program, which has changed its address
	}
	if rival.Cluster != c.Broker.Cluster {
		return false
	}
	// Candidates share the id -1, so the winner may have been pushed out of the group a moment ago.
	lastID, wasMember := conn.lastIDs[keyOf(c.Broker)]
	isDeposed := wasMember && c.Lease.DataVersion.StateVersion < rival.DataVersion.StateVersion
	return outranks(c, rival) || wasMember && lastID != event.MasterID || isDeposed
}

func outranks(c projections.Register, rival event.Live) bool {
	return c.Broker.Cluster == rival.Cluster && c.Lease.DataVersion.StateVersion > rival.DataVersion.StateVersion
}

// keptFromCluster returns a contest that keeps a name for an absent master of another cluster than the broker's.
func (w *writer) keptFromCluster(b event.Broker) (event.Contest, bool) {
	for _, contest := range w.head.ContestsOver(b.Name) {
		master := contest.Master
		if contest.Proven && master.Cluster != b.Cluster && master.Addr != b.Addr && w.head.Group(b.Name) == nil {
			return contest, true
		}
	}
	return event.Contest{}, false
}

// registerOrClaim handles a registration. If it waits, it will be handled again.
func (w *writer) registerOrClaim(req Request, c projections.Register) (outcome event.Payload, waits bool) {
	if c.Broker.ID == event.MasterID {
		c.Lease.FirstSeen = w.firstSeen(c.Broker)
	}
	rival, hasRival := w.rivalOf(c.Broker)
	ruling := w.decideClaim(req, c, rival, hasRival)
	switch ruling {
	case admit:
		return w.register(req, c), false
	case replace:
		return w.replace(req, c, rival), false
	case giveBack:
		return w.giveBack(req, c, rival), false
	}

	known := w.claimOf(c.Broker)
	if known == nil {
		reason := fmt.Sprintf("%s has this name, "+
			"and this node follows at most %d other claims to one name and %d in all",
			rival.Addr, maxClaimsPerName, maxClaims)
		return w.refuseClaim(req, c.Broker, rival.Addr, reason), false
	}
	known.broker = c.Broker
	known.conn = req.Conn
	known.caller = req.Caller
	known.heard = req.readAt
	known.timeout = projections.LeaseLength(c.Lease, w.leases.defaultTimeout)
	if hasRival {
		known.rival = rival
	}
	if ruling == await {
		known.waiting = append(known.waiting, req)
		w.ask(known)
		return nil, true
	}

	w.keep(known, c)
	contest, contested := w.head.Contest(c.Broker)
	if !contested {
		contest = newContest(c.Broker, c.Lease.From, rival)
		if other, kept := w.keptFromCluster(c.Broker); kept {
			contest.Master = other.Master
			contest.MasterFirstSeen = other.MasterFirstSeen
			contest.Proven = true
		}
		w.decide(req.Caller, projections.SetContest{Contest: contest})
	}
	return w.refuseClaim(req, c.Broker, contest.Master.Addr, keptOutReason(contest, hasRival)), false
}

func newContest(namesake event.Broker, from string, master event.Live) event.Contest {
	return event.Contest{
		Namesake:        namesake,
		From:            from,
		Master:          master.Broker,
		MasterFirstSeen: master.FirstSeen,
		Since:           time.Now(),
	}
}

func keptOutReason(contest event.Contest, masterIsRouted bool) string {
	master := contest.Master
	if masterIsRouted {
		return fmt.Sprintf("the name %s belongs to the running broker at %s, of cluster %s; "+
			"give this broker another brokerName, or stop that one", master.Name, master.Addr, master.Cluster)
	}
	return fmt.Sprintf("the name %s is kept for the broker at %s for up to %s, while it restarts; "+
		"if it will not return, run routelog retire", master.Name, master.Addr, words.Lasting(projections.PlaceKeptFor))
}

func (w *writer) refuseClaim(req Request, b event.Broker, sitting, reason string) event.Payload {
	return w.decide(req.Caller, projections.Refuse{
		Code:    int32(remoting.RegisterBroker),
		Reason:  reason,
		Broker:  b,
		Sitting: sitting,
	})
}

// claimOf returns a broker's claim, which it makes if the limits allow.
func (w *writer) claimOf(b event.Broker) *claim {
	if known := w.claims[keyOf(b)]; known != nil {
		return known
	}
	_, contested := w.head.Contest(b)
	if !contested && (len(w.claims) >= maxClaims || len(w.head.ContestsOver(b.Name)) >= maxClaimsPerName) {
		return nil
	}
	made := &claim{broker: b, heard: w.now(), timeout: w.leases.defaultTimeout}
	w.claims[keyOf(b)] = made
	return made
}

// keep adds a registration to its claim. As in the tables, a body only adds.
func (w *writer) keep(known *claim, c projections.Register) {
	if w.claimedTopics-len(known.topics)+max(len(known.topics), c.TopicCount()) > maxClaimedTopics {
		w.forgetTopics(known)
		return
	}
	if known.last == nil {
		known.topics = map[string]event.Queues{}
		known.mappings = map[string]event.Mapping{}
	}
	w.claimedTopics -= len(known.topics)
	for _, topic := range c.AllTopics() {
		known.topics[topic.Name] = topic.Queues
	}
	w.claimedTopics += len(known.topics)
	for _, mapping := range c.Mappings {
		if _, named := known.topics[mapping.Topic]; named {
			known.mappings[mapping.Topic] = mapping
		}
	}

	c = c.WithoutTopics()
	c.Mappings = nil
	known.last = &c
}

func (p *places) forgetTopics(known *claim) {
	p.claimedTopics -= len(known.topics)
	known.last = nil
	known.topics = nil
	known.mappings = nil
}

// registration returns all that the broker has registered, as one request.
func (c *claim) registration() (Request, projections.Register) {
	whole := *c.last
	if whole.Broker.ID == event.MasterID {
		whole.Lease.FirstSeen = time.Now()
	}
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		whole.Topics = append(whole.Topics, projections.TopicConfig{Name: name, Queues: c.topics[name]})
		if mapping, ok := c.mappings[name]; ok {
			whole.Mappings = append(whole.Mappings, mapping)
		}
	}
	return Request{Caller: c.caller, Conn: c.conn, readAt: c.heard}, whole
}

// firstSeen returns the Lease.FirstSeen of a master that joins. One that returns to its kept place keeps its own.
func (w *writer) firstSeen(b event.Broker) time.Time {
	for _, contest := range w.head.ContestsOver(b.Name) {
		if contest.Master == b {
			return contest.MasterFirstSeen
		}
	}
	return time.Now()
}

// registerTopic handles request 217. It names only groups, so a namesake's would reach the master's routes. For a
// contested name it must therefore come on a member's connection.
func (w *writer) registerTopic(req Request, c projections.RegisterTopic) event.Payload {
	for _, q := range c.Queues {
		if len(w.head.ContestsOver(q.Group)) > 0 && !req.Conn.carries(q.Group) {
			reason := "two brokers claim the name " + q.Group + ", and this connection is not that of the routed one"
			return w.decide(req.Caller, projections.Refuse{Code: req.Code, Reason: reason, Topic: c.Topic})
		}
	}
	return w.decide(req.Caller, c)
}
