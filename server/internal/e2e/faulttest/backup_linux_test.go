package faulttest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

// backedUp returns a stopped node's directory, a backup from before its last event, and one from after.
func backedUp(t *testing.T) (dir string, earlier, later []byte) {
	dir = t.TempDir()
	st, err := snapshots.Open(dir, snapshots.Options{})
	servertest.Check(t, err)
	var a, b bytes.Buffer
	servertest.Check(t, errors.Join(put(st, "a", 1), st.Backup(t.Context(), &a), put(st, "b", 1), st.Backup(t.Context(), &b), st.Close()))
	return dir, a.Bytes(), b.Bytes()
}

func TestEveryFaultThroughABackup(t *testing.T) {
	t.Parallel()
	dir, earlier, later := backedUp(t)
	trial{
		prepare: func(t *testing.T, root string) []string {
			servertest.Check(t, os.CopyFS(filepath.Join(root, "data"), os.DirFS(dir)))
			servertest.Check(t, os.WriteFile(filepath.Join(root, "backup"), earlier, 0o600))
			return []string{servertest.Binary(t), "backup", filepath.Join(root, "backup"), "--data-dir", filepath.Join(root, "data")}
		},
		check: func(t *testing.T, o outcome) {
			content, err := os.ReadFile(filepath.Join(o.root, "backup"))
			if !bytes.Equal(content, later) && (o.status == 0 || !bytes.Equal(content, earlier)) {
				t.Errorf("after status %d the file holds %d other bytes: %v", o.status, len(content), err)
			}
			if left, _ := os.ReadDir(o.root); o.status >= 0 && len(left) != 2 {
				t.Errorf("left behind: %v", left)
			}
			if o.status == 0 && o.fault.writes {
				t.Error("a write failed, and the backup did not")
			}
		},
	}.everyFault(t, operation{"rename", "backup", true})
}

func TestEveryFaultThroughARestore(t *testing.T) {
	t.Parallel()
	_, _, backup := backedUp(t)
	trial{
		prepare: func(t *testing.T, root string) []string {
			servertest.Check(t, os.WriteFile(filepath.Join(root, "backup"), backup, 0o600))
			return []string{servertest.Binary(t), "restore", filepath.Join(root, "backup"), "--data-dir", filepath.Join(root, "data")}
		},
		check: func(t *testing.T, o outcome) {
			dir := filepath.Join(o.root, "data")
			left, _ := os.ReadDir(dir)
			if o.status == 1 && len(left) > 0 {
				t.Fatalf("a restore that failed left %v: %s", left, o.stderr)
			}
			if o.status != 0 && len(left) == 0 {
				return
			}
			st, err := snapshots.Open(dir, snapshots.Options{})
			if err != nil && o.status < 0 && strings.Contains(err.Error(), "restore that was interrupted") {
				return
			}
			servertest.Check(t, err)
			var again bytes.Buffer
			if err := errors.Join(st.Backup(t.Context(), &again), st.Close()); !bytes.Equal(again.Bytes(), backup) {
				t.Errorf("a server starts on part of a restore: %v", err)
			}
			servertest.Verify(t, dir)
		},
	}.everyFault(t, operation{"unlink", "data/restoring", true})
}
