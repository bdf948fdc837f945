package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// clientFigure is one line of the table of clients.
type clientFigure struct {
	Work   string    `json:"work"`
	Unit   string    `json:"unit"`
	Runs   []float64 `json:"runs"` // the median is judged
	AtMost float64   `json:"atMost"`
}

func (f clientFigure) series() *series { return &series{Median: median(f.Runs), Runs: f.Runs} }

type clientsBench struct {
	common
	parts    []string
	rounds   int
	clients  int
	interval time.Duration

	cmd     *cobra.Command
	figures []clientFigure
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
	parts := map[string]func(context.Context) error{"lookups": c.lookups, "fleet": c.fleet}
	if c.rounds < 1 || c.clients < 1 || c.clients > 15_000 || c.interval <= 0 {
		return errors.New("--rounds and --interval must be above zero, and --clients from 1 to 15000")
	}
	if i := slices.IndexFunc(c.parts, func(name string) bool { return parts[name] == nil }); i >= 0 {
		return fmt.Errorf("no part %q; there are lookups and fleet", c.parts[i])
	}
	cleanup, err := c.prepare(cmd)
	defer cleanup()
	if err != nil {
		return err
	}
	for _, name := range c.parts {
		if err := parts[name](cmd.Context()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}

	r := report[[]clientFigure]{
		data:  c.figures,
		lines: [][]string{{"Work", "Unit", "routelog", "Target", "Met"}},
		note:  fmt.Sprintf("Median (lowest to highest). The fleet has %s clients that poll every %v. On %s.", number(float64(c.clients)), c.interval, subject.Machine()),
	}
	for _, f := range c.figures {
		measured := f.series()
		met := measured.Median <= f.AtMost
		r.missed = r.missed || !met
		r.lines = append(r.lines, []string{f.Work, f.Unit, measured.String(), "at most " + number(f.AtMost), yesNo(&met)})
	}
	return r.publish(cmd, c.common)
}

func (c *clientsBench) add(f clientFigure) {
	progress(c.cmd, "%s: %s %s", f.Work, f.series(), f.Unit)
	c.figures = append(c.figures, f)
}

func (c *clientsBench) withRoutelog(ctx context.Context, use func(*subject.Server) error, flags ...string) error {
	return withServer(ctx, func() (*subject.Server, error) { return subject.Routelog(c.binary, flags...) }, use)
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
		err := c.withRoutelog(ctx, func(with *subject.Server) error {
			return c.withRoutelog(ctx, func(without *subject.Server) error {
				return c.compareLookups(ctx, s.name, s.shape, [2]*subject.Server{with, without})
			}, "--no-clients")
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// compareLookups takes short turns, because a machine's speed drifts by more than the difference.
func (c *clientsBench) compareLookups(ctx context.Context, name string, shape load.Shape, servers [2]*subject.Server) error {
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
		c.add(clientFigure{Work: work, Unit: "%", Runs: costs, AtMost: 5})
	}
	return nil
}
