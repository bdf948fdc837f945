package history

import (
	"time"

	"github.com/oklog/ulid/v2"
)

// Status is a node's health at its newest event.
type Status struct {
	Moment
	Node      string    `json:"node"`
	Log       ulid.ULID `json:"log"`   // the event log's identity
	First     Moment    `json:"first"` // the oldest event kept
	Bytes     int64     `json:"bytes"` // of the event log
	Brokers   int       `json:"brokers"`
	Groups    int       `json:"groups"`
	Topics    int       `json:"topics"`
	Wiped     []Broker  `json:"wiped"`
	Silent    []Broker  `json:"silent"`
	Recovered []Broker  `json:"recovered"`
	Damaged   []string  `json:"damaged"`        // files kept aside
	Live      *Live     `json:"live,omitempty"` // nil from a data directory

	Findings []HealthFinding `json:"findings"` // as in a Diagnosis
	Omitted  []Omission      `json:"omitted"`
	Problems []string        `json:"problems"` // the warnings and worse, in sentences; empty if the node is well
}

// Live is what only a running server knows.
type Live struct {
	Recording bool      `json:"recording"`
	Reason    string    `json:"reason,omitempty"` // why it is not recording
	Since     time.Time `json:"since,omitzero"`   // when recording stopped
	Feed      *Feed     `json:"feed,omitempty"`   // nil without NATS
	Peers     []Peer    `json:"peers,omitempty"`
	Version   string    `json:"version,omitempty"`  // of the running server
	Failover  string    `json:"failover,omitempty"` // "observe" or "on"; empty when it is off

	// PeersWith returns the peers that route a topic which this node does not. It may be nil, and is nil over HTTP.
	PeersWith func(topic string) []string `json:"-"`
}

// Feed is the state of the NATS publisher.
type Feed struct {
	URL       string `json:"url"` // without credentials
	Connected bool   `json:"connected"`
	Lag       uint64 `json:"lag"` // events not yet published
	Error     string `json:"error,omitempty"`
}
