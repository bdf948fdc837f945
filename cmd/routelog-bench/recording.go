package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

var heartbeatShape = load.Shape{Groups: 1000, Topics: 8}

// measureRecording measures the rows that only routelog has. Each second of d stands for a number of requests.
func measureRecording(ctx context.Context, s *subject.Server, p *profiler, d time.Duration, picked rows, out figures) error {
	c := load.NewCluster(s.Addr, "pulse", heartbeatShape)
	defer c.Close()
	if err := c.Register(ctx); err != nil {
		return err
	}
	if picked.hasAny(rowHeartbeats, rowHeartbeatBytes) {
		n := max(1, int64(d.Seconds()*40_000))
		took, bytes, err := recorded(ctx, s, n, c.Heartbeats)
		if err != nil {
			return fmt.Errorf("heartbeats: %w", err)
		}
		out[rowHeartbeats], out[rowHeartbeatBytes] = float64(n)/took.Seconds(), bytes
	}
	if picked.hasAny(rowRegistrationBytes) {
		_, bytes, err := recorded(ctx, s, max(1, int64(d.Seconds()*10_000)), c.Repeat)
		if err != nil {
			return fmt.Errorf("registrations: %w", err)
		}
		out[rowRegistrationBytes] = bytes
	}
	if picked.hasAny(rowHeartbeats) {
		if err := p.cpu(ctx, rowHeartbeats, d, func() error { return c.Heartbeats(40_000) }); err != nil {
			return err
		}
	}
	return c.Verify(ctx, heartbeatShape.Topics)
}

// recorded sends n requests, and returns their time and the disk that each took. A heartbeat from a
// stranger is answered with success too, so it checks that all n are in the log.
func recorded(ctx context.Context, s *subject.Server, n int64, send func(int64) error) (time.Duration, float64, error) {
	firstSeq, seqErr := s.Seq(ctx)
	firstBytes, bytesErr := s.LogBytes()
	if err := errors.Join(seqErr, bytesErr); err != nil {
		return 0, 0, err
	}
	took, err := wallMeter(func() error { return send(n) })
	lastSeq, seqErr := s.Seq(ctx)
	lastBytes, bytesErr := s.LogBytes()
	if err := errors.Join(err, seqErr, bytesErr); err != nil {
		return 0, 0, err
	}
	if lastSeq-firstSeq < n {
		return 0, 0, fmt.Errorf("%d requests were answered, but only %d events are on disk", n, lastSeq-firstSeq)
	}
	return took, float64(lastBytes-firstBytes) / float64(n), nil
}
