package faulttest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

// workArg makes the test binary run work. A server would take a second to try again after each fault.
const workArg = "-work"

func put(st *snapshots.Store, key string, size int) error {
	events := []event.Event{{Time: time.Now(), Data: &event.KeyPut{Namespace: "n", Key: key, Value: servertest.Noise(size)}}}
	return st.Append(events, projections.Apply(st.Head().State, events...))
}

// work writes one key, or keys until a segment has been sealed, given a snapshot, archived and trimmed.
// It prints what each write was answered.
func work(root string, once bool) error {
	st, err := snapshots.Open(filepath.Join(root, "data"), snapshots.Options{Node: "ns-1", RetainSize: 1, ArchiveDir: filepath.Join(root, "archive")})
	if err != nil {
		return err
	}
	for i := 0; st.Log().First().Seq <= 1 && (i == 0 || !once); i++ {
		if i == 100 {
			return errors.Join(errors.New("nothing is trimmed"), st.Health().Trouble)
		}
		key := fmt.Sprint("key-", i)
		fmt.Println(key, put(st, key, 70<<10) == nil) // more than a segment holds
		for wait := 0; len(st.Log().Segments()) > 1 && wait < 100; wait++ {
			time.Sleep(time.Millisecond)
		}
	}
	return st.Close()
}

// checkWork starts on what a run left. Every write that was answered must be there, and none that was refused.
func checkWork(t *testing.T, o outcome) *projections.State {
	if strings.Contains(o.stderr, "nothing is trimmed") || o.status == 1 && o.fault.writes && o.stdout == "" {
		t.Fatalf("it did not get over the fault:\n%s", o.stderr)
	}
	dir := filepath.Join(o.root, "data")
	st, err := snapshots.Open(dir, snapshots.Options{ArchiveDir: filepath.Join(o.root, "archive")})
	servertest.Check(t, err)
	servertest.Check(t, st.Append(nil, nil)) // waits for the start's own writes
	servertest.Check(t, errors.Join(put(st, "afterwards", 1), st.Close()))
	for line := range strings.Lines(o.stdout) {
		key, answered, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, there := st.Head().State.Value("n", key); fmt.Sprint(there) != answered {
			t.Errorf("%s: answered %s, but there %v", key, answered, there)
		}
	}
	if first := st.Log().First().Seq; first > 1 {
		archive := filepath.Join(o.root, "archive", st.Log().ID().String())
		report, err := snapshots.Verify(t.Context(), archive, snapshots.VerifyOptions{})
		if err != nil || report.Fault != nil || report.Events < first-1 {
			t.Errorf("events before %d were trimmed, but the archive has %+v: %v", first, report, err)
		}
	}
	return st.Head().State
}

func TestEveryFaultThroughRotationSnapshotAndTrim(t *testing.T) {
	t.Parallel()
	trial{
		prepare: func(_ *testing.T, root string) []string { return []string{self, workArg, root} },
		check: func(t *testing.T, o outcome) {
			checkWork(t, o)
			servertest.Verify(t, filepath.Join(o.root, "data"))
		},
	}.everyFault(t,
		operation{"rename", "data/log/00000000000000000002.db", true},
		operation{"rename", "data/snapshots/00000000000000000001.snap", true},
		operation{"rename", "archive/*/log/00000000000000000001.db", true},
		operation{"unlink", "data/log/00000000000000000001.db", true},
	)
}

func TestEveryFaultThroughASalvage(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "data")
	st, err := snapshots.Open(source, snapshots.Options{Node: "ns-1"})
	servertest.Check(t, err)
	servertest.Check(t, errors.Join(put(st, "from before", 1), st.Close()))
	const segment, garbage = "log/00000000000000000001.db", "not a segment"
	servertest.Check(t, os.WriteFile(filepath.Join(source, segment), []byte(garbage), 0o600))
	trial{
		prepare: func(t *testing.T, root string) []string {
			servertest.Check(t, os.CopyFS(filepath.Join(root, "data"), os.DirFS(source)))
			return []string{self, workArg, root, "once"}
		},
		check: func(t *testing.T, o outcome) {
			if _, ok := checkWork(t, o).Value("n", "from before"); !ok {
				t.Error("the key that the snapshot held is lost")
			}
			kept, _ := filepath.Glob(filepath.Join(o.root, "data/damaged/*", segment))
			if len(kept) != 1 {
				t.Fatalf("kept aside: %v", kept)
			}
			if content, _ := os.ReadFile(kept[0]); string(content) != garbage {
				t.Error("the damaged file was changed")
			}
			servertest.Check(t, os.RemoveAll(filepath.Join(o.root, "data", "damaged")))
			servertest.Verify(t, filepath.Join(o.root, "data"))
		},
	}.everyFault(t, operation{"rename", "data/salvaging/log", true})
}
