package query

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for a zone with daylight saving on any machine

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/snapshots"
)

var shanghai = time.Date(2026, 12, 25, 12, 0, 0, 0, time.FixedZone("CST", 8*3600))

var timesAndAges = map[Position]string{
	"2026-12-25T01:00:00Z":          "2026-12-25T01:00:00Z",
	"2026-12-25t01:00:00z":          "2026-12-25T01:00:00Z",
	"2026-12-25T10:00:00.123+02:00": "2026-12-25T08:00:00.123Z",
	"2026-12-25T10:00:00":           "2026-12-25T02:00:00Z",
	"2026-12-25 10:00":              "2026-12-25T02:00:00Z",
	" 2026-12-25 10:00:01,500 ":     "2026-12-25T02:00:01.5Z", // as RocketMQ's logs have it
	"2026-12-25 10:00:00 -0500":     "2026-12-25T15:00:00Z",
	"2026-12-25 10:00 UTC":          "2026-12-25T10:00:00Z",
	"2026-12-25":                    "2026-12-24T16:00:00Z",
	"10:00":                         "2026-12-25T02:00:00Z",
	"3:12":                          "2026-12-24T19:12:00Z",
	"12:00":                         "2026-12-25T04:00:00Z",
	"23:50:10":                      "2026-12-24T15:50:10Z",
	"03:00Z":                        "2026-12-25T03:00:00Z",
	"22:00-05:00":                   "2026-12-25T03:00:00Z",
	"15m":                           "2026-12-25T03:45:00Z",
	"1h30m ago":                     "2026-12-25T02:30:00Z",
	"1.5D":                          "2026-12-23T16:00:00Z",
	"1w":                            "2026-12-18T04:00:00Z",
	"250ms":                         "2026-12-25T03:59:59.75Z",

	// As RocketMQ's tools print them.
	"2026-12-25#10:00:00:123":               "2026-12-25T02:00:00.123Z",
	"2026-12-25#10:00:00":                   "2026-12-25T02:00:00Z",
	"2026-12-25 10:00:00:123":               "2026-12-25T02:00:00.123Z",
	"20261225100000":                        "2026-12-25T02:00:00Z",
	"2026-12-25T10:00+01:00[Europe/Berlin]": "2026-12-25T09:00:00Z",
	"1798216440519":                         "2026-12-25T16:34:00.519Z",
	"1,798,216,440,519":                     "2026-12-25T16:34:00.519Z",
	"@1798216440":                           "2026-12-25T16:34:00Z",

	// As people type and paste them.
	"2026/12/25 10:00:00":              "2026-12-25T02:00:00Z",
	"2026/1/5 9:05":                    "2026-01-05T01:05:00Z",
	"yesterday 10:00":                  "2026-12-24T02:00:00Z",
	"10:00 [America/Chicago]":          "2026-12-24T16:00:00Z",
	"2026-12-25 [+01:00]":              "2026-12-24T23:00:00Z",
	"\ufeff2026-12-25\u00a0 10:00\r\n": "2026-12-25T02:00:00Z",
	"2026年12月25日10点":                   "2026-12-25T02:00:00Z",
	"2026/12/25":                       "2026-12-24T16:00:00Z",
	"１０：００":                            "2026-12-25T02:00:00Z",
	"１５m":                              "2026-12-25T03:45:00Z",
	"15 minutes ago":                   "2026-12-25T03:45:00Z",
	"1小时30分钟前":                         "2026-12-25T02:30:00Z",
	"15m [Europe/Berlin]":              "2026-12-25T03:45:00Z",
}

