package probe

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// This file is what nodes tell each other about their probes. A node reports only its own probes, so two nodes cannot
// keep a suspicion alive by repeating it to each other.

const (
	// Peers are asked at least once a second. A peer's reports count for this long.
	reportsCountFor = 3 * time.Second
	// A node probes at most this many masters, so no true question or list of reports is longer.
	maxAsked = 10_000
	// A peer's silence of a master is cut to this, so that it cannot overflow a Duration.
	maxSilentMillis = 1 << 40
)

// Result is what a node's probes show of a master.
type Result string

// The results.
const (
	ResultAnswers Result = "answers" // it answers well, and is not suspect
	ResultFails   Result = "fails"   // it has given no good answer for half of SuspectAfter
	// It has answered before, it is suspect, and the node does not doubt its own network.
	ResultSuspect Result = "suspect"
)

// Report is what a node tells its peers about one master.
type Report struct {
	Broker event.Broker `json:"broker"`
	Result Result       `json:"result"`
	Cause  string       `json:"cause,omitempty"`  // of a suspicion
	Speaks bool         `json:"speaks,omitempty"` // it fails, but is alive on its registration connection

	SendFault event.SendFault `json:"sendFault,omitempty"` // of a suspicion

	Answered     bool  `json:"answered,omitempty"`     // it has answered the node before
	SilentMillis int64 `json:"silentMillis,omitempty"` // since a suspect's last good answer
}

// peerReports is a peer's last answer.
type peerReports struct {
	peer     string
	at       time.Duration
	byBroker map[event.Broker]Report
}

// peerView sums up the peers' reports on one master.
type peerView struct {
	answers  bool // a peer gets good answers
	fails    bool // a peer does not
	speaks   bool // a peer that gets none hears it on its registration connection
	answered bool // it has answered a peer before

	suspectedBy string // the first peer that suspects it, if there is one
	suspicion   Report // that peer's report
}

// suspects reports whether a peer suspects the master, and none gets good answers from it.
func (v peerView) suspects() bool { return v.suspectedBy != "" && !v.answers }

// hear replaces what a peer has reported.
func (r *rules) hear(peer string, reports []Report, now time.Duration) {
	heard := peerReports{peer: peer, at: now, byBroker: map[event.Broker]Report{}}
	for _, report := range reports[:min(len(reports), maxAsked)] {
		report.Cause = excerpt(report.Cause)
		if !slices.Contains([]event.SendFault{event.FaultFlush, event.FaultSlave, ""}, report.SendFault) {
			report.SendFault = event.FaultStore // a later release may know more kinds
		}
		heard.byBroker[report.Broker] = report
	}
	r.peers = slices.DeleteFunc(r.peers, func(p peerReports) bool {
		return p.peer == peer || now-p.at > reportsCountFor
	})
	r.peers = append(r.peers, heard)
	slices.SortFunc(r.peers, func(a, b peerReports) int { return cmp.Compare(a.peer, b.peer) })
}

func (r *rules) viewOf(b event.Broker, now time.Duration) peerView {
	var view peerView
	for _, p := range r.peers {
		report := p.byBroker[b]
		if now-p.at > reportsCountFor {
			continue
		}
		view.answers = view.answers || report.Result == ResultAnswers
		view.fails = view.fails || report.Result == ResultFails || report.Result == ResultSuspect
		view.answered = view.answered || report.Answered
		view.speaks = view.speaks || report.Speaks
		if report.Result == ResultSuspect && view.suspectedBy == "" {
			view.suspectedBy = p.peer
			view.suspicion = report
		}
	}
	if view.suspicion.SendFault != "" {
		view.answers = false // a peer whose probes store nothing does not see that fault
	}
	return view
}

// consultPeers brings the peers' views up to date. A master that is new to us has answered before if it has answered a
// peer. That no longer counts once it turns out to answer the peers and not us: then only our way to it is closed.
func (r *rules) consultPeers(now time.Duration) {
	for _, m := range r.order {
		m.peers = r.viewOf(m.broker, now)
		switch {
		case m.answered:
		case m.peers.answers && r.isFailing(m, now):
			m.answeredEarlier = false
		case m.peers.answered && !r.isLate(m, now):
			m.answeredEarlier = true
		}
	}
}

// question returns the masters that our own probes do not show to be well.
func (r *rules) question(now time.Duration) []event.Broker {
	var asked []event.Broker
	for _, m := range r.order {
		if !r.isWell(m, now) && len(asked) < maxAsked {
			asked = append(asked, m.broker)
		}
	}
	return asked
}

func (r *rules) isWell(m *master, now time.Duration) bool {
	return m.probed() && m.answered && !m.suspect && !r.isLate(m, now)
}

// reports answers a peer's question. It adds every suspect, because the peer may be about to borrow one. Just after our
// own pause it calls no master well, since our clock has skipped the time in which one may have hung.
func (r *rules) reports(s *projections.State, asked []event.Broker, now time.Duration, justWoke bool) []Report {
	wanted := map[event.Broker]bool{}
	for _, b := range asked {
		wanted[b] = true
	}

	var reports []Report
	for _, m := range r.order {
		b := m.broker
		suspicion, suspect := s.Suspicion(b.Name)
		report := Report{Broker: b, Speaks: m.speaks, Answered: m.judged()}
		switch {
		case suspect && m.judged() && suspicion.Restraint != event.RestraintMajority && !m.fromPeer:
			report.Result = ResultSuspect
			report.Cause = suspicion.Cause
			report.SendFault = suspicion.SendFault
			report.SilentMillis = (now - m.lastGood).Milliseconds()
		case !wanted[b] || !m.probed():
			continue
		case r.isLate(m, now):
			report.Result = ResultFails
		case r.isWell(m, now) && !justWoke:
			report.Result = ResultAnswers
		default:
			continue
		}
		reports = append(reports, report)
	}
	return reports
}

// peersSuspicion returns the command that makes the peers' suspicion ours.
func (r *rules) peersSuspicion(b event.Broker, view peerView, wall time.Time) projections.Suspect {
	return projections.Suspect{
		Suspicion: event.Suspicion{
			Broker:    b,
			Since:     wall,
			Cause:     cmp.Or(view.suspicion.Cause, causeSilent) + ", as the peer " + view.suspectedBy + " reports",
			SendFault: view.suspicion.SendFault,
			Restraint: r.modeRestraint(),
			Exempt:    r.Exempt,
		},
		Silent: time.Duration(min(max(0, view.suspicion.SilentMillis), maxSilentMillis)) * time.Millisecond,
	}
}

// followPeers judges a suspect about which our own probes say nothing: we may not dial it, or it has never answered us.
// If the peers fall silent, the suspicion stands until the master is heard again.
func (r *rules) followPeers(
	s *projections.State, m *master, suspicion event.Suspicion, wall time.Time,
) projections.Command {
	b := suspicion.Broker
	live, _ := s.BrokerNamed(b.Cluster, b.Addr, b.Name)
	if m.peers.suspects() || m.unsupportedSince.IsZero() && (m.probed() || m.peers.fails) {
		m.unsupportedSince = wall
	}

	switch {
	case m.peers.answers:
		return projections.Clear{Broker: b, Reason: event.ClearAnswered}
	case m.unsupportedSince.IsZero(), live.LastSeen.After(m.unsupportedSince.Add(reportsCountFor)):
		return projections.Clear{Broker: b, Reason: event.ClearUnprobed}
	case m.peers.suspects(), suspicion.Restraint != event.RestraintMajority:
		return r.revision(suspicion, r.modeRestraint())
	}
	return r.revision(suspicion, suspicion.Restraint)
}
