package event

import "time"

// Registered is an accepted registration. It holds only what the registration changed.
type Registered struct {
	Broker   Broker      `json:"broker"`
	Named    int32       `json:"named"`              // how many topics the body held
	Joined   bool        `json:"joined,omitempty"`   // the broker did not hold this name and id before
	Replaced []Removal   `json:"replaced,omitempty"` // its own earlier name or id, and the address that lost the id
	Group    *Group      `json:"group,omitempty"`
	Lease    *Lease      `json:"lease,omitempty"`
	Topics   TopicChange `json:"topics,omitzero"`
	Clash    string      `json:"clash,omitempty"`    // another cluster that had the name first
	Shared   bool        `json:"shared,omitempty"`   // it joined an address that another name keeps too
	EndsLoan string      `json:"endsLoan,omitempty"` // the peer that it was borrowed from until now
	LeftOut  []LeftOut   `json:"leftOut,omitempty"`  // what the body named and the tables did not take
}

// TopicChange is what an event did to queue entries and static-topic mappings.
type TopicChange struct {
	Writes   []Write   `json:"writes,omitempty"`
	Removed  []string  `json:"removed,omitempty"` // topics that lost this group's entry
	Mappings []Mapping `json:"mappings,omitempty"`
	// How many of the written entries were wiped before and are not now.
	Lifted int32 `json:"liftedWipe,omitempty"`
}

// Empty reports whether nothing changed.
func (t TopicChange) Empty() bool {
	return len(t.Writes) == 0 && len(t.Removed) == 0 && len(t.Mappings) == 0
}

// Write gives several topics the same entry.
type Write struct {
	Entry  Entry    `json:"entry"`
	Topics []string `json:"topics"` // sorted
}

// Removal is a broker leaving the tables, and what that did to its group.
type Removal struct {
	Broker   Broker `json:"broker"`
	Last     bool   `json:"last,omitempty"`     // the group and its queue entries went too
	ReadOnly bool   `json:"readOnly,omitempty"` // the group's entries lost the write bit
	Topics   int32  `json:"topics"`             // how many topics the group had
	// LastHeard is its last sign of life before this event. It is zero in records of formats 1 and 2.
	LastHeard time.Time `json:"lastHeard,omitzero"`
}

// Heartbeat is request 904 or 322 from a known broker.
type Heartbeat struct {
	Broker Broker `json:"broker"`
	Code   int32  `json:"code"`
}

// Unregistered is request 104.
type Unregistered struct {
	Removal
	Unknown bool `json:"unknown,omitempty"` // the group had no such address
}

// Expired is a broker's removal for silence.
type Expired struct {
	Removal
	SilentMillis int64   `json:"silentMillis"`
	AtStart      bool    `json:"atStart,omitempty"` // recovered, but too old to be trusted
	Lender       string  `json:"lender,omitempty"`  // it was borrowed from this peer, and the loan has ended
	LoanEnd      LoanEnd `json:"loanEnd,omitempty"` // set if it was removed on what peers say
	// Successor is the broker that its connection has carried in its place, since it was last heard.
	Successor Broker `json:"successor,omitzero"`
}

// LoanEnd says why a node stopped routing a broker that it knew of only through a peer.
type LoanEnd string

// The ends of a loan.
const (
	LoanDisconnected LoanEnd = "disconnected" // the broker's connection to the peer ended
	LoanDropped      LoanEnd = "dropped"      // the peer no longer has the broker, for another reason
	LoanSilent       LoanEnd = "silent"       // the peer has not heard the broker for a whole lease
	LoanPeerLost     LoanEnd = "peer-lost"    // the peer stopped answering, so nothing is known of the broker
	LoanUnconfirmed  LoanEnd = "unconfirmed"  // this node restarted, and no peer confirmed the loan
)

// CloseReason says how a connection ended.
type CloseReason string

// The ways a connection ends.
const (
	ReasonClosed CloseReason = "closed"
	ReasonError  CloseReason = "error"
	ReasonIdle   CloseReason = "idle"
)

