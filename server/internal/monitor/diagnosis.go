package monitor

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/query"
)

// Severity says how grave a HealthFinding is.
type Severity string

// The severities.
const (
	SeverityInfo     Severity = "info"     // an accepted state of affairs, such as a drain
	SeverityWarning  Severity = "warning"  // someone should look
	SeverityCritical Severity = "critical" // producers or consumers fail
)

// Diagnosis is what is wrong at a moment.
type Diagnosis struct {
	query.Moment
	Well     bool            `json:"well"`     // no finding is a warning or worse
	Findings []HealthFinding `json:"findings"` // gravest first
	Omitted  []Omission      `json:"omitted"`  // what Findings leaves out
}

// HealthFinding is one thing that is wrong, or worth knowing.
type HealthFinding struct {
	Code     string    `json:"code"` // stable; docs/findings.md lists the codes
	Severity Severity  `json:"severity"`
	Subject  string    `json:"subject"` // a broker, a group, a topic, a peer, a file, or "node"
	Text     string    `json:"text"`    // what is wrong
	Cost     string    `json:"cost"`    // what that does to producers, consumers or history
	Remedy   string    `json:"remedy"`  // sentences; each further line is a command to paste
	Since    time.Time `json:"since"`   // the earliest time at which it is known to have held
}

// Omission counts the findings of one code and severity that were too many to list.
type Omission struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Count    int      `json:"count"`
}

// LostBroker is a broker that went without unregistering, and has not returned.
type LostBroker struct {
	event.Broker
	Role         query.Role `json:"role"`   // that it had
	Topics       int        `json:"topics"` // that its group had
	LastSeen     time.Time  `json:"lastSeen"`
	SilentMillis int64      `json:"silentMillis"`
	LostAt       time.Time  `json:"lostAt"`
	Cause        string     `json:"cause"` // completes "It ...", as in "lost its connection"
}
