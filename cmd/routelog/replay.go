package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
)

// replayStarted is what replay prints with --json.
type replayStarted struct {
	history.Moment
	Addr string `json:"addr"`
}

func newReplay() *cobra.Command {
	var (
		from   source
		at     history.Position
		listen string
	)
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Serve a past moment to real clients and mqadmin",
		Long:  `Replay is a NameServer that serves the routes of one moment, and refuses writes. It runs until Ctrl-C.`,
		Example: `  routelog replay --at 03:12
  mqadmin topicRoute -n 127.0.0.1:9877 -t orders`,
		Args: cobra.NoArgs,
	}
	atFlag(cmd, &at)
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:9877",
		"the `ADDR` to serve on; its variable is ROUTELOG_REPLAY_LISTEN")
	return from.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, _ []string) error {
		tables, moment, err := h.Tables(ctx, at)
		if err != nil {
			return err
		}
		// A server may want its directory back while the replay runs.
		if err := h.Close(); err != nil {
			return err
		}
		replay, err := server.StartReplay(listen, tables)
		if err != nil {
			return err
		}
		if from.json {
			out.JSONLine(replayStarted{Moment: moment, Addr: replay.Addr()})
		} else {
			out.Linef("serving %s, read-only, on %s", describeMoment(moment), replay.Addr())
			for _, suspicion := range tables.Suspicions {
				out.Linef("%s is %s", suspicion.Broker.Name, describeSuspicion(suspicion))
			}
			for _, drain := range tables.Drains {
				out.Linef("%s is %s", drain.Group, describeDrain(drain))
			}
		}
		<-ctx.Done()
		return replay.Close()
	})
}
