package main

import (
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/fleet"
)

func newUndrain() *cobra.Command {
	var flags orderFlags
	cmd := &cobra.Command{
		Use:   "undrain BROKER --nodes LIST",
		Short: "End a drain, so that a broker takes sends again",
		Long: `Undrain ends a drain or a wipe on every node. Each topic gets the permissions that the broker reports.
It is safe to repeat.

Exit status is 1 unless every node took it.`,
		Example: `  routelog undrain broker-a --nodes "$NAMESRV_ADDR"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.give(cmd, args[0], fleet.Undrain, printUndrain)
		},
	}
	flags.addFlags(cmd)
	return cmd
}

func printUndrain(out *output.Printer, report *fleet.OrderReport) {
	printResults(out, report)
	if report.Has(fleet.Undrained) {
		printKeysMove(out, report)
	}
	switch took := tookIt(report); {
	case report.Taken:
		out.Styledf(output.Green, "%s takes sends again on %s.", report.Broker, plural(took, "node"))
	case took == 0:
		out.Styledf(output.Red, "No node took the undrain.")
	default:
		out.Styledf(output.Red, "Only %d of %d nodes took the undrain. Repeat the command when the others can take it.",
			took, len(report.Nodes))
	}
}
