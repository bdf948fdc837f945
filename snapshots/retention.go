package snapshots

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/routelog/routelog/eventlog"
)

// leastFree returns the free bytes below which a disk of that size is low.
func leastFree(total int64) int64 { return min(total/20, 256<<20) }

// retain trims the oldest segments for as long as a limit asks for it.
func (k *keeper) retain() error {
	for k.ctx.Err() == nil {
		files, err := k.st.dir.snapshots().list()
		if err != nil {
			return err
		}
		segments := k.st.log.Segments()
		if len(segments) == 0 {
			return nil
		}
		bytes := k.st.log.Size()
		tail := segments[len(segments)-1]
		var inTail int64
		for _, f := range files {
			size := f.size()
			bytes += size
			if f.seq >= tail.First {
				inTail += size
			}
		}
		k.crowded.Store(inTail >= k.st.segmentOptions.SegmentSize)

		if len(segments) < 2 || segments[1].First > tail.Last {
			return k.dropOrphans(files)
		}
		why, urgent := k.reasonToTrim(segments, files, bytes)
		if why == "" {
			return k.dropOrphans(files)
		}
		if k.st.reading.TryLock() {
			err = k.trim(segments, why)
			k.st.reading.Unlock()
		} else if urgent {
			err = k.trim(segments, why)
		} else {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot trim the event log: %w", err)
		}
	}
	return nil
}

// reasonToTrim says why the oldest segment should go, if it should.
func (k *keeper) reasonToTrim(segments []eventlog.Segment, files []file, bytes int64) (why string, urgent bool) {
	opts := k.st.opts
	dir := string(k.st.dir)
	free, total, err := diskSpace(dir)
	low := err == nil && free < leastFree(total)
	// Whatever fills the disk, the last whole segment stays: it holds the run-up to the trouble.
	if low && len(segments) > 2 && (opts.ArchiveDir == "" || !sameDisk(dir, opts.ArchiveDir)) {
		return "the disk is low", true
	}
	if opts.RetainSize > 0 && bytes > opts.RetainSize {
		return "size", false
	}
	for _, f := range files {
		if f.base && f.seq >= segments[0].Last {
			return "an earlier trim was interrupted", false
		}
	}
	if opts.RetainAge > 0 {
		if end, err := k.st.log.Position(segments[0].Last); err == nil && k.now().Sub(end.Time) > opts.RetainAge {
			return "age", false
		}
	}
	return "", false
}

// A start that seems to come longGap after the last event may be one with a wrong date. The clock then
// gets clockGrace to be put right.
const (
	longGap    = 30 * 24 * time.Hour
	clockGrace = time.Hour
)

// now ignores forward steps of the clock, so that a wrong date deletes no history.
func (k *keeper) now() time.Time {
	if !k.stopped.IsZero() && k.began.Sub(k.stopped) > longGap && time.Since(k.began) < clockGrace {
		return k.stopped
	}
	wall := time.Now().Round(0)
	steady := k.began.Round(0).Add(time.Since(k.began))
	if steady.Before(wall) {
		return steady
	}
	return wall
}

// trim drops the oldest segment. If the tables at its end cannot be had, because it is damaged or the
// disk is full, it drops as far as the first segment that ends in a good snapshot.
func (k *keeper) trim(segments []eventlog.Segment, why string) error {
	var failed error
	last := segments[len(segments)-1].Last
	for i, s := range segments {
		if s.Last >= last {
			break
		}
		err := k.makeBase(s.Last)
		if err == nil {
			return k.drop(segments[:i+1], why)
		}
		if failed == nil {
			failed = err
		}
		if asDamage(err) == nil && !isFull(err) {
			break
		}
	}
	return failed
}

// makeBase sees to a good snapshot at seq, marked as the start of history.
func (k *keeper) makeBase(seq uint64) error {
	plain := k.st.dir.snapshots().plain(seq)
	base := k.st.dir.snapshots().base(seq)
	_, err := k.st.load(plain)
	if err == nil {
		err = move(plain.path(), base.path())
		if errors.Is(err, os.ErrNotExist) && exists(base.path()) {
			return eventlog.SyncDir(string(base.dir)) // an earlier try renamed it
		}
		return err
	}
	if damage := asDamage(err); damage != nil && (damage.File == plain.path() || damage.File == base.path()) {
		if err := k.st.dir.setSnapshotAside(k.st.dir.newAside(), damage); err != nil {
			return err
		}
	}
	im, err := k.st.At(k.ctx, seq)
	if err != nil {
		return err
	}
	return base.write(k.st.log, im)
}

func (k *keeper) drop(segments []eventlog.Segment, why string) error {
	files, err := k.st.dir.snapshots().list()
	if err != nil {
		return err
	}
	for _, s := range segments {
		if k.st.opts.ArchiveDir != "" {
			if err := k.st.archive(s, files); err != nil {
				return err
			}
		}
		if err := k.st.log.Trim(); err != nil {
			return err
		}
		k.st.opts.Logger.Info("trimmed the log", "from", s.First, "to", s.Last, "reason", why)
	}
	return k.dropOrphans(files)
}

// dropOrphans deletes the snapshots from before the start of history, if a trim put it there.
func (k *keeper) dropOrphans(files []file) error {
	start := k.st.start()
	if start == 0 || !exists(k.st.dir.snapshots().base(start).path()) {
		return nil
	}
	for _, f := range upTo(files, start-1) {
		if err := os.Remove(f.path()); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
