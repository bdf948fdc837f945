package query

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ZoneError says why a time is unclear in the zone in which it was read.
type ZoneError string

func (e ZoneError) Error() string { return string(e) }

// The layouts of a time without its offset. time.Parse also takes a fraction after the seconds.
var (
	clockLayouts = []string{"15:04", "15:04:05"}
	dateLayouts  = []string{
		"2006-1-2", "2006-1-2 15:04", "2006-1-2 15:04:05",
		"2006-1-2T15:04", "2006-1-2T15:04:05",
		"2006/1/2", "2006/1/2 15:04", "2006/1/2 15:04:05",
		"2006-1-2#15:04:05", // mqadmin's
		"20060102150405",    // a consumer's consumeTimestamp
		"2006年1月2日", "2006年1月2日15点", "2006年1月2日15点4分",
	}
)

var (
	epochSeconds   = regexp.MustCompile(`^@(\d{1,10})$`)
	epochMillis    = regexp.MustCompile(`^1\d{12}$`)
	mqadminMillis  = regexp.MustCompile(`(:\d\d:\d\d):(\d{3})$`)
	zoneOffset     = regexp.MustCompile(` ?(Z|UTC|([+-])([01]\d|2[0-3]):?([0-5]\d))$`)
	zoneInBrackets = regexp.MustCompile(` ?\[([\w/+:-]{1,64})\]$`)
)

// parseTime reads plain text in upper case.
func parseTime(text string, now time.Time) (time.Time, error) {
	if m := epochSeconds.FindStringSubmatch(text); m != nil {
		return time.Unix(number(m[1]), 0), nil
	}
	if epochMillis.MatchString(text) {
		return time.UnixMilli(number(text)), nil
	}
	if rest, location := cutOffset(text); location != nil {
		text = rest
		now = now.In(location)
	}
	text = mqadminMillis.ReplaceAllString(text, "$1.$2")

	// RFC 3339 must be able to write the year in UTC, whatever zone it was read in.
	if wall, ok := parseAny(dateLayouts, text); ok && wall.Year() > 1 && wall.Year() < 9999 {
		return onlyTime(wall, now.Location())
	}
	text, yesterday := strings.CutPrefix(text, "YESTERDAY ")
	clock, ok := parseAny(clockLayouts, text)
	switch {
	case !ok:
		return time.Time{}, errUnreadable
	case yesterday:
		return onlyTime(daysAgo(1, clock, now), now.Location())
	default:
		return lastTimeOfDay(clock, now)
	}
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// cutOffset takes Z, UTC, +08:00 or -0500 off the end of text. The location is nil if there is none.
func cutOffset(text string) (string, *time.Location) {
	m := zoneOffset.FindStringSubmatch(text)
	if m == nil {
		return text, nil
	}
	seconds := number(m[3])*3600 + number(m[4])*60
	if m[2] == "-" {
		seconds = -seconds
	}
	return strings.TrimSuffix(text, m[0]), time.FixedZone("", int(seconds))
}

// cutLocalZone takes a zone in brackets off the end of text, and returns the present in that zone.
func cutLocalZone(text string, now time.Time) (string, time.Time, error) {
	m := zoneInBrackets.FindStringSubmatch(text)
	if m == nil {
		return text, now, nil
	}
	rest, location := cutOffset(strings.ToUpper(m[1]))
	if rest != "" {
		var err error
		location, err = time.LoadLocation(m[1])
		if err != nil {
			return "", now, errors.New("names an unknown zone: write one like [Asia/Shanghai] or [+08:00]")
		}
	}
	return strings.TrimSuffix(text, m[0]), now.In(location), nil
}

// timesShowing returns, in order, the times at which a clock in location showed what wall does in UTC.
// There are two in the hour that is repeated when summer time ends, and none in the hour that is skipped.
func timesShowing(wall time.Time, location *time.Location) []time.Time {
	var times []time.Time
	for _, near := range []time.Time{wall.Add(-oneDay), wall.Add(oneDay)} {
		_, offset := near.In(location).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(location)
		if _, actual := t.Zone(); actual == offset {
			times = append(times, t)
		}
	}
	return slices.CompactFunc(times, time.Time.Equal)
}

func onlyTime(wall time.Time, location *time.Location) (time.Time, error) {
	switch times := timesShowing(wall, location); len(times) {
	case 0:
		return time.Time{}, ZoneError("never came, because the clocks went forward: add its offset, such as +01:00")
	case 1:
		return times[0], nil
	default:
		return time.Time{}, ZoneError(fmt.Sprintf("came twice, because the clocks went back: add %s or %s",
			times[0].Format("-07:00"), times[1].Format("-07:00")))
	}
}

// lastTimeOfDay returns when a clock in now's zone last showed a time of day.
func lastTimeOfDay(clock, now time.Time) (time.Time, error) {
	// Yesterday may have skipped that hour.
	for days := range 3 {
		for _, t := range slices.Backward(timesShowing(daysAgo(days, clock, now), now.Location())) {
			if !t.After(now) {
				return t, nil
			}
		}
	}
	return time.Time{}, errUnreadable
}

// daysAgo puts a time of day on an earlier date of now's zone. The result is a clock's reading, kept as UTC.
func daysAgo(days int, clock, now time.Time) time.Time {
	hour, minute, second := clock.Clock()
	return time.Date(now.Year(), now.Month(), now.Day()-days, hour, minute, second, clock.Nanosecond(), time.UTC)
}

// number reads the digits that a pattern has matched. It is 0 for none.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
