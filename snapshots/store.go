// Package snapshots keeps a data directory: the event log, and images of the route tables from which
// any position is a short replay away.
//
// A Store opens on any disk that can be read. If the disk is full or stalled, Append fails until it
// works. If the event log is damaged, it is moved aside and a new one begins from what could be read.
// A read error is not damage: it is retried or returned, and moves nothing.
package snapshots

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Errors to match with errors.Is. Damage is an *eventlog.DamageError.
var (
	ErrInUse    = errors.New("in use by another routelog")
	ErrReadOnly = errors.New("the data directory is open for reading only")
)

// How long Open and Close wait for a stalled disk.
const (
	openPatience  = 2 * time.Second
	closePatience = 10 * time.Second // beyond the time for the last snapshots

	// slowMachine is how many times slower than its estimate a snapshot may be, before Close blames the disk.
	slowMachine = 5
)

// Options configure a Store.
type Options struct {
	Node       string        // empty: the name kept in the directory, else the host's
	RetainAge  time.Duration // older history is trimmed; 0: no limit
	RetainSize int64         // bytes of log and snapshots; 0: no limit
	ArchiveDir string        // where trimmed history goes; empty: it is deleted
	Logger     *slog.Logger  // nil: nothing is logged
}

// segments cuts the log finely enough that trimming whole files comes close to the limits, and can
// make room on a small disk.
func (o Options) segments(dir dataDir) eventlog.Options {
	opts := eventlog.Options{SegmentSize: eventlog.DefaultSegmentSize, SegmentAge: 7 * 24 * time.Hour}
	for _, room := range []int64{o.RetainSize, dir.diskSize() / 4} {
		if room > 0 {
			opts.SegmentSize = min(opts.SegmentSize, max(room/8, 64<<10))
		}
	}
	if o.RetainAge > 0 {
		opts.SegmentAge = min(opts.SegmentAge, max(o.RetainAge/8, time.Second))
	}
	return opts
}

// Image is the tables at one position.
type Image struct {
	State    *projections.State
	Position eventlog.Position
}

// Store is an open data directory. Append has one caller at a time; the rest is safe for concurrent use.
type Store struct {
	dir            dataDir
	opts           Options // without a Logger if it is read-only
	segmentOptions eventlog.Options
	log            *eventlog.Log
	head           atomic.Pointer[Image]
	keeper         *keeper // nil if read-only

	// changed is closed, and replaced, each time Append has moved the head.
	changed atomic.Pointer[chan struct{}]

	writing sync.Mutex // guards the fields below, and is held while the disk works
	lock    *dirLock   // nil until the directory exists
	pending pendingWrites
	pacer   pacer
	closed  bool

	// reading is shared by whoever needs the whole history to stay. Retention waits for its turn.
	reading sync.RWMutex
	// damaged is a file that was found bad and has not been moved aside.
	damaged atomic.Pointer[eventlog.DamageError]
	health  healthReader
	close   func() error
}

func newStore(dir string, opts Options) *Store {
	st := &Store{dir: dataDir(dir), opts: opts}
	st.changed.Store(new(make(chan struct{})))
	st.close = sync.OnceValue(func() error { return within(st.timeToClose(), st.shutdown) })
	return st
}

// Head returns the tables at the last durable event. Log().Last() moves a moment before it does.
func (st *Store) Head() Image { return *st.head.Load() }

// Changed returns a channel that is closed when Head next moves. To miss no move, call Changed first,
// then look at Head, then wait. Close does not close the channel.
func (st *Store) Changed() <-chan struct{} { return *st.changed.Load() }

// Log returns the log, for reading. Only the Store may write to it, trim it or close it.
func (st *Store) Log() *eventlog.Log { return st.log }

// Dir returns the path of the data directory.
func (st *Store) Dir() string { return string(st.dir) }

// Node returns the node's name. It is empty for a read-only directory that keeps none.
func (st *Store) Node() string { return st.opts.Node }

// Append writes the events in one synced commit, as eventlog.Log.Append does, and makes after the
// tables at the last of them. It never waits for a snapshot or a trim.
func (st *Store) Append(events []event.Event, after *projections.State) error {
	if st.keeper == nil {
		return ErrReadOnly
	}
	st.writing.Lock()
	defer st.writing.Unlock()
	if st.closed {
		return eventlog.ErrClosed
	}
	err := st.prepare()
	if err == nil && st.pending.restore && len(events) > 0 {
		err = st.recordRestore(events[0].Time)
		st.pending.restore = err != nil
	}
	if err == nil {
		err = st.append(events, after)
	}
	if err != nil {
		st.keeper.nudge()
	}
	return err
}

func (st *Store) append(events []event.Event, after *projections.State) error {
	if len(events) == 0 {
		return nil
	}
	before := st.Head()
	if st.keeper.crowded.Swap(false) {
		_ = st.log.Rotate() // the keeper will ask again
	}
	err := st.appendToLog(events)
	if st.pacer.rotated(st.log) {
		st.keeper.save(before, true)
	}
	if err != nil {
		return err
	}

	head := Image{State: after, Position: st.log.Last()}
	st.head.Store(&head)
	changed := st.changed.Swap(new(make(chan struct{})))
	close(*changed)

	st.pacer.add(after, events...)
	// The first snapshot comes at once, so that a log that was deleted cannot pass for a new one.
	switch due := st.pacer.due(after); {
	case before.Position.Seq == 0:
		st.keeper.save(head, false)
	case due:
		st.keeper.enqueue(job{Image: head, work: st.pacer.total})
	}
	return nil
}

func (st *Store) appendToLog(events []event.Event) error {
	err := st.log.Append(events)
	if damage := asDamage(err); damage != nil {
		st.opts.Logger.Error("the event log was damaged while in use; going on in a new segment", "cause", err)
		st.damaged.Store(damage)
		err = st.log.Append(events)
	}
	return err
}

// Close writes a last snapshot and unlocks the directory. It gives up on a disk that stalls.
func (st *Store) Close() error { return st.close() }

func (st *Store) timeToClose() time.Duration {
	if st.keeper == nil {
		return closePatience
	}
	work := st.keeper.backlog() + snapshotCost(st.Head().State)
	return closePatience + (slowMachine * work).Truncate(time.Second)
}

func (st *Store) shutdown() error {
	st.writing.Lock()
	defer st.writing.Unlock()
	st.closed = true
	if st.keeper != nil {
		st.keeper.stop(st.Head())
	}
	return st.release()
}

func (st *Store) release() (err error) {
	if st.log != nil {
		err = st.log.Close()
	}
	return errors.Join(err, st.lock.release())
}

// within runs fn, but stops waiting for it after a while.
func within(patience time.Duration, fn func() error) error {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
		return fmt.Errorf("the disk has not answered for %v", patience)
	}
}

// asDamage returns nil if err is not damage.
func asDamage(err error) *eventlog.DamageError {
	damage, _ := errors.AsType[*eventlog.DamageError](err)
	return damage
}
