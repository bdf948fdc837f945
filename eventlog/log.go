// Package eventlog keeps events in a directory of bbolt files, the segments.
//
// The log is append-only and has one writer. Any number of readers may run beside it: they see only
// what has been synced, and no transaction stays open while their code runs. Damage to a file is
// reported as a *DamageError, never as a panic or as a shorter history. A read that the system fails
// keeps its own error.
//
// The package does not lock the directory. Package snapshots does, and most programs should use that.
package eventlog

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
)

// DefaultSegmentSize is small enough that every start can check the whole of the newest segment.
const DefaultSegmentSize = 16 << 20

// Options say when the writer begins a new segment.
type Options struct {
	SegmentSize int64         // 0: DefaultSegmentSize
	SegmentAge  time.Duration // the time that one segment may span; 0: no limit
}

// Position names an event, and with it the moment just after. The zero Position precedes the first event.
type Position struct {
	Seq  uint64     `json:"seq"`
	ID   ulid.ULID  `json:"id"`
	Hash event.Hash `json:"hash"`
	Time time.Time  `json:"time"`
}

// PositionOf returns the position of an event that is in a log.
func PositionOf(e event.Event) Position { return fixedPositionOf(e).position() }

// Log is a sequence of events. Its methods may be called from any goroutine.
type Log struct {
	dir  string
	id   ulid.ULID
	opts Options

	writing sync.Mutex // guards writer, and is held while the disk works
	writer  writer

	mu       sync.Mutex // guards the fields below, and is never held while the disk works
	segments []*segment // oldest first; replaced, never changed in place
	opened   []*segment // those that readers opened, least recent first
	first    Position
	last     Position
	grown    chan struct{} // closed and replaced when last moves or the log closes
	closed   bool
}

// New returns an empty log whose first event will follow base. A zero id gets a fresh identity.
// Nothing is written before the first event, and dir must hold no segment by then.
func New(dir string, id ulid.ULID, base Position, opts Options) *Log {
	if id.IsZero() {
		id = ulid.MustNew(millis(time.Now()), rand.Reader)
	}
	if opts.SegmentSize <= 0 {
		opts.SegmentSize = DefaultSegmentSize
	}
	return &Log{
		dir:   dir,
		id:    id,
		opts:  opts,
		last:  base,
		grown: make(chan struct{}),
	}
}

// Open opens the log in dir, or returns a new one if dir is empty or missing. It writes nothing, and
// reads only the ends of the log; CheckTail looks closer.
func Open(dir string, opts Options) (*Log, error) {
	segments, err := listSegments(dir)
	if err != nil {
		return nil, err
	}
	if len(segments) == 0 {
		return New(dir, ulid.ULID{}, Position{}, opts), nil
	}
	newest := segments[len(segments)-1]
	h, err := newest.trustedHeader()
	if err != nil {
		return nil, errors.Join(err, newest.close())
	}
	l := withSegments(dir, segments, h, opts)
	l.writer = writer{segment: newest, header: h}
	return l, nil
}

// withSegments returns the log that ends where h says. h is the header of the last of the segments.
func withSegments(dir string, segments []*segment, h header, opts Options) *Log {
	l := New(dir, h.Log, h.Last.position(), opts)
	for _, s := range segments {
		s.log = h.Log
	}
	l.segments = segments
	l.opened = []*segment{segments[len(segments)-1]}
	l.first = l.positionOrSeq(segments[0].first)
	return l
}

// positionOrSeq does not fail, because damage to old history must not stop the log.
func (l *Log) positionOrSeq(seq uint64) Position {
	if seq > l.Last().Seq {
		return Position{}
	}
	e, err := l.Event(seq)
	if err != nil {
		return Position{Seq: seq}
	}
	return PositionOf(e)
}

// ID returns the log's identity. A restored copy keeps it; a salvaged log gets a new one.
func (l *Log) ID() ulid.ULID { return l.id }

// First returns the position of the oldest event kept, or zero if there is none.
// Only Seq is set if that event is damaged.
func (l *Log) First() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.first
}

// Last returns the position of the newest synced event.
func (l *Log) Last() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// Wait returns nil once event seq is synced, or an error if ctx ends or the log closes first.
func (l *Log) Wait(ctx context.Context, seq uint64) error {
	for {
		l.mu.Lock()
		last := l.last.Seq
		closed := l.closed
		grown := l.grown
		l.mu.Unlock()
		switch {
		case last >= seq:
			return nil
		case closed:
			return ErrClosed
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// wake is called with mu held.
func (l *Log) wake() {
	close(l.grown)
	l.grown = make(chan struct{})
}

// Close waits for an Append in progress and closes the files. Readers get ErrClosed.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.wake()
	l.mu.Unlock()

	l.writing.Lock()
	defer l.writing.Unlock()
	errs := []error{l.writer.undo()}
	segments, _ := l.extent()
	for _, s := range segments {
		errs = append(errs, s.retire(ErrClosed))
	}
	return errors.Join(errs...)
}

// extent returns the segments and the last sequence number, as of one moment.
func (l *Log) extent() ([]*segment, uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments, l.last.Seq
}

// maxOpen bounds the descriptors that reading old segments costs.
const maxOpen = 2

// view runs fn in a read transaction, and closes the segments that readers have left behind.
func (l *Log) view(s *segment, fn func(*view) error) error {
	err := s.view(fn)
	l.mu.Lock()
	l.opened = append(slices.DeleteFunc(l.opened, func(m *segment) bool { return m == s }), s)
	excess := max(0, len(l.opened)-maxOpen)
	idle := slices.Clone(l.opened[:excess])
	l.opened = slices.Delete(l.opened, 0, excess)
	l.mu.Unlock()
	for _, m := range idle {
		m.closeIfIdle() // whoever is using it will list it again
	}
	return err
}

func (l *Log) header(s *segment) (h header, err error) {
	err = l.view(s, func(v *view) error {
		h = v.header
		return nil
	})
	return h, err
}
