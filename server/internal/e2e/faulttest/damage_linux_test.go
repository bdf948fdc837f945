package faulttest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots/testdata/harm"
)

func filesUnder(t *testing.T, dir string) (paths []string) {
	servertest.Check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// awaitFeed waits until NATS has all that the log has.
func awaitFeed(t *testing.T, p *servertest.Process) {
	t.Helper()
	p.UseFeed()
	servertest.Eventually(t, func() error {
		if feed := p.Status().Live.Feed; !feed.Connected || feed.Lag > 0 {
			return fmt.Errorf("the feed is %+v", feed)
		}
		return nil
	})
}

// killedNode returns the directory of a node that was killed. Its newest snapshot has T on a and b.
// After that b left, so a recovery that loses the log's end and trusts the snapshot serves a wrong route.
func killedNode(t *testing.T) string {
	p := servertest.Run(t)
	p.Dial().Register(masterA, 1, "T", "U")
	b := servertest.Broker("b", 0, 2)
	p.Dial().Register(b, 1, "T", "U")
	p.Dial().Must(putKV("k", "v"))
	p.Stop()
	p.Start()
	p.Dial().Must(b.Unregister())
	awaitFeed(t, p)
	p.Kill()
	return p.DataDir
}

func TestTheNodeStartsAndRoutesOnDamagedFiles(t *testing.T) {
	t.Parallel()
	source := killedNode(t)
	const route = "a q4 p6 0=127.0.1.1"
	for _, part := range []string{"log", "snapshots", "nats"} {
		for how, way := range harm.Ways {
			t.Run(part+" "+how, func(t *testing.T) {
				t.Parallel()
				p := servertest.NewProcess(t)
				servertest.Check(t, os.CopyFS(p.DataDir, os.DirFS(source)))
				victims := filesUnder(t, filepath.Join(p.DataDir, part))
				var content []byte
				for _, path := range victims {
					content = harm.File(t, path, way)
				}
				// The NATS store is a copy, and so is a snapshot that is simply not there.
				p.Damaged = part == "log" || part == "snapshots" && content != nil
				if p.Damaged && content != nil {
					wantCommand(t, 1, victims[:1], "verify", "--data-dir", p.DataDir)
				} else if p.Damaged {
					wantCommand(t, 1, []string{filepath.Dir(victims[0])}, "verify", "--data-dir", p.DataDir)
				}

				p.Start()
				c := p.Dial()
				if got := c.Sketch("T"); got != route && (got != "" || part != "log") || getKV(c, "k") != "v" {
					t.Fatalf("the route is %q, and the key %q", got, getKV(c, "k"))
				}
				c.Register(masterA, 1, "T", "U")
				c.WantRoute("T", route)
				awaitRecording(t, p)
				if awaitFeed(t, p); part == "nats" && content != nil {
					kept, _ := filepath.Glob(filepath.Join(p.DataDir, "nats.damaged-*"))
					if len(kept) != 1 {
						t.Fatalf("kept aside: %v", kept)
					}
					awaitProblem(t, p, kept[0], true)
					servertest.Check(t, os.RemoveAll(kept[0]))
					awaitProblem(t, p, kept[0], false)
				}
				if !p.Damaged {
					return
				}
				aside := filepath.Join(p.DataDir, "damaged")
				if content != nil && !slices.ContainsFunc(filesUnder(t, aside), func(path string) bool {
					kept, _ := os.ReadFile(path)
					return filepath.Base(path) == filepath.Base(victims[len(victims)-1]) && bytes.Equal(kept, content)
				}) {
					t.Errorf("the damaged file is not among %v", filesUnder(t, aside))
				}
				p.Kill()
				p.Start()
				p.Dial().WantRoute("T", route)
				awaitProblem(t, p, aside, true)
				wantCommand(t, 1, []string{aside}, "verify", "--server", p.HTTPURL)
				servertest.Check(t, os.RemoveAll(aside))
				p.Damaged = false
			})
		}
	}
}

// awaitProblem waits until status names a path among its problems, or no longer does. It may give an
// earlier reading while the disk is slow.
func awaitProblem(t *testing.T, p *servertest.Process, path string, named bool) {
	t.Helper()
	servertest.Eventually(t, func() error {
		if problems := fmt.Sprint(p.Status().Problems); strings.Contains(problems, path) != named {
			return fmt.Errorf("status says %s; want %s named: %v", problems, path, named)
		}
		return nil
	})
}

func TestEveryFileIsPrivateWhateverTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0)) // children inherit it
	root := t.TempDir()
	p := servertest.NewProcess(t, "--retain-size", "128KiB", "--archive-dir", filepath.Join(root, "archive"))
	p.DataDir = filepath.Join(root, "data")
	p.Start()
	c := p.Dial()
	c.Register(masterA, 1, "T", "U")
	servertest.Eventually(t, func() error {
		if c.Must(putKV("k", servertest.Noise(30<<10))); p.Status().First.Seq == 1 {
			return errors.New("nothing is trimmed")
		}
		return nil
	})
	awaitFeed(t, p)
	backup := filepath.Join(root, "backup")
	wantCommand(t, 0, nil, "backup", backup, "--server", p.HTTPURL)
	wantCommand(t, 0, nil, "restore", backup, "--data-dir", filepath.Join(root, "restored"))
	p.Stop()
	servertest.Check(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != root && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
