//go:build root

package faulttest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

var cuts = flag.Int("cuts", 10, "how often TestEveryAnsweredWriteSurvivesAPowerCut cuts the power, on each file system")

// fileSystems has the command that makes each.
var fileSystems = map[string][]string{
	"ext4": {"mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0"},
	"xfs":  {"mkfs.xfs", "-q"},
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// loopDisk is a file system on an image. The image holds only what the kernel has written to the device.
type loopDisk struct {
	t      *testing.T
	image  string
	dir    string
	device string
}

func newLoopDisk(t *testing.T, mkfs []string) *loopDisk {
	d := &loopDisk{t: t, image: filepath.Join(t.TempDir(), "image"), dir: t.TempDir()}
	run(t, "truncate", "--size=320M", d.image) // XFS needs 300 MiB; most of the file is a hole
	run(t, mkfs[0], append(mkfs[1:], d.image)...)
	d.mount()
	t.Cleanup(func() { _ = syscall.Unmount(d.dir, syscall.MNT_DETACH) })
	return d
}

// mount takes a loop device, which the kernel frees at the unmount.
func (d *loopDisk) mount() {
	run(d.t, "mount", "-o", "loop", d.image, d.dir)
	d.device = filepath.Base(run(d.t, "findmnt", "--noheadings", "--output", "SOURCE", d.dir))
}

// activity changes with each request to the device.
func (d *loopDisk) activity() string {
	stat, err := os.ReadFile(filepath.Join("/sys/block", d.device, "stat"))
	servertest.Check(d.t, err)
	return string(stat)
}

// cutPower loses all that has not reached the device. It calls end when the users of the disk must go.
func (d *loopDisk) cutPower(end func()) {
	saved := d.image + ".cut"
	// A copy that was taken while the kernel wrote is not a state that the device ever had.
	for before := ""; before != d.activity(); {
		before = d.activity()
		run(d.t, "cp", "--sparse=always", d.image, saved)
	}
	end()
	run(d.t, "umount", d.dir)
	servertest.Check(d.t, os.Rename(saved, d.image))
	d.mount()
}

// The small limit puts seals, snapshots and trims among the moments that a cut can hit.
func TestEveryAnsweredWriteSurvivesAPowerCut(t *testing.T) {
	for name, mkfs := range fileSystems {
		t.Run(name, func(t *testing.T) {
			disk := newLoopDisk(t, mkfs)
			p := servertest.NewProcess(t, "--retain-size", "512KiB", "--archive-dir", filepath.Join(disk.dir, "archive"), "--sweep-after", "1h")
			p.DataDir = filepath.Join(disk.dir, "data")
			p.Start()
			random := rand.New(rand.NewPCG(3, 4))
			survive(t, p, *cuts, func(int) {
				time.Sleep(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
				p.Signal(syscall.SIGSTOP)
				awaitStopped(t, p.PID())
				disk.cutPower(p.Kill)
				servertest.Verify(t, p.DataDir)
			})

			archives, _ := filepath.Glob(filepath.Join(disk.dir, "archive", "*"))
			if p.Stop(); len(archives) != 1 {
				t.Fatalf("archives: %v", archives)
			}
			servertest.Verify(t, archives[0])
		})
	}
}

// awaitStopped waits until no thread of a process runs. A thread in a sync stops only when that is done.
func awaitStopped(t *testing.T, pid int) {
	servertest.Eventually(t, func() error {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		for _, thread := range threads {
			if status, err := os.ReadFile(thread); err == nil && !strings.Contains(string(status), "T (stopped)") {
				return fmt.Errorf("%s is running", thread)
			}
		}
		return nil
	})
}

func TestWhatACommandHasWrittenSurvivesAPowerCut(t *testing.T) {
	source := killedNode(t)
	for name, mkfs := range fileSystems {
		t.Run(name, func(t *testing.T) {
			disk := newLoopDisk(t, mkfs)
			cut := func() { disk.cutPower(func() {}) }
			in := func(name string) string { return filepath.Join(disk.dir, name) }

			servertest.Check(t, os.WriteFile(in("unsynced"), []byte("lost"), 0o600))
			cut()
			if content, _ := os.ReadFile(in("unsynced")); len(content) > 0 {
				t.Fatal("the cut loses nothing, so it shows nothing")
			}

			wantCommand(t, 0, nil, "backup", in("backup"), "--data-dir", source)
			cut()
			wantCommand(t, 0, nil, "restore", in("backup"), "--data-dir", in("new/restored"))
			cut()
			wantCommand(t, 0, []string{"Nothing is damaged", "7 events", "It was restored"}, "verify", "--data-dir", in("new/restored"))

			wantCommand(t, 0, nil, "export", in("new/export"), "--data-dir", source)
			cut()
			if content, err := os.ReadFile(in("new/export/kvConfig.json")); err != nil || !strings.Contains(string(content), `"k"`) {
				t.Errorf("the export holds %q: %v", content, err)
			}

			for _, want := range []string{"first", "second"} {
				servertest.Check(t, snapshots.WriteFile(in("position"), []byte(want)))
				cut()
				if got, err := os.ReadFile(in("position")); string(got) != want {
					t.Errorf("the file holds %q, not %q: %v", got, want, err)
				}
			}
		})
	}
}
