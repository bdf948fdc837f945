// Command routelog runs a RocketMQ NameServer that remembers, and answers questions about its history.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

func main() { os.Exit(run()) }

func run() int {
	abortOnCrash()
	if isMqnamesrv() {
		os.Args = slices.Insert(os.Args, 1, "serve")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A later signal ends the process at once. One that comes right away is an echo: timeout(1) and some
	// supervisors signal both the process and its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })

	cmd, err := execute(ctx)
	var usage usageError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &usage):
		fmt.Fprintf(os.Stderr, "routelog: %v; see '%s --help'\n", err, cmd.CommandPath())
		return 2
	case !errors.Is(err, errReported):
		fmt.Fprintf(os.Stderr, "routelog: %v\n", err)
	}
	return 1
}
