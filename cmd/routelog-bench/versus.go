package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

const apacheTitle = "Apache " + subject.ApacheVersion

type versus struct {
	common
	rows, sides    []string
	runs           int
	duration       time.Duration
	jars, profiles string
	noClients      bool
}

func newVersus() *cobra.Command {
	var v versus
	cmd := &cobra.Command{
		Use:   "versus",
		Short: "Run routelog and Apache's NameServer in turn, and print the table",
		Long: `Versus starts each server on loopback, in a temporary directory, and measures it. It needs Linux,
Java 17, 5 GiB of memory and, the first time, Maven. The whole table takes about 20 minutes.

routelog probes the brokers, and has a peer with which they register too. Only the first node is
measured. Rows that end in -feed have a subscriber, and are compared with Apache's figure without one.

With --doc FILE.md it also draws the chart, in FILE.svg.`,
		Example: `  routelog-bench versus --doc docs/performance.md
  routelog-bench versus --sides routelog --rows lookups,pipelined --runs 1 --profiles /tmp/profiles`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return v.run(cmd) },
	}
	v.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&v.rows, "rows", allRows.names(), "the `rows` to measure")
	flags.StringSliceVar(&v.sides, "sides", []string{"routelog", "apache"}, "the `servers` to measure")
	flags.IntVar(&v.runs, "runs", 3, "runs of each server; the table gives their median")
	flags.DurationVar(&v.duration, "duration", defaultDuration, "about how long a row is measured in each run")
	flags.StringVar(&v.jars, "jars", "", "the `folder` of Apache's jars (default: fetched once into the user's cache)")
	flags.StringVar(&v.profiles, "profiles", "", "save routelog's CPU or heap profile for each row in this `folder`")
	flags.BoolVar(&v.noClients, "no-clients", false,
		"start routelog with --no-clients; the command 'clients' measures both ways side by side")
	return cmd
}

func (v *versus) run(cmd *cobra.Command) error {
	picked, err := allRows.pick(v.rows)
	if err != nil {
		return err
	}
	if v.runs < 1 || v.duration <= 0 {
		return errors.New("--runs and --duration must be above zero")
	}
	names := slices.Compact(slices.Sorted(slices.Values(v.sides)))
	if len(names) == 0 || len(picked) == 0 {
		return errors.New("--sides and --rows must not be empty")
	}
	if v.doc != "" && (len(picked) < len(allRows) || len(names) < 2 || v.noClients) {
		return errors.New("--doc replaces the whole table, so it does not go with --rows, --sides or --no-clients")
	}
	routelog := v.routelog()
	apache := v.apache()
	var sides []*side
	for _, name := range names {
		switch name {
		case routelog.name:
			sides = append(sides, routelog)
		case apache.name:
			progress(cmd, "looking for Apache's jars")
			if v.jars, err = subject.ApacheJars(cmd.Context(), v.jars); err != nil {
				return err
			}
			sides = append(sides, apache)
		default:
			return fmt.Errorf("no side %q; there are routelog and apache", name)
		}
	}
	measure := func(cmd *cobra.Command) error {
		if err := v.measure(cmd, sides, picked); err != nil {
			return err
		}
		var results []result
		for _, r := range picked {
			results = append(results, judge(r, routelog.runs, apache.runs))
		}
		return v.report(cmd, results)
	}
	if !slices.Contains(sides, routelog) {
		return measure(cmd)
	}
	return v.withRoutelog(cmd, measure)
}

// measure runs the sides in turn.
func (v *versus) measure(cmd *cobra.Command, sides []*side, picked rows) error {
	for run := 1; run <= v.runs; run++ {
		for _, s := range sides {
			progress(cmd, "run %d of %d: %s", run, v.runs, s.name)
			out, err := s.measure(cmd.Context(), picked, v.duration)
			for _, r := range picked {
				if value, ok := out[r]; ok {
					progress(cmd, "  %-18s %9s %s", r.Name, number(value), r.Unit)
				}
			}
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			s.runs = append(s.runs, out)
		}
	}
	return nil
}

func (v *versus) report(cmd *cobra.Command, results []result) error {
	type data struct {
		Machine string   `json:"machine"`
		Rows    []result `json:"rows"`
	}
	machine := subject.Machine()
	if slices.Contains(v.sides, "apache") {
		machine += ", " + subject.JavaVersion(cmd.Context())
	}
	note := fmt.Sprintf("Median (lowest to highest) of %s on %s.", english.Plural(v.runs, "run", ""), machine)
	err := resultReport(results, data{Machine: machine, Rows: results}, apacheTitle, note).publish(cmd, v.common)
	if v.doc != "" {
		file := strings.TrimSuffix(v.doc, filepath.Ext(v.doc)) + ".svg"
		err = errors.Join(err, os.WriteFile(file, chart(results), 0o644))
	}
	return err
}
