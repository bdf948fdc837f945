package history

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// Position names a moment in one node's history. It is one of:
//
//   - empty or "now";
//   - a sequence number: 1042;
//   - an event's ULID;
//   - a time, local unless it says otherwise: 2026-12-25T10:00:00Z, "2026-12-25 10:00", 2026-12-25, or
//     10:00 for the last time that the clock showed that;
//   - an age: 90s, 15m, 1h30m, 2d.
type Position string

const positionForms = "a sequence number, a ULID, a time (2026-12-25T10:00:00Z, '2026-12-25 10:00', 10:00) or an age (15m, 2d)"

type positionForm int

const (
	byNow positionForm = iota
	bySeq
	byID
	byTime
	byAge
)

// parsed is a position that has been read, but not yet looked up in a log.
type parsed struct {
	form positionForm
	seq  uint64
	id   ulid.ULID
	time time.Time // also set for an age and a ULID
}

// parse reads the position as someone in now's zone means it.
func (p Position) parse(now time.Time) (parsed, bool) {
	text := strings.TrimSpace(string(p))
	if text == "" || strings.EqualFold(text, "now") {
		return parsed{form: byNow}, true
	}
	if id, err := ulid.ParseStrict(text); err == nil {
		return parsed{form: byID, id: id, time: id.Timestamp()}, true
	}
	if seq, err := strconv.ParseUint(text, 10, 64); err == nil {
		return parsed{form: bySeq, seq: seq}, true
	}
	if age, ok := parseAge(strings.ToLower(text)); ok {
		return parsed{form: byAge, time: now.Add(-age)}, true
	}
	t, ok := parseTime(strings.ToUpper(text), now)
	return parsed{form: byTime, time: t}, ok
}

// portable returns a position that means the same to a server in another zone. An age stays one, so
// that it counts from the clock that stamped the events.
func (p Position) portable(now time.Time) string {
	if at, ok := p.parse(now); ok && at.form == byTime {
		return at.time.UTC().Format(time.RFC3339Nano)
	}
	return string(p)
}

var (
	agePart  = regexp.MustCompile(`^(\d+(?:\.\d+)?)(ms|[smhdw])`)
	ageUnits = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
)

func parseAge(text string) (time.Duration, bool) {
	text = strings.TrimSuffix(text, " ago")
	var age float64
	for {
		part := agePart.FindStringSubmatch(text)
		if part == nil {
			return 0, false
		}
		n, _ := strconv.ParseFloat(part[1], 64) // infinite if too large
		age += n * float64(ageUnits[part[2]])
		if text = text[len(part[0]):]; text == "" {
			return time.Duration(age), age < math.MaxInt64
		}
	}
}

func parseTime(text string, now time.Time) (time.Time, bool) {
	if bare, ok := strings.CutSuffix(text, "UTC"); ok {
		text = bare + "Z"
	}
	if t, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return t, sendable(t)
	}
	for _, date := range []string{"2006-01-02T", "2006-01-02 ", ""} {
		for _, clock := range []string{"15:04:05", "15:04"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07"} {
				t, err := time.ParseInLocation(date+clock+zone, text, now.Location())
				switch {
				case err != nil:
				case date != "":
					return t, sendable(t)
				case zone == "":
					return lastTimeOfDay(t, now), true
				default:
					_, offset := t.Zone()
					return lastTimeOfDay(t, now.In(time.FixedZone("", offset))), true
				}
			}
		}
	}
	return time.Time{}, false
}

// sendable reports whether RFC 3339 can write t in UTC, whatever zone it was read in.
func sendable(t time.Time) bool { return t.Year() > 0 && t.Year() < 9999 }

// lastTimeOfDay returns when a clock in now's zone last showed what clock does.
func lastTimeOfDay(clock, now time.Time) time.Time {
	year, month, day := now.Date()
	for ; ; day-- {
		t := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
		if !t.After(now) {
			return t
		}
	}
}
