package snapshots

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

// Restore rebuilds a data directory from a backup. The directory must be empty or missing, and is left
// that way if the backup is damaged or the disk fails.
//
// The log keeps its identity and its node's name. If the original went on after the backup, the two
// now have different events under the same numbers, which their IDs tell apart. The first Append to the
// directory records the restore, in an event before its own.
func Restore(ctx context.Context, r io.Reader, dir string) (m Manifest, err error) {
	b, err := openBackup(r)
	if err != nil {
		return m, err
	}
	d := dataDir(filepath.Clean(dir))
	var missing []string // innermost first
	for path := string(d); !exists(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		missing = append(missing, path)
	}
	if err := d.restoreOrUndo(ctx, b); err != nil {
		for _, path := range missing {
			_ = os.Remove(path) // it stays if somebody else has put something there
		}
		return m, err
	}
	return b.Manifest, nil
}

// restoreOrUndo leaves the directory empty if it fails.
func (d dataDir) restoreOrUndo(ctx context.Context, b *backupReader) error {
	if err := MakeDir(string(d)); err != nil {
		return err
	}
	lock, err := lockDir(string(d), true)
	if err != nil {
		return d.explain(err)
	}
	defer func() { _ = lock.release() }()
	if err := d.checkEmpty(); err != nil {
		return err
	}
	if err := d.restore(ctx, b); err != nil {
		return errors.Join(err, d.undoRestore())
	}
	return nil
}

func (d dataDir) undoRestore() error {
	// The mark goes last, and only if all else did: a half-restored directory must not start.
	for _, path := range []string{d.log(), string(d.snapshots()), d.node(), d.restored(), d.restoring()} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

func (d dataDir) checkEmpty() error {
	entries, err := os.ReadDir(string(d))
	// A volume that is mounted for the purpose has a lost+found.
	harmless := func(e os.DirEntry) bool { return e.Name() == "lost+found" || e.Name() == lockName }
	entries = slices.DeleteFunc(entries, harmless)
	if len(entries) > 0 {
		return fmt.Errorf("data directory %s is not empty; restore into an empty or a new one", d)
	}
	return err
}

func (d dataDir) restore(ctx context.Context, b *backupReader) error {
	if err := MakeDir(d.restoring()); err != nil {
		return err
	}
	opts := Options{}.segments(d)
	r := restorer{snapshots: d.snapshots(), log: eventlog.New(d.log(), b.Log, b.base.Position, opts), last: b.Last.Seq}
	err := r.save(b.base, true)
	if err == nil {
		err = b.replay(ctx, r.write)
	}
	if err := errors.Join(err, r.log.Close()); err != nil {
		return err
	}

	if err := d.writeNode(b.Node); err != nil {
		return err
	}
	if err := d.markRestored(b.Last); err != nil {
		return err
	}
	if err := os.Remove(d.restoring()); err != nil {
		return err
	}
	return eventlog.SyncDir(string(d))
}

// restorer writes events, and the snapshots that a running Store would have.
type restorer struct {
	snapshots snapshotDir
	log       *eventlog.Log
	last      uint64
	pacer     pacer
	thinner   thinner
}

func (r *restorer) write(events []event.Event, before, after Image) error {
	if err := r.log.Import(events); err != nil {
		return err
	}
	if r.pacer.rotated(r.log) {
		if err := r.save(before, false); err != nil {
			return err
		}
	}
	r.pacer.add(after.State, events...)
	if !r.pacer.due(after.State) && after.Position.Seq != r.last {
		return nil
	}
	if err := r.save(after, false); err != nil {
		return err
	}
	r.thinner.written(r.snapshots.plain(after.Position.Seq), after, r.pacer.total, r.log)
	return nil
}

func (r *restorer) save(im Image, base bool) error {
	if im.Position.Seq == 0 || r.snapshots.has(im.Position.Seq) {
		return nil
	}
	return file{dir: r.snapshots, seq: im.Position.Seq, base: base}.write(r.log, im)
}
