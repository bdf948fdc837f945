package query

import (
	"time"

	"github.com/routelog/routelog/server/internal/health"
)

// Live is what only a running server knows.
type Live struct {
	Recording bool          `json:"recording"`
	Reason    string        `json:"reason,omitempty"` // why it is not recording
	Since     time.Time     `json:"since,omitzero"`   // when recording stopped
	Feed      *health.Feed  `json:"feed,omitempty"`   // nil without NATS
	Peers     []health.Peer `json:"peers,omitempty"`
	Version   string        `json:"version,omitempty"`   // of the running server
	Failover  string        `json:"failover,omitempty"`  // "observe" or "on"; empty when it is off
	NoClients bool          `json:"noClients,omitempty"` // it keeps no record of clients

	// PeersWith returns the peers that route a topic which this node does not. It may be nil, and is nil over HTTP.
	PeersWith func(topic string) []string `json:"-"`
}

// OtherNodes returns how many other NameServers the node knows of.
func (l Live) OtherNodes() int {
	if len(l.Peers) == 1 && l.Peers[0].Error == health.PeerIsThisNode {
		return 0
	}
	return len(l.Peers)
}
