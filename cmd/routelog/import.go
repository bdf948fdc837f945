package main

import (
	"log/slog"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/migrate"
)

func newImport() *cobra.Command {
	var dataDir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import DIR|FILE",
		Short: "Take the KV config and the switches from Apache's files",
		Long: `Import records Apache's KV config and switches in a data directory, which it creates if it is missing.
No server may be running on that directory.

In DIR it reads kvConfig.json, and namesrv.properties or namesrv.conf. FILE is one such file, with any
name; a KV file must have .json in its name. It follows the kvConfigPath of a settings file.

If a file is bad, nothing is imported. Keys and switches that the files do not name stay as they are.`,
		Example: `  routelog import ~/namesrv
  routelog import /etc/rocketmq/namesrv.conf --data-dir /var/lib/routelog`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			summary, err := migrate.Import(args[0], dataDir, logger)
			if err != nil {
				return err
			}
			out := output.New(cmd.OutOrStdout())
			return out.Answer(asJSON, summary, func() {
				out.Linef("Imported %s into %s", describeSummary(summary), dataDir)
				for _, file := range summary.Files {
					out.Linef("  read %s", file)
				}
				for _, pair := range summary.Switches {
					out.Linef("  %s=%s", pair.Key, pair.Value)
				}
				for _, note := range summary.Notes {
					out.Styledf(output.Yellow, "%s", note)
				}
			})
		},
	}
	cmd.Flags().StringVar(&dataDir, "data-dir", server.DefaultDataDir, "the `DIR` to import into")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cobra.CheckErr(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

func describeSummary(s *migrate.Summary) string {
	return plural(s.Keys, "key") + " in " + plural(s.Namespaces, "namespace") +
		" and " + english.Plural(len(s.Switches), "switch", "switches")
}
