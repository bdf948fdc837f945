package main

import (
	"fmt"
	"slices"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// printUncovered says in one line which parts of a period an answer does not cover, if there are any.
func printUncovered(out *output.Printer, parts []history.Uncovered) {
	if len(parts) == 0 {
		return
	}
	text := describeUncovered(slices.MaxFunc(parts, func(a, b history.Uncovered) int { return a.From.Compare(b.From) }))
	if len(parts) > 1 {
		text += fmt.Sprintf("; and %s, which --json lists", plural(len(parts)-1, "earlier part"))
	}
	out.Styledf(output.Yellow, "Not covered: %s.", text)
}

func describeUncovered(part history.Uncovered) string {
	when := output.Time(part.From) + " to " + output.Time(part.To)
	if part.From.IsZero() {
		when = "before " + output.Time(part.To)
	} else if part.To.IsZero() {
		when = "after " + output.Time(part.From)
	}
	return when + ", because " + part.Reason
}
