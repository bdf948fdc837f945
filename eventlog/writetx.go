package eventlog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"

	"github.com/routelog/routelog/eventlog/repeats"
)

// writeTx is a bbolt transaction that changes a segment.
type writeTx struct {
	tx                     *bolt.Tx
	events, changes, quiet *bolt.Bucket
	tags, wide             *bolt.Bucket
}

// newWriteTx is for a file in which a view has found every bucket.
func newWriteTx(tx *bolt.Tx) *writeTx {
	w := &writeTx{
		tx:      tx,
		events:  tx.Bucket(bucketEvents),
		changes: tx.Bucket(bucketChanges),
		quiet:   tx.Bucket(bucketQuiet),
		tags:    tx.Bucket(bucketTags),
		wide:    tx.Bucket(bucketWide),
	}
	for _, appendOnly := range []*bolt.Bucket{w.events, w.changes, w.quiet, w.wide} {
		appendOnly.FillPercent = 1
	}
	return w
}

// put stores a record. The record must not change before the transaction ends.
func (w *writeTx) put(seq uint64, record []byte, k link, changes *repeats.Packer) error {
	stamp, body := splitRecord(record)
	value := make([]byte, crc32.Size, crc32.Size+binary.MaxVarintLen64+len(stamp))
	value = k.append(value, seq)
	binary.BigEndian.PutUint32(value, checksum(value[crc32.Size:], record))
	if err := w.events.Put(key(seq), append(value, stamp...)); err != nil {
		return err
	}

	switch {
	case k.change:
		return putBody(w.changes, seq, changes.Pack(seq, body, callerLength(body)))
	case k.to == seq:
		return w.quiet.Put(key(seq), body)
	}
	return nil // an earlier event holds the same body
}

func putBody(b *bolt.Bucket, seq uint64, body []byte) error {
	if len(body) <= maxInlineBody {
		return b.Put(key(seq), body)
	}
	own, err := b.CreateBucket(key(seq))
	if err != nil {
		return err
	}
	return own.Put(keyBody, body)
}

func deleteBody(b *bolt.Bucket, seq uint64) error {
	if b.Bucket(key(seq)) != nil {
		return b.DeleteBucket(key(seq))
	}
	return b.Delete(key(seq))
}

// dropAfter deletes the events after keep, in a segment that ends at last.
func (w *writeTx) dropAfter(keep, last uint64) error {
	if last <= keep {
		return nil
	}
	for seq := keep + 1; seq <= last; seq++ {
		err := errors.Join(
			w.events.Delete(key(seq)),
			w.quiet.Delete(key(seq)),
			deleteBody(w.changes, seq),
			deleteBody(w.wide, seq),
		)
		if err != nil {
			return err
		}
	}
	return w.unindexAfter(keep)
}
