package snapshots

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// At returns the tables just after event seq: the nearest good snapshot and a replay of the rest.
// Positions run from Log().First().Seq-1 to Log().Last().Seq. Outside them the error is
// eventlog.ErrTrimmed or eventlog.ErrFuture.
func (st *Store) At(ctx context.Context, seq uint64) (Image, error) {
	if head := st.Head(); seq == head.Position.Seq {
		return head, nil
	}
	for {
		start := st.start()
		im, err := st.rebuild(ctx, seq)
		// If a trim took a file that we were about to read, the next try begins from the trim's snapshot.
		if err == nil || st.start() == start {
			return im, err
		}
	}
}

// TablesUpTo returns the tables after event seq, or after an earlier event if those cost less, and that event's
// number. It is for a caller that replays the rest in its own way. The caller may set the fields of the result.
func (st *Store) TablesUpTo(ctx context.Context, seq uint64) (*event.Tables, uint64, error) {
	if s, ok := st.loadLatest(seq, event.DecodeTables); ok {
		return s.tables, s.Position.Seq, nil
	}
	im, err := st.At(ctx, seq)
	if err != nil {
		return nil, 0, err
	}
	return im.State.Tables(), seq, nil
}

// loadLatest loads the last snapshot at or before event seq. It reports false if anything is amiss.
func (st *Store) loadLatest(seq uint64, decode tablesDecoder) (snapshot, bool) {
	files, err := st.dir.snapshots().list()
	files = upTo(files, seq)
	if err != nil || len(files) == 0 {
		return snapshot{}, false
	}
	s, err := st.loadWith(files[len(files)-1], decode)
	return s, err == nil
}

func (st *Store) rebuild(ctx context.Context, seq uint64) (Image, error) {
	start := st.start()
	if seq < start || seq > st.log.Last().Seq {
		_, err := st.log.Position(seq) // it says which end the position lies beyond
		if err != nil {
			return Image{}, err
		}
	}
	files, err := st.dir.snapshots().list()
	if err != nil {
		return Image{}, err
	}
	im, _, err := st.nearest(upTo(files, seq))
	if err != nil {
		return Image{}, err
	}
	return st.replay(ctx, im, seq, new(pacer))
}

// nearest loads the last good snapshot among files, or else gives the tables before event 1.
// It also returns what was wrong with those that it passed over.
func (st *Store) nearest(files []file) (im Image, bad []*eventlog.DamageError, err error) {
	start := st.start()
	var unread error
	for _, f := range slices.Backward(files) {
		if f.seq < start {
			break
		}
		s, err := st.load(f)
		damage := asDamage(err)
		switch {
		case err == nil:
			return s.image(), bad, nil
		case damage != nil && damage.File == f.path():
			bad = append(bad, damage)
		case damage != nil:
			return Image{}, nil, err
		case errors.Is(err, fs.ErrNotExist):
			// A trim has deleted it.
		case mayPass(err) && unread == nil && f.seq <= st.log.Last().Seq:
			unread = err // one bad sector is passed over; a second error shows that the disk is failing
		default:
			return Image{}, nil, err
		}
	}

	switch {
	case st.log.Tail().First == 0 && len(bad) > 0:
		return Image{}, nil, st.lost(1, noSegment)
	case start > 0 && unread != nil:
		return Image{}, nil, unread
	case start > 0 && len(bad) > 0:
		return Image{}, nil, bad[len(bad)-1]
	case start > 0:
		return Image{}, nil, st.missingBase(files)
	}
	return Image{State: projections.Empty()}, bad, nil
}

// start returns the position before the oldest event kept.
func (st *Store) start() uint64 {
	if segments := st.log.Segments(); len(segments) > 0 {
		return segments[0].First - 1
	}
	return 0
}

const noSegment = "it holds no segment, although there are snapshots"

func (st *Store) lost(seq uint64, why string) *eventlog.DamageError {
	return &eventlog.DamageError{File: st.dir.log(), Seq: seq, Err: errors.New(why)}
}

// missingBase describes a log that begins where no trim left it.
func (st *Store) missingBase(files []file) *eventlog.DamageError {
	start := st.start()
	var known uint64 // the last cut that a trim is known to have made
	for _, f := range upTo(files, start) {
		if f.base {
			known = f.seq
		}
	}
	return st.lost(known+1, fmt.Sprintf("it begins at event %d, so either a segment before that "+
		"or the snapshot %s is missing", start+1, file{seq: start, base: true}.name()))
}

// load reads a snapshot and checks that the log passes through it.
func (st *Store) load(f file) (snapshot, error) { return st.loadWith(f, event.DecodeTables) }

func (st *Store) loadWith(f file, decode tablesDecoder) (snapshot, error) {
	s, err := f.read(decode)
	if err != nil {
		return s, err
	}
	if st.log.Tail().First == 0 {
		return s, st.lost(1, noSegment)
	}
	if s.Log != st.log.ID() {
		return s, f.damage(fmt.Errorf("it belongs to log %s, not %s", s.Log, st.log.ID()))
	}
	if last := st.log.Last().Seq; f.seq > last {
		return s, &eventlog.DamageError{File: st.log.Tail().Path, Seq: last + 1,
			Err: fmt.Errorf("the event log ends at event %d, before the snapshot %s", last, f.name())}
	}
	p, err := st.log.Position(f.seq)
	if err == nil && p.Hash != s.Position.Hash {
		err = f.damage(errors.New("the event log holds a different event there"))
	}
	return s, err
}

// replay applies the events after from, up to event to, and counts them in p.
func (st *Store) replay(ctx context.Context, from Image, to uint64, p *pacer) (Image, error) {
	r := replayerFrom(from)
	for e, err := range st.log.Events(from.Position.Seq+1, to) {
		if err != nil {
			return Image{}, err
		}
		p.add(r.state, e)
		applied := r.add(e)
		if applied && ctx.Err() != nil {
			break
		}
	}
	return r.image(), ctx.Err()
}

// replayBatch is the work that a replayer gathers before it applies any.
const replayBatch = 5 * time.Millisecond

// replayer applies events in batches, which costs much less than one by one.
type replayer struct {
	state    *projections.State
	position eventlog.Position
	pending  []event.Event
	cost     time.Duration // of pending
}

func replayerFrom(im Image) replayer { return replayer{state: im.State, position: im.Position} }

// add takes the next event, and reports whether that completed a batch.
func (r *replayer) add(e event.Event) bool {
	r.pending = append(r.pending, e)
	r.cost += replayCost(r.state, e)
	if r.cost < replayBatch {
		return false
	}
	r.applyPending()
	return true
}

func (r *replayer) applyPending() {
	if len(r.pending) == 0 {
		return
	}
	r.state = projections.Apply(r.state, r.pending...)
	r.position = eventlog.PositionOf(r.pending[len(r.pending)-1])
	clear(r.pending)
	r.pending = r.pending[:0]
	r.cost = 0
}

// image returns the tables after every event added.
func (r *replayer) image() Image {
	r.applyPending()
	return Image{State: r.state, Position: r.position}
}
