package incidents

import (
	"time"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/query"
)

// IncidentQuery selects incidents. The zero value selects the newest of all that are kept.
type IncidentQuery struct {
	Since, Until query.Position
	Limit        int // the most incidents to list; 0: DefaultLimit
}

// Incidents is the incidents of a period.
type Incidents struct {
	Node      string            `json:"node"`
	Incidents []Incident        `json:"incidents"` // the newest first
	Omitted   int               `json:"omitted"`   // older incidents over the query's limit
	Uncovered []query.Uncovered `json:"uncovered,omitempty"`
}

// Incident is a stretch of time in which a master was suspect, lost or claimed by a namesake, or a topic took
// no writes.
// Faults that begin together are one incident.
type Incident struct {
	ID    string    `json:"id"`           // the ULID of its first event, so it is also a Position
	Start time.Time `json:"start"`        // for a hung broker, its last sign of life
	End   time.Time `json:"end,omitzero"` // zero while it goes on
	// Unmended says that it had not ended after a day, or grew too large. End is then when it was no longer followed.
	Unmended bool `json:"unmended,omitempty"`

	// Cause is that of its first fault: hung, failing, lost, replaced, loan_ended, stopped, drained, masterless,
	// read_only, missing, deleted, setup, namesake or node.
	Cause      string   `json:"cause"`
	Summary    string   `json:"summary"` // one line
	Groups     []string `json:"groups"`  // sorted
	Topics     []string `json:"topics"`  // the first 5 by name
	TopicCount int      `json:"topicCount"`

	// Impact is nil in a list that had too many clients to read. The incident's own report always has it.
	Impact *Impact `json:"impact,omitempty"`
}

// Impact is who held a bad route during an incident.
type Impact struct {
	ClientCount      int              `json:"clientCount"`
	ApplicationCount int              `json:"applicationCount"`
	Applications     []HitApplication `json:"applications"` // the last to recover first; a list of incidents has 5
	Agent            AgentEffect      `json:"agent"`
	// Incomplete says that more may have been hit, as when the record of clients has gaps at that time.
	Incomplete bool `json:"incomplete,omitempty"`
}

// HitApplication is the clients of one application, and the Hit of the last of them to recover.
type HitApplication struct {
	Name    string      `json:"name"` // from --client-names, or else the host
	Clients int         `json:"clients"`
	Agent   AgentEffect `json:"agent"`
	Hit
}

// Hit is the time for which a bad route was held. It says nothing about sends.
type Hit struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"` // zero if Outcome is holding
	// Held is what was wrong at the end: the route wrote to a broker that was hung, failing, lost, replaced or
	// stopped; or it was unwritable; or there was no_route.
	Held string `json:"held"`
	// HeldSince is set if something else was wrong at first. It is when Held began.
	HeldSince time.Time `json:"heldSince,omitzero"`
	// Outcome is good_route (one was handed out at Until), broker_back (the old route worked again),
	// left (it hung up or stopped polling), unrouted (another fault took the route)
	// or holding (none of these was seen).
	Outcome string `json:"outcome"`
}

// IncidentReport is all that one node knows of an incident.
type IncidentReport struct {
	Incident
	Node      string            `json:"node"`
	Timeline  []IncidentStep    `json:"timeline"` // oldest first
	HitTopics []HitTopic        `json:"hitTopics"`
	Clients   []HitClient       `json:"clients"`  // the last to recover first
	NotKnown  []string          `json:"notKnown"` // sentences
	LeftOut   []clients.LeftOut `json:"leftOut"`
	Uncovered []query.Uncovered `json:"uncovered,omitempty"`
	// Markdown is set only over HTTP, on request. It is PostMortem in UTC.
	Markdown string `json:"markdown,omitempty"`
}

// IncidentStep is a line of an incident's timeline.
type IncidentStep struct {
	Time time.Time `json:"time"`
	Seq  uint64    `json:"seq,omitempty"` // 0 if it is no event
	Text string    `json:"text"`
}

// HitTopic is the time for which the node itself handed out a bad route.
type HitTopic struct {
	Topic string `json:"topic"`
	Hit
}

// HitClient is a caller that held a bad route. Its Hit runs from the first of its topics to the last.
type HitClient struct {
	clients.Caller
	Hit
	Topics     []string    `json:"topics"` // the first 5 by name
	TopicCount int         `json:"topicCount"`
	Agent      AgentEffect `json:"agent"`
}
