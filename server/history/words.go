package history

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/routelog/routelog/eventlog/event"
)

// problem is an error that matches ErrInvalid or ErrOutOfRange without repeating its words.
type problem struct {
	kind error
	text string
}

func (p problem) Error() string { return p.text }
func (p problem) Unwrap() error { return p.kind }

func invalid(format string, args ...any) error {
	return problem{ErrInvalid, fmt.Sprintf(format, args...)}
}

func label(b event.Broker) string { return fmt.Sprintf("%s/%d (%s)", b.Name, b.ID, b.Addr) }

func count[N int | int32 | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

// some lists the first few names.
func some(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return english.WordSeries(names, "and")
}

// clip shortens text that a caller chose, such as a KV value.
func clip(text string) string {
	const most = 80
	if short := fmt.Sprintf("%.*s", most, text); short != text {
		return short + "..."
	}
	return text
}

// lasting writes a duration in at most two units, the way an age is typed.
func lasting(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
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
			text, d = text+fmt.Sprintf("%d%c", d/unit, "dhms"[i]), d%unit
		}
	}
	return text
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000-07:00") }

func describeQueues(q event.Queues) string {
	text := fmt.Sprintf("%d read, %d write, perm %d", q.Read, q.Write, q.Perm)
	if q.SysFlag != 0 {
		text += fmt.Sprintf(", sysFlag %d", q.SysFlag)
	}
	return text
}

// served returns an entry's queues as clients see them.
func served(e event.Entry) event.Queues {
	q := e.Reported
	q.Perm = e.Perm
	return q
}

// sender names who sent the request behind an event.
func sender(e event.Event) string {
	switch c := e.Caller; {
	case c.Addr == "":
		return "this node"
	case c.Identity == "":
		return c.Addr
	case c.Verified:
		return c.Identity + " at " + c.Addr
	default:
		return c.Identity + " (unverified) at " + c.Addr
	}
}

// Sender names who sent the request behind the event, and says if their identity is only claimed.
func (e Event) Sender() string { return sender(e.Event) }
