package main

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// screenOfUncovered keeps the answer in sight when a node has restarted often.
const screenOfUncovered = 5

// printUncovered says which parts of a period an answer does not cover. It prints nothing if there is none.
func printUncovered(out *output.Printer, parts []history.Uncovered) {
	if len(parts) > screenOfUncovered {
		// The first is kept, since it says where the history begins.
		skipped := len(parts) - screenOfUncovered + 1
		out.Styledf(output.Yellow, "%s", describeUncovered(parts[0]))
		out.Styledf(output.Yellow, "Not covered: %s, which --json lists.", english.Plural(skipped, "more part", ""))
		parts = parts[1+skipped:]
	}
	for _, part := range parts {
		out.Styledf(output.Yellow, "%s", describeUncovered(part))
	}
}

func describeUncovered(part history.Uncovered) string {
	when := output.Time(part.From) + " to " + output.Time(part.To)
	if part.From.IsZero() {
		when = "before " + output.Time(part.To)
	} else if part.To.IsZero() {
		when = "after " + output.Time(part.From)
	}
	return fmt.Sprintf("Not covered: %s, because %s.", when, part.Reason)
}
