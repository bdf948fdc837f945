package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/server"
)

// subcommands lists every command of the program.
func subcommands() []*cobra.Command {
	return []*cobra.Command{
		newBackup(),
		newBrokers(),
		newClients(),
		newCompare(),
		newDemo(),
		newDiff(),
		newDrain(),
		newEvents(),
		newExplain(),
		newExport(),
		newImport(),
		newIncidents(),
		newMisses(),
		newReplay(),
		newRestore(),
		newRoute(),
		newServe(),
		newState(),
		newStatus(),
		newDoctor(),
		newRetire(),
		newUndrain(),
		newVerify(),
		newVersion(),
		newWatch(),
	}
}

// errReported gives exit status 1 after a command has printed its own finding.
var errReported = errors.New("reported")

// failUnless returns errReported unless ok.
func failUnless(ok bool) error {
	if ok {
		return nil
	}
	return errReported
}

// usageError gives exit status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "routelog",
		Short: "A RocketMQ NameServer that remembers",
		Long: `routelog is a drop-in RocketMQ NameServer. It records every change to its routes, recovers
them after a restart, publishes them on NATS, and can show any past moment.

Every flag has an environment variable: --data-dir is ROUTELOG_DATA_DIR. If both are set, the flag wins.
Exit status: 0 success; 1 failure, no route, or a difference found; 2 wrong usage.`,
		Example: `  routelog serve
  routelog route orders
  routelog explain orders --at 03:12`,
		Version:       server.Version().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(subcommands()...)
	return root
}

// execute runs the command line. Whatever fails before a subcommand begins is a usage error.
func execute(ctx context.Context) (*cobra.Command, error) {
	begun := false
	root := newRoot()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(completeFlags(cmd), cmd.ValidateRequiredFlags())
		begun = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !begun {
		oneLine := strings.Join(strings.Fields(err.Error()), " ")
		err = usageError{errors.New(oneLine)}
	}
	return cmd, err
}
