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

// size is what a server holds, and what the same work costs there.
type size struct {
	Name       string   `json:"name"`
	Mix        load.Mix `json:"routes"`
	Groups     int      `json:"groups"`
	Topics     int      `json:"topics"`
	Heartbeats int64    `json:"heartbeats"`

	LookupMicros    float64 `json:"lookupCpuMicros"`
	PerGroupNanos   float64 `json:"wideLookupCpuNanosPerGroup"`
	HeartbeatMicros float64 `json:"heartbeatCpuMicros"`
	RemovalMillis   float64 `json:"removalCpuMillis"`
	RestartMillis   float64 `json:"restartMillis"`
	Flat            bool    `json:"flat"`
}

// growthTolerance is how many times its base a cost may be. One that followed the size would be ten.
const growthTolerance = 2

func (z *size) costs() []float64 {
	return []float64{z.LookupMicros, z.PerGroupNanos, z.HeartbeatMicros, z.RemovalMillis, z.RestartMillis}
}

func (z *size) judge(base size) {
	if z.Groups != base.Groups || z.Topics != base.Topics {
		base.RestartMillis = z.RestartMillis // larger tables take longer to load
	}
	z.Flat = true
	for i, cost := range z.costs() {
		z.Flat = z.Flat && cost <= growthTolerance*base.costs()[i]
	}
}

// sizesFrom lists each mix's base, and then its larger sizes.
func sizesFrom(base size) []size {
	var sizes []size
	for _, mix := range []load.Mix{load.Alike, load.Unlike, load.Sparse} {
		first := base
		first.Name = "base"
		first.Mix = mix
		if mix != load.Alike { // the event log's length is tried on one mix, so the others can save that time
			first.Heartbeats = max(1, base.Heartbeats/10)
		}

		topics := first
		topics.Name = "10x topics"
		topics.Topics *= 10

		brokers := first
		brokers.Name = "10x brokers"
		brokers.Groups *= 10

		sizes = append(sizes, first, topics, brokers)
		if mix == load.Alike {
			events := first
			events.Name = "10x event log"
			events.Heartbeats *= 10
			sizes = append(sizes, events)
		}
	}
	return sizes
}

type growth struct {
	common
	base     size
	duration time.Duration
}

func newGrowth() *cobra.Command {
	var g growth
	cmd := &cobra.Command{
		Use:   "growth",
		Short: "Show what ten times the topics, the brokers or the event log costs routelog",
		Long: `Growth fills a new routelog for each size, with alike, unlike and sparse routes, and measures the
same work on each: lookups of other routes with 8 groups, lookups of the routes that fill it,
heartbeats, the removal of a broker that holds 1,000 of those topics, and kill -9 to a whole route.
A size is flat if no cost is over twice its base's. A restart is judged only against the length
of the event log.`,
		Example: "  routelog-bench growth",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return g.run(cmd) },
	}
	g.addFlags(cmd)
	flags := cmd.Flags()
	flags.IntVar(&g.base.Groups, "groups", 50, "groups at the base size")
	flags.IntVar(&g.base.Topics, "topics", 5000, "topics at the base size")
	flags.Int64Var(&g.base.Heartbeats, "heartbeats", 200_000,
		"heartbeats in the event log at the base size; a tenth for unlike and sparse")
	flags.DurationVar(&g.duration, "duration", 2*time.Second, "about how long each cost is measured")
	return cmd
}

func (g *growth) run(cmd *cobra.Command) error {
	if min(g.base.Groups, g.base.Topics) < 1 || g.base.Heartbeats < 1 || g.duration <= 0 {
		return errors.New("--groups, --topics, --heartbeats and --duration must be above zero")
	}
	return g.withRoutelog(cmd, g.measure)
}

func (g *growth) measure(cmd *cobra.Command) error {
	prepare := g.routelogWith("--broker-timeout", subject.Silence.String())
	sizes := sizesFrom(g.base)
	for i := range sizes {
		z := &sizes[i]
		progress(cmd, "%s, %s", z.Mix, z.Name)
		err := withServer(cmd.Context(), prepare, func(s *subject.Server) error {
			return z.measure(cmd.Context(), s, min(g.base.Topics, 1000), g.duration)
		})
		if err != nil {
			return fmt.Errorf("%s, %s: %w", z.Mix, z.Name, err)
		}
	}
	return growthReport(sizes).publish(cmd, g.common)
}