func TestPositionsInEveryForm(t *testing.T) {
	for text, want := range timesAndAges {
		if p, err := text.Read(shanghai); err != nil || p.Time.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q is %v, %v; want %s", text, p.Time.UTC(), err, want)
		}
	}
	id := ulid.MustParse("01KD9Z8Y7X6W5V4T3S2R1Q0PNM")
	for text, want := range map[Position]ParsedPosition{
		"": {Form: byNow}, "NOW": {Form: byNow}, "0": {Form: bySeq}, "1042": {Form: bySeq, seq: 1042},
		"1,322": {Form: bySeq, seq: 1322}, "20261225": {Form: bySeq, seq: 20261225}, "7 [UTC]": {Form: bySeq, seq: 7},
		"01kd9z8y7x6w5v4t3s2r1q0pnm": {Form: byID, id: id, Time: id.Timestamp()},
	} {
		if got, err := text.Read(shanghai); err != nil || got != want {
			t.Errorf("%q is %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []Position{
		"-5", "1.5", "1.322", "1,32", "m", "15m3", "25:00", "2026-13-01", "2026-02-30", "2026-12-251", "10:001", "10:00:00:1234",
		"18446744073709551616", "999999999w", "3 months", "10:00 +25", "[UTC] 10:00",
		"01/02/2026", "yesterday", "1:00 PM", "下午3:04", "10:00 CST", "Fri Dec 25 10:00:00 CST 2026", "2026-12-25#10:00:00:5",
	} {
		if p, err := text.Read(shanghai); !errors.Is(err, errUnreadable) {
			t.Errorf("%q is read as %+v, %v", text, p, err)
		}
	}
}

func TestAnUnclearTimeIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[Position]string{
		"10:00 [Mars/Olympus]":             "unknown zone",
		"2026-10-25 02:30 [Europe/Berlin]": "came twice, because the clocks went back: add +02:00 or +01:00",
		"2026-03-29 02:30 [Europe/Berlin]": "never came",
	} {
		if p, err := text.Read(shanghai); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is %+v, %v; want %q", text, p, err, want)
		}
	}
}

func TestATimeOfDayCrossesAChangeOfClocks(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 10, 25, 9, 0, 0, 0, berlin)
	for text, want := range map[Position]string{
		"23:00":                  "2026-10-24T23:00:00+02:00",
		"02:30":                  "2026-10-25T02:30:00+01:00",
		"2026-10-25 02:30+02:00": "2026-10-25T02:30:00+02:00",
	} {
		if p, err := text.Read(now); err != nil || p.Time.Format(time.RFC3339) != want {
			t.Errorf("%q is %v, %v; want %s", text, p.Time, err, want)
		}
	}
	// A server in UTC would take this, and mean another moment.
	if err := Position("2026-10-25 02:30").CheckZone(now); !errors.Is(err, ErrInvalid) {
		t.Errorf("a client would send a repeated hour: %v", err)
	}
}

// A server in another zone must read what the client sends as the client meant it.
func FuzzPosition(f *testing.F) {
	for text := range timesAndAges {
		f.Add(string(text))
	}
	for _, text := range []string{"", "7", "01KD9Z8Y7X6W5V4T3S2R1Q0PNM", "0000-01-01", "9999-12-31 23:59-05"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		here, err := Position(text).Read(shanghai)
		if errors.As(err, new(ZoneError)) {
			return // CheckZone keeps it from being sent
		}
		ok := err == nil
		sent := Position(text).portableWithUnit(shanghai)
		there, err := sent.Read(shanghai.In(time.FixedZone("", -5*3600)))
		okThere := err == nil
		if ok != okThere || ok && (here.Form != there.Form || here.seq != there.seq || here.id != there.id || !here.Time.Equal(there.Time)) {
			t.Errorf("%q is %+v, %v; sent as %q it is %+v, %v", text, here, ok, sent, there, okThere)
		}
		if ok && here.Form == ByAge && here.Time.After(shanghai) {
			t.Errorf("the age %q lies in the future", text)
		}
	})
}

func TestTenDigitsAreSecondsUnlessEventsHaveSuchNumbers(t *testing.T) {
	store, err := snapshots.Open(t.TempDir(), snapshots.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	tests := []struct {
		events uint64
		at     Position
		want   string
	}{
		{events: 5, at: "1798216440", want: "2026-12-25 16:34:00"},
		{events: 1_798_216_440, at: "1798216440", want: "event 1798216440"},
		{events: 1_798_216_440, at: "@1798216440", want: "2026-12-25 16:34:00"},
		{events: 1_200_000_000, at: "1798216440", want: "put @ before it"},
		{events: 5, at: "20261225", want: "for the date, write 2026-12-25"},
		{events: 30_000_000, at: "20261225", want: "event 20261225"},
	}
	for _, test := range tests {
		c := &Reader{Log: store.Log(), Now: shanghai}
		c.Head.Position.Seq = test.events
		p, err := c.Parse(test.at)
		if got := fmt.Sprint("event ", p.seq, " ", p.Time.UTC(), err); !strings.Contains(got, test.want) {
			t.Errorf("%q after %d events is %s; want %s", test.at, test.events, got, test.want)
		}
	}
}
