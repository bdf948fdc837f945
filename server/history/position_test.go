package history

import (
	"testing"
	"time"
	_ "time/tzdata" // for a zone with daylight saving on any machine

	"github.com/oklog/ulid/v2"
)

var shanghai = time.Date(2026, 12, 25, 12, 0, 0, 0, time.FixedZone("", 8*3600))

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
}

func TestPositionsInEveryForm(t *testing.T) {
	for text, want := range timesAndAges {
		if p, ok := text.parse(shanghai); !ok || p.time.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q is %v, %v; want %s", text, p.time.UTC(), ok, want)
		}
	}
	id := ulid.MustParse("01KD9Z8Y7X6W5V4T3S2R1Q0PNM")
	for text, want := range map[Position]parsed{
		"": {form: byNow}, "NOW": {form: byNow}, "0": {form: bySeq}, "1042": {form: bySeq, seq: 1042},
		"01kd9z8y7x6w5v4t3s2r1q0pnm": {form: byID, id: id, time: id.Timestamp()},
	} {
		if got, ok := text.parse(shanghai); !ok || got != want {
			t.Errorf("%q is %+v, %v; want %+v", text, got, ok, want)
		}
	}
	for _, text := range []Position{"yesterday", "-5", "1.5", "m", "15m3", "25:00", "2026-13-01", "18446744073709551616", "999999999w", "10:00 CST", "１５m"} {
		if p, ok := text.parse(shanghai); ok {
			t.Errorf("%q is read as %+v", text, p)
		}
	}
}

func TestATimeOfDayCrossesAChangeOfClocks(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	p, _ := Position("23:00").parse(time.Date(2026, 10, 25, 9, 0, 0, 0, berlin))
	if got := p.time.Format(time.RFC3339); got != "2026-10-24T23:00:00+02:00" {
		t.Errorf("got %s", got)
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
		here, ok := Position(text).parse(shanghai)
		sent := Position(text).portable(shanghai)
		there, okThere := Position(sent).parse(shanghai.In(time.FixedZone("", -5*3600)))
		if ok != okThere || ok && (here.form != there.form || here.seq != there.seq || here.id != there.id || !here.time.Equal(there.time)) {
			t.Errorf("%q is %+v, %v; sent as %q it is %+v, %v", text, here, ok, sent, there, okThere)
		}
		if ok && here.form == byAge && here.time.After(shanghai) {
			t.Errorf("the age %q lies in the future", text)
		}
	})
}
