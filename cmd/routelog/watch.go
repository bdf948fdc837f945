package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/usertext"
	"github.com/routelog/routelog/snapshots"
)

// watchCommand is the flags of watch, and what it prints to.
type watchCommand struct {
	options      feed.Options
	current      bool
	asJSON       bool
	marksInJSON  bool
	positionFile string

	topics     []string // as they were asked for, without spaces around them
	out, notes *output.Printer
}

func newWatch() *cobra.Command {
	var w watchCommand
	cmd := &cobra.Command{
		Use:   "watch [TOPIC...]",
		Short: "Print route changes as they happen",
		Long: `Print each change to the routes of some topics, or of all, from NATS, until interrupted.
It also says when a broker becomes suspect, drained or borrowed, and when that ends.

It rides out outages. If changes were missed, it prints what differs, with the cause "reset".`,
		Example: `  routelog watch
  routelog watch orders refunds --current
  routelog watch --json --position watch.json --nats-url nats://10.0.0.1:4222,nats://10.0.0.2:4222`,
		RunE: w.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&w.options.URL, "nats-url", feed.DefaultURL, "NATS servers, comma-separated")
	flags.StringSliceVar(&w.options.Nodes, "nodes", nil, "nodes that may be followed, the preferred first (default any)")
	flags.BoolVar(&w.current, "current", false, "print the current routes first, as created")
	flags.StringVar(&w.positionFile, "position", "", "keep the position in this `file`, and resume from it")
	flags.BoolVar(&w.asJSON, "json", false, "print one JSON object a line")
	flags.BoolVar(&w.marksInJSON, "marks", false, "with --json, also print which brokers are suspect, drained or borrowed")
	natsCredentialFlags(flags, &w.options.Credentials)
	return cmd
}

func (w *watchCommand) run(cmd *cobra.Command, args []string) error {
	w.out = output.New(cmd.OutOrStdout())
	w.notes = output.New(cmd.ErrOrStderr())
	w.options.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	if _, err := w.options.Credentials.Options(w.options.URL); err != nil {
		return usageError{err}
	}
	if err := w.readNames(args); err != nil {
		return usageError{err}
	}
	if err := w.readPosition(); err != nil {
		return err
	}

	err := feed.Watch(cmd.Context(), w.options, w.handle)
	switch {
	case errors.Is(err, context.Canceled):
		return nil
	case errors.Is(err, nats.ErrNoServers):
		return fmt.Errorf("%w; start 'routelog serve', or name its feed with --nats-url", err)
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("%w; sign in with --nats-user and --nats-password, --nats-token or --nats-creds", err)
	}
	return err
}

// readNames takes topics as people paste them.
func (w *watchCommand) readNames(topics []string) error {
	for _, given := range topics {
		topic := strings.TrimSpace(given)
		if topic == "" {
			return errors.New("a topic's name is empty; name no topic to watch all")
		}
		w.topics = append(w.topics, topic)
	}
	// A broker can register a name with spaces around it, so the names as given are watched too.
	w.options.Topics = slices.Concat(w.topics, topics)

	return nil
}

func (w *watchCommand) handle(b feed.Batch) error {
	if b.Break != "" {
		w.notes.Linef("changes may have been missed: %s", b.Break)
	}
	if b.Whole {
		w.noteStart(b)
	}
	if !b.Whole || w.current || b.Break != "" {
		if !w.asJSON || w.marksInJSON {
			printMarks(w.out, b, w.asJSON)
		}
		printUpdates(w.out, b, w.asJSON)
	}
	if err := w.out.Err(); err != nil {
		return err
	}
	return w.savePosition(b.Position)
}

// noteStart also names each topic without a route, since a mistyped name would look like a quiet topic.
func (w *watchCommand) noteStart(b feed.Batch) {
	w.notes.Linef("watching node %s from event %d; current routes: %d", b.Position.Node, b.Position.Seq, len(b.Updates))
	routed := map[string]bool{}
	for _, u := range b.Updates {
		routed[strings.TrimSpace(u.Topic)] = true
	}
	for _, topic := range w.topics {
		if !routed[topic] {
			w.notes.Linef("topic %q has no route now; waiting for one", topic)
		}
	}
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

func (w *watchCommand) readPosition() error {
	if w.positionFile == "" {
		return nil
	}
	data, err := usertext.ReadFile(w.positionFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the position: %w", err)
	}
	data = bytes.Trim(data, "\x00 \t\r\n") // a power cut may leave zeros
	if len(data) == 0 {
		w.notes.Linef("%s is empty, so changes may have been missed; printing the current routes first", w.positionFile)
		w.current = true
		return nil
	}
	if json.Unmarshal(data, &w.options.From) != nil || w.options.From.Node == "" {
		return fmt.Errorf("%s holds no position; delete it, or name another file with --position", w.positionFile)
	}
	return nil
}

func (w *watchCommand) savePosition(at feed.Position) error {
	if w.positionFile == "" {
		return nil
	}
	data, err := json.Marshal(at)
	if err != nil {
		return err
	}
	if err := snapshots.WriteFile(w.positionFile, append(data, '\n')); err != nil {
		return fmt.Errorf("save the position: %w", err)
	}
	return nil
}
