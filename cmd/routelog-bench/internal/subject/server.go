// Package subject starts the NameServers under test, on loopback, and reads what they use.
package subject

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/routelog/routelog/server/wait"
)

// Machine describes the hardware, for a table's footnote.
func Machine() string {
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // the architecture will do
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); model != nil {
		cpu = string(model[1])
	}
	return fmt.Sprintf("%d cores (%s), %s, %s", runtime.NumCPU(), cpu, runtime.GOOS, runtime.Version())
}

// Silence is how long a server keeps an idle connection. Brokers are silent while other work is measured.
const Silence = time.Hour

// Patience is how long a server may take over anything.
const Patience = 5 * time.Minute

// ErrImpatient says that Await has given up.
var ErrImpatient = errors.New("gave up waiting")

// Await calls done, with a pause in between, until it reports true or fails.
func Await(ctx context.Context, what string, pause time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w for %s after %v", ErrImpatient, what, Patience)
}

// PID is a process on this machine.
type PID int

// Signal sends a signal, such as "STOP". It takes no context, because "CONT" must also work after an interrupt.
func (p PID) Signal(name string) error {
	return exec.Command("sh", "-c", fmt.Sprintf("kill -%s %d", name, p)).Run()
}

// Server is a NameServer with a directory and ports of its own, which it keeps across restarts.
type Server struct {
	PID
	Addr string

	http, nats, pprof string // routelog only
	dir               string
	program           string
	args              []string
	env               []string
	process           *os.Process
	exited            chan struct{}
}

func newServer() (*Server, error) {
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "routelog-bench-")
	return &Server{Addr: addr, dir: dir}, err
}

// ports counts the ports tried, so that a server is never given the same one twice.
var ports atomic.Uint32

var firstPort = rand.Uint32N(8000)

// FreeAddr finds a port below those that the kernel gives to outgoing connections, of which the
// generator makes thousands while a server restarts.
func FreeAddr() (addr string, err error) {
	for range 100 {
		var l net.Listener
		port := 12000 + (firstPort+ports.Add(1))%8000
		l, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			return l.Addr().String(), l.Close()
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

// LimitData has the server run under prlimit, with a limit on its data segment. Call it before Start.
func (s *Server) LimitData(bytes int64) {
	s.args = append([]string{fmt.Sprint("--data=", bytes), s.program}, s.args...)
	s.program = "prlimit"
}

// Ended reports whether the process has ended, or does so within a second.
func (s *Server) Ended() bool {
	select {
	case <-s.exited:
		return true
	case <-time.After(time.Second):
		return false
	}
}

// Start runs the server, and returns as soon as its port takes a connection.
func (s *Server) Start(ctx context.Context) error {
	output, err := os.Create(filepath.Join(s.dir, "output"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, s.program, s.args...)
	cmd.Dir = s.dir
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.SysProcAttr = diesWithUs()
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "ROUTELOG_") { // the defaults are what is measured
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, s.env...)
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.PID = PID(cmd.Process.Pid)
	s.process = cmd.Process
	s.exited = exited
	go func() {
		_ = cmd.Wait() // it ends by our kill, or its output says why
		close(exited)
	}()

	timeout := time.After(2 * time.Minute)
	for {
		if conn, err := net.Dial("tcp", s.Addr); err == nil {
			return conn.Close()
		}
		select {
		case <-exited:
			said, _ := os.ReadFile(output.Name())
			return errors.Join(ctx.Err(), fmt.Errorf("%s ended before it listened: %s", s.program, said))
		case <-timeout:
			return fmt.Errorf("%s did not listen on %s within two minutes", s.program, s.Addr)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// Wait returns when the process has ended.
func (s *Server) Wait() { <-s.exited }

// Terminate sends SIGTERM, and returns how long the process took to end.
func (s *Server) Terminate() (time.Duration, error) {
	began := time.Now()
	if err := s.process.Signal(syscall.SIGTERM); err != nil {
		return 0, err
	}
	s.Wait()
	return time.Since(began), nil
}

// Kill is kill -9. It returns when the process has gone.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill() // it may have ended already
		<-s.exited
	}
}

// Close kills the server and removes its files.
func (s *Server) Close() error {
	s.Kill()
	return os.RemoveAll(s.dir)
}

// diskUse adds up the files under a folder of the server's.
func (s *Server) diskUse(folder string) (total int64, err error) {
	err = filepath.Walk(filepath.Join(s.dir, folder), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += allocated(info)
		}
		if errors.Is(err, fs.ErrNotExist) { // trimmed meanwhile
			return nil
		}
		return err
	})
	return total, err
}
