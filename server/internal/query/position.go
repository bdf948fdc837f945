package query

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

	"github.com/routelog/routelog/server/internal/words"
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
// Any other spelling is refused, and so is a time in the hour that a change of clocks repeats or skips.
type Position string

const positionForms = "a sequence number, a ULID, an age (15m, 2d) or a time (10:00, 'yesterday 10:00', " +
	"'2026-12-25 10:00', 2026-12-25T10:00:00+08:00, 2026-12-25#10:00:00:123, 20261225100000, 1798216440519)"

// errUnreadable and the other errors of reading a position complete the sentence `position "TEXT" ...`.
var errUnreadable = errors.New("is unreadable: give " + positionForms)

type positionForm int

const (
	byNow positionForm = iota
	bySeq
	byID
	ByTime
	ByAge
)

// ParsedPosition is a position that has been read, but not yet looked up in an event log.
type ParsedPosition struct {
	Form positionForm
	seq  uint64
	id   ulid.ULID
	Time time.Time // also set for an age and a ULID
	// unit is the second, minute, hour or day that begins at Time, if the text names no more than that.
	unit time.Duration
}

// IsNow reports whether the position is the present.
func (p ParsedPosition) IsNow() bool { return p.Form == byNow }

// The numbers that have ten digits, as seconds since 1970 have had since 2001.
const (
	leastTenDigits = 1_000_000_000
	mostTenDigits  = 9_999_999_999
)

// Parse reads a position for this history, which decides what a number of ten digits means.
func (c *Reader) Parse(at Position) (ParsedPosition, error) {
	p, err := at.Read(c.Now)
	if err != nil {
		return p, c.refuse(ErrInvalid, at, err.Error())
	}
	if p.Form != bySeq || p.seq <= c.Head.Position.Seq {
		return p, nil
	}
	if p.seq >= leastTenDigits && p.seq <= mostTenDigits {
		if c.Head.Position.Seq >= leastTenDigits {
			return p, c.refuse(ErrOutOfRange, at,
				"is in the future as an event's number; for seconds since 1970, put @ before it")
		}
		return ParsedPosition{Form: ByTime, Time: time.Unix(int64(p.seq), 0)}, nil
	}
	day, err := time.Parse("20060102", strconv.FormatUint(p.seq, 10))
	if err == nil && day.Year() >= 2000 && day.Year() <= c.Now.Year() {
		return p, c.refuse(ErrOutOfRange, at, "is in the future as an event's number; for the date, write "+day.Format(time.DateOnly))
	}
	return p, nil
}

// Read reads the position as someone in now's zone means it.
func (p Position) Read(now time.Time) (ParsedPosition, error) {
	text, now, err := cutLocalZone(PlainText(string(p)), now)
	if err != nil {
		return ParsedPosition{}, err
	}
	text = strings.ToUpper(text)
	if text == "" || text == "NOW" {
		return ParsedPosition{Form: byNow}, nil
	}
	if id, err := ulid.ParseStrict(text); err == nil {
		return ParsedPosition{Form: byID, id: id, Time: id.Timestamp()}, nil
	}
	if age, ok := parseAge(text); ok {
		return ParsedPosition{Form: ByAge, Time: now.Add(-age)}, nil
	}
	if groupedDigits.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	t, err := parseTime(text, now)
	if !errors.Is(err, errUnreadable) {
		return ParsedPosition{Form: ByTime, Time: t, unit: unitOf(text)}, err
	}
	seq, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return ParsedPosition{}, errUnreadable
	}
	return ParsedPosition{Form: bySeq, seq: seq}, nil
}

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+$`)

// PlainText undoes what pasting and a Chinese keyboard do: wide digits and colons, invisible
// characters, and spaces of every kind.
func PlainText(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, width.Fold.String(text))
	return strings.Join(strings.Fields(visible), " ")
}

// Portable returns a position that means the same to a server in another zone. An age stays one, so
// that it counts from the clock that stamped the events.
func (p Position) Portable(now time.Time) string {
	at, err := p.Read(now)
	if err != nil {
		return string(p)
	}
	switch at.Form {
	case ByTime:
		return at.Time.UTC().Format(time.RFC3339Nano)
	case bySeq:
		return strconv.FormatUint(at.seq, 10)
	default:
		return string(p)
	}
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

// CheckZone refuses a time that is unclear in now's zone.
func (p Position) CheckZone(now time.Time) error {
	if _, err := p.Read(now); errors.As(err, new(ZoneError)) {
		return Invalid("position %q %v", words.Clip(string(p)), err)
	}
	return nil
}
