// Package event defines the facts that routelog records, and their encoding.
//
// An event says what happened, not what was asked: it carries every outcome that a replay needs, so an
// old log gives the same tables under new code or settings. Records use the protobuf wire format.
// Fields may be added; a field number or a kind is never reused.
package event

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"
)

// Event is one record of the log. The log sets Seq, ID, Prev and Hash when it appends the event.
type Event struct {
	Seq    uint64    // gapless from 1, and the only order
	ID     ulid.ULID // rises with Seq, even when the clock steps back
	Time   time.Time // as observed, kept to the millisecond
	Caller Caller    // zero for what the node did itself
	Prev   Hash      // the hash of the event before
	Hash   Hash      // SHA-256 of this event's record, which includes Prev
	Data   Payload
}

// Caller is who sent the request behind an event.
type Caller struct {
	Addr     string `json:"addr,omitempty"` // host and port
	Language string `json:"language,omitempty"`
	Version  int32  `json:"version,omitempty"`
	Identity string `json:"identity,omitempty"` // cert:NAME or key:ACCESSKEY
	Verified bool   `json:"verified,omitempty"` // false if Identity is only claimed
}

// Kind returns the kind of the event's payload.
func (e Event) Kind() Kind { return e.Data.Kind() }

type jsonEvent struct {
	Seq    uint64          `json:"seq"`
	ID     ulid.ULID       `json:"id"`
	Time   time.Time       `json:"time"`
	Kind   Kind            `json:"kind"`
	Caller Caller          `json:"caller,omitzero"`
	Prev   Hash            `json:"prevHash"`
	Hash   Hash            `json:"hash"`
	Data   json.RawMessage `json:"data"`
}

// MarshalJSON writes the envelope with the payload under "data". The time is in UTC.
func (e Event) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(e.Data)
	if err != nil {
		return nil, err
	}
	return json.Marshal(jsonEvent{
		Seq:    e.Seq,
		ID:     e.ID,
		Time:   e.Time.UTC(),
		Kind:   e.Kind(),
		Caller: e.Caller,
		Prev:   e.Prev,
		Hash:   e.Hash,
		Data:   data,
	})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Event) UnmarshalJSON(b []byte) error {
	var j jsonEvent
	if err := json.Unmarshal(b, &j); err != nil {
		return err
	}
	i := indexOf(j.Kind)
	if i < 0 {
		return fmt.Errorf("%w %q: a newer routelog recorded it", ErrUnknownKind, j.Kind)
	}
	data := kinds[i].payload()
	*e = Event{Seq: j.Seq, ID: j.ID, Time: j.Time, Caller: j.Caller, Prev: j.Prev, Hash: j.Hash, Data: data}
	return json.Unmarshal(j.Data, e.Data)
}

// Hash is a SHA-256 sum. Its text form is hexadecimal.
type Hash [32]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText writes the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads 64 hexadecimal digits.
func (h *Hash) UnmarshalText(text []byte) error {
	b, err := hex.AppendDecode(nil, text)
	if err != nil || len(b) != len(h) {
		return fmt.Errorf("%q is not a hash: want 64 hexadecimal digits", text)
	}
	*h = Hash(b)
	return nil
}
