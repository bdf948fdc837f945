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
	Check(t, err)
	return binary
}

// Process is `routelog serve`, with embedded NATS and a JSON log.
type Process struct {
	Endpoint
	*Program // the last that was started

	DataDir string
	Flags   []string              // for the next Start; they beat the ones that it gives itself
	Env     []string              // added to this process's
	Launch  func(*exec.Cmd) error // starts the command; a test may put something around it

	t testing.TB
}

// NewProcess prepares a node with an empty directory. When the test ends it kills the node and verifies
// its directory.
func NewProcess(t testing.TB, flags ...string) *Process {
	p := &Process{Endpoint: newEndpoint(t), DataDir: t.TempDir(), Flags: flags, Launch: (*exec.Cmd).Start, t: t}
	p.Addr = AnyPort()
	p.HTTPURL = "http://" + AnyPort()
	p.NATSURL = "nats://" + AnyPort()
	t.Cleanup(func() {
		if p.Program == nil {
			return
		}
		p.Kill()
		if !t.Failed() && !p.Damaged {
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
	cmd := exec.Command(Binary(p.t), append(args, p.Flags...)...)
	cmd.Env = append(os.Environ(), p.Env...)
	cmd.Stderr = p.Log
	stdout, err := cmd.StdoutPipe()
	Check(p.t, err)
	p.Program = startProgram(p.t, cmd, p.Launch)

	timeout := time.AfterFunc(Patience, p.Kill)
	defer timeout.Stop()
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	if err != nil {
		p.t.Fatalf("routelog did not start: exit status %d", p.Wait())
	}
	var info server.Info
	Check(p.t, json.Unmarshal(line, &info))
	p.Info = info
}

// Stop sends SIGTERM, and returns the exit status.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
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
