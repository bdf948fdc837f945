package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
)

// report is what a command found.
type report[T any] struct {
	lines   [][]string // the table
	note    string     // under it
	data    T          // for --json
	missed  bool
	partial bool // the manual keeps the rows that this report lacks
}

// resultReport has a line for each result. With a title for them, it has the columns of Apache's side too.
func resultReport[T any](results []result, data T, apacheColumn, note string) report[T] {
	r := report[T]{data: data, note: note}
	r.lines = [][]string{{"Work", "Unit", "routelog", apacheColumn, "Better by", "Target", "Met"}}
	for _, result := range results {
		r.lines = append(r.lines, result.cells())
		r.missed = r.missed || result.Met != nil && !*result.Met
	}
	if apacheColumn == "" {
		for i, line := range r.lines {
			r.lines[i] = slices.Delete(line, 3, 5)
		}
	}
	return r
}

// publish prints a report, and puts it in the manual if asked.
func (r report[T]) publish(cmd *cobra.Command, c common) error {
	var err error
	if c.json {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		err = encoder.Encode(r.data)
	} else {
		_, err = cmd.OutOrStdout().Write(r.text())
	}
	if c.doc != "" {
		err = errors.Join(err, r.writeSection(c.doc, cmd.Name()))
	}
	if err == nil && r.missed {
		return errMissed
	}
	return err
}

func (r report[T]) text() []byte {
	var text bytes.Buffer
	writeTable(&text, r.lines)
	if r.note != "" {
		fmt.Fprintf(&text, "\n%s\n", r.note)
	}
	return text.Bytes()
}

// readSection splits a Markdown file at a section. The markers belong to what stands around it.
func readSection(file, name string) (before, section, after []byte, err error) {
	page, err := os.ReadFile(file)
	if err != nil {
		return nil, nil, nil, err
	}
	opening := "<!-- " + name + " -->"
	closing := "<!-- /" + name + " -->"
	from := bytes.Index(page, []byte(opening))
	to := bytes.Index(page, []byte(closing))
	if from < 0 || to < from {
		return nil, nil, nil, fmt.Errorf("%s has no %s followed by %s", file, opening, closing)
	}
	return page[:from+len(opening)], page[from+len(opening) : to], page[to:], nil
}

func (r report[T]) writeSection(file, name string) error {
	before, section, after, err := readSection(file, name)
	if err != nil {
		return err
	}
	if r.partial {
		r.lines = mergeLines(readTable(string(section)), r.lines)
	}
	return os.WriteFile(file, fmt.Appendf(nil, "%s\n\n%s\n%s", before, r.text(), after), 0o644)
}
