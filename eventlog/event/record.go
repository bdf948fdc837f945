package event

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// AppendRecord appends the event's record to dst and sets e.Hash from it.
func (e *Event) AppendRecord(dst []byte) []byte {
	c := codec{buf: dst}
	(*envelope)(e).fields(&c)
	e.Hash = sha256.Sum256(c.buf[len(dst):])
	return c.buf
}

// Decode reads a record and sets Hash from it. The event shares no memory with the record.
// The names in one Write share a string, so clone a name that is to be kept for long.
func Decode(record []byte) (Event, error) { return Decoding{}.Decode(record) }

// Decoding says what to leave out of an event, which saves most of the time and memory that a large registration takes.
type Decoding struct {
	OnlyTopic *string // if it is not nil, each Write.Topics holds this topic or nothing
	Unhashed  bool    // Hash stays zero
}

// Decode is like the function of that name, but for what it leaves out.
func (d Decoding) Decode(record []byte) (Event, error) {
	var e Event
	if !d.Unhashed {
		e.Hash = sha256.Sum256(record)
	}
	c := &codec{decoding: true, onlyTopic: d.OnlyTopic}
	c.read(record, (*envelope)(&e))
	if c.err != nil {
		return Event{}, fmt.Errorf("decode event: %w", c.err)
	}
	return e, nil
}

// Append appends the encoding of the tables to dst.
func (t *Tables) Append(dst []byte) []byte {
	c := codec{buf: dst}
	t.fields(&c)
	return c.buf
}

// Encode returns what Append would, and the digest of the tables. The digest is the SHA-256 of the
// encoding, but without when each broker was last heard, so a heartbeat or a restart does not change it.
func (t *Tables) Encode() (encoded []byte, digest Hash) {
	// The groups and brokers are the first fields, so the large rest is encoded only once.
	rest := *t
	rest.Groups = nil
	rest.Brokers = nil
	front := Tables{Groups: t.Groups, Brokers: slices.Clone(t.Brokers)}
	encoded = front.Append(make([]byte, 0, t.likelySize()))
	restStart := len(encoded)
	encoded = rest.Append(encoded)

	for i := range front.Brokers {
		front.Brokers[i].LastSeen = time.Time{}
		front.Brokers[i].Recovered = false
	}
	sum := sha256.New()
	sum.Write(front.Append(nil))
	sum.Write(encoded[restStart:])
	return encoded, Hash(sum.Sum(nil))
}

// likelySize is a little more than most tables take when they are encoded.
func (t *Tables) likelySize() int {
	size := 200*len(t.Brokers) + 80*len(t.Entries)
	indexSize := protowire.SizeVarint(uint64(len(t.Entries)))
	for _, row := range t.Rows {
		size += 6 + indexSize*len(row)
	}
	for _, topic := range t.Topics {
		size += 8 + len(topic.Name)
	}
	return size
}

// DecodeTables reads what Tables.Append wrote. Every index in the result is in range.
func DecodeTables(b []byte) (*Tables, error) {
	t := new(Tables)
	c := codec{decoding: true}
	c.read(b, t)
	if c.err != nil {
		return nil, fmt.Errorf("decode tables: %w", c.err)
	}
	return t, nil
}

// envelope has the fields of a record. If Event had them itself, it would be a Payload.
type envelope Event

func (e *envelope) fields(c *codec) {
	number(c, 1, &e.Seq)
	c.fixed(2, e.ID[:])
	c.time(3, &e.Time)
	c.fixed(4, e.Prev[:])
	c.nested(5, &e.Caller)
	var kind uint64
	if !c.decoding {
		kind = numberOf(e.Data)
	}
	number(c, 6, &kind)
	if c.decoding {
		e.Data = payloadOf(kind)
	}
	if e.Data == nil {
		c.err = fmt.Errorf("%w: number %d", ErrUnknownKind, kind)
		return
	}
	c.nested(7, e.Data)
	if kind == sampleNumber {
		c.text(8, new(string(e.Data.Kind())))
	}
}

// numberOf returns the number under which a record stores the payload's kind.
func numberOf(data Payload) uint64 {
	if _, ok := data.(*sampleRecord); ok {
		return sampleNumber
	}
	return uint64(indexOf(data.Kind()))
}

// payloadOf returns nil for an unknown number.
func payloadOf(number uint64) Payload {
	switch {
	case number < uint64(len(kinds)):
		return kinds[number].payload()
	case number == sampleNumber:
		return new(sampleRecord)
	}
	return nil
}

func (t *Tables) fields(c *codec) {
	repeated(c, 1, &t.Groups)
	repeated(c, 2, &t.Brokers)
	repeated(c, 3, &t.Entries)
	repeated(c, 4, &t.Rows)
	repeated(c, 5, &t.Topics)
	repeated(c, 6, &t.Mappings)
	repeated(c, 7, &t.Namespaces)
	c.nested(8, &t.Switches)
	c.nested(9, &t.Configured)
	repeated(c, 10, &t.Suspicions)
	repeated(c, 11, &t.Drains)
	repeated(c, 12, &t.Contests)
	if c.decoding && c.err == nil {
		c.err = t.checkIndexes()
	}
}

func (t *Tables) checkIndexes() error {
	for i, row := range t.Rows {
		for _, entry := range row {
			if uint64(entry) >= uint64(len(t.Entries)) {
				return fmt.Errorf("row %d names entry %d of %d", i, entry, len(t.Entries))
			}
		}
	}
	for _, topic := range t.Topics {
		if uint64(topic.Row) >= uint64(len(t.Rows)) {
			return fmt.Errorf("topic %q names row %d of %d", topic.Name, topic.Row, len(t.Rows))
		}
	}
	return nil
}
