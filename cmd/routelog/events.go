package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
)

type eventsCommand struct {
	source
	filter      history.Filter
	follow      bool
	limit, last uint

	out       *output.Printer
	table     *output.Table
	uncovered []history.Uncovered // of the pages read so far
}

func newEvents() *cobra.Command {
	var c eventsCommand
	cmd := &cobra.Command{
		Use:   "events",
		Short: "List what happened",
		Long: `Events lists what happened and who sent it, oldest first. It leaves out heartbeats, and registrations
that changed nothing, unless --all is given. It ends with the parts of the period that the event log
does not cover; with --json, those go to standard error.` + positionHelp,
		Example: `  routelog events --since 15m
  routelog events --topic orders --since 03:00 --until 03:30
  routelog events --admin --since 7d --caller 10.0.0.7
  routelog events --kind perm --kind topic.deleted --json
  routelog events --broker broker-a --all --last 10 --follow`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	positionFlag(cmd, &c.filter.Since, "since", "start at position `P`")
	positionFlag(cmd, &c.filter.Until, "until", "end at position `P`")
	flags.StringVar(&c.filter.Topic, "topic", "", "only what touched `TOPIC`, its brokers' comings, goings, wipes, drains and suspicions included")
	flags.StringVar(&c.filter.Broker, "broker", "", "only what concerns the broker with this `NAME`, NAME/ID or address, or its whole group")
	flags.StringSliceVar(&c.filter.Kinds, "kind", nil, "only this `KIND` (perm.wiped), or family of kinds (perm); may be repeated")
	flags.BoolVar(&c.filter.Admin, "admin", false, "only what people did, refused attempts included")
	flags.StringVar(&c.filter.Caller, "caller", "", "only what the `CALLER` sent: an IP address, or an identity such as key:ops")
	flags.BoolVar(&c.filter.All, "all", false, "include heartbeats and unchanged registrations")
	flags.BoolVarP(&c.follow, "follow", "f", false, "go on with new events as they happen")
	flags.UintVar(&c.limit, "limit", 0, "stop after `N` events")
	flags.UintVar(&c.last, "last", 0, "start with the last `N` events")
	var kinds []string
	for _, kind := range event.Kinds() {
		kinds = append(kinds, string(kind))
	}
	cobra.CheckErr(errors.Join(
		cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp)),
		cmd.RegisterFlagCompletionFunc("topic", c.completes(topicNames)),
		cmd.RegisterFlagCompletionFunc("broker", c.completes(brokerNames)),
	))
	c.several = c.runOnNodes
	return c.asks(cmd, c.run)
}

// errEnough ends the listing at --limit.
var errEnough = errors.New("enough")

func (c *eventsCommand) run(ctx context.Context, h history.History, out *output.Printer, _ []string) error {
	c.out = out
	head, err := c.list(ctx, h)
	if err == nil && c.table == nil && !c.json && !c.follow {
		out.Linef("No event matches.")
	}
	c.reportUncovered()
	if err == nil && c.follow {
		err = c.followFrom(ctx, h, head)
	}
	if errors.Is(err, errEnough) || c.follow && ctx.Err() != nil {
		return nil
	}
	if err == nil && c.table == nil && !c.json && c.follow {
		out.Linef("No event matches.")
	}
	return err
}

func (c *eventsCommand) reportUncovered() {
	slices.SortStableFunc(c.uncovered, func(a, b history.Uncovered) int { return a.From.Compare(b.From) })
	if !c.json {
		printUncovered(c.out, c.uncovered)
		return
	}
	for _, part := range c.uncovered { // each line of standard output is an event
		c.cmd.PrintErrln(output.Escape(describeUncovered(part)))
	}
}

// followFrom prints the events after head as they happen.
func (c *eventsCommand) followFrom(ctx context.Context, h history.History, head uint64) error {
	filter := c.filter
	filter.Since = ""
	for e, err := range h.Follow(ctx, filter, fmt.Sprint(head)) {
		if err != nil {
			return err
		}
		if err := c.print(e); err != nil {
			return err
		}
	}
	return nil
}

// list prints the events up to the present, and returns where that was.
func (c *eventsCommand) list(ctx context.Context, h history.History) (head uint64, err error) {
	progress := output.NewProgress(c.cmd.ErrOrStderr(), "searched to event")
	defer progress.Done()
	filter := c.filter
	var page history.Page
	filter.Newest = c.cmd.Flags().Changed("last")
	var latest []history.Event
	for {
		page.Limit = int(min(history.DefaultLimit, c.limit))
		if filter.Newest {
			page.Limit = max(1, int(min(history.DefaultLimit, c.last-uint(len(latest)))))
		}
		found, err := h.Events(ctx, filter, page)
		if err != nil {
			return 0, err
		}
		head = found.Head
		c.uncovered = append(c.uncovered, found.Uncovered...)
		filter.Until = history.Position(fmt.Sprint(head))
		page.After = found.Next
		if filter.Newest {
			latest = append(latest, found.Events...)
		} else if len(found.Events) > 0 {
			progress.Done()
			if err := c.print(found.Events...); err != nil {
				return 0, err
			}
		}
		if found.Next == "" || filter.Newest && uint(len(latest)) >= c.last {
			break
		}
		if seq, err := strconv.ParseUint(found.Next, 10, 64); err == nil {
			progress.Update(seq, 0)
		}
	}
	progress.Done()
	latest = latest[:min(uint(len(latest)), c.last)]
	slices.Reverse(latest)
	return head, c.print(latest...)
}

func (c *eventsCommand) print(events ...history.Event) error {
	var enough error
	if n := uint(len(events)); c.limit > 0 && n >= c.limit {
		events = events[:c.limit]
		enough = errEnough
	} else if c.limit > 0 {
		c.limit -= n
	}
	for _, e := range events {
		if c.json {
			if err := c.out.JSONLine(e); err != nil {
				return err
			}
			continue
		}
		if c.table == nil {
			c.table = eventTable(c.out)
		}
		eventRow(c.table, e)
	}
	if c.table != nil && c.table.Flush() != nil {
		return c.out.Err()
	}
	return enough
}

func eventTable(out *output.Printer) *output.Table {
	return out.Table("SEQ", "TIME", "KIND", "FROM", "WHAT")
}

func eventRow(table *output.Table, e history.Event) {
	table.Styled(eventStyle(e), fmt.Sprint(e.Seq), output.Time(e.Time), string(e.Kind()), e.Sender(), e.Summary)
}

func eventStyle(e history.Event) output.Style {
	if e.Quiet() || e.Unchanged {
		return output.Dim
	}
	switch e.Kind() {
	case event.BrokerExpired, event.ChannelClosed, event.RequestRefused, event.TopicDeleted, event.NodeRebased,
		event.BrokerSuspected:
		return output.Red
	case event.BrokerUnregistered, event.PermWiped, event.TopicsRetracted, event.BrokerDrained, event.BrokerContested:
		return output.Yellow
	case event.BrokerRegistered, event.BrokerHeartbeat, event.TopicRegistered, event.PermAdded,
		event.KVPut, event.KVDeleted, event.ConfigUpdated, event.NodeStarted, event.NodeStopped,
		event.BrokerCleared, event.BrokerUndrained:
		// These take nothing away from a route.
	}
	return output.Plain
}
