package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/usertext"
)

// orderFlags is what drain and undrain have in common.
type orderFlags struct {
	order       fleet.Order
	nodes       []string // as given; each may be a list
	credentials credentials
	json        bool
}

func (f *orderFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.nodes, "nodes", nil, "every NameServer, as a `LIST` of HOST:PORT with commas or semicolons; a name means all of its addresses")
	flags.StringVar(&f.order.By, "by", "", "the `NAME` that the history gives as the author (default USER@HOST)")
	flags.DurationVar(&f.order.Timeout, "timeout", fleet.DefaultTimeout, "give up on a node that takes longer than this to answer one request")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	f.credentials.addFlags(flags)
	cobra.CheckErr(cmd.MarkFlagRequired("nodes"))
	cmd.Args = cobra.ExactArgs(1)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

// complete checks the flags, and fills in the rest of f.order.
func (f *orderFlags) complete(cmd *cobra.Command, broker string) (err error) {
	o := &f.order
	o.Broker = usertext.Trim(broker)
	o.By = cmp.Or(o.By, whoAmI())
	addrs, err := nodeList(f.nodes)
	switch {
	case err != nil:
		return usageError{err}
	case o.Broker == "":
		return usageError{errors.New("the broker's name is empty")}
	case o.Timeout <= 0:
		return usageError{errors.New("--timeout must be above zero")}
	case len(o.Reason) > fleet.MaxReason:
		return usageError{fmt.Errorf("--reason has %d bytes, over the limit of %d", len(o.Reason), fleet.MaxReason)}
	case len(o.By) > fleet.MaxBy:
		return usageError{fmt.Errorf("--by has %d bytes, over the limit of %d", len(o.By), fleet.MaxBy)}
	}
	o.Client, err = f.credentials.options(cmd.Flags())
	if err != nil {
		return err
	}
	finder := fleet.Finder{Timeout: o.Timeout, Identify: fleet.NameServerID(o.Client)}
	o.Nodes = finder.Find(cmd.Context(), addrs)
	return nil
}

// give carries out an order that needs no wait, and prints its report.
func (f *orderFlags) give(
	cmd *cobra.Command,
	broker string,
	carryOut func(context.Context, fleet.Order) *fleet.OrderReport,
	printReport func(*output.Printer, *fleet.OrderReport) error,
) error {
	if err := f.complete(cmd, broker); err != nil {
		return err
	}
	report := carryOut(cmd.Context(), f.order)
	out := output.New(cmd.OutOrStdout())
	var err error
	if f.json {
		err = out.JSON(report)
	} else {
		err = printReport(out, report)
	}
	if err == nil && !report.Taken {
		return errReported
	}
	return err
}

// nodeList splits and checks what --nodes gives.
func nodeList(lists []string) ([]string, error) {
	nodes := usertext.Fields(lists...)
	for _, addr := range nodes {
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" || strings.Contains(addr, "/") {
			return nil, fmt.Errorf("--nodes: %q is not HOST:PORT, as in namesrvAddr", addr)
		}
	}
	if len(nodes) == 0 {
		return nil, errors.New("--nodes names no NameServer")
	}
	return nodes, nil
}

// whoAmI leaves out what the system cannot tell, as in a container.
func whoAmI() string {
	name, _ := os.Hostname()
	if me, err := user.Current(); err == nil {
		name = me.Username + "@" + name
	}
	return name
}

func printResults(out *output.Printer, report *fleet.OrderReport) error {
	table := out.Table("NODE", "RESULT", "TOPICS")
	for _, n := range report.Nodes {
		if n.Error == "" {
			table.Row(n.Node, string(n.Outcome), humanize.Comma(int64(n.Topics)))
		} else {
			table.Styled(output.Red, n.Node, string(n.Outcome), "-")
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}

	out.Blank()
	for _, n := range report.Nodes {
		switch n.Outcome {
		case fleet.Refused, fleet.Failed:
			out.Styledf(output.Red, "%s: %s", n.Node, n.Error)
		case fleet.Wiped:
			out.Styledf(output.Yellow, "%s knows no drains, and took a plain wipe. A wipe may end when the broker or that node restarts, or when a topic changes.", n.Node)
		case fleet.Added:
			out.Styledf(output.Yellow, "%s knows no drains, and took a plain add. That also makes the broker's read-only topics writable there.", n.Node)
		}
	}
	if report.LeftOut > 0 {
		out.Styledf(output.Yellow, "--nodes leaves out %s of this fleet. Name each node, and not a load balancer: nodes do not pass this on.",
			english.Plural(report.LeftOut, "running node", ""))
	}
	return out.Err()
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
