//go:build unix

package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// abortOnCrash makes a panic or a fatal error end the process with SIGABRT. Go's own exit status for
// them is 2, which here means wrong usage, and which a supervisor may be told not to restart.
func abortOnCrash() {
	debug.SetTraceback("crash")
	if os.Getenv("GOTRACEBACK") == "crash" {
		return // the operator wants a core file
	}
	// A core file would hold the node's secrets, and writing it would delay the restart.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // a process may always lower its limit
}
