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

// size is what a server holds besides the brokers that are measured, and what those cost there.
type size struct {
	Name       string `json:"name"`
	Groups     int    `json:"groups"`
	Topics     int    `json:"topics"`
	Heartbeats int64  `json:"heartbeats"`

	LookupMicros    float64 `json:"lookupCpuMicros"`
	HeartbeatMicros float64 `json:"heartbeatCpuMicros"`
	RemovalMillis   float64 `json:"removalCpuMillis"`
	RestartMillis   float64 `json:"restartMillis"`
}

func newGrowth() *cobra.Command {
	var c common
	base := size{Name: "base"}
	duration := 3 * time.Second
	cmd := &cobra.Command{
		Use:   "growth",
		Short: "Show what ten times the topics, the brokers or the log costs routelog",
		Long: `Growth fills a new routelog for each size. It then measures the same small work on each: lookups
on a cluster of 8 groups, that cluster's heartbeats, the removal of a broker with 1,000 topics, and
kill -9 to a whole route.`,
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
					func() (*subject.Server, error) { return subject.Routelog(c.binary) },
					func(s *subject.Server) error { return sizes[i].measure(cmd.Context(), s, duration) },
				); err != nil {
					return fmt.Errorf("%s: %w", sizes[i].Name, err)
				}
			}
			if c.json {
				return writeJSON(cmd.OutOrStdout(), sizes)
			}
			lines := [][]string{{"Size", "Groups", "Topics", "Heartbeats logged", "Lookup, CPU µs", "Heartbeat, CPU µs", "Removal, CPU ms", "Restart, ms"}}
			for _, s := range sizes {
				line := []string{s.Name}
				for _, value := range []float64{
					float64(s.Groups), float64(s.Topics), float64(s.Heartbeats),
					s.LookupMicros, s.HeartbeatMicros, s.RemovalMillis, s.RestartMillis,
				} {
					line = append(line, number(value))
				}
				lines = append(lines, line)
			}
			writeTable(cmd.OutOrStdout(), lines)
			return nil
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

func (z *size) measure(ctx context.Context, s *subject.Server, d time.Duration) error {
	// These brokers are silent while others are measured.
	const lease = time.Hour
	filler := load.NewCluster(s.Addr, "filler", load.Shape{Groups: z.Groups, Topics: z.Topics, Timeout: lease})
	defer filler.Close()
	pulse := load.NewCluster(s.Addr, "pulse", load.Shape{Groups: 256, Timeout: lease})
	defer pulse.Close()
	probe := load.NewCluster(s.Addr, "probe", lookupShape)
	defer probe.Close()
	if err := pulse.Register(ctx); err != nil {
		return err
	}
	if _, _, err := recorded(ctx, s, z.Heartbeats, pulse.Heartbeats); err != nil {
		return err
	}
	if err := errors.Join(pulse.Unregister(), filler.Register(ctx), probe.Register(ctx)); err != nil {
		return err
	}
	if err := awaitIdle(s.PID); err != nil {
		return err
	}

	rate, err := serving{light: probe, meter: cpuMeter(s.PID)}.lookups(ctx, pipelineDepth, d)
	if err != nil {
		return err
	}
	z.LookupMicros = 1e6 / rate

	beats := max(1, int64(d.Seconds()*5000))
	cost, err := cpuOf(s.PID, func() error { return probe.Heartbeats(beats) })
	if err != nil {
		return err
	}
	z.HeartbeatMicros = 1000 * millis(cost) / float64(beats)

	victim := load.NewCluster(s.Addr, "victim", load.Shape{Groups: 1, Topics: 1000})
	defer victim.Close()
	if z.RemovalMillis, err = medianMillis(func() (time.Duration, error) {
		if err := errors.Join(victim.Register(ctx), awaitIdle(s.PID)); err != nil {
			return 0, err
		}
		cost, err := cpuOf(s.PID, victim.Unregister)
		return cost, errors.Join(err, victim.AwaitGone(ctx))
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
	return errors.Join(err, filler.Verify(ctx, 100))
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

// awaitIdle waits for the feed and the snapshots to catch up with what was registered.
func awaitIdle(pid subject.PID) error {
	for range 200 {
		if busy, err := cpuOf(pid, func() error { return nil }); err != nil || busy < afterwork/50 {
			return err
		}
	}
	return errors.New("the server stays busy with no load")
}
