package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

func newExplain() *cobra.Command {
	var src source
	var at history.Position
	cmd := &cobra.Command{
		Use:   "explain TOPIC",
		Short: "Say why a topic had no route, or the route that it had",
		Long: `Explain gives a topic's route at a moment, the events that made it so, who sent them, the clients that
ask for it, and anything suspect, which it marks with "!". It exits 1 if there was no route.`,
		Example: `  routelog explain orders
  routelog explain orders --at 03:12`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: src.completes(topicNames),
	}
	atFlag(cmd, &at)
	src.several = explainOnNodes(&src, &at)
	return src.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, args []string) error {
		why, err := h.Explain(ctx, args[0], at)
		if err != nil {
			return err
		}
		if src.json {
			err = out.JSON(why)
		} else {
			err = printExplanation(out, why)
			printUnknown(out, why)
		}
		if err == nil && !why.Found {
			return errReported
		}
		return err
	})
}

// screenOfEvents keeps the findings in sight when a topic is on many groups.
const screenOfEvents = 15

func printExplanation(out *output.Printer, why *history.Explanation) error {
	out.Styledf(output.Dim, "At %s", describeMoment(why.Moment))
	out.Styledf(output.Bold, "%s", why.Summary)
	findings := why.Findings
	if i := slices.IndexFunc(findings, func(f history.Finding) bool { return strings.HasSuffix(why.Summary, f.Text) }); i >= 0 {
		cite(out, findings[i].Event, why.AsOf) // the summary has said it
		findings = slices.Concat(findings[:i], findings[i+1:])
	}
	if why.Found {
		out.Blank()
		if err := printRoute(out, &why.Route); err != nil {
			return err
		}
	}
	if len(findings) > 0 {
		out.Blank()
	}
	remedied := map[string]bool{}
	for _, f := range findings {
		if f.Suspect {
			out.Styledf(output.Yellow, "! %s", f.Text)
		} else {
			out.Linef("- %s", f.Text)
		}
		cite(out, f.Event, why.AsOf)
		if f.Remedy != "" && !remedied[f.Remedy] {
			remedied[f.Remedy] = true
			printRemedy(out, f.Remedy)
		}
	}
	if len(why.Events) == 0 {
		return nil
	}
	out.Blank()
	earlier := max(0, len(why.Events)-screenOfEvents)
	if earlier > 0 {
		out.Styledf(output.Dim, "The last %d of %d events that made it so; --json has all.", screenOfEvents, len(why.Events))
	}
	table := eventTable(out)
	for _, e := range why.Events[earlier:] {
		eventRow(table, e)
	}
	return table.Flush()
}

// printUnknown says what an explanation does not cover.
func printUnknown(out *output.Printer, why *history.Explanation) {
	clientsUnknown := why.Clients != nil && len(why.Clients.Uncovered) > 0
	if len(why.Uncovered) > 0 || clientsUnknown {
		out.Blank()
	}
	printUncovered(out, why.Uncovered)
	if clientsUnknown {
		out.Styledf(output.Dim, "Who asks for it is not fully known, because %s.", why.Clients.Uncovered[0].Reason)
	}
}

func printRemedy(out *output.Printer, remedy string) {
	lines := strings.Split(remedy, "\n")
	out.Linef("  Remedy: %s", lines[0])
	for _, command := range lines[1:] {
		out.Linef("    %s", command)
	}
}

// cite says when a finding's event happened, if it has one.
func cite(out *output.Printer, e *history.Event, moment time.Time) {
	if e == nil {
		return
	}
	apart := ""
	if !moment.IsZero() && moment.Sub(e.Time).Abs() >= time.Second {
		apart = ", " + humanize.RelTime(e.Time, moment, "earlier", "later")
	}
	out.Styledf(output.Dim, "  Event %d, %s%s.", e.Seq, output.Time(e.Time), apart)
}