// Closed is the end of a connection that carried brokers.
type Closed struct {
	Reason  CloseReason `json:"reason"`
	Removed []Removal   `json:"removed,omitempty"`
	Kept    []Broker    `json:"kept,omitempty"` // left to their leases, because the node itself caused the close
}

// Refused is a request that was turned down. It changes no table.
type Refused struct {
	Code       int32  `json:"code"`
	Reason     string `json:"reason"`
	Broker     Broker `json:"broker,omitzero"`
	Topic      string `json:"topic,omitempty"`
	Suppressed int64  `json:"suppressed,omitempty"` // refusals since the last that the rate limit left out
	Sitting    string `json:"sitting,omitempty"`    // the address of the broker whose place it claimed
}

// TopicAdded is request 217.
type TopicAdded struct {
	Topic  string      `json:"topic"`
	Groups []string    `json:"groups"` // those that the request named
	Topics TopicChange `json:"topics,omitzero"`
}

// TopicRemoved is request 216.
type TopicRemoved struct {
	Topic   string   `json:"topic"`
	Cluster string   `json:"cluster,omitempty"`
	Groups  []string `json:"groups,omitempty"` // those that lost their entry or mapping
}

// Retracted is the sweep's removal of what a group no longer registers.
type Retracted struct {
	Broker   Broker   `json:"broker"`
	Topics   []string `json:"topics,omitempty"`
	Mappings []string `json:"mappings,omitempty"` // topics that lost only their static mapping
}

// WriteWiped is request 205: every entry of the group loses the write bit.
type WriteWiped struct {
	Group     string `json:"group"`
	Topics    int32  `json:"topics"`
	Unchanged bool   `json:"unchanged,omitempty"` // they were all wiped already
}

// WriteAdded is request 327: every entry of the group becomes readable and writable.
type WriteAdded struct {
	Group     string `json:"group"`
	Topics    int32  `json:"topics"`
	Unchanged bool   `json:"unchanged,omitempty"` // they all were already
}

// KeyPut is request 100.
type KeyPut struct {
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
	Value     string `json:"value"`
	// Repeat, if not nil, says that the key had this long value already. Value is then only its beginning.
	Repeat    *RepeatedValue `json:"repeat,omitempty"`
	Unchanged bool           `json:"unchanged,omitempty"` // the key had this value already
}

// KeyDeleted is request 102.
type KeyDeleted struct {
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
	Unchanged bool   `json:"unchanged,omitempty"` // there was no such key
}

// Configured is request 318.
type Configured struct {
	Set       []Pair   `json:"set"`                 // as asked
	Switches  Switches `json:"switches"`            // in force afterwards
	Unchanged bool     `json:"unchanged,omitempty"` // they were in force before too
}

// Started is a start of the node. Every broker in the tables counts as recovered until it is heard.
type Started struct {
	Node       string   `json:"node"`
	Switches   Switches `json:"switches"`   // in force
	Configured Switches `json:"configured"` // as the configuration had them
	StickyWipe bool     `json:"stickyWipe,omitempty"`
	Brokers    int32    `json:"brokers"` // how many were recovered
	Topics     int32    `json:"topics"`
	// TimeoutMillis is the lease of brokers that ask for none.
	TimeoutMillis int64 `json:"timeoutMillis,omitempty"`
}

// Stopped is a clean stop of the node. A start with none before it follows a crash.
type Stopped struct{}

// RebaseReason says why the tables were replaced whole.
type RebaseReason string

// The reasons to rebase.
const (
	RebaseGap     RebaseReason = "gap"     // events could not be recorded
	RebaseSalvage RebaseReason = "salvage" // the log was damaged
	RebasePeer    RebaseReason = "peer"    // an empty node took a peer's routes
)

// Rebased replaces the tables whole.
type Rebased struct {
	Reason RebaseReason `json:"reason"`
	Detail string       `json:"detail"`
	Since  time.Time    `json:"since,omitzero"` // where a gap began; it ends at this event
	Lost   int64        `json:"lost,omitempty"` // how many events the gap swallowed, if known
	Tables Tables       `json:"-"`              // too large for JSON output: ask for the state at this position
}
