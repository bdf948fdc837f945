package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

var fullShape = load.Shape{Groups: 100, Topics: 10_000}

// settle is the wait before memory is read, so that what starts in the background is counted.
var settle = 5 * time.Second

// process measures start, memory and recovery.
func (t trial) process(ctx context.Context) error {
	s := t.server
	took, err := wallMeter(func() error {
		if err := t.start(ctx); err != nil {
			return err
		}
		return load.Answer(ctx, s.Addr)
	})
	if err != nil {
		return err
	}
	t.out[rowStart] = millis(took)
	if t.picked.hasAny(rowIdle) {
		if t.out[rowIdle], err = settledMiB(s); err != nil {
			return err
		}
		if err := t.profiler.heap(ctx, rowIdle); err != nil {
			return err
		}
	}
	if !t.picked.hasAny(rowFull, rowRecovery) {
		return nil
	}
	c, err := t.cluster(ctx, "full", fullShape)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Register(ctx); err != nil {
		return err
	}
	if t.out[rowFull], err = settledMiB(s); err != nil {
		return err
	}
	if err := errors.Join(c.Verify(ctx, fullShape.Topics), t.profiler.heap(ctx, rowFull)); err != nil {
		return err
	}
	if took, err = recovery(ctx, s, c, true); err != nil {
		return fmt.Errorf("recovery: %w", err)
	}
	t.out[rowRecovery] = millis(took)
	return c.Verify(ctx, fullShape.Topics)
}

func settledMiB(s *subject.Server) (float64, error) {
	time.Sleep(settle)
	resident, err := s.Resident()
	return mebibytes(resident), err
}

// recovery times kill -9 to a whole route. With help, brokers that find their routes gone register
// at once, which is the best case: real ones wait for their next turn, up to 30 s.
func recovery(ctx context.Context, s *subject.Server, c *load.Cluster, help bool) (time.Duration, error) {
	return wallMeter(func() error {
		s.Kill()
		c.Disconnect()
		if err := s.Start(ctx); err != nil {
			return err
		}
		if err := c.Verify(ctx, 1); !help || !errors.Is(err, load.ErrWrong) {
			return err
		}
		// Eight keep a server busy. A hundred large bodies at once would not fit a small Java heap.
		if err := c.RegisterAtOnce(ctx, 8); err != nil {
			return err
		}
		return c.Verify(ctx, 1)
	})
}
