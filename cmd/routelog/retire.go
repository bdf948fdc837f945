package main

import (
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/fleet"
)

func newRetire() *cobra.Command {
	var flags orderFlags
	cmd := &cobra.Command{
		Use:   "retire BROKER --nodes LIST",
		Short: "Say that a broker which has gone will not return",
		Long: `Retire ends the findings about the lost brokers of a name. If the name was kept for such a broker, the
namesake that was kept out gets it at once. A broker that still runs keeps its place.
It also accepts that the group has lost topics, or has made them read-only.

Exit status is 1 unless every node took it.`,
		Example: `  routelog retire broker-a --nodes "$NAMESRV_ADDR"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.give(cmd, args[0], fleet.Retire, printRetire)
		},
	}
	flags.addFlags(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("by")) // the record of a KV put has only the caller
	return cmd
}

func printRetire(out *output.Printer, report *fleet.OrderReport) {
	for _, n := range report.Nodes {
		if n.Error == "" {
			out.Linef("%s no longer waits for the lost brokers or topics of %s.", n.Node, report.Broker)
		} else {
			out.Styledf(output.Red, "%s: %s", n.Node, n.Error)
		}
	}
}
