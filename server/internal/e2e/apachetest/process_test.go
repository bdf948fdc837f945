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
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is long because JVMs start slowly on a busy machine.
const patience = 5 * time.Minute

// eventually polls until check returns nil, and fails with its last error.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	if err := poll(patience, check); err != nil {
		t.Fatal(err)
	}
}

func poll(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// process is a program that ends with the test, at the latest.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output string // a file of all that it printed
	exited chan struct{}
}

var processAttributes *syscall.SysProcAttr

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t, cmd, filepath.Join(t.TempDir(), "output"), make(chan struct{})}
	file, err := os.Create(p.output)
	must(t, err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = file, file, processAttributes
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // most are killed
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if out := p.printed(); t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(cmd.Path), out[max(0, len(out)-1000):])
		}
	})
	return p
}

func (p *process) printed() string { return readFile(p.t, p.output) }

// await polls until check returns nil, and gives up at once if the process has ended.
func (p *process) await(check func() error) {
	p.t.Helper()
	eventually(p.t, func() error {
		select {
		case <-p.exited:
			p.t.Fatalf("%s ended early: %v", p.cmd.Path, p.cmd.ProcessState)
		default:
		}
		return check()
	})
}

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	p.await(func() error { return contains(p.printed(), text) })
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

func (p *process) signal(sig os.Signal) { must(p.t, p.cmd.Process.Signal(sig)) }

// freeze returns once the process has stopped, which is some time after the signal is sent.
func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	eventually(p.t, func() error {
		_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
		return err
	})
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
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	b, err := os.ReadFile(path)
	must(t, err)
	return string(b)
}
