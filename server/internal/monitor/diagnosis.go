package monitor

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
)

// Diagnosis is what is wrong at a moment.
type Diagnosis struct {
	query.Moment
	Well     bool             `json:"well"`     // no finding is a warning or worse
	Findings []health.Finding `json:"findings"` // most serious first
	Omitted  []Omission       `json:"omitted"`  // what Findings leaves out
}

// Omission counts the findings of one code and severity that were too many to list.
type Omission struct {
	Code     health.Code     `json:"code"`
	Severity health.Severity `json:"severity"`
	Count    int             `json:"count"`
}

// LostBroker is a broker that left without unregistering, and has not returned.
type LostBroker struct {
	event.Broker
	Role         query.Role `json:"role"`   // that it had
	Topics       int        `json:"topics"` // that its group had
	LastSeen     time.Time  `json:"lastSeen"`
	SilentMillis int64      `json:"silentMillis"`
	LostAt       time.Time  `json:"lostAt"`
	Cause        string     `json:"cause"` // completes "It ...", as in "lost its connection"
}
