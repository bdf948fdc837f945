package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/usertext"
	"github.com/routelog/routelog/snapshots"
)

const positionHelp = `

A position is a sequence number, a ULID, a time, an age (15m, 2d), or now. A time is local unless it
names a zone: 10:00, '2026-12-25 10:00', 2026-12-25T10:00:00Z, '2026-12-25#10:00:00:123', or
milliseconds since 1970.`

// source is where a command reads history from, and how it prints it.
type source struct {
	servers        []string // as given; each may be a list
	dataDir, token string
	ca             string
	json           bool
	cmd            *cobra.Command
	// several answers when --server names more than one node. A command that can do so sets it before asks.
	several fleetQuestion
}

const defaultServer = "http://127.0.0.1:9880"

// addFlags adds --server, --data-dir and --token.
func (s *source) addFlags(cmd *cobra.Command) {
	s.cmd = cmd
	flags := cmd.Flags()
	usage := "the `URL` of a running server"
	if s.several != nil {
		usage += "; repeat it, or give a list with commas, to merge the answers of several nodes"
	}
	flags.StringArrayVar(&s.servers, "server", nil, usage+" (default "+defaultServer+")")
	flags.StringVar(&s.ca, "server-ca", "", "trust the authorities in this PEM `FILE` for an https server")
	flags.StringVar(&s.dataDir, "data-dir", "", "read a stopped server's `DIR`, or a copy, instead; it is never written to")
	flags.StringVar(&s.token, "token", "", "the server's bearer `TOKEN`; ROUTELOG_TOKEN keeps it off the command line")
	cobra.CheckErr(cmd.MarkFlagDirname("data-dir"))
}

// urls returns the servers that were named, each once.
func (s *source) urls() []string {
	if len(s.servers) == 0 {
		return []string{defaultServer}
	}
	var urls []string
	for _, url := range usertext.Fields(s.servers...) {
		if !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	return urls
}

// openLocal returns the history of the data directory that the flags name, or nil if they name servers.
func (s *source) openLocal() (history.History, error) {
	switch {
	case typed(s.cmd.Flags(), "server") && typed(s.cmd.Flags(), "data-dir"):
		return nil, usageError{errors.New("give --server or --data-dir, not both")}
	case typed(s.cmd.Flags(), "data-dir"):
		return history.Open(s.dataDir)
	case s.dataDir != "" && !s.cmd.Flags().Changed("server"):
		// In a server's own environment ROUTELOG_DATA_DIR names the directory that it holds.
		if h, err := history.Open(s.dataDir); !errors.Is(err, snapshots.ErrInUse) {
			return h, err
		}
	case len(s.urls()) == 0:
		return nil, usageError{errors.New("--server names no URL")}
	}
	return nil, nil
}

// answer runs a command on the data directory, the node or the nodes that the flags name.
func (s *source) answer(ctx context.Context, ask question, out *output.Printer, args []string) error {
	h, err := s.openLocal()
	if err != nil {
		return err
	}
	if h == nil {
		targets := s.targets(ctx)
		if len(targets) > 1 && (s.several != nil || len(s.urls()) > 1) {
			return s.askSeveral(ctx, targets, out, args)
		}
		target := firstAnswering(targets)
		if len(targets) > 1 {
			output.New(s.cmd.ErrOrStderr()).Linef("routelog: %s means %d nodes, and %s reads only one: %s",
				hostOf(target.url), len(targets), s.cmd.Name(), target.label)
		}
		if h, err = s.dial(target); err != nil {
			return err
		}
		err = target.lookupError()
	}
	defer h.Close()
	if err == nil {
		err = ask(ctx, h, out, args)
	}

	switch {
	case errors.Is(err, history.ErrInvalid):
		return usageError{err}
	case errors.Is(err, history.ErrUnreachable):
		return fmt.Errorf("%w; name a running server with --server, or a stopped one's directory with --data-dir", err)
	case out.Err() != nil:
		return out.Err()
	default:
		return err
	}
}

// question is the body of a command that reads history.
type question func(ctx context.Context, h history.History, out *output.Printer, args []string) error

// asks makes cmd a command that reads history, with the flags that they all have.
func (s *source) asks(cmd *cobra.Command, ask question) *cobra.Command {
	s.addFlags(cmd)
	cmd.Flags().BoolVar(&s.json, "json", false, "print JSON")
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.answer(cmd.Context(), ask, output.New(cmd.OutOrStdout()), args)
	}
	return cmd
}

func positionFlag(cmd *cobra.Command, p *history.Position, name, usage string) {
	cmd.Flags().StringVar((*string)(p), name, "", usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
}

func atFlag(cmd *cobra.Command, at *history.Position) {
	positionFlag(cmd, at, "at", "the position `P` to show (default now)")
	cmd.Long += positionHelp
}

// exactly pins a position, so that later pages show the same moment.
func exactly(m history.Moment) history.Position { return history.Position(fmt.Sprint(m.Seq)) }

func describeMoment(m history.Moment) string {
	text := fmt.Sprintf("event %d", m.Seq)
	if !m.AsOf.IsZero() {
		text += ", " + output.Time(m.AsOf)
	}
	if m.TimeUnsure {
		text += " (this node's clock was set back near this time, so this may be the wrong event)"
	}
	if m.Unrecorded {
		text += " (the server is not recording: its routes may have changed since)"
	}
	return text
}

// completes returns a shell completion that offers the names that history has.
func (s *source) completes(list func(context.Context, history.History, string) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 || completeFlags(cmd) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		h, err := s.openLocal()
		if h == nil && err == nil {
			h, err = s.dial(serverTarget{url: s.urls()[0]})
		}
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer h.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		names, _ := list(ctx, h, prefix) // a shell has nowhere to show an error
		unfit := func(name string) bool { return !strings.HasPrefix(name, prefix) || output.Escape(name) != name }
		return slices.DeleteFunc(names, unfit), cobra.ShellCompDirectiveNoFileComp
	}
}

func topicNames(ctx context.Context, h history.History, prefix string) ([]string, error) {
	found, err := h.Topics(ctx, "", prefix, history.Page{Limit: history.MaxLimit})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, topic := range found.Topics {
		names = append(names, topic.Name)
	}
	return names, nil
}

func brokerNames(ctx context.Context, h history.History, _ string) ([]string, error) {
	found, err := h.Brokers(ctx, "")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, b := range found.Brokers {
		names = append(names, b.Name)
	}
	return slices.Compact(names), nil
}
