package main

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/history"
)

type topicsCommand struct {
	source
	query history.UsageQuery
}

func newTopics() *cobra.Command {
	var c topicsCommand
	cmd := &cobra.Command{
		Use:   "topics",
		Short: "List topics and consumer groups, with their last use",
		Long: `Topics lists the applications' topics and consumer groups, and when each was last used in the past week.
With --unused, it lists only those that nobody used in that period.

A use is an application's lookup of the route, and not a send. A consumer group is used when its retry topic
is looked up. Broadcasting, pull and gRPC consumers may not do that, and lookups by tools are not kept.

One node does not see every client, so the node always asks its peers too.`,
		Example: `  routelog topics --unused 7d
  routelog topics --broker broker-a --at 03:00`,
		Args: cobra.NoArgs,
	}
	atFlag(cmd, &c.query.At)
	positionFlag(cmd, &c.query.Unused, "unused", "only what was not used in this `PERIOD`, such as 7d")
	cmd.Flags().StringVar(&c.query.Broker, "broker", "", "only the topics of the group with this `NAME`")
	c.several = c.runOnNodes
	return c.asks(cmd, c.run)
}

func (c *topicsCommand) run(ctx context.Context, h history.History, out *output.Printer, args []string) error {
	remote, err := fleet.NewRemote(h)
	if err == nil && fleet.CheckPositions(c.query.At) == nil {
		return c.askSeveral(ctx, remote, out, args)
	}
	alone := fleet.Fleet{{Name: "this node", History: h}}
	alone.Introduce(ctx)
	if err := c.runOnNodes(ctx, alone, out, args); alone[0].Err == nil {
		return err
	}
	return alone[0].Err
}

func (c *topicsCommand) runOnNodes(ctx context.Context, nodes fleet.Asker, out *output.Printer, _ []string) error {
	query := c.query
	query.Limit = history.MaxLimit
	query.Brief = !c.json
	usage, err := nodes.Usage(ctx, query)
	if err != nil {
		return err
	}
	for usage.Next != "" {
		query.After = usage.Next
		page, err := nodes.Usage(ctx, query)
		if err != nil {
			return err
		}
		usage.Topics = append(usage.Topics, page.Topics...)
		usage.Next = page.Next
		if !page.Whole {
			usage.Reach = page.Reach
		}
		if page.Known < usage.Known {
			usage.Known = page.Known
			usage.Uncovered = page.Uncovered
		}
	}
	return out.Answer(c.json, usage, func() { c.print(out, usage) })
}

func (c *topicsCommand) print(out *output.Printer, usage *fleet.Usage) {
	printReach(out, usage.Reach)
	var topics, groups []history.TopicUse
	for _, use := range usage.Topics {
		if use.ConsumerGroup == "" {
			topics = append(topics, use)
		} else {
			groups = append(groups, use)
		}
	}
	printUses(out, "TOPIC", topics)
	printUses(out, "CONSUMER GROUP", groups)

	counts := plural(len(topics), "topic") + " and " + plural(len(groups), "consumer group")
	period := "from " + output.Time(usage.From) + " to " + output.Time(usage.To)
	if c.query.Unused == "" {
		out.Linef("%s, with their last use %s.", counts, period)
	} else {
		out.Linef("%s had no known use %s.", counts, period)
	}

	style := output.Dim
	if usage.Known < 1 {
		style = output.Yellow
	}
	known := time.Duration(usage.Known * float64(usage.To.Sub(usage.From)))
	out.Styledf(style, "The record of clients%s covers %v%% of that period (%s).",
		textIf(len(usage.Nodes) > 1, " of every node"), math.Floor(usage.Known*1000)/10, wholeSeconds(known.Milliseconds()))
	if usage.Partial != "" {
		out.Styledf(output.Yellow, "%s", usage.Partial)
	}
	printUncovered(out, usage.Uncovered)
	printLeftOut(out, usage.LeftOut)
	if c.query.Unused != "" && len(usage.Topics) > 0 {
		out.Linef("Check before you delete: a node does not see the lookups of tools, or the group of a broadcasting, pull or gRPC consumer.")
	}
}

func printUses(out *output.Printer, heading string, uses []history.TopicUse) {
	if len(uses) == 0 {
		return
	}
	table := out.Table(heading, "BROKER GROUPS", "READ", "WRITE", "LAST USE")
	for _, use := range uses {
		name := use.Topic
		if use.ConsumerGroup != "" {
			name = use.ConsumerGroup
		}
		last := output.Time(use.LastUse)
		if use.LastUse.IsZero() {
			last = "none known" + textIf(use.New, "; it is newer than the period")
		}
		table.Row(name, firstFew(use.Groups, use.GroupCount), strconv.Itoa(use.ReadQueues), strconv.Itoa(use.WriteQueues), last)
	}
	table.Flush()
	out.Blank()
}
