package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

var unlikeShape = load.Shape{Groups: 100, Topics: 10_000, Mix: load.Unlike, Timeout: subject.Silence}

const (
	dataLimit = 400 << 20
	sample    = 500 // the topics that are checked between steps; all are checked at the end
)

// unlike measures the rows of a cluster in which no two routes are alike. Memory comes before
// lookups, whose garbage would fill Java's heap.
func (t trial) unlike(ctx context.Context) error {
	c, err := t.cluster(ctx, "unlike", unlikeShape)
	if err := errors.Join(err, t.start(ctx)); err != nil {
		return err
	}
	defer c.Close()
	if err := c.Register(ctx); err != nil {
		return err
	}
	if err := t.awaitFleet(ctx, c); err != nil {
		return err
	}
	if t.picked.hasAny(rowUnlikeMemory) {
		resident, err := settledMiB(t.server)
		if err := errors.Join(err, t.profiler.heap(ctx, rowUnlikeMemory)); err != nil {
			return err
		}
		t.out[rowUnlikeMemory] = resident
	}
	if t.picked.hasAny(rowRackDrop, rowRackReturn, rowRackCPU, rowRackPeak) {
		if err := t.racks(ctx, c, plainRack); err != nil {
			return fmt.Errorf("the rack drop: %w", err)
		}
		if err := t.peak(ctx, rowRackPeak); err != nil {
			return err
		}
	}
	if t.picked.hasAny(rowRackDropFeed, rowRackReturnFeed, rowRackCPUFeed) {
		if err := t.racksWithSubscriber(ctx, c); err != nil {
			return fmt.Errorf("the rack drop with a subscriber: %w", err)
		}
	}
	if err := t.lookups(ctx, c, rowUnlikePipelined, pipelineDepth); err != nil {
		return err
	}
	if err := t.lookups(ctx, c, rowUnlikeLookups, 1); err != nil {
		return err
	}
	if t.picked.hasAny(rowUnlikeRecovery) {
		took, err := recovery(ctx, t.server, c, t.side.java)
		if err != nil {
			return fmt.Errorf("recovery: %w", err)
		}
		t.out[rowUnlikeRecovery] = millis(took)
	}
	return c.Verify(ctx, unlikeShape.Topics)
}

// lookups measures a row of lookups, if it was picked, for half the duration. Java is warmed for as long.
func (t trial) lookups(ctx context.Context, c *load.Cluster, r *row, depth int) error {
	if !t.picked.hasAny(r) {
		return nil
	}
	d := t.duration / 2
	work := func() error {
		_, err := c.Lookups(ctx, lookupConns, depth, d)
		return err
	}
	if t.side.java {
		if err := work(); err != nil {
			return fmt.Errorf("warming up for %s: %w", r.Name, err)
		}
	}
	if err := awaitIdle(t.server.PID); err != nil {
		return err
	}
	rate, err := lookupRate(ctx, c, cpuMeter(t.server.PID), depth, d)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name, err)
	}
	t.out[r] = rate
	return t.profiler.cpu(ctx, r, d, work)
}

// rackPlay says which rows the rounds of a rack fill, and who follows them.
type rackPlay struct {
	drop, back, cpu *row
	subscriber      *load.Subscriber // may be nil
}

var plainRack = rackPlay{drop: rowRackDrop, back: rowRackReturn, cpu: rowRackCPU}

func (t trial) racksWithSubscriber(ctx context.Context, c *load.Cluster) error {
	subscriber, err := c.Subscribe(ctx, t.server.NATSURL())
	if err != nil {
		return err
	}
	defer subscriber.Close()
	play := rackPlay{drop: rowRackDropFeed, back: rowRackReturnFeed, cpu: rowRackCPUFeed, subscriber: subscriber}
	return t.racks(ctx, c, play)
}

// racks drops half the groups and brings them back, three times at the default duration.
func (t trial) racks(ctx context.Context, c *load.Cluster, play rackPlay) error {
	if t.side.java {
		if _, err := t.rack(ctx, c, play); err != nil {
			return err
		}
	}
	var rounds []figures
	for range max(1, int(3*t.duration/defaultDuration)) {
		round, err := t.rack(ctx, c, play)
		if err != nil {
			return err
		}
		rounds = append(rounds, round)
	}
	for r := range rounds[0] {
		t.out[r] = newSeries(r, rounds).Median
	}
	rack := c.Rack(unlikeShape.Groups / 2)
	return t.profiler.cpu(ctx, play.cpu, t.duration, func() error {
		_, dropErr := rack.Drop(ctx)
		idleErr := awaitIdle(t.server.PID)
		_, returnErr := rack.Return(ctx)
		return errors.Join(dropErr, idleErr, returnErr, awaitIdle(t.server.PID))
	})
}

// rack is one round of racks. Each step starts on an idle server, and its CPU is counted until the server is idle
// again.
func (t trial) rack(ctx context.Context, c *load.Cluster, play rackPlay) (figures, error) {
	if !t.side.java {
		// For a second after an answer that was late, routelog takes a close for its own fault.
		time.Sleep(settle / 4)
	}
	if err := awaitIdle(t.server.PID); err != nil {
		return nil, err
	}
	rack := c.Rack(unlikeShape.Groups / 2)
	round := figures{}
	step := func(r *row, work func(context.Context) (time.Duration, error)) error {
		cost, err := settledCPU(t.server.PID, func() error {
			took, err := work(ctx)
			if err != nil {
				return err
			}
			round[r] = millis(took)
			return play.subscriber.Await(ctx)
		})
		if err != nil {
			return err
		}
		round[play.cpu] += millis(cost)
		return c.Verify(ctx, sample)
	}
	if err := step(play.drop, rack.Drop); err != nil {
		return nil, err
	}
	return round, step(play.back, rack.Return)
}

// peak reads the most memory that the process has had.
func (t trial) peak(ctx context.Context, r *row) error {
	bytes, err := t.server.PeakResident()
	if err != nil || !t.picked.hasAny(r) {
		return err
	}
	t.out[r] = mebibytes(bytes)
	return t.profiler.heap(ctx, r)
}

// limited plays one rack drop on a process whose data segment is limited.
func (t trial) limited(ctx context.Context) error {
	t.server.LimitData(dataLimit)
	c, err := t.cluster(ctx, "unlike", unlikeShape)
	if err := errors.Join(err, t.start(ctx)); err != nil {
		return err
	}
	defer c.Close()
	err = c.Register(ctx)
	if err == nil {
		_, err = t.rack(ctx, c, plainRack)
	}
	if err == nil {
		t.out[rowRackLimited] = 0
		return errors.Join(c.Verify(ctx, unlikeShape.Topics), t.profiler.heap(ctx, rowRackLimited))
	}
	if ctx.Err() == nil && t.server.Ended() {
		t.out[rowRackLimited] = 1
		return nil
	}
	return fmt.Errorf("%s: %w", rowRackLimited.Name, err)
}
