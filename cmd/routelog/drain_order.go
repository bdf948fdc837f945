package main

import (
	"cmp"
	"context"
	"os"
	"os/user"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/fleet"
)

// orderFlags is what drain and undrain have in common.
type orderFlags struct {
	order       fleet.Order
	credentials credentials
	json        bool
}

func (f *orderFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.order.Nodes, "nodes", nil,
		"every NameServer, as a `LIST` of HOST:PORT with commas or semicolons; a name means all of its addresses")
	flags.StringVar(&f.order.By, "by", "", "the `NAME` that the history gives as the author (default USER@HOST)")
	flags.DurationVar(&f.order.Timeout, "timeout", fleet.DefaultTimeout,
		"give up on a node that takes longer than this to answer one request")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	f.credentials.addFlags(flags)
	cobra.CheckErr(cmd.MarkFlagRequired("nodes"))
	cmd.Args = cobra.ExactArgs(1)
}

// complete checks the flags, and fills in the rest of f.order.
func (f *orderFlags) complete(cmd *cobra.Command, broker string) (err error) {
	f.order.Broker = broker
	f.order.By = cmp.Or(f.order.By, whoAmI())
	f.order.Client, err = f.credentials.options(cmd.Flags())
	if err != nil {
		return err
	}
	if err := f.order.Prepare(cmd.Context()); err != nil {
		return usageError{err}
	}
	return nil
}

// give carries out an order that needs no wait, and prints its report.
func (f *orderFlags) give(
	cmd *cobra.Command,
	broker string,
	carryOut func(context.Context, fleet.Order) *fleet.OrderReport,
	printReport func(*output.Printer, *fleet.OrderReport),
) error {
	if err := f.complete(cmd, broker); err != nil {
		return err
	}
	report := carryOut(cmd.Context(), f.order)
	out := output.New(cmd.OutOrStdout())
	err := out.Answer(f.json, report, func() { printReport(out, report) })
	return cmp.Or(err, failUnless(report.Taken))
}

// whoAmI leaves out what the system cannot tell, as in a container.
func whoAmI() string {
	name, _ := os.Hostname()
	if me, err := user.Current(); err == nil {
		name = me.Username + "@" + name
	}
	return name
}

func printResults(out *output.Printer, report *fleet.OrderReport) {
	table := out.Table("NODE", "RESULT", "TOPICS")
	for _, n := range report.Nodes {
		if n.Error == "" {
			table.Row(n.Node, string(n.Outcome), humanize.Comma(int64(n.Topics)))
		} else {
			table.Styled(output.Red, n.Node, string(n.Outcome), "-")
		}
	}
	table.Flush()

	out.Blank()
	for _, n := range report.Nodes {
		switch n.Outcome {
		case fleet.Refused, fleet.Failed:
			out.Styledf(output.Red, "%s: %s", n.Node, n.Error)
		case fleet.Wiped:
			out.Styledf(output.Yellow, "%s knows no drains, and took a plain wipe. "+
				"A wipe may end when the broker or that node restarts, or when a topic changes.", n.Node)
		case fleet.Added:
			out.Styledf(output.Yellow,
				"%s knows no drains, and took a plain add. That also makes the broker's read-only topics writable there.", n.Node)
		}
	}
	if report.LeftOut > 0 {
		out.Styledf(output.Yellow,
			"--nodes leaves out %s of this fleet. Name each node, and not a load balancer: nodes do not pass this on.",
			plural(report.LeftOut, "running node"))
	}
}

func printKeysMove(out *output.Printer, report *fleet.OrderReport) {
	if len(report.KeysMove) == 0 || tookIt(report) == 0 {
		return
	}
	out.Styledf(output.Yellow,
		"Sharding keys move to other queues in these topics, which may be ordered or are exempt from failover: %s.",
		someOf(report.KeysMove))
	if report.MoreTopics {
		out.Styledf(output.Yellow, "A node names at most %s topics, and has more.", humanize.Comma(fleet.MaxTopics))
	}
}

// tookIt counts the nodes that took the order.
func tookIt(report *fleet.OrderReport) int {
	count := 0
	for _, n := range report.Nodes {
		if n.Error == "" {
			count++
		}
	}
	return count
}
