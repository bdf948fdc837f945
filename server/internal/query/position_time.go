package query

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routelog/routelog/server/internal/words"
)

// This file reads the times that RocketMQ's tools print and that its users type. The libraries that
// read "any date" lack mqadmin's form, and guess where a time has two meanings.

// ZoneError says why a time is unclear in the zone in which it was read.
type ZoneError string

func (e ZoneError) Error() string { return string(e) }

var (
	epochSeconds = regexp.MustCompile(`^(?:@(\d{1,10})(?:\.(\d{1,9}))?|(\d{10})\.(\d{1,9}))$`)
	epochFiner   = regexp.MustCompile(`^@?(1\d{9})(\d{3}|\d{6}|\d{9})$`) // milli-, micro- or nanoseconds

	// digitsOnly is yyyyMMddHHmmss, as in a consumer's consumeTimestamp, with or without milliseconds.
	digitsOnly = regexp.MustCompile(`^(20\d\d)(\d\d)(\d\d)[T ]?(\d\d)(\d\d)(?:(\d\d)(\d{3})?)?(Z?)$`)
	// javaDate is what java.util.Date and date(1) print: Fri Dec 25 10:00:00 CST 2026.
	javaDate = regexp.MustCompile(`^[A-Z]{3} ([A-Z]{3} \d\d?) (\d.*) (\d{4})$`)

	yearFirst = regexp.MustCompile(`^(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?: ?[日号] ?|[T#_]|,? |$)`)
	yearLast  = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?:,? |$)`)
	noYear    = regexp.MustCompile(`^(\d\d?) ?月 ?(\d\d?) ?[日号] ?`)
	dayName   = regexp.MustCompile(`^(TODAY|YESTERDAY|今天|昨天|前天) ?`)
	daysAgo   = map[string]int{"TODAY": 0, "今天": 0, "YESTERDAY": 1, "昨天": 1, "前天": 2}

	colonClock   = regexp.MustCompile(`^(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,](\d+)|:(\d{1,3}))?)?`)
	chineseClock = regexp.MustCompile(`^(\d\d?) ?[时点](?: ?(\d\d?)(?: ?分(?: ?(\d\d?) ?秒)?)?)?`)
	halfBefore   = regexp.MustCompile(`^(凌晨|早上|上午|中午|下午|晚上) ?`)
	halfAfter    = regexp.MustCompile(`^ ?([AP]M)\b`)

	// zoneOffset may be followed by the zone's name, as Go prints it.
	zoneOffset       = regexp.MustCompile(`^(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?(?: [A-Z]{3,5})?$`)
	zoneAbbreviation = regexp.MustCompile(`^[A-Z]{3,5}$`)
	zoneInBrackets   = regexp.MustCompile(` ?\[([\w/+:-]{1,64})\]$`)
)

// parseTime reads plain text in upper case.
func parseTime(text string, now time.Time) (time.Time, error) {
	if t, ok := parseEpoch(text); ok {
		return t, nil
	}
	text = inCommonOrder(text)
	days, text, err := cutDate(text)
	if err != nil {
		return time.Time{}, err
	}
	var clock time.Duration
	if text != "" || days == nil {
		clock, text, err = cutClock(text)
		if err != nil {
			return time.Time{}, err
		}
	}
	zone := strings.TrimSpace(text)
	if location, ok := fixedZone(zone); ok {
		now = now.In(location)
		zone = ""
	} else if zone != "" && !zoneAbbreviation.MatchString(zone) {
		return time.Time{}, errUnreadable
	}
	if days == nil {
		return lastTimeOfDay(clock, zone, now)
	}
	day, err := days(now)
	if err != nil {
		return time.Time{}, err
	}
	return onlyTime(day.Add(clock), zone, now.Location())
}

func parseEpoch(text string) (time.Time, bool) {
	var seconds, fraction string
	if m := epochFiner.FindStringSubmatch(text); m != nil {
		seconds = m[1]
		fraction = m[2]
	} else if m := epochSeconds.FindStringSubmatch(text); m != nil {
		seconds = m[1] + m[3]
		fraction = m[2] + m[4]
	} else {
		return time.Time{}, false
	}
	whole, _ := strconv.ParseInt(seconds, 10, 64) // at most ten digits
	return time.Unix(whole, 0).Add(fractionOfSecond(fraction)), true
}

// inCommonOrder rewrites two forms as a date, a clock and a zone, with separators.
func inCommonOrder(text string) string {
	if m := digitsOnly.FindStringSubmatch(text); m != nil {
		return fmt.Sprintf("%s-%s-%s %s:%s:%s.%s%s", m[1], m[2], m[3], m[4], m[5], cmp.Or(m[6], "0"), cmp.Or(m[7], "0"), m[8])
	}
	if m := javaDate.FindStringSubmatch(text); m != nil {
		if day, err := time.Parse("Jan 2 2006", m[1]+" "+m[3]); err == nil {
			return day.Format(time.DateOnly) + " " + m[2]
		}
	}
	return text
}

// dayFinder returns a day as its midnight in UTC. It needs the present for "yesterday", and the
// present's zone is known only once the end of the text has been read.
type dayFinder func(now time.Time) (time.Time, error)

// cutDate takes the date off the front of text. The dayFinder is nil if there is no date.
func cutDate(text string) (dayFinder, string, error) {
	if m := yearFirst.FindStringSubmatch(text); m != nil {
		return func(time.Time) (time.Time, error) {
			return calendarDay(number(m[1]), number(m[2]), number(m[3]))
		}, text[len(m[0]):], nil
	}
	if m := yearLast.FindStringSubmatch(text); m != nil {
		monthFirst, errMonthFirst := calendarDay(number(m[3]), number(m[1]), number(m[2]))
		dayFirst, errDayFirst := calendarDay(number(m[3]), number(m[2]), number(m[1]))
		if errMonthFirst == nil && errDayFirst == nil && !monthFirst.Equal(dayFirst) {
			return nil, "", fmt.Errorf("has two meanings: write %s or %s", monthFirst.Format(time.DateOnly), dayFirst.Format(time.DateOnly))
		}
		return func(time.Time) (time.Time, error) {
			if errMonthFirst == nil {
				return monthFirst, nil
			}
			return dayFirst, errDayFirst
		}, text[len(m[0]):], nil
	}
	if m := noYear.FindStringSubmatch(text); m != nil {
		return func(now time.Time) (time.Time, error) {
			day, err := calendarDay(now.Year(), number(m[1]), number(m[2]))
			if err != nil || day.After(today(now)) {
				return calendarDay(now.Year()-1, number(m[1]), number(m[2]))
			}
			return day, nil
		}, text[len(m[0]):], nil
	}
	if m := dayName.FindStringSubmatch(text); m != nil {
		rest := text[len(m[0]):]
		if rest == "" {
			return nil, "", errors.New("is a whole day: add a time of day, such as 00:00")
		}
		return func(now time.Time) (time.Time, error) {
			return today(now).AddDate(0, 0, -daysAgo[m[1]]), nil
		}, rest, nil
	}
	return nil, text, nil
}

func calendarDay(year, month, day int) (time.Time, error) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	// RFC 3339 must be able to write the time in UTC, whatever zone it was read in.
	if year <= 1 || year >= 9999 || int(t.Month()) != month || t.Day() != day {
		return t, errUnreadable
	}
	return t, nil
}

func today(now time.Time) time.Time {
	return time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
}

// cutClock takes a time of day off the front of text, and returns it as the time since midnight.
func cutClock(text string) (time.Duration, string, error) {
	half := ""
	if m := halfBefore.FindStringSubmatch(text); m != nil {
		half = m[1]
		text = text[len(m[0]):]
	}
	var fraction time.Duration
	m := colonClock.FindStringSubmatch(text)
	if m != nil {
		// After a colon, mqadmin's field counts milliseconds: ":5" is 5 ms, and ".5" is 500 ms.
		fraction = fractionOfSecond(m[4]) + words.Millis(int64(number(m[5])))
	} else {
		m = chineseClock.FindStringSubmatch(text)
	}
	if m == nil {
		return 0, "", errUnreadable
	}
	text = text[len(m[0]):]
	if after := halfAfter.FindStringSubmatch(text); after != nil && half == "" {
		half = after[1]
		text = text[len(after[0]):]
	}
	hour, err := hourOfDay(number(m[1]), half)
	if err != nil {
		return 0, "", err
	}
	minute := number(m[2])
	second := number(m[3])
	if hour > 23 || minute > 59 || second > 59 {
		return 0, "", errUnreadable
	}
	return time.Duration(hour*3600+minute*60+second)*time.Second + fraction, text, nil
}

// hourOfDay turns the hour of a 12-hour clock into that of a 24-hour clock.
func hourOfDay(hour int, half string) (int, error) {
	switch {
	case half == "":
		return hour, nil
	case half == "AM" && hour <= 12, half == "凌晨" && (hour <= 6 || hour == 12):
		return hour % 12, nil
	case (half == "上午" || half == "早上") && hour < 12, half == "中午" && hour >= 11 && hour <= 14:
		return hour, nil
	case (half == "PM" || half == "下午") && hour >= 1 && hour <= 23,
		half == "中午" && hour >= 1 && hour <= 2,
		half == "晚上" && hour%12 >= 5 && hour <= 23:
		return hour%12 + 12, nil
	}
	// People mean noon by 上午12点, and programs mean midnight. 晚上12点 is on one of two days.
	return 0, errors.New("has an unclear hour: write it from 0 to 23")
}

// fixedZone reads Z, UTC, +08:00, -0500 or GMT+8.
func fixedZone(text string) (*time.Location, bool) {
	if text == "Z" || text == "UTC" || text == "GMT" {
		return time.UTC, true
	}
	m := zoneOffset.FindStringSubmatch(text)
	if m == nil || number(m[2]) > 23 {
		return nil, false
	}
	seconds := number(m[2])*3600 + number(m[3])*60
	if m[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone("", seconds), true
}

// cutLocalZone takes a zone in brackets off the end of text, and returns the present in that zone.
func cutLocalZone(text string, now time.Time) (string, time.Time, error) {
	m := zoneInBrackets.FindStringSubmatch(text)
	if m == nil {
		return text, now, nil
	}
	location, ok := fixedZone(strings.ToUpper(m[1]))
	if !ok {
		var err error
		location, err = time.LoadLocation(m[1])
		if err != nil {
			return "", now, errors.New("names an unknown zone: write one like [Asia/Shanghai] or [+08:00]")
		}
	}
	return strings.TrimSuffix(text, m[0]), now.In(location), nil
}

// timesShowing returns, in order, the times at which a clock in location showed what wall does in UTC.
// There are two in the hour that is repeated when summer time ends, and none in the hour that is
// skipped. A zone's abbreviation, if given, must be the location's own at that time.
func timesShowing(wall time.Time, abbreviation string, location *time.Location) []time.Time {
	var times []time.Time
	for _, near := range []time.Time{wall.Add(-oneDay), wall.Add(oneDay)} {
		_, offset := near.In(location).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(location)
		name, actual := t.Zone()
		if actual == offset && (abbreviation == "" || abbreviation == name) {
			times = append(times, t)
		}
	}
	return slices.CompactFunc(times, time.Time.Equal)
}

func onlyTime(wall time.Time, abbreviation string, location *time.Location) (time.Time, error) {
	times := timesShowing(wall, abbreviation, location)
	switch {
	case len(times) == 1:
		return times[0], nil
	case len(times) == 2:
		return time.Time{}, ZoneError(fmt.Sprintf("came twice, because the clocks went back: add %s or %s", times[0].Format("-07:00"), times[1].Format("-07:00")))
	case abbreviation != "":
		return time.Time{}, foreignAbbreviation(abbreviation)
	default:
		return time.Time{}, ZoneError("never came, because the clocks went forward: add its offset, such as +01:00")
	}
}

// foreignAbbreviation refuses to guess: CST is China's time, and also Chicago's and Cuba's.
func foreignAbbreviation(abbreviation string) error {
	return ZoneError(fmt.Sprintf("names the zone %s, which is not the local one: write its offset instead, such as +08:00", abbreviation))
}

// lastTimeOfDay returns when a clock in now's zone last showed this time since midnight.
func lastTimeOfDay(clock time.Duration, abbreviation string, now time.Time) (time.Time, error) {
	// Yesterday may have skipped that hour.
	for ago := range 3 {
		wall := today(now).AddDate(0, 0, -ago).Add(clock)
		for _, t := range slices.Backward(timesShowing(wall, abbreviation, now.Location())) {
			if !t.After(now) {
				return t, nil
			}
		}
	}
	return time.Time{}, foreignAbbreviation(abbreviation)
}

// number reads the few digits that a pattern has matched. It is 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// fractionOfSecond reads the digits after a decimal point.
func fractionOfSecond(digits string) time.Duration {
	return time.Duration(number((digits + "000000000")[:9]))
}
