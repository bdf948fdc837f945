package eventlog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	"github.com/routelog/routelog/eventlog/repeats"
)

// view is a segment's content as of one commit. It reads with pread.
type view struct {
	header
	events, changes, quiet *bucket
	tags, wide             *bucket
	bodies                 map[uint64][]byte // the quiet ones that have been looked up
}

func newView(root *bucket) (*view, error) {
	meta := root.Bucket(bucketMeta)
	if meta == nil {
		return nil, errors.New("it has no header")
	}
	h, err := parseHeader(meta.Get(keyHeader))
	if err != nil {
		return nil, err
	}
	v := &view{
		header:  h,
		events:  root.Bucket(bucketEvents),
		changes: root.Bucket(bucketChanges),
		quiet:   root.Bucket(bucketQuiet),
		tags:    root.Bucket(bucketTags),
		wide:    root.Bucket(bucketWide),
		bodies:  map[uint64][]byte{},
	}
	if v.events == nil || v.changes == nil || v.quiet == nil || v.tags == nil || v.wide == nil {
		return nil, errors.New("a bucket is missing")
	}
	return v, nil
}

// record appends to dst the checked record of event seq, given its value in the events bucket.
func (v *view) record(dst []byte, seq uint64, value []byte) ([]byte, link, error) {
	if len(value) <= crc32.Size {
		return dst, link{}, errors.New("the record is missing")
	}
	sum := binary.BigEndian.Uint32(value)
	value = value[crc32.Size:]
	k, size := parseLink(value, seq)
	if size <= 0 {
		return dst, k, errors.New("the record is malformed")
	}

	out, err := v.appendBody(append(dst, value[size:]...), seq, k)
	if err != nil {
		return dst, k, err
	}
	if sum != checksum(value[:size], out[len(dst):]) {
		return dst, k, errors.New("the record fails its checksum")
	}
	return out, k, nil
}

func (v *view) appendBody(dst []byte, seq uint64, k link) ([]byte, error) {
	if k.change {
		return appendValue(dst, v.changes, seq)
	}
	body, ok := v.bodies[k.to]
	if !ok {
		body = v.quiet.Get(key(k.to))
		v.bodies[k.to] = body
	}
	return append(dst, body...), nil
}

// appendValue appends an event's value in the changes or the wide bucket. Neither a body nor a list of topics' tags
// can begin with a zero byte.
func appendValue(dst []byte, b *bucket, seq uint64) ([]byte, error) {
	stored := func(seq uint64) []byte { return getBody(b, seq) }
	return repeats.Unpack(dst, seq, stored(seq), stored)
}

func getBody(b *bucket, seq uint64) []byte {
	if body := b.Get(key(seq)); body != nil {
		return body
	}
	if own := b.Bucket(key(seq)); own != nil {
		return own.Get(keyBody)
	}
	return nil
}

// preload reads the pages that bbolt will touch when it appends events with these index entries.
func (v *view) preload(entries []entry) {
	for _, appendOnly := range []*bucket{v.events, v.changes, v.quiet, v.wide} {
		appendOnly.Cursor().Seek(key(math.MaxUint64))
	}
	for _, e := range entries {
		v.tags.Cursor().Seek(e[:])
	}
}
