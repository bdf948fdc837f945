package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

func newBrokers() *cobra.Command {
	var src source
	var at history.Position
	cmd := &cobra.Command{
		Use:   "brokers",
		Short: "List the brokers, now or at a past moment",
		Long:  "Brokers shows each broker's role, topics and silence, and whether it is wiped, or recovered but not yet heard.",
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
		if src.json {
			return out.JSON(found)
		}
		out.Styledf(output.Dim, "At %s", describeMoment(found.Moment))
		if len(found.Brokers) == 0 {
			out.Linef("No broker is registered.")
			return nil
		}
		table := out.Table("CLUSTER", "BROKER", "ID", "ADDRESS", "ROLE", "TOPICS", "SILENCE", "NOTES")
		for _, b := range found.Brokers {
			notes, style := brokerNotes(b), output.Plain
			if notes != "" {
				style = output.Yellow
			}
			silence := (time.Duration(b.SilentMillis) * time.Millisecond).Round(time.Second)
			table.Styled(style, b.Cluster, b.Name, fmt.Sprint(b.ID), b.Addr, string(b.Role), fmt.Sprint(b.Topics), silence.String(), notes)
		}
		return table.Flush()
	})
}

func brokerNotes(b history.Broker) string {
	var notes []string
	if b.Wiped {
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
