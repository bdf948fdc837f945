package eventlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/oklog/ulid/v2"
	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/routelog/routelog/eventlog/event"
)

// Format is the format of all that this version writes. It reads every earlier format too. The first commit to an
// older segment marks it with this number, so that an earlier version refuses the log.
const Format = 3

// A record is stored in two parts. Its stamp (sequence number, ULID, time, link) is small and always
// new. Its body (caller and payload) is either large or the same as last time. Keys are sequence numbers.
var (
	bucketMeta    = []byte("meta")    // keyHeader: CRC, header
	bucketEvents  = []byte("events")  // every event: CRC of the link and the whole record, link, stamp
	bucketChanges = []byte("changes") // the body of each event that is not quiet, and so their index
	bucketQuiet   = []byte("quiet")   // each distinct quiet body, under the first event that had it
	bucketTags    = []byte("tags")    // the changes by Tag: see entry
	bucketWide    = []byte("wide")    // the topics of each change that has wideTag
	keyHeader     = []byte("header")
	keyBody       = []byte("body")
)

const (
	lastStampField = 4
	callerField    = 5
	// A larger body gets a bucket to itself, so that bbolt never rewrites it along with a neighbour.
	maxInlineBody = 2048
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// header describes a segment. Every commit rewrites it.
type header struct {
	Format     uint32
	Log        ulid.ULID
	Base       fixedPosition // the event before the segment's first
	Last       fixedPosition // Base while the segment is empty
	LastChange uint64        // 0 if the segment has none
	Began      int64         // the time of the first event, in Unix milliseconds
	Sealed     bool          // a later segment exists
}

// fixedPosition is a Position of fixed size.
type fixedPosition struct {
	Seq    uint64
	ID     ulid.ULID
	Hash   event.Hash
	Millis int64
}

func fixedPositionOf(e event.Event) fixedPosition {
	return Position{Seq: e.Seq, ID: e.ID, Hash: e.Hash, Time: e.Time}.fixed()
}

func (p Position) fixed() fixedPosition {
	m := fixedPosition{Seq: p.Seq, ID: p.ID, Hash: p.Hash}
	if !p.Time.IsZero() {
		m.Millis = p.Time.UnixMilli()
	}
	return m
}

func (m fixedPosition) position() Position {
	p := Position{Seq: m.Seq, ID: m.ID, Hash: m.Hash}
	if m.Millis != 0 {
		p.Time = time.UnixMilli(m.Millis).UTC()
	}
	return p
}

func (h header) put(tx *bolt.Tx) error {
	b, err := binary.Append(make([]byte, crc32.Size), binary.BigEndian, h)
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(b, crc32.Checksum(b[crc32.Size:], castagnoli))
	return tx.Bucket(bucketMeta).Put(keyHeader, b)
}

// parseHeader checks the sum first, so that damage cannot pass for a newer format.
func parseHeader(b []byte) (h header, err error) {
	if len(b) < 8 || binary.BigEndian.Uint32(b) != crc32.Checksum(b[crc32.Size:], castagnoli) {
		return h, errors.New("its header is missing or fails its checksum")
	}
	if v := binary.BigEndian.Uint32(b[crc32.Size:]); v > Format {
		return h, fmt.Errorf("%w: format %d, and this one reads up to %d", ErrNewerFormat, v, Format)
	}
	_, err = binary.Decode(b[crc32.Size:], binary.BigEndian, &h)
	return h, err
}

// link ties an event to an earlier one in its segment. A change names the change before it (0 if
// none), which is how a reader of the index knows that it missed nothing. A quiet event names the
// event that holds its body.
type link struct {
	change bool
	to     uint64
}

func (k link) append(dst []byte, seq uint64) []byte {
	n := (seq - k.to) << 1
	if k.change {
		n |= 1
	}
	return binary.AppendUvarint(dst, n)
}

// parseLink reads what link.append wrote for event seq. The size is not positive if it is malformed.
func parseLink(b []byte, seq uint64) (k link, size int) {
	n, size := binary.Uvarint(b)
	return link{change: n&1 == 1, to: seq - n>>1}, size
}

func key(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

// seqOf returns 0, which no event has, for a key that is absent or malformed.
func seqOf(key []byte) uint64 {
	if len(key) != 8 {
		return 0
	}
	return binary.BigEndian.Uint64(key)
}

func splitRecord(record []byte) (stamp, body []byte) {
	for body = record; len(body) > 0; {
		num, _, n := protowire.ConsumeField(body)
		if n < 0 || num > lastStampField {
			break
		}
		body = body[n:]
	}
	return record[:len(record)-len(body)], body
}

// callerLength returns how many of a body's first bytes name the caller, whose port is new with each connection.
func callerLength(body []byte) int {
	num, _, n := protowire.ConsumeField(body)
	if n < 0 || num != callerField {
		return 0
	}
	return n
}

func checksum(a, b []byte) uint32 {
	return crc32.Update(crc32.Checksum(a, castagnoli), castagnoli, b)
}
