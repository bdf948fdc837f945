package event

import "slices"

// Unknown is an event of a kind that only a later routelog knows, which that version marked as
// changing no table. A reader passes over it. This version never makes one.
//
// The mark is the kind's name, in field 8 of the record. A marked event is not quiet and has no tags.
type Unknown struct {
	Name    string `json:"name"`    // of its kind
	Number  uint64 `json:"number"`  // of its kind, in the record
	Payload []byte `json:"payload"` // in protobuf's wire format
}

const unknownKind Kind = "node.unknown"

// Kind returns "node.unknown", which Kinds does not list.
func (*Unknown) Kind() Kind { return unknownKind }

// fields keeps the payload as it is, so that a backup of the event has the same hash.
func (v *Unknown) fields(c *codec) {
	if !c.decoding {
		c.buf = append(c.buf, v.Payload...)
		return
	}
	v.Payload = slices.Clone(c.buf)
	c.buf = nil
}
