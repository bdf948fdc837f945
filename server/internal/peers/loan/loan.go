// Package loan holds the rules by which a node borrows a broker from a peer that hears it. It has no clock, I/O or
// goroutine: time is an input, and the outcome is steps for the registry.
//
//   - Only what a node has heard itself is lent, so nothing travels two hops.
//   - A loan ends when the lender drops the broker, and at the latest when the lender's lease would have ended.
//   - A broker that we hear beats a borrowed one, unless the borrowed one has a higher stateVersion.
//   - Of two masters with one name that both run, every node takes the one that was first seen earlier.
//   - A broker whose latest change reached a peer and not us is one that we no longer hear.
//   - A broker that we have removed comes back only if a peer has a reason to know better.
package loan

import (
	"cmp"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	// Poll is how often a borrower asks each peer.
	Poll = 500 * time.Millisecond
	// Tick is how often a borrower looks for loans that have run out.
	Tick = 200 * time.Millisecond
	// Memory is how long a node remembers why it removed a broker.
	Memory = 10 * time.Minute

	// A registration, an unregistration or a crash reaches every node within this time.
	settle = time.Second
	// A peer whose last answer is older than this no longer counts as a source.
	unanswered = 1500 * time.Millisecond
	// A lease with this little left is passed to a peer that knows better, so that the routes have no gap.
	handover = 2 * time.Second
	// A loan's topics are taken again this often, as if the broker had registered.
	refresh = 30 * time.Second
)

// Limits on what peers can make a node hold.
const (
	MaxBrokers     = 10_000     // in a peer's list, and borrowed in all
	MaxTopics      = 500_000    // of one broker
	maxTopicsInAll = 20_000_000 // summed over the loans
	answerTopics   = 100_000    // an answer takes no further offer once it has this many
)

// Cause says why a node removed a broker.
type Cause int

// The causes. The zero value stands for a broker that was not removed.
const (
	Unregistered Cause = iota + 1 // it unregistered
	Replaced                      // another registration took its id or its address
	Closed                        // its connection ended
	Silent                        // its lease ran out
)

// LastHeard is what a node knows first-hand of a broker.
type LastHeard struct {
	Age       time.Duration // since its last sign of life, our own pauses included
	Left      time.Duration // of its lease, which stands still while we pause
	Unheard   bool          // it was recovered at our start, and Age counts from then
	Connected bool          // we would notice the end of its process

	Gone    Cause
	GoneFor time.Duration
}

// Node is one node's knowledge at one moment.
type Node struct {
	State     *projections.State
	LastHeard map[event.Broker]LastHeard
	Timeout   time.Duration // the lease of brokers that ask for none
}

func (n Node) live(b event.Broker) (event.Live, bool) {
	live, ok := n.State.BrokerNamed(b.Cluster, b.Addr, b.Name)
	return live, ok && live.Broker == b
}

// HeldBroker is a broker that a node holds first-hand.
type HeldBroker struct {
	event.Broker
	Version event.DataVersion `json:"version"` // of its last registration there
}

// HeldBrokerOf returns what a node lists for its peers of a broker that it holds.
func HeldBrokerOf(live event.Live) HeldBroker {
	return HeldBroker{Broker: live.Broker, Version: live.DataVersion}
}

// isLater reports whether a broker had data version a after b.
func isLater(a, b event.DataVersion) bool {
	return cmp.Or(
		cmp.Compare(a.StateVersion, b.StateVersion),
		cmp.Compare(a.Timestamp, b.Timestamp),
		cmp.Compare(a.Counter, b.Counter),
	) > 0
}

// Query asks a lender about one broker.
type Query struct {
	Broker event.Broker `json:"broker"`
	Offer  bool         `json:"offer,omitempty"` // send all that it takes to route the broker
}

// PeerReport is a lender's answer to a Query.
type PeerReport struct {
	Broker       event.Broker `json:"broker"`
	Held         bool         `json:"held,omitempty"`    // the lender routes it, and has not borrowed it
	Unregistered bool         `json:"goodbye,omitempty"` // it is not held, because it unregistered
	Closed       bool         `json:"closed,omitempty"`  // it is not held, because its connection ended

	// The rest is set only if the lender has heard the broker within its lease.
	Age          time.Duration `json:"age,omitempty"`
	Left         time.Duration `json:"left,omitempty"`
	Connected    bool          `json:"connected,omitempty"`
	StateVersion int64         `json:"stateVersion,omitempty"`
	FirstSeen    time.Time     `json:"firstSeen,omitzero"`
	Timeout      int64         `json:"timeoutMillis,omitempty"` // the lease that the broker asked for
	Topics       int           `json:"topics,omitempty"`        // how many an Offer has
	Digest       uint64        `json:"digest,omitempty"`        // changes when the Offer does
	Offer        *Offer        `json:"offer,omitempty"`
}

// Offer is what a broker reported to the lender. It has nothing that operators or suspicion did there.
type Offer struct {
	Lease        event.Lease `json:"lease"`
	Zone         string      `json:"zone,omitempty"`
	ActingMaster bool        `json:"actingMaster,omitempty"`
	// It has its group's lowest id, so the group's topics go with it.
	Leads    bool            `json:"leads,omitempty"`
	Topics   []TopicSet      `json:"topics,omitempty"`
	Mappings []event.Mapping `json:"mappings,omitempty"`
}

// TopicSet is topics that have the same queues.
type TopicSet struct {
	Queues  event.Queues `json:"queues"`
	Names   []string     `json:"names"`
	Unnamed bool         `json:"unnamed,omitempty"` // they are still routed, but the broker has stopped naming them
}
