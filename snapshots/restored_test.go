package snapshots

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
)

func restoredStory(t *testing.T) (dir string, backupSeq uint64) {
	dir = t.TempDir()
	m, err := Restore(t.Context(), bytes.NewReader(story(t, t.TempDir()).backup()), dir)
	must(t, err)
	return dir, m.Last.Seq
}

func wantOneRestore(t *testing.T, st *Store, seq, backupSeq uint64) {
	t.Helper()
	restores := whole(t, st).Restores
	if restores == nil || len(restores) != 1 || restores[0].Seq != seq || restores[0].BackupSeq != backupSeq {
		t.Fatalf("the restores are %+v, want one in event %d after event %d", restores, seq, backupSeq)
	}
}

func TestTheFirstCommitAfterARestoreRecordsItOnce(t *testing.T) {
	dir, last := restoredStory(t)
	mark, err := os.ReadFile(dataDir(dir).restored())
	must(t, err)
	n := open(t, dir, Options{})
	wantOneRestore(t, n.Store, 0, last)

	before := n.Head().State
	must(t, n.recordRestore(n.Head().Position.Time))
	wantOneRestore(t, n.Store, last+1, last)
	if !sameTables(n.Head().State, before) {
		t.Error("the record changed the tables")
	}

	// The node dies after the commit, and before it has removed the file.
	crashed := n.crash()
	must(t, os.WriteFile(dataDir(crashed).restored(), mark, 0o600))
	n = open(t, crashed, Options{})
	n.record(put("k", "v"))
	n.record(put("k", "w"))
	wantOneRestore(t, n.Store, last+1, last)
}

func TestARestoreIsRecordedEvenIfItsFileIsDamaged(t *testing.T) {
	dir, last := restoredStory(t)
	must(t, os.WriteFile(dataDir(dir).restored(), nil, 0o600))
	n := open(t, dir, Options{})
	n.record(put("k", "v"))
	wantOneRestore(t, n.Store, last+1, last)
}

func TestACallersEventIsNoRestore(t *testing.T) {
	n := open(t, t.TempDir(), Options{})
	n.record(&event.Configured{Set: []event.Pair{{Key: "routelog.note", Value: "restore"}}})
	if restores := whole(t, n.Store).Restores; restores != nil {
		t.Errorf("the restores are %+v", restores)
	}
}

func TestVerifyingABackup(t *testing.T) {
	dir, last := restoredStory(t)
	n := open(t, dir, Options{})
	n.record(put("k", "v"))
	noted, err := n.log.Position(7)
	must(t, err)
	backup := n.backup()

	report, err := VerifyBackup(t.Context(), bytes.NewReader(backup), VerifyOptions{Hash: noted.Hash})
	must(t, err)
	if report.Fault != nil || report.Events != last+2 || report.Last != n.Head().Position || report.HashSeq != 7 || len(report.Restores) != 1 {
		t.Errorf("a good backup gives %+v", report)
	}

	flipped := bytes.Clone(backup)
	flipped[len(flipped)-100] ^= 1
	for name, bad := range map[string][]byte{"empty": nil, "cut short": backup[:len(backup)-1], "flipped": flipped, "longer": append(bytes.Clone(backup), 0)} {
		if report, err := VerifyBackup(t.Context(), bytes.NewReader(bad), VerifyOptions{}); err != nil || report.Fault == nil {
			t.Errorf("%s: %+v, %v", name, report, err)
		}
	}
	if report, _ := VerifyBackup(t.Context(), bytes.NewReader(backup), VerifyOptions{Hash: event.Hash{1}}); report.Fault == nil {
		t.Error("a hash that no event has was found")
	}
}

// Other parts of a node keep files of their own in the data directory.
func TestOtherFilesSurviveATrimAndASalvage(t *testing.T) {
	dir := t.TempDir()
	others := []string{"witness.json", "settings.json", filepath.Join("clients", "uses-1.rec")}
	must(t, os.Mkdir(filepath.Join(dir, "clients"), 0o700))
	for _, name := range others {
		must(t, os.WriteFile(filepath.Join(dir, name), make([]byte, 1<<20), 0o600))
	}
	n := story(t, dir)
	n.settle()
	must(t, n.keeper.trim(n.log.Segments(), "for the test"))
	whole(t, n.Store)
	tail := n.log.Tail().Path
	must(t, n.Close())

	must(t, os.WriteFile(tail, []byte("This is not a segment."), 0o600))
	open(t, dir, Options{}).record(put("k", "v"))
	files := contents(t, dir)
	for _, name := range others {
		if len(files[filepath.ToSlash(name)]) != 1<<20 {
			t.Errorf("%s was moved or changed", name)
		}
	}
}
