// Package words writes the pieces of sentences that explanations and findings share.
package words

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/routelog/routelog/eventlog/event"
)

// Broker names a broker: broker-a/0 (10.0.0.1:10911).
func Broker(b event.Broker) string { return fmt.Sprintf("%s/%d (%s)", b.Name, b.ID, b.Addr) }

// NameWithID names a broker without its address: broker-a/0.
func NameWithID(b event.Broker) string { return fmt.Sprintf("%s/%d", b.Name, b.ID) }

// Count writes a number and its noun: 1 topic, 2 topics.
func Count[N int | int32 | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

// Some lists the first few names.
func Some(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return english.WordSeries(names, "and")
}

// Clip shortens text that a caller chose, such as a KV value.
func Clip(text string) string {
	const most = 80
	short := fmt.Sprintf("%.*s", most, text)
	if short != text {
		return short + "..."
	}
	return text
}

// Lasting writes a duration in at most two units, the way an age is typed.
func Lasting(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour:
		d = d.Round(time.Second)
	case d < day:
		d = d.Round(time.Minute)
	default:
		d = d.Round(time.Hour)
	}
	text := ""
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if d >= unit {
			text += fmt.Sprintf("%d%c", d/unit, "dhms"[i])
			d %= unit
		}
	}
	return text
}
