package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/remoting"
)

func newRoute() *cobra.Command {
	var src source
	var at history.Position
	cmd := &cobra.Command{
		Use:   "route TOPIC",
		Short: "Show what a client was told about a topic",
		Long: `Route shows a topic's route, now or at a past moment. With --json it prints the body that a client
received, as standard JSON. It exits 1 if there was no route.`,
		Example: `  routelog route orders
  routelog route orders --at 03:12
  routelog route orders --at 15m --json`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: src.completes(topicNames),
	}
	atFlag(cmd, &at)
	return src.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, args []string) error {
		route, err := h.Route(ctx, args[0], at)
		switch {
		case err != nil:
			return err
		case !route.Found:
			hint := explainHint(cmd, route.Topic, at)
			return fmt.Errorf("no route for %q at %s; %s",
				route.Topic, describeMoment(route.Moment), cmp.Or(route.Refusal, hint))
		case !src.json:
			out.Styledf(output.Dim, "%s at %s", route.Topic, describeMoment(route.Moment))
			return printRoute(out, route)
		case route.Unrecorded:
			cmd.PrintErrf("routelog: this is the route at %s\n", describeMoment(route.Moment))
		}
		out.JSONLine(route.Route)
		return out.Err()
	})
}

// explainHint gives the command that explains the same topic at the same moment, from the same source.
func explainHint(cmd *cobra.Command, topic string, at history.Position) string {
	command := "routelog explain " + shellescape.Quote(topic)
	if at != "" {
		command += " --at " + shellescape.Quote(string(at))
	}
	return "this says why: " + command + sourceFor(cmd, "explain", "")
}

func printRoute(out *output.Printer, answer *history.Route) error {
	route, err := remoting.ParseRoute(answer.Route)
	if err != nil {
		return err
	}
	groups := map[string]remoting.BrokerData{}
	for _, g := range route.BrokerDatas {
		groups[g.Name] = g
	}
	table := out.Table("BROKER", "CLUSTER", "READ", "WRITE", "PERM", "ADDRESSES", textIf(len(answer.Notes) > 0, "NOTES"))
	for _, q := range route.QueueDatas {
		g := groups[q.BrokerName]
		perm := fmt.Sprintf("%d %s", q.Perm, [...]string{"--", "-w", "r-", "rw"}[q.Perm>>1&3])
		where := addresses(g.Addrs) + textIf(g.Zone != "", " in zone "+g.Zone)
		table.Row(cells(q.BrokerName, g.Cluster, q.Read, q.Write, perm, where, answer.Notes[q.BrokerName])...)
	}
	table.Flush()
	if route.OrderTopicConf != "" {
		out.Linef("ordered as %s", route.OrderTopicConf)
	}
	for _, name := range sortedKeys(route.Mappings) {
		m := route.Mappings[name]
		out.Linef("static: %s has %d of %d queues at epoch %d", name, len(m.CurrIDs), m.TotalQueues, m.Epoch)
	}
	for _, addr := range sortedKeys(route.FilterServers) {
		out.Linef("filter servers of %s: %s", addr, strings.Join(route.FilterServers[addr], " "))
	}
	return nil
}
