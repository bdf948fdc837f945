package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// gauge is something that must stay level under churn.
type gauge struct {
	Name     string     `json:"name"`
	Quarters [4]float64 `json:"quarters"` // the median in each quarter of the run
	Flat     bool       `json:"flat"`
	Samples  []float64  `json:"samples"`

	read func() (float64, error)
}

// judge compares the last quarter with the second. The first is for filling up.
func (g *gauge) judge() {
	const tolerance = 1.15
	for i := range g.Quarters {
		g.Quarters[i] = median(g.Samples[i*len(g.Samples)/4 : (i+1)*len(g.Samples)/4])
	}
	g.Flat = g.Quarters[3] <= g.Quarters[1]*tolerance
}

// samples is how many times each gauge is read in a run.
const samples = 180

type churn struct {
	common
	duration time.Duration
	rate     int
	retain   string
}

func newChurn() *cobra.Command {
	var c churn
	cmd := &cobra.Command{
		Use:   "churn",
		Short: "Show that routelog's memory, goroutines, descriptors and disk stay level",
		Long: `Churn keeps 8 groups registered, heartbeating and looked up. Meanwhile groups with names never
seen before come, change, and leave in each way that there is. Retention is small, so the event
log is trimmed, and lost brokers are forgotten after a minute. A gauge is flat if its median in the
last quarter is within 15% of the second quarter's.`,
		Example: "  routelog-bench churn --duration 30m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.duration < time.Second || c.rate < 1 || c.rate > 1000 {
				return errors.New("--duration must be a second or more, and --rate from 1 to 1000")
			}
			return c.withRoutelog(cmd, c.run)
		},
	}
	c.addFlags(cmd)
	cmd.Flags().DurationVar(&c.duration, "duration", 30*time.Minute, "how long to run")
	cmd.Flags().IntVar(&c.rate, "rate", 2, "new groups a second; each brings 250 heartbeats and 500 lookups")
	cmd.Flags().StringVar(&c.retain, "retain-size", "16MiB", "routelog's --retain-size")
	return cmd
}

func (c *churn) run(cmd *cobra.Command) error {
	prepare := c.routelogWith("--retain-size", c.retain, "--forget-lost-after", "1m")
	return withServer(cmd.Context(), prepare, func(s *subject.Server) error { return c.measure(cmd, s) })
}

func (c *churn) measure(cmd *cobra.Command, s *subject.Server) error {
	g, ctx := errgroup.WithContext(cmd.Context())
	steady := load.NewCluster(s.Addr, "steady", lookupShape)
	defer steady.Close()
	if err := steady.Register(ctx); err != nil {
		return err
	}
	gauges := gaugesOf(ctx, s)
	end := time.Now().Add(c.duration)
	// every runs a step at each tick until the end, and drops the ticks that a slow step misses.
	every := func(period time.Duration, step func(n int) error) {
		g.Go(func() error {
			tick := time.Tick(period)
			for n := 0; time.Now().Before(end) && ctx.Err() == nil; n++ {
				if err := step(n); err != nil {
					return err
				}
				select {
				case <-tick:
				case <-ctx.Done():
				}
			}
			return nil
		})
	}
	visits := 0
	period := time.Second / time.Duration(c.rate)
	every(period, func(n int) error {
		visits++
		g.Go(func() error { return load.Visit(ctx, s.Addr, n) })
		return nil
	})
	every(period, func(int) error { return steady.Verify(ctx, 500) })
	every(period, func(int) error { return errors.Join(steady.Heartbeats(250), steady.Repeat(1)) })
	every(c.duration/samples, func(n int) error {
		var readings []string
		for _, gauge := range gauges {
			value, err := gauge.read()
			if err != nil {
				return err
			}
			gauge.Samples = append(gauge.Samples, value)
			readings = append(readings, gauge.Name+" "+number(value))
		}
		if n%6 == 0 {
			progress(cmd, "%s", strings.Join(readings, "; "))
		}
		return nil
	})
	if err := errors.Join(g.Wait(), cmd.Context().Err()); err != nil {
		return err
	}
	if len(gauges[0].Samples) < 4 {
		return errors.New("too few samples; give it a longer --duration")
	}
	events, err := s.Seq(cmd.Context())
	if err != nil {
		return err
	}
	return c.report(churnData{Groups: visits, Events: events, Gauges: gauges}).publish(cmd, c.common)
}

func gaugesOf(ctx context.Context, s *subject.Server) []*gauge {
	inMiB := func(bytes int64, err error) (float64, error) { return mebibytes(bytes), err }
	return []*gauge{
		{Name: "resident MiB", read: func() (float64, error) { return inMiB(s.Resident()) }},
		{Name: "heap MiB", read: func() (float64, error) {
			bytes, err := s.Metric(ctx, "go_memstats_heap_inuse_bytes")
			return inMiB(int64(bytes), err)
		}},
		{Name: "goroutines", read: func() (float64, error) { return s.Metric(ctx, "go_goroutines") }},
		{Name: "descriptors", read: func() (float64, error) {
			open, err := s.Descriptors()
			return float64(open), err
		}},
		{Name: "log MiB", read: func() (float64, error) { return inMiB(s.LogBytes()) }},
	}
}

type churnData struct {
	Groups int      `json:"groups"`
	Events int64    `json:"events"`
	Gauges []*gauge `json:"gauges"`
}

func (c *churn) report(data churnData) report[churnData] {
	r := report[churnData]{
		data:  data,
		lines: [][]string{{"Median of", "Quarter 1", "Quarter 2", "Quarter 3", "Quarter 4", "Flat"}},
		note: fmt.Sprintf("In %v, %s groups came and went, and %s events were logged, on %s.",
			c.duration, humanize.Comma(int64(data.Groups)), humanize.Comma(data.Events), subject.Machine()),
	}
	for _, g := range data.Gauges {
		g.judge()
		r.missed = r.missed || !g.Flat
		line := []string{g.Name}
		for _, value := range g.Quarters {
			line = append(line, number(value))
		}
		r.lines = append(r.lines, append(line, yesNo(&g.Flat)))
	}
	return r
}
