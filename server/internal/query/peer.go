package query

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Peer is the last comparison with another NameServer.
type Peer struct {
	Addr        string       `json:"addr"`
	Checked     time.Time    `json:"checked,omitzero"`      // zero before the first comparison
	Checking    bool         `json:"checking,omitempty"`    // it was not compared yet, or a difference has yet to last a period
	Error       string       `json:"error,omitempty"`       // why it could not be read
	Differences []Difference `json:"differences,omitempty"` // beside an Error, those that were last known

	NoLoans  string         `json:"noLoans,omitempty"`  // with --peers-heal, why it cannot lend
	Borrowed []event.Broker `json:"borrowed,omitempty"` // the brokers that it does not hear, and borrows
}

// Difference is one lasting disagreement with a peer.
type Difference struct {
	Kind     string `json:"kind,omitempty"`     // as in package fleet
	Summary  string `json:"summary"`            // it names a few of the topics
	Effect   string `json:"effect,omitempty"`   // on producers and consumers
	Harmless bool   `json:"harmless,omitempty"` // it costs producers and consumers nothing
	Repair   string `json:"repair,omitempty"`   // a line of sentences; each further line is a command
}
