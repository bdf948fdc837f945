package query

import (
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/snapshots"
)

// Verdict is the outcome of Verify.
type Verdict struct {
	OK        bool   `json:"ok"`
	Events    uint64 `json:"events"`            // checked and found good
	Snapshots int    `json:"snapshots"`         // likewise
	Last      Moment `json:"last"`              // the last good event
	HashSeq   uint64 `json:"hashSeq,omitempty"` // the event that has the noted hash
	Fault     *Fault `json:"fault,omitempty"`
	Audit     *Audit `json:"audit,omitempty"` // nil if it would be empty
}

// Audit is what a node knows beyond the soundness of its own files.
type Audit struct {
	Restores   []snapshots.Restoration `json:"restores,omitempty"`
	Marks      []PeerMark              `json:"marks,omitempty"`      // by address, and then oldest first
	MarksError string                  `json:"marksError,omitempty"` // why the marks cannot be read
}

// PeerMark is an event of a peer's history, as that peer once reported it. A history that no longer has the
// event with this hash was edited or rolled back.
type PeerMark struct {
	Addr string     `json:"addr"` // as in --peers
	Node string     `json:"node"`
	Log  ulid.ULID  `json:"log"` // the identity of the peer's event log
	Run  int64      `json:"run"` // differs after each start of the peer
	Seq  uint64     `json:"seq"`
	ID   ulid.ULID  `json:"id"`
	Hash event.Hash `json:"hash"`
	Time time.Time  `json:"time"` // of that event
	Seen time.Time  `json:"seen"` // when the peer reported it
}

// Fault is the first thing wrong with a history.
type Fault struct {
	Seq    uint64 `json:"seq,omitempty"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
}