func growthReport(sizes []size) report[[]size] {
	r := report[[]size]{data: sizes, note: "Measured on " + subject.Machine() + ".", lines: [][]string{{
		"Routes", "Size", "Groups", "Topics", "Heartbeats logged", "Lookup, CPU µs", "Wide lookup, CPU ns a group",
		"Heartbeat, CPU µs", "Removal, CPU ms", "Restart, ms", "Flat",
	}}}
	var base size
	for i := range sizes {
		z := &sizes[i]
		isBase := i == 0 || z.Mix != base.Mix
		if isBase {
			base = *z
		}
		z.judge(base)
		r.missed = r.missed || !z.Flat
		line := []string{z.Mix.String(), z.Name}
		counts := []float64{float64(z.Groups), float64(z.Topics), float64(z.Heartbeats)}
		for _, value := range append(counts, z.costs()...) {
			line = append(line, number(value))
		}
		flat := yesNo(&z.Flat)
		if isBase {
			flat = "-"
		}
		r.lines = append(r.lines, append(line, flat))
	}
	return r
}

func (z *size) measure(ctx context.Context, s *subject.Server, removed int, d time.Duration) error {
	filler := load.NewCluster(s.Addr, "filler", load.Shape{Groups: z.Groups, Topics: z.Topics, Mix: z.Mix})
	defer filler.Close()
	pulse := load.NewCluster(s.Addr, "pulse", load.Shape{Groups: 256})
	defer pulse.Close()
	probe := load.NewCluster(s.Addr, "probe", lookupShape)
	defer probe.Close()
	if err := pulse.Register(ctx); err != nil {
		return err
	}
	if _, _, err := recorded(ctx, s, z.Heartbeats, pulse.Heartbeats); err != nil {
		return err
	}
	if err := errors.Join(pulse.Unregister(), filler.Register(ctx), probe.Register(ctx), awaitIdle(s.PID)); err != nil {
		return err
	}

	narrow, narrowErr := lookupRate(ctx, probe, cpuMeter(s.PID), pipelineDepth, d)
	wide, wideCost, wideErr := lookupCost(cpuMeter(s.PID), func() (load.Tally, error) {
		return filler.Lookups(ctx, lookupConns, pipelineDepth, d)
	})
	beats := max(1, int64(d.Seconds()*5000))
	cost, beatsErr := cpuOf(s.PID, func() error { return probe.Heartbeats(beats) })
	if err := errors.Join(narrowErr, wideErr, beatsErr); err != nil {
		return err
	}
	z.LookupMicros = 1e6 / narrow
	z.PerGroupNanos = float64(wideCost.Nanoseconds()) / float64(wide.Entries)
	z.HeartbeatMicros = 1000 * millis(cost) / float64(beats)

	guest := filler.Guest("guest", removed)
	defer guest.Close()
	var err error
	if z.RemovalMillis, err = medianMillis(func() (time.Duration, error) {
		if err := errors.Join(guest.Register(ctx), guest.Verify(ctx, removed), awaitIdle(s.PID)); err != nil {
			return 0, err
		}
		cost, err := cpuOf(s.PID, guest.Unregister)
		return cost, errors.Join(err, filler.Verify(ctx, removed))
	}); err != nil {
		return err
	}

	z.RestartMillis, err = medianMillis(func() (time.Duration, error) {
		// Each restart follows more traffic, so that they meet tails of different lengths.
		if err := probe.Register(ctx); err != nil {
			return 0, err
		}
		if err := probe.Heartbeats(beats); err != nil {
			return 0, err
		}
		return recovery(ctx, s, probe, false)
	})
	return errors.Join(err, filler.Verify(ctx, removed))
}

func medianMillis(measure func() (time.Duration, error)) (float64, error) {
	values := make([]float64, 5)
	for i := range values {
		took, err := measure()
		if err != nil {
			return 0, err
		}
		values[i] = millis(took)
	}
	return median(values), nil
}
