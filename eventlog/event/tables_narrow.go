package event

import "fmt"

// DecodeTablesNarrow is like DecodeTables, but leaves in Topics only the given topic, if it is there,
// and in Rows only its row. That saves most of the time and memory that large tables take.
func DecodeTablesNarrow(b []byte, topic string) (*Tables, error) {
	narrow := &narrowTables{topic: topic}
	c := codec{decoding: true}
	c.read(b, narrow)
	if c.err != nil {
		return nil, fmt.Errorf("decode tables: %w", c.err)
	}
	return &narrow.Tables, nil
}

// narrowTables can only be decoded.
type narrowTables struct {
	Tables
	topic string
}

func (t *narrowTables) fields(c *codec) {
	repeated(c, 1, &t.Groups)
	repeated(c, 2, &t.Brokers)
	repeated(c, 3, &t.Entries)
	var rows [][]byte
	for b, ok := c.next(4); ok; b, ok = c.next(4) {
		rows = append(rows, b)
	}
	var topic Topic
	for b, ok := c.next(5); ok; b, ok = c.next(5) {
		topic = Topic{}
		c.read(b, &topic)
		if topic.Name != t.topic || len(t.Topics) > 0 {
			continue
		}
		t.Topics = []Topic{{Name: topic.Name, Row: 0}}
		if uint64(topic.Row) < uint64(len(rows)) {
			t.Rows = make([]Row, 1)
			c.read(rows[topic.Row], &t.Rows[0])
		}
	}
	t.Tables.fields(c) // the later fields, and the check that the row is there
}
