package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

type clientsBench struct {
	common
	parts    []string
	rounds   int
	clients  int
	interval time.Duration

	cmd     *cobra.Command
	results []result
}

func newClients() *cobra.Command {
	var c clientsBench
	cmd := &cobra.Command{
		Use:   "clients",
		Short: "Measure what the record of clients costs",
		Long: `Clients runs routelog beside a routelog with --no-clients. The part "lookups" gives both the lookups of
versus, in short turns. The part "fleet" has many clients poll 50 topics each, changes every route three times,
and then plays a caller that asks for a million names and reconnects without end. It takes about nine minutes.`,
		Example: "  routelog-bench clients --doc docs/performance.md",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&c.parts, "parts", []string{"lookups", "fleet"}, "the `parts` to measure")
	flags.IntVar(&c.rounds, "rounds", 15, "turns of each server for each kind of lookup; the table gives their median")
	flags.IntVar(&c.clients, "clients", 10_000, "clients in the fleet")
	flags.DurationVar(&c.interval, "interval", 30*time.Second, "how often each of them polls")
	return cmd
}

func (c *clientsBench) run(cmd *cobra.Command) error {
	c.cmd = cmd
	if c.rounds < 1 || c.clients < 1 || c.clients > 15_000 || c.interval <= 0 {
		return errors.New("--rounds and --interval must be above zero, and --clients from 1 to 15000")
	}
	for _, name := range c.parts {
		if clientParts[name] == nil {
			return fmt.Errorf("no part %q; there are lookups and fleet", name)
		}
	}
	return c.withRoutelog(cmd, c.measure)
}

var clientParts = map[string]func(*clientsBench, context.Context) error{
	"lookups": (*clientsBench).lookups,
	"fleet":   (*clientsBench).fleet,
}

func (c *clientsBench) measure(cmd *cobra.Command) error {
	for _, name := range c.parts {
		if err := clientParts[name](c, cmd.Context()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	note := fmt.Sprintf("Median (lowest to highest). The fleet has %s clients that poll every %v. On %s.",
		number(float64(c.clients)), c.interval, subject.Machine())
	return resultReport(c.results, c.results, "", note).publish(cmd, c.common)
}

// add judges the median of some runs against a limit.
func (c *clientsBench) add(work, unit string, atMost float64, runs ...float64) {
	measured := &series{Median: median(runs), Runs: runs}
	progress(c.cmd, "%s: %s %s", work, measured, unit)
	c.results = append(c.results, result{
		row:      &row{Work: work, Unit: unit, Limit: &atMost},
		Routelog: measured,
		Met:      new(measured.Median <= atMost),
	})
}

func (c *clientsBench) lookups(ctx context.Context) error {
	shapes := []struct {
		name  string
		shape load.Shape
	}{
		{name: "Lookups", shape: load.Shape{Groups: 8, Slaves: 1, Topics: 2000, Timeout: time.Hour}},
		{name: "Unlike: lookups", shape: load.Shape{Groups: 100, Topics: 10_000, Mix: load.Unlike, Timeout: time.Hour}},
	}
	for _, s := range shapes {
		err := withServer(ctx, c.routelogWith(), func(with *subject.Server) error {
			return withServer(ctx, c.routelogWith("--no-clients"), func(without *subject.Server) error {
				return c.compareLookups(ctx, s.name, s.shape, [2]*subject.Server{with, without})
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// compareLookups takes short turns, because a machine's speed drifts by more than the difference.
func (c *clientsBench) compareLookups(
	ctx context.Context, name string, shape load.Shape, servers [2]*subject.Server,
) error {
	var clusters [2]*load.Cluster
	for i, s := range servers {
		clusters[i] = load.NewCluster(s.Addr, "light", shape)
		defer clusters[i].Close()
		if err := errors.Join(clusters[i].Register(ctx), awaitIdle(s.PID)); err != nil {
			return err
		}
		// This warms up for as long as versus does.
		if _, err := clusters[i].Lookups(ctx, lookupConns, pipelineDepth, 3*time.Second); err != nil {
			return err
		}
	}

	for _, depth := range []int{1, pipelineDepth} {
		var costs []float64
		for round := range c.rounds {
			var rates [2]float64
			for _, i := range []int{round % 2, 1 - round%2} {
				rate, err := lookupRate(ctx, clusters[i], cpuMeter(servers[i].PID), depth, time.Second)
				if err != nil {
					return err
				}
				rates[i] = rate
			}
			costs = append(costs, 100*(rates[1]/rates[0]-1))
		}
		work := fmt.Sprintf("%s, %d a write: more CPU than with --no-clients", name, depth)
		c.add(work, "%", 5, costs...)
	}
	return nil
}
