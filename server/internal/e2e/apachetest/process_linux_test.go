//go:build apache

package apachetest

import "syscall"

// A run that times out or is interrupted does no clean-up, and must still leave no JVM behind.
func init() { processAttributes = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
