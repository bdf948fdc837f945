// Package health holds every rule about what is wrong with a node, its brokers and their topics.
//
// Check reads a View and returns a Report. It reads no clock and does no I/O. The commands, the metrics,
// the process log and the console all show the same Report, so they cannot disagree.
//
// A false alarm is as much a fault as a missed one. What an operator chose, such as a drain or a clean
// stop, is only Info, as long as it costs no application its topic.
package health

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// DefaultForgetAfter is how long a broker that has gone is reported, unless the node is told otherwise.
const DefaultForgetAfter = 24 * time.Hour

// Severity says how serious a finding is.
type Severity string

// The severities.
const (
	Info     Severity = "info"     // an accepted state of affairs
	Warning  Severity = "warning"  // someone should look
	Critical Severity = "critical" // producers or consumers fail now
)

// Severities returns every severity, most serious first.
func Severities() []Severity { return []Severity{Critical, Warning, Info} }

// CompareSeverities puts the more serious first.
func CompareSeverities(a, b Severity) int {
	if a == b {
		return 0
	}
	return slices.Index(Severities(), a) - slices.Index(Severities(), b)
}

// Finding is one thing that is wrong, or worth knowing. Its Code, Subject and Part identify it.
type Finding struct {
	Code     Code      `json:"code"` // stable; docs/findings.md lists the codes
	Severity Severity  `json:"severity"`
	Subject  string    `json:"subject"` // a broker, a group, a topic, a peer, a file, or "node"
	Text     string    `json:"text"`    // what is wrong
	Cost     string    `json:"cost"`    // what that does to producers, consumers or history
	Remedy   string    `json:"remedy"`  // sentences; each further line is a command to paste
	Since    time.Time `json:"since"`   // the earliest time at which it is known to have held

	// Topics holds the first 50 topics of a finding about topics that have lost queues. TopicCount counts them all.
	Topics     []string `json:"topics,omitempty"`
	TopicCount int      `json:"topicCount,omitempty"`

	// These are for the node's own use, and are not sent over HTTP.
	Part   string       `json:"-"` // tells apart several findings of one code and subject
	Group  string       `json:"-"` // the group that it is about, if there is one
	Broker event.Broker `json:"-"` // the broker that it is about, if there is one
}

// Report is the judgement of one View.
type Report struct {
	Findings []Finding // most serious first; at most MaxPerCode of one code and severity
	Tallies  []Tally   // most serious first; they also count what Findings leaves out
	Brokers  []Broker  // the routed brokers by name and id, then the lost brokers
}

// MaxPerCode bounds the findings that a Report lists for one code and severity.
const MaxPerCode = 50

// Tally counts the findings of one code and severity.
type Tally struct {
	Code     Code
	Severity Severity
	Count    int
}

// Omitted returns how many of the counted findings the Report does not list.
func (t Tally) Omitted() int { return max(0, t.Count-MaxPerCode) }

// Well reports whether no finding is a warning or worse.
func (r Report) Well() bool {
	return !slices.ContainsFunc(r.Tallies, func(t Tally) bool { return t.Severity != Info })
}

// Count returns how many findings have the code, listed or not.
func (r Report) Count(code Code) int {
	total := 0
	for _, t := range r.Tallies {
		if t.Code == code {
			total += t.Count
		}
	}
	return total
}

// Broker is the condition of one broker that is routed or lost.
type Broker struct {
	event.Broker
	LastSeen  time.Time
	Silence   time.Duration // since LastSeen
	Unheard   time.Duration // the part of Silence in which this node was listening
	Silent    bool          // routed, and Unheard is longer than for any healthy broker
	Recovered bool          // routed, and not heard from since the node started
	Borrowed  bool          // routed, and heard only through a peer
	Loss      *Loss         // nil while it is routed
}

// Loss says how a broker left without unregistering.
type Loss struct {
	At     time.Time
	Cause  string // completes "It ...", as in "lost its connection"
	Topics int    // how many its group had
}
