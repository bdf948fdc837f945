package query

import (
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/server/internal/words"
)

// A time such as 03:12 means the start of that minute. This file finds what the rest of it holds, so that an answer
// about 03:12 does not hide an outage at 03:12:20.

// LaterChanges are the changes in the rest of the second, minute, hour or day that a position names.
type LaterChanges struct {
	Unit  string    `json:"unit"`           // second, minute, hour or day
	Count int       `json:"count"`          // at most mostLaterChanges
	More  bool      `json:"more,omitempty"` // others follow Last
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

const mostLaterChanges = 100

// units holds the name of each unit, and a layout that names no more than that unit.
var units = map[time.Duration]struct{ name, layout string }{
	time.Second: {name: "second", layout: "2006-01-02T15:04:05Z07:00"},
	time.Minute: {name: "minute", layout: "2006-01-02T15:04Z07:00"},
	time.Hour:   {name: "hour", layout: "2006年1月2日15点Z07:00"},
	oneDay:      {name: "day", layout: "2006-01-02 Z07:00"},
}

// unitOf returns the smallest unit in a text that parseTime has read, or 0 if the text names an instant.
func unitOf(text string) time.Duration {
	text, _ = cutOffset(strings.TrimPrefix(text, "YESTERDAY "))
	for _, layout := range slices.Concat(clockLayouts, dateLayouts) {
		_, err := time.Parse(layout, text)
		switch {
		case err != nil || strings.ContainsAny(text, ".,"):
		case strings.HasSuffix(layout, "05"):
			return time.Second
		case strings.Contains(layout, "4"):
			return time.Minute
		case strings.Contains(layout, "15"):
			return time.Hour
		default:
			return oneDay
		}
	}
	return 0
}

// portableWithUnit is Portable, but a minute stays a minute, and an instant an instant.
func (p Position) portableWithUnit(now time.Time) Position {
	at, err := p.Read(now)
	switch {
	case err != nil || at.Form != ByTime || at.Time.Nanosecond() > 0:
		return Position(p.Portable(now))
	case at.unit == 0:
		return Position(words.Stamp(at.Time))
	default:
		return Position(at.Time.Format(units[at.unit].layout))
	}
}

// changesWithin looks at the changes after event seq. It is only a pointer, so it ends at one that cannot be read.
func (c *Reader) changesWithin(p ParsedPosition, seq uint64) LaterChanges {
	var found LaterChanges
	if p.unit == 0 {
		return found
	}
	for e, err := range c.Log.Narrow("").Changes(seq+1, c.Head.Position.Seq) {
		if err != nil || !e.Time.Before(p.Time.Add(p.unit)) {
			break
		}
		if found.Count == mostLaterChanges {
			found.More = true
			break
		}
		if found.Count == 0 {
			found = LaterChanges{Unit: units[p.unit].name, First: e.Time.UTC()}
		}
		found.Count++
		found.Last = e.Time.UTC()
	}
	return found
}
