package servertest

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Program is any process that a test has started. It ends with the test, at the latest.
type Program struct {
	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartProgram starts a command.
func StartProgram(t testing.TB, cmd *exec.Cmd) *Program {
	t.Helper()
	p := startProgram(t, cmd, (*exec.Cmd).Start)
	t.Cleanup(p.Kill)
	return p
}

func startProgram(t testing.TB, cmd *exec.Cmd, launch func(*exec.Cmd) error) *Program {
	t.Helper()
	cmd.SysProcAttr = diesWithParent()
	Check(t, launch(cmd))
	p := &Program{t: t, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait gives the status
		close(p.exited)
	}()
	return p
}

// PID returns the id of the process.
func (p *Program) PID() int { return p.cmd.Process.Pid }

// Signal signals the process.
func (p *Program) Signal(signal os.Signal) {
	p.t.Helper()
	Check(p.t, p.cmd.Process.Signal(signal))
}

// Kill is kill -9, unless the process has exited.
func (p *Program) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Exited is closed when the process has exited.
func (p *Program) Exited() <-chan struct{} { return p.exited }

// Wait returns the exit status.
func (p *Program) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not exit", p.cmd.Path)
	}
	return p.cmd.ProcessState.ExitCode()
}
