//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// servingProcess is a node that has begun to listen.
type servingProcess struct {
	*exec.Cmd
	stdin  io.Closer
	stderr *bufio.Scanner
}

func startServing(t *testing.T, program string, flags ...string) servingProcess {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	args := append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "", "--no-nats"}, flags...)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	stdin, err := cmd.StdinPipe()
	noError(t, err)
	stdout, err := cmd.StdoutPipe()
	noError(t, err)
	stderr, err := cmd.StderrPipe()
	noError(t, err)
	noError(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it has usually been waited for
	})
	_, err = bufio.NewReader(stdout).ReadString('\n')
	noError(t, err)
	p := servingProcess{Cmd: cmd, stdin: stdin, stderr: bufio.NewScanner(stderr)}
	p.stderr.Buffer(nil, 1<<20)
	return p
}

func (p servingProcess) awaitLine(t *testing.T, text string) string {
	t.Helper()
	for p.stderr.Scan() {
		if strings.Contains(p.stderr.Text(), text) {
			return p.stderr.Text()
		}
	}
	t.Fatalf("the process ended without printing %q: %v", text, p.Wait())
	return ""
}

func TestACrashIsNotTakenForWrongUsage(t *testing.T) {
	t.Parallel()
	p := startServing(t, "routelog-panics")
	noError(t, p.stdin.Close())
	p.awaitLine(t, "panic: on purpose")
	for p.stderr.Scan() {
	}
	err := p.Wait()
	if status := p.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGABRT {
		t.Errorf("it ended with %v, want SIGABRT", err)
	}
}

func TestSIGHUPAndSIGQUITLeaveTheNodeRunning(t *testing.T) {
	for _, format := range []string{"text", "json"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			p := startServing(t, "routelog", "--log-format", format)
			noError(t, p.Process.Signal(syscall.SIGQUIT))
			line := p.awaitLine(t, "routelog.logStacks")
			if isJSON := strings.HasPrefix(line, "{"); isJSON != (format == "json") {
				t.Errorf("the stacks are in the line %q", line)
			}
			noError(t, p.Process.Signal(syscall.SIGHUP))
			p.awaitLine(t, "reloaded the access lists")
			noError(t, p.Process.Signal(syscall.SIGTERM))
			p.awaitLine(t, "stopping")
			noError(t, p.Wait())
		})
	}
}
