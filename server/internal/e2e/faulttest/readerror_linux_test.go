package faulttest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

// badDisk fails the reads of files under a directory whose names have a prefix.
type badDisk struct {
	dir, prefix string
	failures    atomic.Int64 // how many more
}

func (d *badDisk) judge(c call) syscall.Errno {
	op, ok := c.under(d.dir)
	if ok && strings.HasSuffix(op.name, "read") && strings.HasPrefix(op.file, d.prefix) && d.failures.Add(-1) >= 0 {
		return syscall.EIO
	}
	return pass
}

const forever = 1 << 60

func wantNoDamage(t *testing.T, p *servertest.Process) {
	t.Helper()
	if damaged := p.Status().Damaged; len(damaged) > 0 {
		t.Errorf("status names %v as damaged", damaged)
	}
	wantCommand(t, 0, []string{"whole"}, "verify", "--server", p.HTTPURL)
}

func TestAReadErrorAtTheStartIsNotDamage(t *testing.T) {
	t.Parallel()
	source := killedNode(t)
	for _, prefix := range []string{"log", "snapshots", "node"} {
		t.Run(prefix, func(t *testing.T) {
			t.Parallel()
			p := servertest.NewProcess(t)
			servertest.Check(t, os.CopyFS(p.DataDir, os.DirFS(source)))
			servertest.Check(t, os.WriteFile(filepath.Join(p.DataDir, "node"), []byte("kept-name\n"), 0o600))
			disk := &badDisk{dir: p.DataDir, prefix: prefix}
			disk.failures.Store(4)
			p.Launch = trap(t, disk.judge)
			p.Start()

			p.Dial().WantRoute("T", "a q4 p6 0=127.0.1.1")
			if p.Node != "kept-name" || !strings.Contains(p.Log.String(), "input/output error") {
				t.Errorf("the node is named %q, and its process log says:\n%s", p.Node, p.Log.String())
			}
			wantNoDamage(t, p)
		})
	}
}

func TestAStartThatCannotReadSaysWhyAndMovesNothing(t *testing.T) {
	t.Parallel()
	dir := killedNode(t)
	disk := &badDisk{dir: dir, prefix: "log"}
	disk.failures.Store(forever)
	cmd := exec.CommandContext(servertest.Context(t), servertest.Binary(t), "serve", "--data-dir", dir, "--no-nats",
		"--listen", servertest.AnyPort(), "--http", servertest.AnyPort())
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	servertest.Check(t, trap(t, disk.judge)(cmd))
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "input/output error; nothing in it was changed") {
		t.Errorf("%v:\n%s", cmd.ProcessState, &stderr)
	}
	servertest.Verify(t, dir)
}

func TestAReadErrorUnderARunningNodeIsNotDamage(t *testing.T) {
	t.Parallel()
	p := servertest.NewProcess(t)
	disk := &badDisk{dir: p.DataDir, prefix: "log/00000000000000000001.db"}
	p.Launch = trap(t, disk.judge)
	p.Start()
	c := p.Dial()
	c.Must(putKV("before", "v"))

	disk.failures.Store(forever)
	wantCommand(t, 1, []string{"input/output error"}, "verify", "--server", p.HTTPURL)
	if refusal := c.Ask(putKV("refused", "v")); !strings.Contains(refusal.Remark, "input/output error") {
		t.Errorf("an admin write got %d %q", refusal.Code, refusal.Remark)
	}
	// The segment stays unreadable, as with a bad sector, so recording must go on in another.
	c.Register(masterA, 1, "T", "U")
	servertest.Eventually(t, func() error { return c.Ask(putKV("after", "v")).Err() })

	disk.failures.Store(0)
	wantNoDamage(t, p)
	p.Kill()
	p.Start()
	c = p.Dial()
	c.WantRoute("T", "a q4 p6 0=127.0.1.1")
	if getKV(c, "before") != "v" || getKV(c, "refused") != "" || getKV(c, "after") != "v" {
		t.Errorf("the keys are wrong: %v", p.Events())
	}
}
