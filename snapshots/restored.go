package snapshots

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

// A restore adds no event, so that a restored copy reads as the original did. It leaves the file "restored"
// instead, and the first writer turns that into an event.

func (d dataDir) markRestored(last eventlog.Position) error {
	now := time.Now().UTC().Truncate(time.Millisecond)
	content, err := json.Marshal(event.NodeRestored{At: now, BackupSeq: last.Seq, BackupTime: last.Time})
	if err != nil {
		return err
	}
	return WriteFile(d.restored(), content)
}

// unrecordedRestore returns the restore that made the directory, or nil if there is none left to record.
func (st *Store) unrecordedRestore() (*event.NodeRestored, error) {
	content, err := os.ReadFile(st.dir.restored())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var restored event.NodeRestored
	if json.Unmarshal(content, &restored) != nil {
		// The file is there, so there was a restore.
		last := st.log.Last()
		restored = event.NodeRestored{BackupSeq: last.Seq, BackupTime: last.Time}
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
	recorded := err == nil && head.Position.Seq > restored.BackupSeq && newest.Kind() == event.KindNodeRestored
	if !recorded {
		e := event.Event{Time: now, Data: restored}
		if err := st.append([]event.Event{e}, head.State); err != nil {
			return err
		}
	}
	if err := os.Remove(st.dir.restored()); err != nil {
		return err
	}
	return eventlog.SyncDir(string(st.dir))
}
