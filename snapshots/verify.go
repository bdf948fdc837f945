package snapshots

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// VerifyOptions say what else Verify should do.
type VerifyOptions struct {
	// Hash, unless zero, must be the hash of an event that is kept, or of the one just before those.
	// Whoever edits a log can recompute its chain, but not so that it passes through a hash noted earlier.
	Hash event.Hash
	// Progress, unless nil, is called now and then with the number of events checked.
	Progress func(done, total uint64)
}

// Report is what Verify found.
type Report struct {
	Events    uint64                // checked and found good
	Snapshots int                   // likewise
	Last      eventlog.Position     // the last good event
	HashSeq   uint64                // the event that has the noted hash
	Fault     *eventlog.DamageError // the first thing wrong; nil if the history is whole
	Restores  []Restoration         // oldest first
}

// Restoration is one restore. Whatever the node had recorded after the backup is missing from the history.
type Restoration struct {
	Seq uint64 `json:"seq,omitempty"` // the event that records it; 0 until a server has started
	event.NodeRestored
}

// count takes in an event that was found good.
func (r *Report) count(e event.Event) {
	r.Events++
	r.Last = eventlog.PositionOf(e)
	if restored, ok := e.Upgraded().Data.(*event.NodeRestored); ok {
		r.Restores = append(r.Restores, Restoration{Seq: e.Seq, NodeRestored: *restored})
	}
}

// Verify checks the data directory of a stopped server, even one too damaged for OpenReadOnly.
func Verify(ctx context.Context, dir string, opts VerifyOptions) (Report, error) {
	st := newStore(dir, Options{})
	defer st.Close()
	_, err := st.lockToRead()
	if err == nil {
		st.log, err = eventlog.Open(st.dir.log(), eventlog.Options{})
	}
	if err != nil {
		return Report{}.with(err)
	}
	return st.Verify(ctx, opts)
}

// Verify checks every page and record, the hash chain, the indexes, and each snapshot against a replay.
// Damage is a Fault in the report, not an error, and so is a damaged file that still lies aside.
func (st *Store) Verify(ctx context.Context, opts VerifyOptions) (Report, error) {
	st.reading.RLock()
	defer st.reading.RUnlock()
	v := verifier{st: st, opts: opts}
	err := v.run(ctx)
	if err == nil && !exists(st.dir.archiveMark()) {
		err = st.log.CheckTail()
	}
	if err != nil {
		return v.with(err)
	}
	restored, err := st.unrecordedRestore()
	if err != nil {
		return v.Report, err
	}
	if restored != nil {
		v.Restores = append(v.Restores, Restoration{NodeRestored: *restored})
	}
	if aside := st.damage(); len(aside) > 0 {
		v.Fault = aside[0].asFault()
	} else if opts.Hash != (event.Hash{}) && v.HashSeq == 0 {
		v.Fault = st.lost(0, fmt.Sprintf("none of events %d to %d has the hash %s: the history was rewritten, "+
			"or that event was trimmed",
			st.log.First().Seq, v.Last.Seq, opts.Hash))
	}
	return v.Report, nil
}

func (r Report) with(err error) (Report, error) {
	r.Fault = asDamage(err)
	if r.Fault != nil {
		return r, nil
	}
	return r, err
}

type verifier struct {
	Report
	st     *Store
	opts   VerifyOptions
	files  []file // still to check
	tables replayer
}

const progressEvery = 8192

func (v *verifier) run(ctx context.Context) (err error) {
	v.files, err = v.st.dir.snapshots().list()
	if err != nil {
		return err
	}
	start := v.st.start()
	last := v.st.log.Last().Seq
	base, err := v.st.base(v.files)
	if err != nil {
		return err
	}
	v.tables = replayerFrom(base)
	v.files = slices.DeleteFunc(v.files, func(f file) bool { return f.seq < base.Position.Seq })
	if err := v.reach(base.Position.Seq, base.Position.Hash); err != nil {
		return err
	}
	for e, err := range v.st.log.Verify(last) {
		if err != nil {
			return err
		}
		if e.Seq > base.Position.Seq {
			v.tables.add(e)
		}
		v.count(e)
		if err := v.reach(e.Seq, e.Hash); err != nil {
			return err
		}
		if v.Events%progressEvery != 0 && e.Seq != last {
			continue
		}
		if v.opts.Progress != nil {
			v.opts.Progress(v.Events, last-start)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if len(v.files) > 0 { // it stands beyond the log's end
		_, err = v.st.load(v.files[0])
	}
	return err
}

// reach checks what stands at a position.
func (v *verifier) reach(seq uint64, hash event.Hash) error {
	if hash == v.opts.Hash {
		v.HashSeq = seq
	}
	for ; len(v.files) > 0 && v.files[0].seq == seq; v.files = v.files[1:] {
		s, err := v.st.load(v.files[0])
		if err != nil {
			return err
		}
		replayed, digest := v.tables.image().State.Tables().Encode()
		if s.Digest != digest || !bytes.Equal(s.tables.Append(nil), replayed) {
			return v.files[0].damage(errors.New("its tables are not what a replay of the event log gives"))
		}
		v.Snapshots++
	}
	return nil
}

// base returns the tables where history starts: before event 1, or where the last trim cut.
func (st *Store) base(files []file) (Image, error) {
	start := st.start()
	if start == 0 {
		return Image{State: projections.Empty()}, nil
	}
	// It lies beyond the log's start while a trim is under way.
	i := slices.IndexFunc(files, func(f file) bool { return f.base && f.seq >= start })
	if i < 0 {
		return Image{}, st.missingBase(files)
	}
	s, err := st.load(files[i])
	if err != nil {
		return Image{}, err
	}
	return s.image(), nil
}
