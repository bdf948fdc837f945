//go:build apache && unix

package apachetest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
)

// patience bounds every wait. It is long because JVMs start slowly on a busy machine.
const patience = 5 * time.Minute

// eventually polls until check returns nil, and fails with its last error.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	if err := servertest.Poll(patience, check); err != nil {
		t.Fatal(err)
	}
}

// process is a program whose output is kept.
type process struct {
	*servertest.Program
	t      *testing.T
	name   string
	output string // a file of all that it printed
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, name: filepath.Base(cmd.Path), output: filepath.Join(t.TempDir(), "output")}
	file, err := os.Create(p.output)
	servertest.Check(t, err)
	defer file.Close()
	cmd.Stdout = file
	cmd.Stderr = file
	t.Cleanup(func() {
		if t.Failed() {
			out := p.printed()
			t.Logf("%s printed:\n%s", p.name, out[max(0, len(out)-1000):])
		}
	})
	p.Program = servertest.StartProgram(t, cmd)
	return p
}

func (p *process) printed() string { return readFile(p.t, p.output) }

// await polls until check returns nil, and gives up at once if the process has ended.
func (p *process) await(check func() error) {
	p.t.Helper()
	eventually(p.t, func() error {
		select {
		case <-p.Exited():
			p.t.Fatalf("%s ended early, with status %d", p.name, p.Wait())
		default:
		}
		return check()
	})
}

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	p.await(func() error { return contains(p.printed(), text) })
}

// contains returns an error unless text holds every part.
func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("want %q in:\n%s", part, text)
		}
	}
	return nil
}

var portsTaken sync.Map

// freePort finds a port for a program that cannot be given port 0, or that must come back on the same
// one. It is below the range that the system hands out, and its neighbours are free too: a broker also
// takes port-2 and port+1.
func freePort() int {
	for {
		port := 12000 + 4*rand.IntN(4000)
		_, taken := portsTaken.LoadOrStore(port, true)
		for p := port - 2; p <= port+1 && !taken; p++ {
			l, err := net.Listen("tcp", loopback(p))
			taken = err != nil || l.Close() != nil
		}
		if !taken {
			return port
		}
	}
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func writeFile(t *testing.T, path string, lines ...string) string {
	t.Helper()
	servertest.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	servertest.Check(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	b, err := os.ReadFile(path)
	servertest.Check(t, err)
	return string(b)
}
