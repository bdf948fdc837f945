package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/feed"
)

func newWatch() *cobra.Command {
	var (
		options         feed.Options
		current, asJSON bool
		positionFile    string
	)
	cmd := &cobra.Command{
		Use:   "watch [TOPIC...]",
		Short: "Print route changes as they happen",
		Long: `Print each change to the routes of some topics, or of all, from NATS, until interrupted.

It rides out outages. If changes were missed, it prints what differs, with the cause "reset".`,
		Example: `  routelog watch
  routelog watch orders refunds --current
  routelog watch --json --position watch.json --nats-url nats://10.0.0.1:4222,nats://10.0.0.2:4222`,
		RunE: func(cmd *cobra.Command, topics []string) (err error) {
			if _, err := options.Credentials.Options(options.URL); err != nil {
				return usageError{err}
			}
			if options.From, err = readPosition(positionFile); err != nil {
				return err
			}
			options.Topics, options.Logger = topics, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			out, notes := output.New(cmd.OutOrStdout()), output.New(cmd.ErrOrStderr())
			err = feed.Watch(cmd.Context(), options, func(b feed.Batch) error {
				if b.Break != "" {
					notes.Linef("changes may have been missed: %s", b.Break)
				}
				if b.Whole {
					notes.Linef("watching node %s from event %d; current routes: %d", b.Position.Node, b.Position.Seq, len(b.Updates))
				}
				if !b.Whole || current || b.Break != "" {
					printUpdates(out, b, asJSON)
				}
				if out.Err() != nil {
					return out.Err()
				}
				return savePosition(positionFile, b.Position)
			})
			switch {
			case errors.Is(err, context.Canceled):
				return nil
			case errors.Is(err, nats.ErrNoServers):
				return fmt.Errorf("%w; start 'routelog serve', or name its feed with --nats-url", err)
			case errors.Is(err, nats.ErrAuthorization):
				return fmt.Errorf("%w; sign in with --nats-user and --nats-password, --nats-token or --nats-creds", err)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.URL, "nats-url", feed.DefaultURL, "NATS servers, comma-separated")
	flags.StringSliceVar(&options.Nodes, "nodes", nil, "nodes that may be followed, the preferred first (default any)")
	flags.BoolVar(&current, "current", false, "print the current routes first, as created")
	flags.StringVar(&positionFile, "position", "", "keep the position in this `file`, and resume from it")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object a line")
	natsCredentialFlags(flags, &options.Credentials)
	return cmd
}

// natsCredentialFlags are the same for serve and watch.
func natsCredentialFlags(flags *pflag.FlagSet, c *feed.Credentials) {
	flags.StringVar(&c.User, "nats-user", "", "NATS user")
	flags.StringVar(&c.Password, "nats-password", "", "that user's password; ROUTELOG_NATS_PASSWORD keeps it out of ps")
	flags.StringVar(&c.Token, "nats-token", "", "NATS token; ROUTELOG_NATS_TOKEN keeps it out of ps")
	flags.StringVar(&c.CredsFile, "nats-creds", "", "NATS .creds `file`")
	flags.StringVar(&c.CAFile, "nats-tls-ca", "", "PEM `file` of the authorities to trust on NATS")
	flags.StringVar(&c.CertFile, "nats-tls-cert", "", "PEM `file` of the certificate to present on NATS")
	flags.StringVar(&c.KeyFile, "nats-tls-key", "", "PEM `file` of that certificate's key")
}

func printUpdates(out *output.Printer, b feed.Batch, asJSON bool) {
	for _, u := range b.Updates {
		if asJSON {
			_ = out.JSONLine(u) // out.Err has it
			continue
		}
		cause := strings.TrimSpace(fmt.Sprint(u.Cause.Kind, " ", u.Cause.Broker, " ", u.Cause.Addr))
		if b.Whole {
			cause = "current"
		}
		out.Linef("%s  %d  %-7s  %s  (%s)%s", output.Time(u.Time), u.Seq, u.Change, u.Topic, cause, queuesNow(u))
	}
}

// queuesNow shows what has become of the groups that changed.
func queuesNow(u feed.Update) string {
	const most = 4
	if u.Route == nil {
		return ""
	}
	var text strings.Builder
	for _, group := range u.Groups[:min(len(u.Groups), most)] {
		var queues string
		for _, q := range u.Route.QueueDatas {
			if q.BrokerName == group {
				queues = fmt.Sprintf("r%d w%d perm %d", q.Read, q.Write, q.Perm)
			}
		}
		fmt.Fprintf(&text, "  %s: %s", group, cmp.Or(queues, "gone"))
	}
	if len(u.Groups) > most {
		fmt.Fprintf(&text, "  and %d more", len(u.Groups)-most)
	}
	return text.String()
}

func readPosition(file string) (at feed.Position, err error) {
	if file == "" {
		return at, nil
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return at, nil
	}
	if err == nil && (json.Unmarshal(data, &at) != nil || at.Node == "") {
		err = fmt.Errorf("%s holds no position; delete it, or name another file with --position", file)
	}
	return at, err
}

func savePosition(file string, at feed.Position) error {
	if file == "" {
		return nil
	}
	data, err := json.Marshal(at)
	if err == nil {
		err = os.WriteFile(file+".tmp", append(data, '\n'), 0o600)
	}
	if err == nil {
		err = os.Rename(file+".tmp", file)
	}
	return err
}
