// Package lifecycle is the one account of what happened to brokers, topics and the node.
//
// It turns events into transitions: a broker left, a topic stopped taking writes, the node was down. Health,
// incidents, the timeline and explanations read those, and classify nothing themselves, so they cannot disagree.
// It has no clock and does no I/O.
package lifecycle

// Cause says why a broker left the tables, or why a topic lost write queues. The values appear in JSON.
type Cause string

// The causes of a Departure.
const (
	Stopped   Cause = "stopped"    // it unregistered
	Lost      Cause = "lost"       // its connection ended, and it had not unregistered
	Hung      Cause = "hung"       // it was silent for too long, or it fails its probes
	Replaced  Cause = "replaced"   // another address took its id, as in an election
	Renamed   Cause = "masterless" // its address, or its connection, registered with another name or id
	LoanEnded Cause = "loan_ended" // it was borrowed, and no peer lends it now; it may be healthy
	Dropped   Cause = "node"       // this node dropped it after a long stop, or replaced its tables
)

// The causes of a Fault in which no broker leaves.
const (
	Failing  Cause = "failing"   // the master answers, and its sends fail, as with a full disk
	Drained  Cause = "drained"   // a drain or a wipe
	ReadOnly Cause = "read_only" // a registration took a write queue away
	Missing  Cause = "missing"   // the group's registrations no longer name a topic
	Deleted  Cause = "deleted"   // deleteTopic
	Setup    Cause = "setup"     // a critical finding about how a broker or a topic is set up
	Namesake Cause = "namesake"  // a second broker claimed a master's name, and was kept out
)

// IsFailure reports whether a master with this cause is an incident even if every topic still takes writes.
func (c Cause) IsFailure() bool {
	return c == Lost || c == Hung || c == Failing || c == Replaced || c == LoanEnded
}

// FailsSends reports whether sends to a master with this cause are known to fail.
func (c Cause) FailsSends() bool {
	return c == Lost || c == Hung || c == Failing || c == Replaced || c == Stopped
}
