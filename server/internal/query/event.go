package query

import (
	"encoding/json"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// Filter selects events. An event must match every field that is set.
type Filter struct {
	Since Position `schema:"since,omitempty"` // inclusive
	Until Position `schema:"until,omitempty"` // inclusive
	// Topic selects the events that name the topic, and those that changed its route without naming it:
	// joins, closes, expiries, wipes, drains and suspicions of the groups that held it at the time.
	// Their lists of topics are cut down to this one, so their data is no longer all that their hash covers.
	Topic string `schema:"topic,omitempty"`
	// Broker is a name, a name and an id as in broker-b/0, or an address. It selects the events about
	// that broker, and those about the whole of its group: wipes, drains, sweeps, and topics added or deleted.
	Broker string   `schema:"broker,omitempty"`
	Kinds  []string `schema:"kind,omitempty"`   // any of these: a kind, or what comes before its dot
	All    bool     `schema:"all,omitempty"`    // include heartbeats and registrations that changed nothing
	Newest bool     `schema:"newest,omitempty"` // newest first; Follow ignores it
	// Admin selects what people did: admin writes, attempts at them that were refused, imports, restores
	// and changes of the node's settings.
	Admin bool `schema:"admin,omitempty"`
	// Caller is an IP address, with or without a port, or an identity, with or without its "key:" or "cert:".
	Caller string `schema:"caller,omitempty"`
	// Brief selects nothing. It empties the list of topics in each event.Write, which is nearly all of a large
	// event. The Summary is still that of the whole event.
	Brief bool `schema:"brief,omitempty"`
}

// Events is one page of events.
type Events struct {
	Events []Event `json:"events"`
	Head   uint64  `json:"head"` // where the range ended: follow after it to miss nothing
	Next   string  `json:"next,omitempty"`

	Uncovered []Uncovered `json:"uncovered,omitempty"` // each part of the range is on one page only
}

// Event is a recorded event with a line that says what it did. The line's wording may change.
type Event struct {
	event.Event
	Summary string
	// Unchanged says that the event is an operator's write that left the tables as they were.
	Unchanged bool
}

// summaryField is what an Event adds to the JSON of the recorded event.
type summaryField struct {
	Summary   string `json:"summary"`
	Unchanged bool   `json:"unchanged,omitempty"`
}

// MarshalJSON writes the event's own fields, "summary", and "unchanged" for a write that changed nothing.
func (e Event) MarshalJSON() ([]byte, error) {
	fields, err := e.Event.MarshalJSON()
	if err != nil {
		return nil, err
	}
	summary, err := json.Marshal(summaryField{Summary: e.Summary, Unchanged: e.Unchanged})
	if err != nil {
		return nil, err
	}
	fields[len(fields)-1] = ','
	return append(fields, summary[1:]...), nil
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Event) UnmarshalJSON(b []byte) error {
	var field summaryField
	if err := json.Unmarshal(b, &field); err != nil {
		return err
	}
	e.Summary = field.Summary
	e.Unchanged = field.Unchanged
	return e.Event.UnmarshalJSON(b)
}

func Summarized(e event.Event) Event {
	e.Time = e.Time.UTC()
	listed := Event{Event: e, Summary: lifecycle.Summarize(e), Unchanged: e.ChangedNothing()}
	if listed.Unchanged {
		listed.Summary += "; nothing changed"
	}
	return listed
}

// Sender names who sent the request behind the event, and says if their identity is only claimed.
func (e Event) Sender() string { return words.Sender(e.Event) }
