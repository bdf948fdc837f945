package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/headroom"
	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server"
)

func newServe() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the NameServer",
		Long: `Run the NameServer until SIGINT or SIGTERM. Give brokers and clients its address in namesrvAddr.
SIGQUIT prints the stack of every goroutine, and SIGHUP is ignored. The node keeps running after both.

A setting is taken from its flag, or else from its ROUTELOG_* variable, or else from the file that -c
names. Write a duration as 90s, 15m or 2d, and a size as 512MiB. A LIST holds networks, cert:NAME and
key:ACCESSKEY, separated by commas.`,
		Example: `  routelog serve
  routelog serve -c namesrv.properties --data-dir /var/lib/routelog
  routelog serve --peers ns1:9876,ns2:9876 --allow-brokers 10.1.0.0/16 --allow-admin 10.2.0.5 --metrics-listen :9881`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.config(cmd)
			if err != nil {
				return err
			}
			surviveSignals(config.Logger, cmd.ErrOrStderr(), flags.logFormat == "json")
			var running atomic.Pointer[server.Server]
			headroom.Keep(func() int {
				if s := running.Load(); s != nil {
					return s.TopicCount()
				}
				return 0
			})
			stopProfiles, err := serveProfiles(flags.pprof)
			if err != nil {
				return err
			}
			defer stopProfiles()

			s, err := server.Start(cmd.Context(), config)
			switch {
			case errors.Is(err, server.ErrConfig):
				return usageError{err}
			case errors.Is(err, context.Canceled):
				return nil
			case err != nil:
				return err
			}
			running.Store(s)
			announce(output.New(cmd.OutOrStdout()), s.Info(), config.DataDir, flags.logFormat == "json")
			<-cmd.Context().Done()
			config.Logger.Info("stopping")
			return s.Close()
		},
	}
	flags.add(cmd)
	return cmd
}

func announce(out *output.Printer, info server.Info, dataDir string, asJSON bool) {
	if asJSON {
		_ = out.JSONLine(info) // the node runs whether or not anyone reads this
		return
	}
	routes := english.Plural(info.Brokers, "broker", "") + " and " + english.Plural(info.Topics, "topic", "")
	found := fmt.Sprintf("recovered %s at event %d", routes, info.Seq)
	switch {
	case info.Peer != "":
		found = fmt.Sprintf("took %s from %s", routes, info.Peer)
	case info.Seq == 0:
		found = "new, nothing to recover"
	}
	if info.Expired > 0 {
		found += fmt.Sprintf("; expired %d last heard too long ago", info.Expired)
	}
	out.Linef("routelog node %s", info.Node)
	line := func(label, value string) {
		if value != "" {
			out.Linef("  %-10s %s", label, value)
		}
	}
	line("data", dataDir+" ("+found+")")
	line("console", info.HTTPURL)
	line("metrics", info.MetricsURL)
	line("feed", info.NATSURL)
	line("listening", info.Addr)
}
