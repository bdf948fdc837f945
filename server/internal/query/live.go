package query

import (
	"time"
)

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
