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

// measureProcess takes a server that has not been started through start, memory and recovery.
func measureProcess(ctx context.Context, s *subject.Server, p *profiler, picked rows, out figures) error {
	took, err := wallMeter(func() error {
		if err := s.Start(ctx); err != nil {
			return err
		}
		return load.Answer(ctx, s.Addr)
	})
	if err != nil {
		return err
	}
	out[rowStart] = millis(took)
	if picked.hasAny(rowIdle) {
		if out[rowIdle], err = settledMiB(s); err != nil {
			return err
		}
		if err := p.heap(ctx, rowIdle); err != nil {
			return err
		}
	}
	if !picked.hasAny(rowFull, rowRecovery) {
		return nil
	}
	c := load.NewCluster(s.Addr, "full", fullShape)
	defer c.Close()
	if err := c.Register(ctx); err != nil {
		return err
	}
	if out[rowFull], err = settledMiB(s); err != nil {
		return err
	}
	if err := errors.Join(c.Verify(ctx, fullShape.Topics), p.heap(ctx, rowFull)); err != nil {
		return err
	}
	if took, err = recovery(ctx, s, c, true); err != nil {
		return fmt.Errorf("recovery: %w", err)
	}
	out[rowRecovery] = millis(took)
	return c.Verify(ctx, fullShape.Topics)
}

func settledMiB(s *subject.Server) (float64, error) {
	time.Sleep(settle)
	resident, err := s.Resident()
	return mebibytes(resident), err
}

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

// recovery times kill -9 to a whole route. With help, brokers that find their routes gone register
// at once, which is the best case: real ones wait for their next turn, up to 30 s.
func recovery(ctx context.Context, s *subject.Server, c *load.Cluster, help bool) (time.Duration, error) {
	return wallMeter(func() error {
		s.Kill()
		c.Close()
		if err := s.Start(ctx); err != nil {
			return err
		}
		if err := c.Verify(ctx, 1); !help || !errors.Is(err, load.ErrWrong) {
			return err
		}
		if err := c.Rush(ctx); err != nil {
			return err
		}
		return c.Verify(ctx, 1)
	})
}
