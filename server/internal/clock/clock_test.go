package clock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

func TestAPauseIsSkippedAndQuietIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New()
		want := func(at time.Duration, woke bool) {
			t.Helper()
			if now, justWoke := c.Read(); now != at || justWoke != woke {
				t.Errorf("got %v, %v; want %v, %v", now, justWoke, at, woke)
			}
		}
		run := func(d time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			c.Run(ctx)
		}
		run(time.Minute)
		want(time.Minute, false)
		time.Sleep(time.Hour) // nothing ticks, as in a stopped process
		want(time.Minute, true)
		run(4 * time.Second)
		want(64*time.Second, true)
		run(2 * time.Second)
		want(66*time.Second, false)
	})
}

func TestOnlyLongPausesAreReportedAndEachOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New()
		pauseFor := func(d time.Duration) {
			time.Sleep(d)
			c.Read()
		}
		want := func(from, to time.Time) {
			t.Helper()
			pause := c.TakePause()
			found := pause != nil
			if !found {
				pause = new(event.NodePaused)
			}
			if !pause.From.Equal(from) || !pause.To.Equal(to) || found == from.IsZero() {
				t.Errorf("got %v, %v; want %v to %v", pause, found, from, to)
			}
		}
		pauseFor(LongPause - time.Millisecond)
		want(time.Time{}, time.Time{})

		began := time.Now()
		pauseFor(LongPause)
		pauseFor(time.Hour)
		want(began, time.Now())
		want(time.Time{}, time.Time{})
	})
}
