package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/migrate"
)

func newExport() *cobra.Command {
	var src source
	var at history.Position
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write the KV config and the switches as Apache's files",
		Long: `Export writes kvConfig.json and namesrv.properties into DIR, which it creates if it is missing. Apache's
NameServer serves the same KV config and switches when it is started with -c DIR/namesrv.properties.

It overwrites no file. The port and the bind address are not part of an export.`,
		Example: `  routelog export ./back
  routelog export ./back --data-dir /var/lib/routelog --at 2d`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	atFlag(cmd, &at)
	return src.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, args []string) error {
		tables, moment, err := h.Tables(ctx, at)
		if err != nil {
			return err
		}
		summary, err := migrate.Export(tables, args[0])
		if err != nil {
			return err
		}
		return out.Answer(src.json, summary, func() {
			out.Linef("Exported %s, as of %s", describeSummary(summary), describeMoment(moment))
			for _, file := range summary.Files {
				out.Linef("  %s", file)
			}
		})
	})
}
