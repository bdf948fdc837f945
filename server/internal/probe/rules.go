package probe

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	goodAnswersToClear = 3
	// A master that is suspected again within relapseWindow must answer for longer, but never for over longestProbation.
	relapseWindow    = 10 * time.Minute
	longestProbation = time.Minute
	// Brokers register every 30 s, or every 60 s at most.
	registrationGrace = 90 * time.Second
)

// Settings are the operator's choices that the rules need.
type Settings struct {
	Observe      bool // change no route
	SuspectAfter time.Duration
	Exempt       []string
	MaxProbed    int
}

// outcome is how one probe ended. The zero value is a good answer.
type outcome struct {
	cause  string // for people; empty if the answer was good
	reason Reason // set if the cause is how the broker or this node is set up
}

// master is what the rules know of one master. Times are readings of the clock that skips our own pauses.
type master struct {
	from     string // the host that it registered from
	dialled  bool
	skipped  Reason // why it is not dialled
	addedAt  time.Duration
	answered bool          // it has answered well before
	lastGood time.Duration // or addedAt
	last     outcome

	streak      int           // good answers in a row
	steadySince time.Duration // its first good answer after a long gap
	suspect     bool
	clearedAt   time.Duration
	probation   time.Duration // how long it must answer before its suspicion ends
	wasCleared  bool
}

// probed reports whether its probes say something about its health.
func (m *master) probed() bool {
	return m.dialled && m.last.reason != Forbidden && m.last.reason != Denied
}

// cluster counts a cluster's probed masters.
type cluster struct {
	probed  int
	failing int // no good answer for SuspectAfter
	late    int // none for half of that

	// The masters of a node that is cut off fall silent, and come back, some seconds apart. So no master is newly
	// withheld from when most are late until SuspectAfter after that.
	doubtUntil    time.Duration
	majoritySince time.Duration
}

func (c *cluster) majority() bool { return 2*c.failing > c.probed }

// rules decide who is suspect. They have no clock, I/O or goroutine.
type rules struct {
	Settings
	masters  map[event.Broker]*master
	order    []event.Broker // the keys of masters, by name
	clusters map[string]*cluster

	good, failed uint64
}

func newRules(settings Settings) *rules {
	return &rules{Settings: settings, masters: map[event.Broker]*master{}, clusters: map[string]*cluster{}}
}

