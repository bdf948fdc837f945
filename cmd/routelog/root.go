package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// subcommands lists every command of the program.
func subcommands() []*cobra.Command {
	return []*cobra.Command{
		newBackup(),
		newBrokers(),
		newCompare(),
		newDemo(),
		newDiff(),
		newEvents(),
		newExplain(),
		newExport(),
		newImport(),
		newReplay(),
		newRestore(),
		newRoute(),
		newServe(),
		newState(),
		newStatus(),
		newVerify(),
		newWatch(),
	}
}

// errReported gives exit status 1 after a command has printed its own finding.
var errReported = errors.New("reported")

// usageError gives exit status 2.
type usageError struct{ error }

// fromEnv marks a flag whose value came from its ROUTELOG_* variable.
const fromEnv = "from-env"

// typed reports whether a flag was on the command line.
func typed(flags *pflag.FlagSet, name string) bool {
	return flags.Changed(name) && flags.Lookup(name).Annotations[fromEnv] == nil
}

// execute runs the command line. Whatever fails before a subcommand begins is a usage error.
func execute(ctx context.Context) (*cobra.Command, error) {
	begun := false
	root := &cobra.Command{
		Use:   "routelog",
		Short: "A RocketMQ NameServer that remembers",
		Long: `routelog is a drop-in RocketMQ NameServer. It records every change to its routes, recovers
them after a restart, publishes them on NATS, and can show any past moment.

Every flag has a variable: --data-dir is ROUTELOG_DATA_DIR. A flag beats its variable.
Exit status: 0 fine; 1 failed, no route, or found a difference; 2 wrong usage.`,
		Example: `  routelog serve
  routelog route orders
  routelog explain orders --at 03:12`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(readEnv(cmd.Flags()), cmd.ValidateRequiredFlags())
			begun = err == nil
			return err
		},
	}
	root.AddCommand(subcommands()...)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !begun {
		err = usageError{errors.New(strings.Join(strings.Fields(err.Error()), " "))}
	}
	return cmd, err
}

// readEnv sets each flag that the command line left alone from its variable.
func readEnv(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "ROUTELOG_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if f.Changed || value == "" {
			return
		}
		if err := flags.Set(f.Name, value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		errs = append(errs, flags.SetAnnotation(f.Name, fromEnv, []string{name}))
	})
	return errors.Join(errs...)
}
