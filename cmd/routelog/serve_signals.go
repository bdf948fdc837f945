package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/routelog/routelog/server"
)

// surviveSignals keeps signals that operators send to other servers from ending this one, for as long
// as the process lives. A SIGHUP waits in the channel that it returns.
func surviveSignals(logger *slog.Logger, stderr io.Writer, asJSON bool) <-chan os.Signal {
	signal.Ignore(syscall.SIGPIPE) // the reader of the process log has gone away

	quits := make(chan os.Signal, 4)
	signal.Notify(quits, syscall.SIGQUIT)
	go func() {
		for range quits {
			logStacks(logger, stderr, asJSON)
		}
	}()

	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

// reloadOn reloads the node's files after each signal, until ctx ends.
func reloadOn(ctx context.Context, signals <-chan os.Signal, s *server.Server, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		tellSystemd(logger, daemon.SdNotifyReloading+"\n"+daemon.SdNotifyMonotonicUsec())
		status := ""
		if err := s.Reload(); err != nil {
			status = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
		tellSystemd(logger, daemon.SdNotifyReady+"\nSTATUS="+status)
	}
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
