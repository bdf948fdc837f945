package faulttest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// An outage prepares a node's disk, and returns what breaks it, which returns what mends it.
type outage func(t *testing.T, p *servertest.Process) (begin func() (mend func()))

func stalling(reads bool) outage {
	return func(t *testing.T, p *servertest.Process) func() func() {
		disk := &slowDisk{dir: p.DataDir, reads: reads}
		p.Launch = trap(t, disk.judge)
		return disk.stall
	}
}

// smallDisk mounts a file system in memory.
func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size="+size); err != nil {
		t.Skipf("a really full disk takes the right to mount one, as root has: %v", err)
	}
	t.Cleanup(func() { servertest.Check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// fill writes a file until the disk has no room.
func fill(t *testing.T, disk string) (mend func()) {
	f, err := os.CreateTemp(disk, "filler")
	for block := make([]byte, 64<<10); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return func() { servertest.Check(t, errors.Join(f.Close(), os.Remove(f.Name()))) }
}

func filling(t *testing.T, p *servertest.Process) func() func() {
	disk := smallDisk(t, "16m")
	p.DataDir = filepath.Join(disk, "data")
	t.Cleanup(func() { p.Damaged = true }) // its disk goes before its own check would come
	return func() func() { return fill(t, disk) }
}

var masterA, slaveB, masterB = servertest.Broker("a", 0, 1), servertest.Broker("a", 1, 2), servertest.Broker("a", 0, 2)

// rideOut has master A die and B take over while the disk is out, then mends the disk and kills the node.
func rideOut(t *testing.T, p *servertest.Process, mend func()) {
	client, a, b := p.Dial(), p.Dial(), p.Dial()
	// A segment has some free pages, which a full disk cannot take away. This is larger.
	refusal := client.Ask(putKV("refused", strings.Repeat("v", 60<<10)))
	if refusal.Code == remoting.Success || !strings.Contains(refusal.Remark, "disk") {
		t.Fatalf("an admin write got %d %q", refusal.Code, refusal.Remark)
	}
	a.Register(masterA, 1, "T", "U")
	b.Register(slaveB, 1, "T", "U")
	client.WantRoute("T", "a q4 p6 0=127.0.1.1 1=127.0.1.2")
	servertest.Check(t, a.Close())
	client.AwaitRoute("T", "a q4 p6 1=127.0.1.2")
	b.Register(masterB, 2, manyTopics("T", 5000)...)
	client.WantRoute("T", "a q4 p6 0=127.0.1.2")

	p.AwaitMetric("routelog_recording", 0)
	if status := p.Status(); status.Live.Recording || !strings.Contains(fmt.Sprint(status.Problems), "Not recording") {
		t.Errorf("status says %q", status.Problems)
	}
	for _, probe := range []string{"/healthz", "/readyz"} {
		if status, body := p.Get(probe); status != http.StatusOK {
			t.Errorf("%s: %d %s", probe, status, body)
		}
	}
	if reply := client.Ask(remoting.NewRequest(remoting.DeleteTopic, "topic", "T")); !strings.Contains(reply.Remark, "disk") {
		t.Fatalf("deleting a topic got %d %q", reply.Code, reply.Remark)
	}

	mend()
	awaitRecording(t, p)
	client.Must(putKV("afterwards", "v"))
	awaitFeed(t, p)
	p.Kill()
	p.Start()
	client = p.Dial()
	client.WantRoute("T", "a q4 p6 0=127.0.1.2")
	if getKV(client, "refused") != "" || getKV(client, "afterwards") != "v" || len(p.Events("channel.closed")) != 1 {
		t.Errorf("the keys or the history are wrong: %v", p.Events())
	}
	wantCommand(t, 0, []string{"whole"}, "verify", "--server", p.HTTPURL)
}

func manyTopics(first string, n int) []string {
	names := []string{first}
	for i := 1; i < n; i++ {
		names = append(names, fmt.Sprintf("orders-of-region-%06d", i))
	}
	return names
}

func TestRoutingGoesOnWithoutTheDisk(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]outage{"stalled": stalling(false), "hung": stalling(true), "full": filling} {
		t.Run(name+" while running", func(t *testing.T) {
			t.Parallel()
			p := servertest.NewProcess(t)
			begin := outage(t, p)
			p.Start()
			awaitRecording(t, p)
			awaitFeed(t, p)
			rideOut(t, p, begin())
		})
		if name == "hung" {
			continue // a start must read the log
		}
		t.Run(name+" at the first start", func(t *testing.T) {
			t.Parallel()
			p := servertest.NewProcess(t)
			mend := outage(t, p)()
			p.Start()
			rideOut(t, p, mend)
		})
		t.Run(name+" at a later start", func(t *testing.T) {
			t.Parallel()
			p := servertest.NewProcess(t)
			begin := outage(t, p)
			p.Start()
			p.Dial().Register(servertest.Broker("z", 0, 9), 1, "Y", "Z")
			awaitRecording(t, p)
			awaitFeed(t, p)
			p.Kill()
			mend := begin()
			p.Start()
			p.Dial().WantRoute("Z", "z q4 p6 0=127.0.1.9")
			rideOut(t, p, mend)
		})
	}
}

func TestAStalledDiskDoesNotKeepTheNodeFromStopping(t *testing.T) {
	t.Parallel()
	p := servertest.NewProcess(t)
	begin := stalling(false)(t, p)
	p.Start()
	defer begin()()
	p.Dial().Register(masterA, 1, "T", "U")
	if status := p.Stop(); status != 1 || !strings.Contains(p.Log.String(), "disk") {
		t.Errorf("it lost events, and ended with status %d", status)
	}
}

func TestALogThatFillsItsDiskIsTrimmedEarly(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "8m")
	p := servertest.Run(t, "--data-dir", filepath.Join(disk, "data"), "--retain-size", "0")
	p.DataDir = filepath.Join(disk, "data")
	c := p.Dial()
	for range 500 { // four times the disk
		servertest.Eventually(t, func() error { return c.Ask(putKV("k", servertest.Noise(60<<10))).Err() })
	}
	wantCommand(t, 0, []string{"whole"}, "verify", "--server", p.HTTPURL)
}
