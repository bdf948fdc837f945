package throttle

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestEachSourceAndAllTogetherHaveARate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New[int](Rate{Burst: 2, Every: time.Minute}, Rate{Burst: 3, Every: time.Second})
		for i, step := range []struct {
			wait    time.Duration
			source  int
			keep    bool
			skipped int64
		}{
			{source: 1, keep: true},
			{source: 1, keep: true},
			{source: 1},
			{source: 2, keep: true, skipped: 1},
			{source: 3},
			{wait: time.Second, source: 1},
			{source: 3, keep: true, skipped: 2},
			{wait: time.Minute, source: 1, keep: true},
		} {
			time.Sleep(step.wait)
			if skipped, keep := l.Allow(step.source); keep != step.keep || skipped != step.skipped {
				t.Errorf("step %d gave %v after %d skipped, want %+v", i, keep, skipped, step)
			}
		}

		for source := range 3 * maxSources {
			l.Allow(source)
		}
		if len(l.sources) > maxSources {
			t.Errorf("it remembers %d sources", len(l.sources))
		}
	})
}
