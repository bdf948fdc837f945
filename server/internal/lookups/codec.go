package lookups

import (
	"encoding/binary"
	"net/netip"
)

// The bodies of frames. Numbers are varints, and bytes follow their length.
//
//	uses:    bytes(clients)  { bytes(topic) bytes(records) }
//	clients: { id bytes(client) }
//	records: { client last told first until seq route }
//	misses:  { id count first last bytes(miss) }
//
// A record names its client by position in the frame's own list, so that every frame can be read alone. Records
// lie together by topic, so that a question passes over the other topics unread.

// useRecord is the state of a Use, with one of its answers.
type useRecord struct {
	first, last, until Millis
	exact              bool
	told               Told
}

type usesWriter struct {
	at      Millis
	wanted  func(string) bool
	names   *topicNames
	topics  map[topicHash]*section // nil for a topic that is not wanted
	clients []byte
	scratch []byte
	client  int // the position of the client that is being added
	records int
}

// section is one topic's records. Each is written as its difference from the one before.
type section struct {
	topic  string
	bytes  []byte
	client int
	told   Told
}

// The low bits of a record's first number.
const (
	flagExact = 1 << iota
	flagUntil
	flagSameRoute
	recordFlagBits = iota
)

func (w *usesWriter) add(hash topicHash, r useRecord) {
	s, known := w.topics[hash]
	if !known {
		if topic := w.names.of(hash); w.wanted == nil || w.wanted(topic) {
			s = &section{topic: topic}
		}
		w.topics[hash] = s
	}
	if s == nil {
		return
	}

	head := uint64(w.client-s.client) << recordFlagBits
	head |= flagIf(r.exact, flagExact) | flagIf(r.until != 0, flagUntil) | flagIf(r.told.Route == s.told.Route, flagSameRoute)
	b := binary.AppendUvarint(s.bytes, head)
	b = binary.AppendVarint(b, int64(w.at-r.last))
	b = binary.AppendVarint(b, int64(r.last-r.told.At))
	b = binary.AppendVarint(b, int64(r.told.At-r.first))
	if head&flagUntil != 0 {
		b = binary.AppendVarint(b, int64(r.until-r.last))
	}
	b = binary.AppendVarint(b, int64(r.told.Seq-s.told.Seq))
	if head&flagSameRoute == 0 {
		b = binary.AppendUvarint(b, uint64(r.told.Route))
	}
	s.bytes = b
	s.client = w.client
	s.told = r.told
	w.records++
}

func flagIf(on bool, flag uint64) uint64 {
	if on {
		return flag
	}
	return 0
}

// recordReader reads a section.
type recordReader struct {
	decoder
	at     Millis
	client uint64
	useRecord
}

func (r *recordReader) next() bool {
	if !r.more() {
		return false
	}
	head := r.number()
	r.client += head >> recordFlagBits
	r.exact = head&flagExact != 0
	r.last = r.at - r.millis()
	r.told.At = r.last - r.millis()
	r.first = r.told.At - r.millis()
	r.until = 0
	if head&flagUntil != 0 {
		r.until = r.last + r.millis()
	}
	r.told.Seq += uint64(r.signed())
	if head&flagSameRoute == 0 {
		r.told.Route = Fingerprint(r.number())
	}
	return !r.failed
}

// The flags of a client.
const (
	flagTool = 1 << iota
	flagBareKeys
	flagQuoteEpoch
	flagAgent
)

// endClient lists the client whose records were just added.
func (w *usesWriter) endClient(id uint64, c Client) {
	b := appendCaller(w.scratch[:0], c.Caller, c.Application)
	b = appendBytes(b, c.Options.Zone)
	flags := flagIf(c.Tool, flagTool) | flagIf(c.agentFrom != 0, flagAgent)
	flags |= flagIf(c.Options.BareKeys, flagBareKeys) | flagIf(c.Options.QuoteEpoch, flagQuoteEpoch)
	b = binary.AppendUvarint(b, flags)
	b = binary.AppendUvarint(b, c.LeftOut)
	b = binary.AppendVarint(b, int64(c.First))
	b = binary.AppendVarint(b, int64(c.Closed))
	if flags&flagAgent != 0 {
		b = binary.AppendVarint(b, int64(c.agentFrom))
		b = binary.AppendVarint(b, int64(c.agentUntil))
	}
	w.scratch = b
	w.clients = appendBytes(binary.AppendUvarint(w.clients, id), b)
	w.client++
}

