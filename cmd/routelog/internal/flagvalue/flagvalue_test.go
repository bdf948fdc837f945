package flagvalue

import (
	"testing"
	"time"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"120s": 2 * time.Minute, " 15m ": 15 * time.Minute, "90d": 90 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour, "0": -1, "0d": -1,
		"": 0, "120": 0, "-1s": 0, "-1d": 0, "d": 0, "1d-1h": 0, "1h2d": 0, "999999d": 0, "2 days": 0,
	} {
		var got time.Duration
		if err := Duration(&got, 0).ZeroIs(-1).Set(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	if Duration(new(time.Duration), time.Second).Set("0") == nil {
		t.Error("took 0 for a flag that gives it no meaning")
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"64MiB": 64 << 20, "4 gib": 4 << 30, "1GB": 1e9, "1024": 1024, "1.5KiB": 1536,
		"": 0, "0": 0, "-1": 0, "1,5GiB": 0, "big": 0, "15EiB": 0,
	} {
		var got int64
		if err := Size(&got, 0).Set(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func FuzzADurationReadsBackAsItIsShown(f *testing.F) {
	for _, seed := range []string{"120s", "15m", "90d", "1d1ns", "1e3d", "106751d24h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second time.Duration
		if flag := Duration(&first, 0); flag.Set(text) == nil {
			if err := Duration(&second, 0).Set(flag.String()); err != nil || first <= 0 || second != first {
				t.Errorf("%q is %v, shown as %s, which is %v, %v", text, first, flag, second, err)
			}
		}
	})
}
