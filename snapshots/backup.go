package snapshots

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/eventlog/repeats"
)

// Manifest describes a backup.
type Manifest struct {
	Format int               `json:"format"`
	Node   string            `json:"node"`
	Log    ulid.ULID         `json:"log"`
	Events uint64            `json:"events"`
	Last   eventlog.Position `json:"last"`
	Digest event.Hash        `json:"digest"` // of the tables at Last
}

// A backup is its manifest, a snapshot of where history starts, and frames of records, each after its
// length. It holds no bbolt page, so a restore trusts nothing that it has not checked. A record may point at
// what it repeats of earlier ones in its frame.
const backupFrameBytes = 4 << 20

// Backup writes the history up to the present head. Appends go on meanwhile; retention waits.
func (st *Store) Backup(ctx context.Context, w io.Writer) error {
	st.reading.RLock()
	defer st.reading.RUnlock()
	files, err := st.dir.snapshots().list()
	if err != nil {
		return err
	}
	base, err := st.base(files)
	if err != nil {
		return err
	}
	head := st.Head()
	from := base.Position.Seq
	to := head.Position.Seq
	if to == 0 && st.damaged.Load() != nil {
		return fmt.Errorf("there is no event log to back up until the disk takes writes: %w", st.damaged.Load())
	}
	manifest := Manifest{
		Format: eventlog.Format,
		Node:   st.Node(),
		Log:    st.log.ID(),
		Events: to - from,
		Last:   head.Position,
		Digest: head.State.Digest(),
	}
	if err := writeHeader(w, "backup", manifest); err != nil {
		return err
	}
	if err := encodeSnapshot(w, st.log, base); err != nil {
		return err
	}
	var frame, record []byte
	var packer repeats.Packer
	largest := 0 // a frame has room beyond its largest record, or none could point at that
	for e, err := range st.log.StoredEvents(from+1, to) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		hash := e.Hash
		record = e.AppendRecord(record[:0])
		if e.Hash != hash {
			return fmt.Errorf("event %d has fields that were %w", e.Seq, eventlog.ErrNewerFormat)
		}
		stored := packer.Pack(e.Seq, record, 0)
		frame = append(binary.AppendUvarint(frame, uint64(len(stored))), stored...)
		largest = max(largest, len(record))
		if len(frame) >= backupFrameBytes+largest || e.Seq == to {
			if err := writeFrame(w, frame); err != nil {
				return err
			}
			frame = frame[:0]
			largest = 0
			packer.Forget()
		}
	}
	return nil
}

// SaveBackup has write fill a private file, then reads that back and replays it. The file appears at
// path only if it would restore. It replaces an earlier backup or an empty file, and nothing else.
func SaveBackup(
	ctx context.Context, path string, write func(context.Context, io.Writer) error,
) (m Manifest, err error) {
	if err := checkReplaceable(path); err != nil {
		return m, err
	}
	// The name is its own, since nothing keeps two backups from running at once.
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*"+tempSuffix)
	if err != nil {
		return m, err
	}
	err = publish(temp, path, func(f *os.File) error {
		if err := write(ctx, f); err != nil {
			return err
		}
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return err
		}
		b, err := openBackup(f)
		if err != nil {
			return err
		}
		m = b.Manifest
		return b.check(ctx)
	})
	return m, err
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a plain file; name a new one")
	case info.Size() == 0:
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := readMagic(f, "backup"); err != nil {
		return fmt.Errorf("will not replace the file that is there: %w", err)
	}
	return nil
}

// backupReader is a backup that has been read as far as its events.
type backupReader struct {
	Manifest
	base Image
	r    io.Reader

	stored map[uint64][]byte // the records of the frame so far, by event
	record []byte
}

var errBadBackup = errors.New("the backup is damaged")

func badBackup(err error) error {
	var failed *fs.PathError
	if errors.Is(err, eventlog.ErrNewerFormat) || errors.As(err, &failed) {
		return fmt.Errorf("cannot read the backup: %w", err)
	}
	return fmt.Errorf("%w: %w", errBadBackup, err)
}

func openBackup(r io.Reader) (*backupReader, error) {
	r = bufio.NewReader(r)
	m, err := readHeader[Manifest](r, "backup")
	if err != nil {
		return nil, badBackup(err)
	}
	base, err := decodeSnapshot(r, event.DecodeTables)
	if err != nil {
		return nil, badBackup(err)
	}
	b := &backupReader{Manifest: m, base: base.image(), r: r}
	sameLog := !m.Log.IsZero() && base.Log == m.Log
	spansEvents := base.Position.Seq <= m.Last.Seq && m.Last.Seq-base.Position.Seq == m.Events
	holdsLast := m.Events > 0 || m.Last.Seq == 0
	if !sameLog || !spansEvents || !holdsLast || b.base.State.Digest() != base.Digest {
		return nil, badBackup(errors.New("its snapshot does not fit its manifest"))
	}
	return b, nil
}

func (b *backupReader) check(ctx context.Context) error {
	return b.replay(ctx, func([]event.Event, Image, Image) error { return nil })
}

// replay checks the events and hands them to visit in batches, with the tables before and after each.
// The backup is good only if replay returns nil.
func (b *backupReader) replay(ctx context.Context, visit func(events []event.Event, before, after Image) error) error {
	r := replayerFrom(b.base)
	before := b.base
	at := b.base.Position
	var batch []event.Event
	var frame []byte
	for at.Seq < b.Last.Seq {
		e, err := b.next(&frame, at.Seq+1)
		if err == nil && (e.Seq != at.Seq+1 || e.Prev != at.Hash) {
			err = errors.New("the hash chain breaks")
		}
		if err != nil {
			return badBackup(fmt.Errorf("at event %d: %w", at.Seq+1, err))
		}
		at = eventlog.PositionOf(e)
		batch = append(batch, e)
		applied := r.add(e)
		if applied || at.Seq == b.Last.Seq {
			after := r.image()
			if err := errors.Join(ctx.Err(), visit(batch, before, after)); err != nil {
				return err
			}
			before = after
			batch = batch[:0]
		}
	}
	if len(frame) > 0 || at.Hash != b.Last.Hash || before.State.Digest() != b.Digest {
		return badBackup(errors.New("its events do not lead to the hash and the tables in its manifest"))
	}
	if err := readEnd(b.r); err != nil {
		return badBackup(err)
	}
	return nil
}

// next takes event seq off the frame, after reading another if it is empty.
func (b *backupReader) next(frame *[]byte, seq uint64) (e event.Event, err error) {
	if len(*frame) == 0 {
		b.stored = map[uint64][]byte{}
		*frame, err = readFrame(b.r)
		if err != nil {
			return e, err
		}
	}
	size, n := binary.Uvarint(*frame)
	if n <= 0 || size > uint64(len(*frame)-n) {
		return e, errors.New("a frame is malformed")
	}
	stored := (*frame)[n:][:size]
	*frame = (*frame)[n+len(stored):]
	b.record, err = repeats.Unpack(b.record[:0], seq, stored, func(seq uint64) []byte { return b.stored[seq] })
	if err != nil {
		return e, err
	}
	b.stored[seq] = stored
	e, err = event.Decode(b.record)
	if errors.Is(err, event.ErrUnknownKind) {
		err = fmt.Errorf("it was %w: %w", eventlog.ErrNewerFormat, err)
	}
	return e, err
}
