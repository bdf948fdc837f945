package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"
)

// surviveSignals keeps signals that operators send to other servers from ending this one, for as long
// as the process lives.
func surviveSignals(logger *slog.Logger, stderr io.Writer, asJSON bool) {
	signal.Ignore(syscall.SIGPIPE) // the reader of the process log has gone away

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		for received := range signals {
			if received == syscall.SIGQUIT {
				logStacks(logger, stderr, asJSON)
			} else {
				logger.Warn("ignoring SIGHUP: a change of settings needs a restart, and SIGTERM stops the node")
			}
		}
	}()
}

// logStacks is what SIGQUIT does to a JVM. Goroutines with equal stacks are counted and not repeated:
// there is one for each connection, and Go would hold up every lookup while it listed them all.
func logStacks(logger *slog.Logger, stderr io.Writer, asJSON bool) {
	const message = "SIGQUIT: here are the stacks of all goroutines; the node keeps running"
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder never fails
	if asJSON {
		logger.Warn(message, "stacks", stacks.String())
		return
	}
	fmt.Fprintf(stderr, "%s\n%s", message, stacks.String())
}
