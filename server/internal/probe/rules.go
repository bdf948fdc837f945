package probe

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	goodAnswersToClear = 3
	// A master that is suspected again within relapseWindow must answer for longer, but never for over
	// longestProbation.
	relapseWindow    = 10 * time.Minute
	longestProbation = time.Minute
	// Brokers register every 30 s, or every 60 s at most.
	registrationGrace = 90 * time.Second
	// A master that takes seconds to name its fault is silent in between. So the fault stands this long, or until a
	// good answer.
	faultStandsFor = 15 * time.Second
)

// Settings are the operator's choices that the rules need.
type Settings struct {
	Observe      bool // change no route
	Sends        bool // probe with real sends
	SuspectAfter time.Duration
	Exempt       []string
	MaxProbed    int
}

// outcome is how one probe ended. The zero value is a good answer.
type outcome struct {
	cause  string          // for people; empty if the answer was good
	reason Reason          // set if the cause is how the broker or this node is set up
	fault  event.SendFault // set if it answered, and the cause is its own

	busy       bool
	portClosed bool // as while it shuts down
	stored     bool // it took a real send
	noSlave    bool // it took it as a SYNC_MASTER without a slave
}

// master is what the rules know of one master. Times are readings of the clock that skips our own pauses.
type master struct {
	broker   event.Broker
	from     string // the host that it registered from
	dialled  bool
	skipped  Reason // why it is not dialled
	addedAt  time.Duration
	lastGood time.Duration // or addedAt
	last     outcome

	lastFault   outcome // the last with a fault, while that stands
	lastFaultAt time.Duration
	stores      bool // its last good answer was to a real send
	disk        disk
	recovered   bool // it has not registered since our start

	answered        bool // it has answered well since our start
	answeredEarlier bool // it did so before our start, or for a peer before we knew it

	streak      int           // good answers in a row
	steadySince time.Duration // its first good answer after a long gap
	suspect     bool
	clearedAt   time.Duration
	probation   time.Duration // how long it must answer before its suspicion ends
	wasCleared  bool

	peers     peerView
	ping      ping
	speaks    bool // it fails its probes, but is alive on its registration connection
	confirmed bool // a peer has seen it fail too, and nothing has spoken against that since
	fromPeer  bool // its suspicion is a peer's, which our own probes have not borne out
	// unsupportedSince is the last time at which there was a reason to keep a suspicion that followPeers judges.
	unsupportedSince time.Time
}

// probed reports whether its probes say something about its health.
func (m *master) probed() bool {
	return m.dialled && m.last.reason != Forbidden && m.last.reason != Denied
}

// judged reports whether our own probes can make it suspect. One that hangs up on us since our start is alive, and our
// settings for TLS have changed.
func (m *master) judged() bool {
	return m.probed() && (m.answered || m.answeredEarlier && m.last.reason != HangsUp)
}

// hasFault reports whether it says why its sends fail. Then the network to it is not in doubt.
func (m *master) hasFault() bool { return m.lastFault.fault != "" }

// cause says why it fails.
func (m *master) cause() string {
	if m.hasFault() {
		return m.lastFault.cause
	}
	return cmp.Or(m.last.cause, causeSilent)
}

// rules decide who is suspect. They have no clock, I/O or goroutine.
type rules struct {
	Settings
	masters  map[event.Broker]*master
	order    []*master // the masters, by name
	clusters map[string]*cluster
	peers    []peerReports  // by address
	earlier  []event.Broker // those that answered before our start, until the first follow

	good, failed uint64
}

func newRules(settings Settings, answeredEarlier []event.Broker) *rules {
	return &rules{
		Settings: settings,
		masters:  map[event.Broker]*master{},
		clusters: map[string]*cluster{},
		earlier:  answeredEarlier,
	}
}

func (r *rules) isLate(m *master, now time.Duration) bool { return now-m.lastGood >= r.SuspectAfter/2 }

func (r *rules) isFailing(m *master, now time.Duration) bool { return now-m.lastGood >= r.SuspectAfter }

// follow brings the list of masters in line with the tables.
func (r *rules) follow(s *projections.State, now time.Duration) {
	clear(r.order)
	r.order = r.order[:0]
	dialled := 0
	for live := range s.Brokers() {
		if live.ID != event.MasterID {
			continue
		}
		m := r.masters[live.Broker]
		// One that was away at our start may have had a proxy hang up in its place, and gets another chance.
		isBack := m != nil && m.recovered && !live.Recovered && m.answeredEarlier && m.last.reason == HangsUp
		if m == nil || m.from != live.From || isBack {
			m = newMaster(s, live, now)
			r.masters[live.Broker] = m
		}
		m.recovered = live.Recovered
		if m.dialled {
			dialled++
		}
		m.skipped = skipReason(live)
		r.order = append(r.order, m)
	}
	if len(r.masters) > len(r.order) {
		clear(r.masters)
		for _, m := range r.order {
			r.masters[m.broker] = m
		}
	}

	for _, b := range r.earlier {
		if m := r.masters[b]; m != nil {
			m.answeredEarlier = true
		}
	}
	r.earlier = nil

	// Those that are dialled keep their places, so a flood of new names cannot push them out.
	for _, m := range r.order {
		switch {
		case m.dialled || m.skipped != "":
		case dialled < r.MaxProbed:
			m.dialled = true
			m.addedAt = now
			m.lastGood = now
			dialled++
		default:
			m.skipped = TooMany
		}
	}
}

