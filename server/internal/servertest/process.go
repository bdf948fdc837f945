package servertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
)

var build func() (string, error)

// Main is TestMain for a package that uses Binary or Run. It removes the binary afterwards.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "routelog")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	build = sync.OnceValues(func() (string, error) {
		binary := filepath.Join(dir, "routelog")
		out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary, "github.com/routelog/routelog/cmd/routelog").CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("building routelog: %w\n%s", err, out)
		}
		return binary, nil
	})
	m.Run()
}

// Binary returns the path of the routelog command, building it the first time.
func Binary(t testing.TB) string {
	t.Helper()
	if build == nil {
		t.Fatal("this package's TestMain must call servertest.Main")
	}
	binary, err := build()
	must(t, err)
	return binary
}

// Process is `routelog serve`, with embedded NATS and a JSON log.
type Process struct {
	Endpoint
	DataDir string
	Flags   []string              // for the next Start; they beat the ones that it gives itself
	Env     []string              // added to this process's
	Launch  func(*exec.Cmd) error // starts the command; a test may put something around it

	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess prepares a node with an empty directory. When the test ends it kills the node and verifies
// its directory.
func NewProcess(t testing.TB, flags ...string) *Process {
	p := &Process{Endpoint: newEndpoint(t), DataDir: t.TempDir(), Flags: flags, Launch: (*exec.Cmd).Start}
	p.Addr, p.HTTPURL, p.NATSURL = AnyPort(), "http://"+AnyPort(), "nats://"+AnyPort()
	t.Cleanup(func() {
		if p.cmd == nil {
			return
		}
		if p.Kill(); !t.Failed() && !p.Damaged {
			Verify(t, p.DataDir)
		}
	})
	return p
}

// Run is NewProcess, then Start.
func Run(t testing.TB, flags ...string) *Process {
	t.Helper()
	p := NewProcess(t, flags...)
	p.Start()
	return p
}

// Start starts the node on the addresses that it had, and returns once it answers.
func (p *Process) Start() {
	p.t.Helper()
	args := []string{"serve", "--log-format", "json", "--data-dir", p.DataDir, "--listen", p.Addr, "--http", hostOf(p.HTTPURL)}
	if !slices.ContainsFunc(p.Flags, func(f string) bool { return f == "--no-nats" || strings.HasPrefix(f, "--nats-url") }) {
		args = append(args, "--nats-listen", hostOf(p.NATSURL))
	}
	cmd, exited := exec.Command(Binary(p.t), append(args, p.Flags...)...), make(chan struct{})
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), p.Env...), p.Log, diesWithParent()
	stdout, err := cmd.StdoutPipe()
	must(p.t, err)
	must(p.t, p.Launch(cmd))
	p.cmd, p.exited = cmd, exited

	impatience := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	defer impatience.Stop()
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	go func() {
		_ = cmd.Wait() // Stop looks at the status
		close(exited)
	}()
	if err != nil {
		<-exited
		p.t.Fatalf("routelog did not start: %v", cmd.ProcessState)
	}
	var info server.Info
	must(p.t, json.Unmarshal(line, &info))
	p.Info = info
}

// PID returns the id of the last process started.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal signals the node.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
}

// Kill is kill -9, unless the node has exited.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Stop sends SIGTERM, and returns the exit status.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatal("routelog did not exit")
	}
	return p.cmd.ProcessState.ExitCode()
}

// Command runs routelog to its end, and returns its exit status and all that it printed.
func Command(t testing.TB, args ...string) (status int, output string) {
	t.Helper()
	cmd := exec.CommandContext(Context(t), Binary(t), args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}
