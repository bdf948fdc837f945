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
func Decode(record []byte) (Event, error) {
	e := Event{Hash: sha256.Sum256(record)}
	if err := decode(record, &e); err != nil {
		return Event{}, fmt.Errorf("decode event: %w", err)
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
	if err := decode(b, t); err != nil {
		return nil, fmt.Errorf("decode tables: %w", err)
	}
	return t, nil
}

func decode(b []byte, m message) error {
	c := codec{decoding: true}
	c.read(b, m)
	return c.err
}

func (e *Event) fields(c *codec) {
	number(c, 1, &e.Seq)
	c.fixed(2, e.ID[:])
	c.time(3, &e.Time)
	c.fixed(4, e.Prev[:])
	c.nested(5, &e.Caller)
	var kind uint64
	if !c.decoding {
		for name := e.Kind(); kinds[kind].name != name; {
			kind++
		}
	}
	number(c, 6, &kind)
	if kind >= uint64(len(kinds)) {
		c.err = fmt.Errorf("%w: number %d", ErrUnknownKind, kind)
		return
	}
	if c.decoding {
		e.Data = kinds[kind].payload()
	}
	c.nested(7, e.Data)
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
