package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
)

func newBrokers() *cobra.Command {
	var src source
	var at history.Position
	cmd := &cobra.Command{
		Use:   "brokers",
		Short: "List the brokers, now or at a past moment",
		Long: `Brokers shows each broker's role, topics and silence, and whether it is suspect, drained, wiped,
borrowed from a peer, or recovered but not yet heard. It also lists three more kinds of broker:

  lost      it disconnected or expired without unregistering, and has not returned
  stopped   it unregistered, and has not returned
  namesake  it is kept out, because another broker has its name`,
		Example: `  routelog brokers
  routelog brokers --at 03:12`,
		Args: cobra.NoArgs,
	}
	atFlag(cmd, &at)
	return src.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, _ []string) error {
		found, err := h.Brokers(ctx, at)
		if err != nil {
			return err
		}
		return out.Answer(src.json, found, func() { printBrokers(out, found) })
	})
}

func printBrokers(out *output.Printer, found *history.Brokers) {
	printMoment(out, found.Moment)
	if len(found.Brokers) == 0 {
		out.Linef("No broker is registered.")
	}
	if len(found.Brokers)+len(found.Lost)+len(found.Stopped)+len(found.Contests) > 0 {
		printBrokerTable(out, found)
	}
	if found.MoreStopped > 0 {
		out.Linef("Not listed: %s that unregistered.", plural(found.MoreStopped, "more broker"))
	}
	for _, drain := range found.Drains {
		if !slices.ContainsFunc(found.Brokers, func(b history.Broker) bool { return b.Name == drain.Group }) {
			out.Styledf(output.Yellow, "%s is away, and will be out of writes when it returns: %s",
				drain.Group, describeDrain(drain))
		}
	}
}

func printBrokerTable(out *output.Printer, found *history.Brokers) {
	table := out.Table("CLUSTER", "BROKER", "ID", "ADDRESS", "ROLE", "TOPICS", "SILENCE", "NOTES")
	for _, b := range found.Brokers {
		notes := brokerNotes(b)
		style := output.Plain
		if notes != "" {
			style = output.Yellow
		}
		table.Styled(style, b.Cluster, b.Name, fmt.Sprint(b.ID), b.Addr, string(b.Role), fmt.Sprint(b.Topics),
			wholeSeconds(b.SilentMillis), notes)
	}
	for _, b := range found.Lost {
		notes := fmt.Sprintf("lost at %s: it %s", output.Time(b.LostAt), b.Cause)
		table.Styled(output.Red, b.Cluster, b.Name, fmt.Sprint(b.ID), b.Addr, string(b.Role), fmt.Sprint(b.Topics),
			wholeSeconds(b.SilentMillis), notes)
	}
	for _, b := range found.Stopped {
		table.Row(b.Cluster, b.Name, fmt.Sprint(b.ID), b.Addr, "stopped", "-", "-",
			"unregistered at "+output.Time(b.StoppedAt))
	}
	for _, c := range found.Contests {
		b := c.Namesake
		notes := fmt.Sprintf("kept out since %s: the name belongs to %s", output.Time(c.Since), c.Master.Addr)
		table.Styled(output.Red, b.Cluster, b.Name, fmt.Sprint(b.ID), b.Addr, "namesake", "-", "-", notes)
	}
	table.Flush()
}

func brokerNotes(b history.Broker) string {
	var notes []string
	if b.Suspicion != nil {
		notes = append(notes, describeSuspicion(*b.Suspicion))
		if b.Suspicion.Restraint == "" {
			notes = append(notes, fmt.Sprintf("taken out of writes on %d of %d topics", b.WithheldTopics, b.Topics))
		}
	}
	if b.Lender != "" {
		notes = append(notes, "borrowed from peer "+b.Lender)
	}
	if b.Drain != nil {
		notes = append(notes, describeDrain(*b.Drain))
	} else if b.Wiped {
		notes = append(notes, fmt.Sprintf("wiped on %d of %d topics", b.WipedTopics, b.Topics))
	}
	if b.Masterless {
		notes = append(notes, "no master")
	}
	if b.Recovered {
		notes = append(notes, "recovered, not yet heard")
	}
	if b.Silent {
		notes = append(notes, "silent")
	}
	return strings.Join(notes, "; ")
}

func describeSuspicion(s event.Suspicion) string {
	text := fmt.Sprintf("suspect since %s (%s)", output.Time(s.Since), s.Cause)
	switch s.Restraint {
	case event.RestraintObserve:
		text += ", only observed"
	case event.RestraintMajority:
		text += ", left writable because most masters of its cluster fail"
	}
	return text
}

func describeDrain(d event.Drain) string {
	by := textIf(d.By != "", " by "+d.By)
	why := textIf(d.Reason != "", " ("+d.Reason+")")
	return "drained since " + output.Time(d.Since) + by + why
}
