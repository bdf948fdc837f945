package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
)

// The work of the serving rows.
var (
	lookupShape = load.Shape{Groups: 8, Slaves: 1, Topics: 2000}
	heavyShape  = load.Shape{Groups: 8, Topics: 10_000}
)

const (
	lookupConns            = 64
	pipelineDepth          = 16
	lightLookupsPerSecond  = 500
	registrationsPerSecond = 40 // of --duration; they are counted, not timed, so both sides end with the same tables
	defaultDuration        = 8 * time.Second
)

// serving measures the rows that need only a running server.
type serving struct {
	light, heavy   *load.Cluster
	feedURL        string // for the row with a subscriber
	meter          meter
	warm, duration time.Duration
	profiler       *profiler
}

func (s serving) run(ctx context.Context, picked rows, out figures) error {
	picked = slices.DeleteFunc(slices.Clone(picked), func(r *row) bool { return !servingRows.hasAny(r) })
	defer s.light.Close()
	defer s.heavy.Close()
	for began := time.Now(); time.Since(began) < s.warm && len(picked) > 0; {
		for _, r := range picked.compared() { // without a subscriber
			if _, err := s.measure(ctx, r, min(s.duration, time.Second)); err != nil {
				return fmt.Errorf("warming up for %s: %w", r.Name, err)
			}
		}
	}
	for _, r := range picked {
		value, err := s.measure(ctx, r, s.duration)
		if err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
		out[r] = value
	}
	for _, r := range picked {
		if err := s.profiler.cpu(ctx, r, s.duration, func() error {
			_, err := s.work(ctx, r, wallMeter, min(s.duration, time.Second))
			return err
		}); err != nil {
			return fmt.Errorf("profiling %s: %w", r.Name, err)
		}
	}
	return nil
}

func (s serving) measure(ctx context.Context, r *row, d time.Duration) (float64, error) {
	// This also renews the leases.
	if err := errors.Join(s.light.Register(ctx), s.heavy.Register(ctx)); err != nil {
		return 0, err
	}
	time.Sleep(afterwork)
	return s.work(ctx, r, s.meter, d)
}

func (s serving) work(ctx context.Context, r *row, m meter, d time.Duration) (float64, error) {
	switch r {
	case rowLookups:
		return lookupRate(ctx, s.light, m, 1, d)
	case rowPipelined:
		return lookupRate(ctx, s.light, m, pipelineDepth, d)
	case rowUnchanged, rowNewTopic, rowNewTopicFeed:
		return s.registrationCost(ctx, r, m, d)
	default:
		return s.latency(ctx, d)
	}
}

func (s serving) registrationCost(ctx context.Context, r *row, m meter, d time.Duration) (_ float64, err error) {
	var subscriber *load.Subscriber
	if r == rowNewTopicFeed {
		if subscriber, err = s.heavy.Subscribe(ctx, s.feedURL); err != nil {
			return 0, err
		}
		defer subscriber.Close()
	}
	n := max(1, int(d.Seconds()*registrationsPerSecond))
	cost, err := m(func() error {
		if err := s.heavy.Reregister(n, r != rowUnchanged); err != nil {
			return err
		}
		return subscriber.Await(ctx)
	})
	return millis(cost) / float64(n), errors.Join(err, s.heavy.Verify(ctx, 100))
}

func lookupRate(ctx context.Context, c *load.Cluster, m meter, depth int, d time.Duration) (float64, error) {
	tally, cost, err := lookupCost(m, func() (load.Tally, error) { return c.Lookups(ctx, lookupConns, depth, d) })
	return float64(tally.Replies) / cost.Seconds(), err
}

func lookupCost(m meter, lookups func() (load.Tally, error)) (load.Tally, time.Duration, error) {
	var tally load.Tally
	cost, err := m(func() (err error) {
		tally, err = lookups()
		return err
	})
	return tally, cost, err
}

func (s serving) latency(ctx context.Context, d time.Duration) (float64, error) {
	var took []time.Duration
	g, both := errgroup.WithContext(ctx)
	g.Go(func() error { return s.heavy.Grow(both, time.Second/2, d) })
	g.Go(func() (err error) {
		took, err = s.light.Latencies(both, lightLookupsPerSecond, d)
		return err
	})
	if err := g.Wait(); err != nil {
		return 0, err
	}
	return millis(p99(took)), s.heavy.Verify(ctx, 100)
}

func p99(took []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(took))[len(took)*99/100]
}
