package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

var (
	sparseShape = load.Shape{Groups: 1000, Topics: 100_000, Mix: load.Sparse, Timeout: subject.Silence}
	storm       = load.Storm{Lease: 10 * time.Second, Resets: 300}
)

const (
	sparseAtOnce       = 50
	newTopicsPerSecond = 200
	javaTimeout        = 3 * time.Second // how long a real broker waits for an answer
)

// sparse measures the rows of a large cluster in which each topic is on a few groups.
func (t trial) sparse(ctx context.Context) error {
	c, err := t.cluster(ctx, "sparse", sparseShape)
	if err := errors.Join(err, t.start(ctx)); err != nil {
		return err
	}
	defer c.Close()
	if err := t.loadSparse(ctx, c, rowSparseLoad, nil); err != nil {
		return fmt.Errorf("%s: %w", rowSparseLoad.Name, err)
	}
	if err := t.lookups(ctx, c, rowSparsePipelined, pipelineDepth); err != nil {
		return err
	}
	if err := t.peak(ctx, rowSparsePeak); err != nil {
		return err
	}
	if err := c.Verify(ctx, sparseShape.Topics+1); err != nil {
		return err
	}
	if t.picked.hasAny(rowTemplate) {
		if err := t.template(ctx, c); err != nil {
			return fmt.Errorf("%s: %w", rowTemplate.Name, err)
		}
	}
	if t.picked.hasAny(rowTopicsMissed, rowTopicsLatency) {
		err := t.profiler.during(ctx, rowTopicsLatency, t.duration, func() error { return t.newTopics(ctx, c) })
		if err != nil {
			return fmt.Errorf("new topics: %w", err)
		}
	}
	if t.picked.hasAny(rowStormExpired, rowStormRouted) {
		err := t.profiler.during(ctx, rowStormRouted, storm.Lease, func() error { return t.storm(ctx, c) })
		if err != nil {
			return fmt.Errorf("the storm: %w", err)
		}
	}
	return nil
}

// sparseWithSubscriber measures the load of that cluster while a subscriber follows it.
func (t trial) sparseWithSubscriber(ctx context.Context) error {
	c, err := t.cluster(ctx, "sparse", sparseShape)
	if err := errors.Join(err, t.start(ctx)); err != nil {
		return err
	}
	defer c.Close()
	subscriber, err := c.Subscribe(ctx, t.server.NATSURL())
	if err != nil {
		return err
	}
	defer subscriber.Close()
	if err := t.loadSparse(ctx, c, rowSparseLoadFeed, subscriber); err != nil {
		return fmt.Errorf("%s: %w", rowSparseLoadFeed.Name, err)
	}
	return c.Verify(ctx, sample)
}

func (t trial) loadSparse(ctx context.Context, c *load.Cluster, r *row, subscriber *load.Subscriber) error {
	work := func() error {
		cost, err := settledCPU(t.server.PID, func() error {
			if err := c.RegisterAtOnce(ctx, sparseAtOnce); err != nil {
				return err
			}
			return subscriber.Await(ctx)
		})
		if err != nil {
			return err
		}
		t.out[r] = millis(cost)
		return t.awaitFleet(ctx, c)
	}
	// A JVM is still busy with its start when it begins to listen.
	if err := errors.Join(load.Answer(ctx, t.server.Addr), awaitIdle(t.server.PID)); err != nil {
		return err
	}
	if !t.picked.hasAny(r) {
		return work()
	}
	return t.profiler.during(ctx, r, t.duration, work)
}

// template compares the CPU for a byte of TBW102's route with that of other routes, asked 16 a write.
func (t trial) template(ctx context.Context, c *load.Cluster) error {
	const conns = 8
	d := t.duration / 8
	perByte := func(lookups func() (load.Tally, error)) (float64, error) {
		tally, cost, err := lookupCost(cpuMeter(t.server.PID), lookups)
		return cost.Seconds() / float64(tally.Bytes), err
	}
	others, othersErr := perByte(func() (load.Tally, error) { return c.Lookups(ctx, conns, pipelineDepth, d) })
	template, templateErr := perByte(func() (load.Tally, error) { return c.TemplateLookups(ctx, conns, d) })
	if err := errors.Join(othersErr, templateErr); err != nil {
		return err
	}
	t.out[rowTemplate] = template / others
	return t.profiler.cpu(ctx, rowTemplate, t.duration/2, func() error {
		_, err := c.TemplateLookups(ctx, conns, d)
		return err
	})
}

// newTopics counts a topic as made if its registration was accepted before a real broker would give up.
func (t trial) newTopics(ctx context.Context, c *load.Cluster) error {
	n := max(1, int(t.duration.Seconds()*newTopicsPerSecond))
	took, err := c.NewTopics(n, newTopicsPerSecond)
	if err != nil {
		return err
	}
	if len(took) == 0 {
		return errors.New("every registration was refused")
	}
	made := 0
	for _, d := range took {
		if d <= javaTimeout {
			made++
		}
	}
	t.out[rowTopicsMissed] = float64(n - made)
	t.out[rowTopicsLatency] = millis(p99(took))
	return errors.Join(c.Verify(ctx, sample), awaitIdle(t.server.PID))
}

// storm counts a broker as lost if clients missed it, or if routelog says that it expired.
func (t trial) storm(ctx context.Context, c *load.Cluster) error {
	outcome, err := c.Storm(ctx, storm)
	if err != nil {
		return err
	}
	expired, err := t.server.Metric(ctx, `routelog_broker_removals_total{cause="expired"}`)
	if err != nil {
		return err
	}
	t.out[rowStormExpired] = max(expired, float64(outcome.Lost))
	t.out[rowStormRouted] = millis(outcome.Took)
	if !outcome.Whole {
		return nil
	}
	return c.Verify(ctx, sample)
}
