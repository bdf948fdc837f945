package snapshots

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/internal/note"
	"github.com/routelog/routelog/projections"
)

// A restore adds no event, so that a restored copy reads as the original did. It leaves the file "restored"
// instead, and the first writer turns that into an event.

func (d dataDir) markRestored(last eventlog.Position) error {
	content, err := json.Marshal(note.Restored{At: time.Now().UTC().Truncate(time.Millisecond), BackupSeq: last.Seq, BackupTime: last.Time})
	if err != nil {
		return err
	}
	return WriteFile(d.restored(), content)
}

// unrecordedRestore returns the restore that made the directory, or nil if there is none left to record.
func (st *Store) unrecordedRestore() (*note.Restored, error) {
	content, err := os.ReadFile(st.dir.restored())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var restored note.Restored
	if json.Unmarshal(content, &restored) != nil {
		// The file is there, so there was a restore.
		last := st.log.Last()
		restored = note.Restored{BackupSeq: last.Seq, BackupTime: last.Time}
	}
	return &restored, nil
}

// recordRestore can be called again after a failure or a crash. It is called with st.writing held.
func (st *Store) recordRestore(now time.Time) error {
	restored, err := st.unrecordedRestore()
	if restored == nil {
		return err
	}
	head := st.Head()
	newest, err := st.log.Event(head.Position.Seq)
	recorded := err == nil && head.Position.Seq > restored.BackupSeq && note.Is(newest, note.Restore)
	if !recorded {
		record := projections.Note{Set: note.Note{Kind: note.Restore, Restored: *restored}.Pairs()}
		e := event.Event{Time: now, Data: projections.Outcome(projections.Decide(head.State, record))}
		if err := st.append([]event.Event{e}, head.State); err != nil {
			return err
		}
	}
	if err := os.Remove(st.dir.restored()); err != nil {
		return err
	}
	return syncDir(string(st.dir))
}
