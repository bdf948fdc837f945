package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

func newDiff() *cobra.Command {
	var src source
	return src.asks(&cobra.Command{
		Use:   "diff P1 P2",
		Short: "Show what changed between two moments",
		Long: `Diff compares the tables at two positions. Topics that changed in the same way share a line; --json
names them all. Signs of life and data versions do not count. It exits 1 if anything differs.` + positionHelp,
		Example: `  routelog diff 03:00 03:15
  routelog diff 1h now --json`,
		Args: cobra.ExactArgs(2),
	}, func(ctx context.Context, h history.History, out *output.Printer, args []string) error {
		page := history.Page{Limit: 3}
		if src.json {
			page.Limit = history.MaxLimit
		}
		diff, err := h.Diff(ctx, history.Position(args[0]), history.Position(args[1]), page)
		if err != nil {
			return err
		}
		if src.json {
			if err := completeDiff(ctx, h, diff); err != nil {
				return err
			}
		}
		err = out.Answer(src.json, diff, func() {
			printDiff(out, diff)
			printUncovered(out, diff.Uncovered)
		})
		return cmp.Or(err, failUnless(len(diff.Changes) == 0))
	})
}

func completeDiff(ctx context.Context, h history.History, diff *history.Diff) error {
	for diff.Next != "" {
		page, err := h.Diff(ctx, exactly(diff.From), exactly(diff.To),
			history.Page{After: diff.Next, Limit: history.MaxLimit})
		if err != nil {
			return err
		}
		for i := range min(len(diff.Changes), len(page.Changes)) {
			diff.Changes[i].Topics = append(diff.Changes[i].Topics, page.Changes[i].Topics...)
		}
		diff.Next = page.Next
	}
	return nil
}

func printDiff(out *output.Printer, diff *history.Diff) {
	out.Styledf(output.Dim, "From %s", describeMoment(diff.From))
	out.Styledf(output.Dim, "To   %s", describeMoment(diff.To))
	if len(diff.Changes) == 0 {
		out.Linef("Nothing differs.")
		return
	}
	table := out.Table()
	for _, c := range diff.Changes {
		sign, style, what := describeChange(c)
		if c.Count > 0 {
			what += fmt.Sprintf(" (%s: %s%s)", plural(c.Count, "topic"),
				strings.Join(c.Topics, ", "), textIf(c.Count > len(c.Topics), ", ..."))
		}
		table.Styled(style, sign, c.Table, c.Subject, what)
	}
	table.Flush()
}

func describeChange(c history.Change) (sign string, style output.Style, what string) {
	switch c.Action {
	case "added":
		return "+", output.Green, c.After
	case "removed":
		return "-", output.Red, c.Before
	}
	return "~", output.Yellow, c.Before + " -> " + c.After
}