func decodeClient(b []byte) (c Client) {
	d := decoder{rest: b}
	c.Caller, c.Application = d.caller()
	c.Options.Zone = string(d.bytes())
	flags := d.number()
	c.Tool = flags&flagTool != 0
	c.Options.BareKeys = flags&flagBareKeys != 0
	c.Options.QuoteEpoch = flags&flagQuoteEpoch != 0
	c.LeftOut = d.number()
	c.First = d.millis()
	c.Closed = d.millis()
	if flags&flagAgent != 0 {
		c.agentFrom = d.millis()
		c.agentUntil = d.millis()
	}
	return c
}

func (w *usesWriter) body() []byte {
	if len(w.clients) == 0 {
		return nil
	}
	size := len(w.clients) + binary.MaxVarintLen32
	for _, s := range w.topics {
		if s != nil {
			size += len(s.topic) + len(s.bytes) + 2*binary.MaxVarintLen32
		}
	}
	b := appendBytes(make([]byte, 0, size), w.clients)
	for _, s := range w.topics {
		if s != nil {
			b = appendBytes(appendBytes(b, s.topic), s.bytes)
		}
	}
	return b
}

func appendMiss(b []byte, id uint64, m Miss) []byte {
	b = binary.AppendUvarint(b, id)
	b = binary.AppendUvarint(b, m.Count)
	b = binary.AppendVarint(b, int64(m.First))
	b = binary.AppendVarint(b, int64(m.Last-m.First))

	var room [128]byte
	names := appendCaller(room[:0], m.Caller, m.Application)
	names = appendBytes(names, m.Topic)
	names = binary.AppendUvarint(names, flagIf(m.LeftOut, 1))
	return appendBytes(b, names)
}

// missRecord is a Miss whose names are not yet decoded, since most records are replaced by a later one.
type missRecord struct {
	count       uint64
	first, last Millis
	names       []byte
}

func (d *decoder) missRecord() (id uint64, r missRecord) {
	id = d.number()
	r.count = d.number()
	r.first = d.millis()
	r.last = r.first + d.millis()
	r.names = d.bytes()
	return id, r
}

func (r missRecord) decode() Miss {
	m := Miss{Count: r.count, First: r.first, Last: r.last}
	d := decoder{rest: r.names}
	m.Caller, m.Application = d.caller()
	m.Topic = string(d.bytes())
	m.LeftOut = d.number() != 0
	return m
}

func appendCaller(b []byte, c Caller, application string) []byte {
	b = appendBytes(b, c.Host.AsSlice())
	b = binary.AppendVarint(b, int64(c.Version))
	for _, text := range []string{c.Language, c.Identity, c.Zone, c.Namespace, application} {
		b = appendBytes(b, text)
	}
	return b
}

func (d *decoder) caller() (c Caller, application string) {
	c.Host, _ = netip.AddrFromSlice(d.bytes())
	c.Version = int32(d.signed())
	for _, text := range []*string{&c.Language, &c.Identity, &c.Zone, &c.Namespace, &application} {
		*text = string(d.bytes())
	}
	return c, application
}

func appendBytes[T string | []byte](b []byte, value T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

// decoder reads zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) fail() { *d = decoder{failed: true} }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) signed() int64 {
	n := d.number()
	return int64(n>>1) ^ -int64(n&1) // as binary.Varint
}

func (d *decoder) millis() Millis { return Millis(d.signed()) }

func (d *decoder) bytes() []byte {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}
