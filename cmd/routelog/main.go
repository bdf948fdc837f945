// Command routelog runs a RocketMQ NameServer that remembers, and answers questions about its history.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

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
