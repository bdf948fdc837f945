package snapshots

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog"
)

func (n *node) backup() []byte {
	n.t.Helper()
	var b bytes.Buffer
	must(n.t, n.Backup(n.t.Context(), &b))
	return b.Bytes()
}

func writing(b []byte) func(context.Context, io.Writer) error {
	return func(_ context.Context, w io.Writer) error {
		_, err := w.Write(b)
		return err
	}
}

// writerFunc lets a test act in the middle of a backup.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestARestoreHasTheSameHistoryAndGoesOn(t *testing.T) {
	n := story(t, t.TempDir())
	path, dir := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "a", "b")
	saved, err := SaveBackup(t.Context(), path, n.Backup)
	must(t, err)
	want := Manifest{eventlog.Format, "ns-1", n.log.ID(), 407, n.Head().Position, n.Head().State.Digest()}
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	if restored, err := Restore(t.Context(), f, dir); err != nil || saved != want || restored != want {
		t.Fatalf("saved %+v, restored %+v: %v", saved, restored, err)
	}
	again := open(t, dir, Options{})
	n.checkPast(again.Store)
	if again.Node() != "ns-1" || again.log.ID() != n.log.ID() {
		t.Errorf("node %q with log %s", again.Node(), again.log.ID())
	}
	again.record(put("k", "v"))
	n.record(put("k", "v"))
	if whole(t, again.Store); again.Head().Position.ID == n.Head().Position.ID {
		t.Error("the copy and the original went on with the same ID")
	}
}

func TestABackupOfNothingRestores(t *testing.T) {
	dir := t.TempDir()
	_, err := Restore(t.Context(), bytes.NewReader(open(t, t.TempDir(), Options{}).backup()), dir)
	must(t, err)
	n := open(t, dir, Options{})
	n.record(put("k", "v"))
	whole(t, n.Store)
}

func TestDuringABackupWritesGoOnAndTrimsWait(t *testing.T) {
	n := open(t, t.TempDir(), Options{RetainSize: 512 << 10})
	n.record(joined(0, 10))
	head := n.Head()
	var b bytes.Buffer
	must(t, n.Backup(t.Context(), writerFunc(func(p []byte) (int, error) {
		for n.log.Size() < 1<<20 {
			n.record(beats(500)...)
		}
		n.settle()
		return b.Write(p)
	})))
	if m, err := Restore(t.Context(), &b, t.TempDir()); err != nil || m.Last != head.Position {
		t.Fatalf("%+v: %v", m, err)
	}
	n.trimmedTo(512 << 10)
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	n := open(t, t.TempDir(), Options{})
	n.record(joined(0, 3), put("k", "v"))
	good := n.backup()
	bad := [][]byte{append(slices.Clone(good), 0), []byte("routelog snapshot\n")}
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		bad = append(bad, flipped, good[:i])
	}
	parent := t.TempDir()
	for i, b := range bad {
		r, err := openBackup(bytes.NewReader(b))
		if err == nil {
			err = r.check(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), "the backup is damaged") {
			t.Fatalf("damage %d: %v", i, err)
		}
		if i%61 != 0 {
			continue
		}
		_, restoring := Restore(t.Context(), bytes.NewReader(b), filepath.Join(parent, "new", "data"))
		_, saving := SaveBackup(t.Context(), filepath.Join(parent, "backup"), writing(b))
		if left, _ := os.ReadDir(parent); restoring == nil || saving == nil || len(left) > 0 {
			t.Fatalf("damage %d: %v; %v; left %v", i, restoring, saving, left)
		}
	}
}

func TestRestoreRefusesADirectoryThatIsNotEmpty(t *testing.T) {
	n := story(t, t.TempDir())
	stopped, other := n.crash(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(other, ".notes"), []byte("mine"), 0o600))
	for dir, cause := range map[string]string{stopped: "is not empty", other: "is not empty", string(n.dir): "in use"} {
		before := contents(t, dir)
		if _, err := Restore(t.Context(), bytes.NewReader(n.backup()), dir); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
		if !maps.Equal(before, contents(t, dir)) {
			t.Errorf("a directory that %s changed", cause)
		}
	}
	volume := t.TempDir()
	must(t, os.Mkdir(filepath.Join(volume, "lost+found"), 0o700))
	_, err := Restore(t.Context(), bytes.NewReader(n.backup()), volume)
	must(t, err)
}

func TestSaveBackupReplacesOnlyABackupAndOnlyWithAGoodOne(t *testing.T) {
	n, dir := story(t, t.TempDir()), t.TempDir()
	for name, content := range map[string][]byte{"earlier": n.backup(), "empty": nil, "notes": []byte("mine")} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	before := contents(t, dir)
	n.record(put("k", "v"))
	for name, content := range map[string][]byte{"earlier": n.backup()[:500], "notes": n.backup(), ".": n.backup(), "missing/new": n.backup()} {
		if _, err := SaveBackup(t.Context(), filepath.Join(dir, name), writing(content)); err == nil || !maps.Equal(before, contents(t, dir)) {
			t.Fatalf("%s was written: %v", name, err)
		}
	}
	for _, name := range []string{"earlier", "empty"} {
		if _, err := SaveBackup(t.Context(), filepath.Join(dir, name), n.Backup); err != nil || contents(t, dir)[name] != string(n.backup()) {
			t.Errorf("%s was not replaced: %v", name, err)
		}
	}
}

func TestABackupFromANewerVersionIsNotCalledDamaged(t *testing.T) {
	var b bytes.Buffer
	must(t, writeHeader(&b, "backup", Manifest{Format: eventlog.Format + 1}))
	if _, err := Restore(t.Context(), &b, t.TempDir()); !errors.Is(err, eventlog.ErrNewerFormat) || strings.Contains(err.Error(), "damaged") {
		t.Fatal(err)
	}
}
