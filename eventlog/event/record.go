package event

import (
	"crypto/sha256"
	"fmt"
)

// AppendRecord appends the event's record to dst and sets e.Hash from it.
func (e *Event) AppendRecord(dst []byte) []byte {
	c := codec{buf: dst}
	e.fields(&c)
	e.Hash = sha256.Sum256(c.buf[len(dst):])
	return c.buf
}

// Decode reads a record and sets Hash from it. The event shares no memory with the record.
func Decode(record []byte) (Event, error) { return decodeRecord(&codec{decoding: true}, record) }

// DecodeNarrow is like Decode, but leaves in each Write.Topics only the given topic, if it is there.
// That saves most of the time and memory that a large registration takes.
func DecodeNarrow(record []byte, topic string) (Event, error) {
	return decodeRecord(&codec{decoding: true, onlyTopic: &topic}, record)
}

func decodeRecord(c *codec, record []byte) (Event, error) {
	e := Event{Hash: sha256.Sum256(record)}
	c.read(record, &e)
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

func (e *Event) fields(c *codec) {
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
	c.nested(7, e.Data)

	if unknown, ok := e.Data.(*Unknown); ok {
		c.text(8, &unknown.Name)
		if unknown.Name == "" {
			c.err = fmt.Errorf("%w: number %d", ErrUnknownKind, kind)
		}
	}
}

// numberOf returns the number under which a record stores the payload's kind.
func numberOf(data Payload) uint64 {
	if unknown, ok := data.(*Unknown); ok {
		return unknown.Number
	}
	return uint64(indexOf(data.Kind()))
}

func payloadOf(number uint64) Payload {
	if number >= uint64(len(kinds)) {
		return &Unknown{Number: number}
	}
	return kinds[number].payload()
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
