package snapshots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/routelog/routelog/eventlog"
)

// A start tries again after a read error, every readRetry for readPatience.
const (
	readPatience = 10 * time.Second
	readRetry    = 250 * time.Millisecond
)

// Open locks a data directory, creating it if need be, and recovers its tables. It fails only if the
// directory is in use, cannot be read for ten seconds, is unwritable by permission, has a newer format,
// or holds an archive or half a restore.
func Open(dir string, opts Options) (*Store, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	var st *Store
	err := retryReads(opts.Logger, func() error {
		st = newStore(dir, opts)
		if err := st.open(); err != nil {
			return errors.Join(err, st.release())
		}
		return nil
	})
	if mayPass(err) {
		return nil, fmt.Errorf("cannot read data directory %s: %w; nothing in it was changed, "+
			"so repair the disk or choose another --data-dir", dir, err)
	}
	if err != nil {
		return nil, err
	}

	st.keeper = newKeeper(st)
	if st.lock != nil && st.pending.salvage == nil {
		st.keeper.start() // trimming may be what makes room for the pending writes
	}
	err = within(openPatience, func() error { return st.Append(nil, nil) })
	if isFatal(err) {
		return nil, errors.Join(st.dir.explain(err), st.Close())
	}
	if err != nil {
		opts.Logger.Warn("cannot write to the data directory yet", "dir", dir, "cause", err)
	}
	return st, nil
}

// mayPass reports whether an error is the system's, and may be gone at the next try.
func mayPass(err error) bool {
	var errno syscall.Errno
	return errors.As(err, &errno) && errno != syscall.EISDIR && !isFatal(err)
}

// retryReads calls read until it no longer fails in a way that may pass, or readPatience has run out.
func retryReads(logger *slog.Logger, read func() error) error {
	err := read()
	if !mayPass(err) {
		return err
	}
	logger.Warn("cannot read the data directory; trying again", "for", readPatience, "cause", err)
	for deadline := time.Now().Add(readPatience); mayPass(err) && time.Now().Before(deadline); {
		time.Sleep(readRetry)
		err = read()
	}
	return err
}

// pendingWrites is what a start has found that it must write before the first event.
type pendingWrites struct {
	node          bool            // the node's name is new
	salvage       *plannedSalvage // the event log is damaged
	finishSalvage bool            // a salvage has recorded its event, and its directory is not yet in damaged/
	snapshots     []badSnapshot
	restore       bool // the directory was restored; only a commit of events records that
}

// badSnapshot is a damaged snapshot, and the directory that it is to be moved to.
type badSnapshot struct {
	damage *eventlog.DamageError
	aside  string
}

// open reads the directory and writes nothing. It leaves in st.pending what must be written.
func (st *Store) open() (err error) {
	st.segmentOptions = st.opts.segments(st.dir)
	st.lock, err = lockDir(string(st.dir), true)
	if mayPass(err) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return st.dir.explain(err)
	}
	marks, err := st.dir.readFlags()
	if err != nil {
		return err
	}
	if marks.restoring {
		return st.dir.halfRestored()
	}
	if marks.archive {
		return fmt.Errorf("%s is an archive, which is only for reading; choose another --data-dir", st.dir)
	}
	if err := st.dir.checkWritable(); err != nil {
		return st.dir.explain(err)
	}
	if err := st.name(); err != nil {
		return err
	}
	st.pending.restore = marks.restored
	return st.openLog(marks)
}

// openLog recovers the tables from the event log, or plans a salvage if that is damaged.
func (st *Store) openLog(marks dirFlags) (err error) {
	st.log, err = eventlog.Open(st.dir.log(), st.segmentOptions)
	if err == nil {
		err = st.log.CheckTail()
	}
	if err != nil && asDamage(err) == nil {
		return err
	}

	newLogIsEmpty := st.log != nil && st.log.Last().Seq == 0
	if marks.salvaging && (!marks.logAside || newLogIsEmpty) {
		return st.planSalvage(st.dir.readNote(st.dir.salvaging()), marks) // go on with the one that was interrupted
	}
	var bad []*eventlog.DamageError
	if err == nil {
		bad, err = st.recover()
	}
	if damage := asDamage(err); damage != nil {
		return st.planSalvage(damage, marks)
	}
	if err != nil {
		return err
	}

	st.pending.finishSalvage = marks.salvaging
	for _, damage := range bad {
		st.opts.Logger.Error("moving a damaged snapshot aside", "cause", damage)
		st.pending.snapshots = append(st.pending.snapshots, badSnapshot{damage: damage, aside: st.dir.newAside()})
	}
	return nil
}

// name settles the node's name, and plans to keep it.
func (st *Store) name() (err error) {
	var kept string
	unreadable := retryReads(st.opts.Logger, func() (err error) {
		kept, err = st.dir.readNode()
		return err
	})
	if isFatal(unreadable) {
		return st.dir.explain(unreadable)
	}

	if st.opts.Node == "" {
		st.opts.Node = kept
	}
	if st.opts.Node == "" {
		st.opts.Node, err = os.Hostname()
		if err != nil {
			return fmt.Errorf("name this node with --node: %w", err)
		}
	}
	if unreadable != nil {
		st.opts.Logger.Warn("cannot read the name that the data directory keeps", "using", st.opts.Node,
			"cause", unreadable)
		return nil
	}
	st.pending.node = st.opts.Node != kept
	return nil
}

