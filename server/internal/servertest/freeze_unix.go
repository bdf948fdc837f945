//go:build unix

package servertest

import "syscall"

// Freeze sends SIGSTOP, and returns once the process has stopped. The signal alone takes effect some time later.
func (p *Program) Freeze() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	Eventually(p.t, func() error {
		_, err := syscall.Wait4(p.PID(), nil, syscall.WUNTRACED, nil)
		return err
	})
}

// Thaw ends Freeze.
func (p *Program) Thaw() { p.Signal(syscall.SIGCONT) }
