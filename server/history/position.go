package history

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/oklog/ulid/v2"
	"golang.org/x/text/width"
)

// Position names a moment in one node's history. It is one of:
//
//   - empty or "now";
//   - a sequence number: 1042, or 1,042;
//   - an event's ULID;
//   - a time, local unless it says otherwise: 2026-12-25T10:00:00Z, "2026-12-25 10:00", 2026/12/25,
//     2026-12-25#10:00:00:123, 20261225100000, 2026年12月25日10点, "yesterday 10:00", or 10:00 for the
//     last time that the clock showed that;
//   - a time since 1970: 1798216440519 in milliseconds, or @1798216440 in seconds. The @ may be left
//     out, unless the node has recorded so many events that their numbers have ten digits too;
//   - an age: 90s, 15m, 1h30m, 2d, "15 minutes ago", 15分钟前.
//
// Any of them may end in a zone in brackets, which is then the local zone: "10:00 [Asia/Shanghai]".
// A time that has two meanings, such as 01/02/2026, is refused.
type Position string

const positionForms = "a sequence number, a ULID, a time (2026-12-25T10:00:00Z, '2026-12-25 10:00', 10:00) or an age (15m, 2d)"

// errUnreadable and the other errors of reading a position complete the sentence `position "TEXT" ...`.
var errUnreadable = errors.New("is unreadable: give " + positionForms)

type positionForm int

const (
	byNow positionForm = iota
	bySeq
	byID
	byTime
	byAge
)

// parsed is a position that has been read, but not yet looked up in an event log.
type parsed struct {
	form positionForm
	seq  uint64
	id   ulid.ULID
	time time.Time // also set for an age and a ULID
}

// The numbers that have ten digits, as seconds since 1970 have had since 2001.
const (
	leastTenDigits = 1_000_000_000
	mostTenDigits  = 9_999_999_999
)

// parse reads a position for this history, which decides what a number of ten digits means.
func (c *call) parse(at Position) (parsed, error) {
	p, err := at.read(c.now)
	if err != nil {
		return p, c.refuse(ErrInvalid, at, err.Error())
	}
	if p.form != bySeq || p.seq <= c.head.Position.Seq {
		return p, nil
	}
	if p.seq >= leastTenDigits && p.seq <= mostTenDigits {
		if c.head.Position.Seq >= leastTenDigits {
			return p, c.refuse(ErrOutOfRange, at, "is in the future as an event's number; for seconds since 1970, put @ before it")
		}
		return parsed{form: byTime, time: time.Unix(int64(p.seq), 0)}, nil
	}
	day, err := time.Parse("20060102", strconv.FormatUint(p.seq, 10))
	if err == nil && day.Year() >= 2000 && day.Year() <= c.now.Year() {
		return p, c.refuse(ErrOutOfRange, at, "is in the future as an event's number; for the date, write "+day.Format(time.DateOnly))
	}
	return p, nil
}

// read reads the position as someone in now's zone means it.
func (p Position) read(now time.Time) (parsed, error) {
	text, now, err := cutLocalZone(plainText(string(p)), now)
	if err != nil {
		return parsed{}, err
	}
	text = strings.ToUpper(text)
	if text == "" || text == "NOW" || text == "现在" {
		return parsed{form: byNow}, nil
	}
	if id, err := ulid.ParseStrict(text); err == nil {
		return parsed{form: byID, id: id, time: id.Timestamp()}, nil
	}
	if age, ok := parseAge(text); ok {
		return parsed{form: byAge, time: now.Add(-age)}, nil
	}
	if groupedDigits.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	t, err := parseTime(text, now)
	if !errors.Is(err, errUnreadable) {
		return parsed{form: byTime, time: t}, err
	}
	seq, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return parsed{}, errUnreadable
	}
	return parsed{form: bySeq, seq: seq}, nil
}

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+$`)

// plainText undoes what pasting and a Chinese keyboard do: wide digits and colons, invisible
// characters, and spaces of every kind.
func plainText(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, width.Fold.String(text))
	return strings.Join(strings.Fields(visible), " ")
}

// portable returns a position that means the same to a server in another zone. An age stays one, so
// that it counts from the clock that stamped the events.
func (p Position) portable(now time.Time) string {
	at, err := p.read(now)
	if err != nil {
		return string(p)
	}
	switch at.form {
	case byTime:
		return at.time.UTC().Format(time.RFC3339Nano)
	case bySeq:
		return strconv.FormatUint(at.seq, 10)
	default:
		return string(p)
	}
}

// checkZones refuses a query with a time that is unclear in this process's zone. A server in another
// zone would see no problem, and answer about another moment.
func (p params) checkZones(now time.Time) error {
	for _, name := range []string{"at", "since", "until", "from", "to"} {
		for _, text := range p[name] {
			var unclear zoneError
			if _, err := Position(text).read(now); errors.As(err, &unclear) {
				return invalid("position %q %v", clip(text), err)
			}
		}
	}
	return nil
}

const (
	oneDay  = 24 * time.Hour
	oneWeek = 7 * oneDay
)

var (
	agePart  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([A-Z]+|\p{Han}+) ?`)
	ageUnits = map[string]time.Duration{
		"MS": time.Millisecond, "毫秒": time.Millisecond,
		"S": time.Second, "SEC": time.Second, "SECOND": time.Second, "SECONDS": time.Second, "秒": time.Second, "秒钟": time.Second,
		"M": time.Minute, "MIN": time.Minute, "MINUTE": time.Minute, "MINUTES": time.Minute, "分": time.Minute, "分钟": time.Minute,
		"H": time.Hour, "HOUR": time.Hour, "HOURS": time.Hour, "小时": time.Hour, "个小时": time.Hour,
		"D": oneDay, "DAY": oneDay, "DAYS": oneDay, "天": oneDay,
		"W": oneWeek, "WEEK": oneWeek, "WEEKS": oneWeek, "周": oneWeek,
	}
)

func parseAge(text string) (time.Duration, bool) {
	text = strings.TrimSuffix(text, " AGO")
	text = strings.TrimSuffix(text, "前")
	var age float64
	for {
		part := agePart.FindStringSubmatch(text)
		if part == nil || ageUnits[part[2]] == 0 {
			return 0, false
		}
		n, _ := strconv.ParseFloat(part[1], 64) // infinite if too large
		age += n * float64(ageUnits[part[2]])
		text = text[len(part[0]):]
		if text == "" {
			return time.Duration(age), age < math.MaxInt64
		}
	}
}
