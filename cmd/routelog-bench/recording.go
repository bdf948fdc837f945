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

// recording measures the rows about the event log. Each second of the duration stands for a number of requests.
func (t trial) recording(ctx context.Context) error {
	s := t.server
	d := t.duration
	c, err := t.cluster(ctx, "pulse", heartbeatShape)
	if err := errors.Join(err, t.start(ctx)); err != nil {
		return err
	}
	defer c.Close()
	if err := c.Register(ctx); err != nil {
		return err
	}
	if t.picked.hasAny(rowDeviceBytes) {
		err := t.profiler.during(ctx, rowDeviceBytes, d, func() error { return measureDevice(ctx, s, c, d, t.out) })
		if err != nil {
			return fmt.Errorf("one-way heartbeats: %w", err)
		}
	}
	if t.picked.hasAny(rowHeartbeats, rowHeartbeatBytes) {
		n := max(1, int64(d.Seconds()*40_000))
		took, bytes, err := recorded(ctx, s, n, c.Heartbeats)
		if err != nil {
			return fmt.Errorf("heartbeats: %w", err)
		}
		t.out[rowHeartbeats] = float64(n) / took.Seconds()
		t.out[rowHeartbeatBytes] = bytes
	}
	if t.picked.hasAny(rowRegistrationBytes) {
		_, bytes, err := recorded(ctx, s, max(1, int64(d.Seconds()*10_000)), c.Repeat)
		if err != nil {
			return fmt.Errorf("registrations: %w", err)
		}
		t.out[rowRegistrationBytes] = bytes
	}
	if t.picked.hasAny(rowHeartbeats) {
		if err := t.profiler.cpu(ctx, rowHeartbeats, d, func() error { return c.Heartbeats(40_000) }); err != nil {
			return err
		}
	}
	return c.Verify(ctx, heartbeatShape.Topics)
}

// measureDevice finds what steady one-way heartbeats write to the device, until all are in the event log.
func measureDevice(ctx context.Context, s *subject.Server, c *load.Cluster, d time.Duration, out figures) error {
	const perSecond = 200
	const secondsPerDay = 24 * 60 * 60
	if err := awaitIdle(s.PID); err != nil {
		return err
	}
	first, seqErr := s.Seq(ctx)
	before, writtenErr := s.Written()
	if err := errors.Join(seqErr, writtenErr); err != nil {
		return err
	}
	n := max(1, int64(d.Seconds()*perSecond))
	if err := c.OneWayHeartbeats(n, perSecond); err != nil {
		return err
	}
	err := subject.Await(ctx, "the heartbeats to reach the disk", 50*time.Millisecond, func() (bool, error) {
		seq, err := s.Seq(ctx)
		return seq >= first+n, err
	})
	if err != nil {
		return err
	}
	after, err := s.Written()
	if after > before { // a directory in memory has no device, and gives no figure
		out[rowDeviceBytes] = float64(after-before) / float64(n) * perSecond * secondsPerDay / 1e9
	}
	return err
}

// recorded sends n requests, and returns their time and the disk that each took. A heartbeat from a
// stranger is answered with success too, so it checks that all n are in the event log.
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
