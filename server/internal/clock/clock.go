// Package clock measures time as the running process lived it.
//
// Leases, idle timers and sweeps share one Clock. It stands still while the process does not run (a
// SIGSTOP, a frozen VM), because our own pause says nothing about a broker.
package clock

import (
	"context"
	"sync"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/wait"
)

const (
	// A gap between two readings that is longer than this is a pause.
	pauseAfter = 2 * time.Second
	// For this long after a pause, a closed connection is blamed on us.
	wakeGrace = 5 * time.Second
	tick      = 250 * time.Millisecond

	// LongPause is the shortest pause that TakePause reports. It is half of the lease that a broker with an acting
	// master asks for, so a shorter pause makes no stock broker look silent.
	LongPause = 5 * time.Second
)

// Clock is a monotonic clock that skips pauses. Run must be running for it to tell a pause from quiet.
type Clock struct {
	start time.Time

	mu         sync.Mutex // guards the rest
	last       time.Duration
	skipped    time.Duration
	graceUntil time.Duration
	untaken    *event.NodePaused
}

// New returns a clock that reads zero.
func New() *Clock { return &Clock{start: time.Now()} }

// Run keeps the clock ticking until ctx ends.
func (c *Clock) Run(ctx context.Context) {
	for wait.ForBeat(ctx, tick) == nil {
		c.Now()
	}
}

// Now returns how long the process has run since New.
func (c *Clock) Now() time.Duration {
	now, _ := c.Read()
	return now
}

// Read returns Now, and whether a pause has just ended.
func (c *Clock) Read() (now time.Duration, justWoke bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	elapsed := time.Since(c.start)
	gap := elapsed - c.last
	if gap > pauseAfter {
		c.skipped += gap
		c.graceUntil = elapsed + wakeGrace
	}
	if gap >= LongPause {
		woke := time.Now().UTC().Truncate(time.Millisecond) // as the times of events are
		if c.untaken == nil {
			c.untaken = &event.NodePaused{From: woke.Add(-gap).Truncate(time.Millisecond)}
		}
		c.untaken.To = woke
	}
	c.last = elapsed
	return elapsed - c.skipped, elapsed < c.graceUntil
}

// TakePause returns the long pause that a reading has found since the last call, or nil. Several come as one.
func (c *Clock) TakePause() *event.NodePaused {
	c.mu.Lock()
	defer c.mu.Unlock()
	pause := c.untaken
	c.untaken = nil
	return pause
}