// prepare makes the directory ready for events. After a failure, the next call goes on from the step
// that failed. It is called with st.writing held.
func (st *Store) prepare() error {
	if st.lock == nil {
		if err := st.create(); err != nil {
			return err
		}
	}
	if st.pending.node {
		if err := st.dir.writeNode(st.opts.Node); err != nil {
			return err
		}
		st.pending.node = false
	}
	if st.pending.salvage != nil {
		if err := st.beginNewLog(st.pending.salvage); err != nil {
			return err
		}
		st.pending.salvage = nil
		st.pending.finishSalvage = true
	}
	if st.pending.finishSalvage {
		if err := st.dir.finishSalvage(); err != nil {
			return err
		}
		st.damaged.Store(nil) // it is now listed in damaged/
		st.pending.finishSalvage = false
	}
	for _, bad := range st.pending.snapshots {
		if err := st.dir.setSnapshotAside(bad.aside, bad.damage); err != nil {
			return err
		}
		st.pending.snapshots = st.pending.snapshots[1:]
	}
	st.keeper.start()
	return nil
}

func (st *Store) create() (err error) {
	if err := MakeDir(string(st.dir)); err != nil {
		return err
	}
	st.lock, err = lockDir(string(st.dir), true)
	return err
}

// OpenReadOnly opens the data directory of a stopped server, or a copy of one, and never writes to it.
// It fails if damage keeps it from reaching the last event; Verify then says more.
//
// It also opens an event log that a server has moved into damaged/. That history ends at the damage,
// and Health says so.
func OpenReadOnly(dir string) (*Store, error) {
	st := newStore(dir, Options{})
	if err := st.openReadOnly(); err != nil {
		return nil, errors.Join(err, st.release())
	}
	return st, nil
}

func (st *Store) openReadOnly() error {
	marks, err := st.lockToRead()
	if err != nil {
		return err
	}
	if marks.note {
		return st.openUpToDamage()
	}
	st.log, err = eventlog.Open(st.dir.log(), eventlog.Options{})
	if err == nil {
		_, err = st.recover()
	}
	return err
}

// lockToRead takes a reader's lock on a directory that is fit to read, and reads the node's name.
func (st *Store) lockToRead() (m dirFlags, err error) {
	st.lock, err = lockDir(string(st.dir), false)
	switch {
	case errors.Is(err, ErrInUse):
		return m, fmt.Errorf("data directory %s is %w; read it through --server instead", st.dir, err)
	case errors.Is(err, fs.ErrNotExist):
		return m, fmt.Errorf("data directory %s: %w", st.dir, fs.ErrNotExist)
	case err != nil:
		return m, fmt.Errorf("data directory %s: %w", st.dir, err)
	}

	m, err = st.dir.readFlags()
	switch {
	case err != nil:
		return m, err
	case m.salvaging:
		return m, st.dir.readNote(st.dir.salvaging())
	case m.restoring:
		return m, st.dir.halfRestored()
	case !slices.ContainsFunc([]string{st.dir.log(), string(st.dir.snapshots()), st.dir.node()}, exists):
		return m, fmt.Errorf("%s is not a routelog data directory: it has no event log", st.dir)
	}
	st.opts.Node, err = st.dir.readNode()
	return m, err
}

// openUpToDamage opens an event log that lies aside, as far as its tables can be worked out.
func (st *Store) openUpToDamage() (err error) {
	st.damaged.Store(st.dir.readNote(string(st.dir)))
	limit := uint64(math.MaxUint64)
	for {
		st.log, err = eventlog.OpenUpTo(st.dir.log(), limit)
		if err != nil {
			return err
		}
		files, err := st.dir.snapshots().list()
		if err != nil {
			return err
		}
		last := st.log.Last().Seq
		_, err = st.recoverFrom(upTo(files, last))

		// The replay may meet damage in an older segment. The history then ends before that.
		damage := asDamage(err)
		if damage == nil || damage.Seq <= st.log.First().Seq || damage.Seq > last {
			return err
		}
		limit = damage.Seq - 1
		if err := st.log.Close(); err != nil {
			return err
		}
	}
}

// recover sets the head from the newest good snapshot and the events after it. It also returns what
// was wrong with the snapshots that it passed over.
func (st *Store) recover() (bad []*eventlog.DamageError, err error) {
	files, err := st.dir.snapshots().list()
	if err != nil {
		return nil, err
	}
	return st.recoverFrom(files)
}

func (st *Store) recoverFrom(files []file) (bad []*eventlog.DamageError, err error) {
	head, bad, err := st.nearest(files)
	if err != nil {
		return nil, err
	}
	st.pacer.rotated(st.log)
	head, err = st.replay(context.Background(), head, st.log.Last().Seq, &st.pacer)
	if err != nil {
		return nil, err
	}
	st.head.Store(&head)
	return bad, nil
}