// follow brings the list of masters in line with the tables.
func (r *rules) follow(s *projections.State, now time.Duration) {
	known := r.masters
	r.masters = make(map[event.Broker]*master, len(known))
	r.order = r.order[:0]
	dialled := 0
	for live := range s.Brokers() {
		if live.ID != event.MasterID {
			continue
		}
		m := known[live.Broker]
		if m == nil || m.from != live.From {
			// A suspect that we recovered at our start has answered before.
			_, suspect := s.Suspicion(live.Name)
			m = &master{from: live.From, addedAt: now, lastGood: now, answered: suspect, suspect: suspect}
		}
		if m.dialled {
			dialled++
		}
		m.skipped = skipReason(live)
		r.masters[live.Broker] = m
		r.order = append(r.order, live.Broker)
	}

	// Those that are dialled keep their places, so a flood of new names cannot push them out.
	for _, b := range r.order {
		m := r.masters[b]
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

func skipReason(live event.Live) Reason {
	switch {
	case live.From != "":
		return ""
	case live.Lender != "":
		return Borrowed
	}
	return Unregistered
}

// report takes the outcome of a probe.
func (r *rules) report(m *master, o outcome, now time.Duration) {
	m.last = o
	if o.cause != "" {
		r.failed++
		m.streak = 0
		return
	}
	r.good++
	if now-m.lastGood >= r.SuspectAfter/2 {
		m.steadySince = now
	}
	m.answered = true
	m.lastGood = now
	m.streak++
}

// judge returns the commands that bring the tables in line with the probes. It is given the tables that it follows.
func (r *rules) judge(s *projections.State, now time.Duration, wall time.Time) []projections.Command {
	r.countClusters(now)
	var commands []projections.Command
	for _, b := range r.order {
		m := r.masters[b]
		suspicion, suspect := s.Suspicion(b.Name)
		r.noteSuspicion(m, suspect, now)
		silent := now - m.lastGood

		switch {
		case suspect && !m.probed():
			commands = append(commands, projections.Clear{Broker: b, Reason: event.ClearUnprobed})
		case suspect && m.streak >= goodAnswersToClear && now-m.steadySince >= m.probation && silent < r.SuspectAfter/2:
			commands = append(commands, projections.Clear{Broker: b, Reason: event.ClearAnswered})
		case suspect:
			restraint := r.revisedRestraint(suspicion, silent, now)
			if restraint != suspicion.Restraint || !slices.Equal(r.Exempt, suspicion.Exempt) {
				suspicion.Restraint = restraint
				suspicion.Exempt = r.Exempt
				commands = append(commands, projections.Suspect{Suspicion: suspicion})
			}
		case m.probed() && m.answered && silent >= r.SuspectAfter:
			suspicion = event.Suspicion{
				Broker:    b,
				Since:     wall,
				Cause:     cmp.Or(m.last.cause, causeSilent),
				Restraint: r.newRestraint(b, now),
				Exempt:    r.Exempt,
			}
			commands = append(commands, projections.Suspect{Suspicion: suspicion, Silent: silent})
		}
	}
	return commands
}

func (r *rules) noteSuspicion(m *master, suspect bool, now time.Duration) {
	switch {
	case suspect == m.suspect:
	case !suspect:
		m.clearedAt = now
		m.wasCleared = true
	case m.wasCleared && now-m.clearedAt < relapseWindow:
		m.probation = min(max(2*m.probation, r.SuspectAfter), longestProbation)
	default:
		m.probation = 0
	}
	m.suspect = suspect
}

func (r *rules) countClusters(now time.Duration) {
	for _, c := range r.clusters {
		if !c.majority() {
			c.majoritySince = now
		}
		c.probed = 0
		c.failing = 0
		c.late = 0
	}
	for b, m := range r.masters {
		if !m.probed() {
			continue
		}
		c := r.clusters[b.Cluster]
		if c == nil {
			c = &cluster{majoritySince: now}
			r.clusters[b.Cluster] = c
		}
		c.probed++
		if now-m.lastGood >= r.SuspectAfter/2 {
			c.late++
		}
		if now-m.lastGood >= r.SuspectAfter {
			c.failing++
		}
	}
	maps.DeleteFunc(r.clusters, func(_ string, c *cluster) bool { return c.probed == 0 })
	for _, c := range r.clusters {
		if 2*c.late > c.probed {
			c.doubtUntil = now + r.SuspectAfter
		}
	}
}

func (r *rules) newRestraint(b event.Broker, now time.Duration) event.Restraint {
	switch {
	case now < r.clusters[b.Cluster].doubtUntil:
		return event.RestraintMajority
	case r.Observe:
		return event.RestraintObserve
	}
	return ""
}

// revisedRestraint lifts a restraint only from a master that is still silent. It restrains a suspicion only for a true
// majority, so that a short pause of another master does not send producers back to the suspect.
func (r *rules) revisedRestraint(suspicion event.Suspicion, silent, now time.Duration) event.Restraint {
	next := r.newRestraint(suspicion.Broker, now)
	switch {
	case r.clusters[suspicion.Broker.Cluster].majority():
		return event.RestraintMajority
	case r.Observe && suspicion.Restraint == "":
		return event.RestraintObserve
	case silent >= r.SuspectAfter && next != event.RestraintMajority:
		return next
	}
	return suspicion.Restraint
}

func (r *rules) status(now time.Duration, wall time.Time) Status {
	at := func(reading time.Duration) time.Time { return wall.Add(reading - now) }
	status := Status{Mode: "on", Good: r.good, Failed: r.failed}
	if r.Observe {
		status.Mode = "observe"
	}
	for _, b := range r.order {
		m := r.masters[b]
		if reason := r.unprobedReason(m, now); reason != "" {
			status.Unprobed = append(status.Unprobed, Unprobed{Broker: b, Reason: reason, Detail: m.last.cause, Since: at(m.addedAt)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.clusters)) {
		c := r.clusters[name]
		status.Probed += c.probed
		status.Failing += c.failing
		if c.majority() {
			status.Majorities = append(status.Majorities, Majority{
				Cluster: name,
				Failing: c.failing,
				Masters: c.probed,
				Since:   at(c.majoritySince),
			})
		}
	}
	return status
}

// unprobedReason is empty for a master that can become suspect, or that it is too early to report.
func (r *rules) unprobedReason(m *master, now time.Duration) Reason {
	switch {
	case m.skipped == Borrowed: // the loan is a finding of its own
		return ""
	case m.skipped == Unregistered && now-m.addedAt < registrationGrace:
		return ""
	case !m.probed():
		return cmp.Or(m.skipped, m.last.reason)
	case !m.answered && now-m.addedAt >= r.SuspectAfter:
		return cmp.Or(m.last.reason, NeverAnswered)
	}
	return ""
}
