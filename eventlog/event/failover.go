package event

import "time"

// Restraint says why a suspicion changes no route.
type Restraint string

// The restraints. A suspicion with none takes its master out of writes.
const (
	RestraintObserve Restraint = "observe" // the node only observes
	// Most masters of the cluster fail their probes, so the fault is probably the node's.
	RestraintMajority Restraint = "majority"
)

// SendFault says why the sends to a master fail, though it answers.
type SendFault string

// The faults of sends.
const (
	FaultStore SendFault = "store" // it refuses to store messages, as on a full disk
	FaultFlush SendFault = "flush" // a SYNC_FLUSH master's flush times out
	FaultSlave SendFault = "slave" // a SYNC_MASTER's slave does not confirm messages
)

// Suspicion is a master that has stopped answering probes, or that answers and fails its sends.
type Suspicion struct {
	Broker    Broker    `json:"broker"`
	Since     time.Time `json:"since"`
	Cause     string    `json:"cause"` // what its probes met, such as "no answer"
	Restraint Restraint `json:"restraint,omitempty"`
	Exempt    []string  `json:"exempt,omitempty"`    // topics to leave alone, as patterns of path.Match
	SendFault SendFault `json:"sendFault,omitempty"` // empty if it gives no answer, or only says that it is busy
}

// Suspected begins a suspicion, or revises it. Cleared ends it, and so does the removal of its broker.
type Suspected struct {
	Suspicion
	// It was suspect already, and its restraint, its SendFault or its topics change.
	Revised      bool        `json:"revised,omitempty"`
	SilentMillis int64       `json:"silentMillis,omitempty"` // since its last good answer; not set in a revision
	Topics       TopicChange `json:"topics,omitzero"`        // the entries that lose the write bit, or get it back

	// These count the group's writable topics. Under a Restraint they say what would have been done. A revision that
	// follows from another event counts only Withheld.
	Withheld     int32 `json:"withheld"`               // out of writes
	LastWritable int32 `json:"lastWritable,omitempty"` // left alone, because no other broker takes their writes
	Ordered      int32 `json:"ordered,omitempty"`      // left alone, because they are ordered, static or exempt
}

// ClearReason says why a suspicion ended.
type ClearReason string

// The reasons to clear a suspicion.
const (
	ClearAnswered ClearReason = "answered" // it answers its probes again
	ClearUnprobed ClearReason = "unprobed" // the node no longer probes it
)

// Cleared ends a suspicion: every withheld entry of the group gets its write bit back.
type Cleared struct {
	Broker Broker      `json:"broker"`
	Reason ClearReason `json:"reason"`
	Topics int32       `json:"topics"` // how many were withheld
}

// Drain is an operator's order to keep a group out of writes. It goes by name, so it holds while the group is away.
type Drain struct {
	Group  string    `json:"group"`
	Since  time.Time `json:"since"`
	By     string    `json:"by,omitempty"` // as the caller says
	Reason string    `json:"reason,omitempty"`
}

// Drained begins or repeats a drain: every entry of the group is wiped, and so is each later one.
type Drained struct {
	Drain
	Topics    int32 `json:"topics"`
	Forced    bool  `json:"forced,omitempty"`
	Unchanged bool  `json:"unchanged,omitempty"` // the same drain was in force already
}

// Undrained ends a drain or a wipe: every entry of the group gets the permissions that its broker reported.
type Undrained struct {
	Group    string `json:"group"`
	By       string `json:"by,omitempty"` // as the caller says
	Topics   int32  `json:"topics"`
	ReadOnly bool   `json:"readOnly,omitempty"` // but not the write bit, because a slave acts as the master
}

// Kind returns BrokerSuspected.
func (*Suspected) Kind() Kind { return BrokerSuspected }

// Kind returns BrokerCleared.
func (*Cleared) Kind() Kind { return BrokerCleared }

// Kind returns BrokerDrained.
func (*Drained) Kind() Kind { return BrokerDrained }

// Kind returns BrokerUndrained.
func (*Undrained) Kind() Kind { return BrokerUndrained }
