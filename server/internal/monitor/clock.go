package monitor

import (
	"time"

	"github.com/routelog/routelog/server/internal/health"
)

// A pause that is shorter than this does not make a broker look silent.
const shortestPause = time.Second

// clockWatch notices when wall times stop being a fair measure of a broker's silence.
type clockWatch struct {
	last    time.Time     // of the last reading, with its monotonic part
	running time.Duration // at that reading, by the clock that skips pauses
	stamp   time.Time     // in the newest event's ID, at that reading

	listening time.Time // with its monotonic part
	jumpedAt  time.Time // likewise
	jumpedBy  time.Duration
}

func newClockWatch(now time.Time, running time.Duration, stamp time.Time) clockWatch {
	return clockWatch{last: now, running: running, stamp: stamp, listening: now}
}

func (w *clockWatch) read(now time.Time, running time.Duration, stamp time.Time) {
	elapsed := now.Sub(w.last)
	jump := now.Round(0).Sub(w.last.Round(0)) - elapsed
	// A jump that came and went between two readings shows in the events that were stamped meanwhile.
	if ahead := stamp.Sub(now); jump.Abs() < health.SmallestJump && stamp.After(w.stamp) &&
		ahead >= health.SmallestJump {
		jump = -ahead
	}
	if jump.Abs() >= health.SmallestJump {
		w.jumpedAt = now
		w.jumpedBy = jump
		w.listening = now
	}
	if paused := elapsed - (running - w.running); paused >= shortestPause {
		w.listening = now
	}
	w.last = now
	w.running = running
	w.stamp = stamp
}

func (w *clockWatch) steadyFor(d time.Duration) bool {
	return w.jumpedBy == 0 || w.last.Sub(w.jumpedAt) >= d
}

// describe gives the node its times, by the wall clock as it is now.
func (w *clockWatch) describe(node *health.Node, now time.Time) {
	wall := now.Round(0)
	node.Listening = wall.Add(-now.Sub(w.listening))
	node.ClockAhead = w.stamp.Sub(wall)
	if w.jumpedBy != 0 {
		node.LastJump = health.Jump{At: wall.Add(-now.Sub(w.jumpedAt)), By: w.jumpedBy}
	}
}