// newMaster takes over what the tables say of a master: our restart is no reason to doubt it.
func newMaster(s *projections.State, live event.Live, now time.Duration) *master {
	suspicion, suspect := s.Suspicion(live.Name)
	return &master{
		broker:      live.Broker,
		from:        live.From,
		addedAt:     now,
		lastGood:    now,
		suspect:     suspect,
		confirmed:   suspect && suspicion.Restraint == "",
		lastFault:   outcome{cause: suspicion.Cause, fault: suspicion.SendFault},
		lastFaultAt: now,
		disk:        disk{refuses: suspicion.SendFault == event.FaultStore, readAt: now},
	}
}

func skipReason(live event.Live) Reason {
	switch {
	case live.Lender != "":
		return Borrowed
	case live.From == "":
		return Unregistered
	}
	return ""
}

// report takes the outcome of a probe.
func (r *rules) report(m *master, o outcome, now time.Duration) {
	switch {
	case o.cause == "" && !o.stored && m.disk.refuses && now-m.disk.readAt < diskPatience:
		o = outcome{fault: event.FaultStore, cause: m.disk.cause()}
	case o.noSlave && m.suspect && m.lastFault.fault == event.FaultSlave:
		// A missing slave costs producers no time, so it begins no suspicion. But a master that has given up on its
		// frozen slave is not well yet.
		o = m.lastFault
	}
	m.last = o
	if o.fault != "" {
		m.answered = true
		m.lastFault = o
		m.lastFaultAt = now
	}
	if o.cause != "" {
		r.failed++
		m.streak = 0
		return
	}
	r.good++
	if r.isLate(m, now) {
		m.steadySince = now
	}
	m.answered = true
	m.lastGood = now
	m.lastFault = outcome{}
	m.stores = o.stored
	m.streak++
	m.ping = ping{}
}

// judge returns the commands that bring the tables in line with the probes. It is given the tables that it follows.
func (r *rules) judge(s *projections.State, now time.Duration, wall time.Time) []projections.Command {
	r.consultPeers(now)
	r.countClusters(now)
	var commands []projections.Command
	for _, m := range r.order {
		b := m.broker
		if now-m.lastFaultAt > max(faultStandsFor, r.SuspectAfter) {
			m.lastFault = outcome{}
		}
		suspicion, suspect := s.Suspicion(b.Name)
		r.noteSuspicion(m, suspect, now)
		r.weighEvidence(s, b, m, now, wall)

		var command projections.Command
		switch {
		case !suspect && m.last.portClosed && s.Group(b.Name).Wiped:
			// It is being restarted. A 4.x broker closes its port long before it unregisters.
		case !suspect:
			command = r.judgeUnsuspected(b, m, now, wall)
		case m.judged():
			command = r.judgeSuspect(m, suspicion, now)
		default:
			command = r.followPeers(s, m, suspicion, wall)
		}
		if command != nil {
			commands = append(commands, command)
		}
	}
	return commands
}

// judgeUnsuspected returns the command that begins a suspicion, or nil.
func (r *rules) judgeUnsuspected(b event.Broker, m *master, now time.Duration, wall time.Time) projections.Command {
	switch {
	case m.stores && !m.hasFault() && now-m.lastGood < r.SuspectAfter+r.SuspectAfter/20:
		// At default settings, the reply that names a stalled flush is due just now.
	case m.judged() && r.isFailing(m, now):
		suspicion := event.Suspicion{
			Broker:    b,
			Since:     wall,
			Cause:     m.cause(),
			SendFault: m.lastFault.fault,
			Restraint: r.newRestraint(b, m, now),
			Exempt:    r.Exempt,
		}
		return projections.Suspect{Suspicion: suspicion, Silent: now - m.lastGood}
	case m.peers.suspects() && (!m.probed() || !m.answered):
		m.fromPeer = true
		return r.peersSuspicion(b, m.peers, wall)
	}
	return nil
}

// judgeSuspect returns the command that ends or revises a suspicion by our own probes, or nil.
func (r *rules) judgeSuspect(m *master, suspicion event.Suspicion, now time.Duration) projections.Command {
	if m.streak >= goodAnswersToClear && now-m.steadySince >= m.probation && !r.isLate(m, now) {
		return projections.Clear{Broker: suspicion.Broker, Reason: event.ClearAnswered}
	}
	if r.isFailing(m, now) {
		m.fromPeer = false
		if suspicion.SendFault != m.lastFault.fault {
			suspicion.SendFault = m.lastFault.fault
			suspicion.Cause = m.cause()
			suspicion.Restraint = r.revisedRestraint(suspicion, m, now)
			return projections.Suspect{Suspicion: suspicion}
		}
	}
	return r.revision(suspicion, r.revisedRestraint(suspicion, m, now))
}

// revision returns the command that gives a suspicion a restraint and our exempt topics, or nil if it has them.
func (r *rules) revision(suspicion event.Suspicion, restraint event.Restraint) projections.Command {
	if restraint == suspicion.Restraint && slices.Equal(r.Exempt, suspicion.Exempt) {
		return nil
	}
	suspicion.Restraint = restraint
	suspicion.Exempt = r.Exempt
	return projections.Suspect{Suspicion: suspicion}
}

func (r *rules) noteSuspicion(m *master, suspect bool, now time.Duration) {
	switch {
	case suspect == m.suspect:
	case !suspect:
		m.clearedAt = now
		m.wasCleared = true
		m.fromPeer = false
		m.unsupportedSince = time.Time{}
	case m.wasCleared && now-m.clearedAt < relapseWindow:
		m.probation = min(max(2*m.probation, r.SuspectAfter), longestProbation)
	default:
		m.probation = 0
	}
	m.suspect = suspect
}
