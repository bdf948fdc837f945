package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/history"
)

type eventsCommand struct {
	source
	query fleet.EventQuery
	last  uint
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
	positionFlag(cmd, &c.query.Filter.Since, "since", "start at position `P`")
	positionFlag(cmd, &c.query.Filter.Until, "until", "end at position `P`")
	flags.StringVar(&c.query.Filter.Topic, "topic", "",
		"only what touched `TOPIC`, its brokers' comings, goings, wipes, drains and suspicions included")
	flags.StringVar(&c.query.Filter.Broker, "broker", "",
		"only what concerns the broker with this `NAME`, NAME/ID or address, or its whole group")
	flags.StringSliceVar(&c.query.Filter.Kinds, "kind", nil,
		"only this `KIND` (perm.wiped), or family of kinds (perm); may be repeated")
	flags.BoolVar(&c.query.Filter.Admin, "admin", false, "only what people did, refused attempts included")
	flags.StringVar(&c.query.Filter.Caller, "caller", "",
		"only what the `CALLER` sent: an IP address, or an identity such as key:ops")
	flags.BoolVar(&c.query.Filter.All, "all", false, "include heartbeats and unchanged registrations")
	flags.BoolVarP(&c.query.Follow, "follow", "f", false, "go on with new events as they happen")
	flags.UintVar(&c.query.Limit, "limit", 0, "stop after `N` events")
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

func (c *eventsCommand) run(ctx context.Context, h history.History, out *output.Printer, _ []string) error {
	only := &fleet.Member{History: h}
	err := c.read(ctx, fleet.Fleet{only}, out, false)
	if c.query.Follow && ctx.Err() != nil {
		return nil
	}
	return cmp.Or(only.Err, err)
}

func (c *eventsCommand) runOnNodes(ctx context.Context, nodes fleet.Asker, out *output.Printer, _ []string) error {
	return c.read(ctx, nodes, out, true)
}

// read prints the events. With several, it names their nodes.
func (c *eventsCommand) read(ctx context.Context, nodes fleet.Asker, out *output.Printer, several bool) error {
	progress := output.NewProgress(c.cmd.ErrOrStderr(), "searched to event")
	c.query.Searched = func(seq uint64) { progress.Update(seq, 0) }
	if c.cmd.Flags().Changed("last") {
		c.query.Last = &c.last
	}
	c.query.Filter.Brief = !c.json
	table := newEventTable(out, several)
	matched := false
	var uncovered []history.Uncovered
	c.query.Dropped = func() {
		if several {
			c.nameMissing(nodes)
		}
	}
	c.query.Listed = func(parts []history.Uncovered) {
		progress.Done()
		if !c.query.Follow {
			uncovered = parts
			return
		}
		c.reportUncovered(out, parts)
		c.query.Dropped()
	}
	err := nodes.ReadEvents(ctx, c.query, func(rows []*fleet.Row) error {
		progress.Done()
		matched = true
		for _, row := range rows {
			switch {
			case !c.json:
				table.add(row)
			case several:
				out.JSONLine(row)
			default:
				out.JSONLine(row.First())
			}
		}
		if !c.json {
			table.Flush()
		}
		return out.Err()
	})
	if err == nil && ctx.Err() == nil && !matched && !c.json {
		out.Linef("No event matches.")
	}
	c.reportUncovered(out, uncovered)
	return err
}

func (c *eventsCommand) reportUncovered(out *output.Printer, parts []history.Uncovered) {
	if !c.json {
		printUncovered(out, parts)
		return
	}
	for _, part := range parts { // each line of standard output is an event
		c.stderr().Linef("Not covered: %s.", describeUncovered(part))
	}
}

// eventTable has a column of nodes if there are several.
type eventTable struct {
	*output.Table
	several bool
}

func newEventTable(out *output.Printer, several bool) eventTable {
	header := []string{"SEQ", "TIME", "KIND", "FROM", "WHAT"}
	if several {
		header = slices.Insert(header, 0, "NODE")
	}
	return eventTable{Table: out.Table(header...), several: several}
}

func (t eventTable) add(row *fleet.Row) {
	byNode := func(a, b fleet.NodeEvent) int { return strings.Compare(a.Node, b.Node) }
	var names, seqs []string
	shown := row.First()
	for _, e := range slices.SortedFunc(slices.Values(row.Events), byNode) {
		names = append(names, e.Node)
		seqs = append(seqs, fmt.Sprint(e.Seq))
		shown.Unchanged = shown.Unchanged && e.Unchanged
	}
	values := cells(strings.Join(seqs, ","), output.Time(shown.Time), shown.Kind(), shown.Sender(), row.Summary())
	if t.several {
		values = slices.Insert(values, 0, strings.Join(names, ","))
	}
	t.Styled(eventStyle(shown), values...)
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
	default: // the rest take nothing away from a route
		return output.Plain
	}
}
