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
	Name       string `json:"name"`
	Groups     int    `json:"groups"`
	Topics     int    `json:"topics"`
	Heartbeats int64  `json:"heartbeats"`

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

func newGrowth() *cobra.Command {
	var c common
	base := size{Name: "base"}
	duration := 2 * time.Second
	cmd := &cobra.Command{
		Use:   "growth",
		Short: "Show what ten times the topics, the brokers or the log costs routelog",
		Long: `Growth fills a new routelog for each size, and measures the same work on each: lookups of routes
with 8 groups, lookups of routes with every group, heartbeats, the removal of a broker that shares
1,000 topics with every group, and kill -9 to a whole route. A size is flat if no cost is over twice
the base's. A restart is judged only against the length of the log.`,
		Example: "  routelog-bench growth",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if min(base.Groups, base.Topics) < 1 || base.Heartbeats < 1 || duration <= 0 {
				return errors.New("--groups, --topics, --heartbeats and --duration must be above zero")
			}
			cleanup, err := c.prepare(cmd)
			defer cleanup()
			if err != nil {
				return err
			}
			sizes := []size{base, base, base, base}
			sizes[1].Name, sizes[1].Topics = "10x topics", 10*base.Topics
			sizes[2].Name, sizes[2].Groups = "10x brokers", 10*base.Groups
			sizes[3].Name, sizes[3].Heartbeats = "10x log", 10*base.Heartbeats
			for i := range sizes {
				progress(cmd, "%s", sizes[i].Name)
				if err := withServer(cmd.Context(),
					// Brokers are silent while others are measured.
					func() (*subject.Server, error) {
						return subject.Routelog(c.binary, "--idle-timeout", "0", "--broker-timeout", "1h")
					},
					func(s *subject.Server) error {
						return sizes[i].measure(cmd.Context(), s, min(base.Topics, 1000), duration)
					},
				); err != nil {
					return fmt.Errorf("%s: %w", sizes[i].Name, err)
				}
			}
			return growthReport(sizes).publish(cmd, c)
		},
	}
	c.addFlags(cmd)
	flags := cmd.Flags()
	flags.IntVar(&base.Groups, "groups", 50, "groups at the base size")
	flags.IntVar(&base.Topics, "topics", 5000, "topics on each of them")
	flags.Int64Var(&base.Heartbeats, "heartbeats", 200_000, "heartbeats in the log at the base size")
	flags.DurationVar(&duration, "duration", duration, "about how long each cost is measured")
	return cmd
}

func growthReport(sizes []size) report[[]size] {
	r := report[[]size]{data: sizes, note: "Measured on " + subject.Machine() + ".", lines: [][]string{{
		"Size", "Groups", "Topics", "Heartbeats logged", "Lookup, CPU µs", "Wide lookup, CPU ns a group",
		"Heartbeat, CPU µs", "Removal, CPU ms", "Restart, ms", "Flat",
	}}}
	for i := range sizes {
		z := &sizes[i]
		z.judge(sizes[0])
		r.missed = r.missed || !z.Flat
		line := []string{z.Name}
		for _, value := range append([]float64{float64(z.Groups), float64(z.Topics), float64(z.Heartbeats)}, z.costs()...) {
			line = append(line, number(value))
		}
		verdict := yesNo(&z.Flat)
		if i == 0 {
			verdict = "-"
		}
		r.lines = append(r.lines, append(line, verdict))
	}
	return r
}

func (z *size) measure(ctx context.Context, s *subject.Server, removed int, d time.Duration) error {
	filler := load.NewCluster(s.Addr, "filler", load.Shape{Groups: z.Groups, Topics: z.Topics})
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
	wide, wideErr := lookupRate(ctx, filler, cpuMeter(s.PID), pipelineDepth, d)
	beats := max(1, int64(d.Seconds()*5000))
	cost, beatsErr := cpuOf(s.PID, func() error { return probe.Heartbeats(beats) })
	if err := errors.Join(narrowErr, wideErr, beatsErr); err != nil {
		return err
	}
	z.LookupMicros, z.PerGroupNanos = 1e6/narrow, 1e9/wide/float64(z.Groups)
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
