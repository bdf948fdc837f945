package main

import (
	"errors"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// afterwork is the wait for what a server does after it has answered, such as publishing. That is its cost too.
var afterwork = 250 * time.Millisecond

// cpuOf returns the CPU time that a process takes over some work.
func cpuOf(pid subject.PID, work func() error) (time.Duration, error) {
	before, err := pid.CPU()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	time.Sleep(afterwork)
	after, err := pid.CPU()
	return after - before, err
}

// meter returns what some work costs a server.
type meter func(work func() error) (time.Duration, error)

func cpuMeter(pid subject.PID) meter {
	return func(work func() error) (time.Duration, error) { return cpuOf(pid, work) }
}

func wallMeter(work func() error) (time.Duration, error) {
	began := time.Now()
	err := work()
	return time.Since(began), err
}

// settledCPU is cpuOf for work that leaves much to do. It counts until the server is idle.
func settledCPU(pid subject.PID, work func() error) (time.Duration, error) {
	return cpuOf(pid, func() error {
		if err := work(); err != nil {
			return err
		}
		return awaitIdle(pid)
	})
}

// awaitIdle waits for the feed and the snapshots to catch up with what was registered.
func awaitIdle(pid subject.PID) error {
	deadline := time.Now().Add(5 * time.Minute)
	for time.Now().Before(deadline) {
		busy, err := cpuOf(pid, func() error { return nil })
		if err != nil || busy < afterwork/50 {
			return err
		}
	}
	return errors.New("the server stays busy with no load")
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }
