package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// series is one side's figures for a row.
type series struct {
	Median float64   `json:"median"`
	Runs   []float64 `json:"runs"`
}

func newSeries(r *row, runs []figures) *series {
	var s series
	for _, run := range runs {
		if value, ok := run[r]; ok {
			s.Runs = append(s.Runs, value)
		}
	}
	if len(s.Runs) == 0 {
		return nil
	}
	s.Median = median(s.Runs)
	return &s
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s *series) String() string {
	switch {
	case s == nil:
		return "-"
	case slices.Min(s.Runs) == slices.Max(s.Runs):
		return number(s.Median)
	}
	return fmt.Sprintf("%s (%s to %s)", number(s.Median), number(slices.Min(s.Runs)), number(slices.Max(s.Runs)))
}

// number rounds to three digits, which is more than the runs agree on.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return humanize.Commaf(rounded)
}

// result is a row with its outcome. What could not be judged is left out.
type result struct {
	*row
	Routelog *series `json:"routelog,omitempty"`
	Apache   *series `json:"apache,omitempty"`
	Ratio    float64 `json:"ratio,omitempty"` // how many times better routelog is
	Met      *bool   `json:"met,omitempty"`
}

func judge(r *row, routelog, apache []figures) result {
	res := result{row: r, Routelog: newSeries(r, routelog), Apache: newSeries(r.onApache(), apache)}
	switch {
	case res.Routelog == nil:
	case r.Limit != nil && r.More:
		res.Met = new(res.Routelog.Median >= *r.Limit)
	case r.Limit != nil && *r.Limit == 0: // what must never happen must not happen in any run
		res.Met = new(slices.Max(res.Routelog.Runs) == 0)
	case r.Limit != nil:
		res.Met = new(res.Routelog.Median <= *r.Limit)
	case res.Apache != nil && r.Factor > 0:
		res.Ratio = res.Apache.Median / res.Routelog.Median
		if r.More {
			res.Ratio = res.Routelog.Median / res.Apache.Median
		}
		res.Met = new(res.Ratio >= r.Factor)
	}
	return res
}

// times rounds down, so that a miss never reads as its target.
func times(ratio float64) string { return fmt.Sprintf("%.1fx", math.Floor(ratio*10)/10) }

func (r result) cells() []string {
	ratio := "-"
	if r.Ratio > 0 {
		ratio = times(r.Ratio)
	}
	return []string{r.Work, r.Unit, r.Routelog.String(), r.Apache.String(), ratio, r.target(), yesNo(r.Met)}
}

func (r *row) target() string {
	switch {
	case r.Limit == nil && r.Factor == 0:
		return "-"
	case r.Limit == nil:
		return number(r.Factor) + "x"
	case *r.Limit == 0:
		return "none"
	case r.More:
		return "at least " + number(*r.Limit)
	}
	return "at most " + number(*r.Limit)
}

func yesNo(b *bool) string {
	switch {
	case b == nil:
		return "-"
	case *b:
		return "yes"
	}
	return "NO"
}

// writeTable writes aligned Markdown, which reads in a terminal and pastes into the manual.
func writeTable(w io.Writer, lines [][]string) {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var rule []string
	for _, width := range widths {
		rule = append(rule, strings.Repeat("-", width))
	}
	for _, line := range slices.Insert(slices.Clone(lines), 1, rule) {
		for i, cell := range line {
			fmt.Fprintf(w, "| %-*s ", widths[i], cell)
		}
		fmt.Fprintln(w, "|")
	}
}

// readTable returns the lines that writeTable was given, from a text that holds its table.
func readTable(text string) (lines [][]string) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "| ") || strings.HasPrefix(line, "| --") {
			continue
		}
		cells := strings.Split(strings.Trim(line, "|\r\n"), "|")
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		lines = append(lines, cells)
	}
	return lines
}

// mergeLines puts each new line in the place of the old line about the same work, or else at the end.
// What follows the work in brackets may differ between runs.
func mergeLines(old, lines [][]string) [][]string {
	work := func(line []string) string {
		name, _, _ := strings.Cut(line[0], " (")
		return name
	}
	for _, line := range lines {
		if i := slices.IndexFunc(old, func(o []string) bool { return work(o) == work(line) }); i >= 0 {
			old[i] = line
		} else {
			old = append(old, line)
		}
	}
	return old
}
