package query

import (
	"testing"
	"time"
)

func TestATimeKeepsItsUnitOnTheWayToAServerInAnotherZone(t *testing.T) {
	now := time.Date(2026, 12, 26, 9, 0, 0, 0, time.FixedZone("", 5*3600+1800))
	for text, unit := range map[Position]time.Duration{
		"03:12":                         time.Minute,
		"yesterday 03:12 +08:00":        time.Minute,
		"2026-12-25 10:00 [UTC]":        time.Minute,
		"2026年12月25日10点4分":              time.Minute,
		"03:12:20":                      time.Second,
		"20261225100000":                time.Second,
		"2026年12月25日10点":                time.Hour,
		"2026/12/25":                    oneDay,
		"2026-12-25 [UTC]":              oneDay,
		"03:12:20.000":                  0,
		"2026-12-25 10:00:00,000":       0,
		"2026-12-25#10:00:00:000":       0,
		"2026-12-25T10:00:00.12345678Z": 0,
		"1798216440000":                 0,
	} {
		typed, err := text.Read(now)
		if err != nil || typed.unit != unit {
			t.Errorf("%s has the unit %v, want %v (%v)", text, typed.unit, unit, err)
		}
		sent := text.portableWithUnit(now)
		if got, err := sent.Read(now.UTC()); err != nil || got.unit != unit || !got.Time.Equal(typed.Time) {
			t.Errorf("%s, sent as %s, is read as %+v (%v)", text, sent, got, err)
		}
	}
}
