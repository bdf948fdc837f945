package wait

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestToBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(1200 * time.Millisecond) // virtual time begins at midnight
		for step, want := range map[time.Duration]time.Duration{
			500 * time.Millisecond: 300 * time.Millisecond,
			200 * time.Millisecond: 200 * time.Millisecond,
			0:                      0,
		} {
			if got := ToBeat(step); got != want {
				t.Errorf("ToBeat(%v) = %v, want %v", step, got, want)
			}
		}
	})
}
