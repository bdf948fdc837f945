package history

import (
	"fmt"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/words"
)

// problem is an error that matches ErrInvalid or ErrOutOfRange without repeating its words.
type problem struct {
	kind error
	text string
}

func (p problem) Error() string { return p.text }
func (p problem) Unwrap() error { return p.kind }

func invalid(format string, args ...any) error {
	return problem{kind: ErrInvalid, text: fmt.Sprintf(format, args...)}
}

// Short names for the words that explanations share with findings.
var (
	label   = words.Broker
	some    = words.Some
	clip    = words.Clip
	lasting = words.Lasting
)

func count[N int | int32 | int64](n N, noun string) string { return words.Count(n, noun) }

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000-07:00") }

func describeQueues(q event.Queues) string {
	text := fmt.Sprintf("%d read, %d write, perm %d", q.Read, q.Write, q.Perm)
	if q.SysFlag != 0 {
		text += fmt.Sprintf(", sysFlag %d", q.SysFlag)
	}
	if q.Ordered {
		text += ", ordered"
	}
	return text
}

func describeGroup(g event.Group) string {
	text := "in " + strings.Join(g.Clusters, ", ")
	if len(g.Clusters) > 1 {
		text += ", shown as in " + g.Cluster
	}
	if g.Zone != "" {
		text += ", zone " + g.Zone
	}
	if g.ActingMaster {
		text += ", acting master"
	}
	return text
}

// describeMapping writes each queue as its number in the topic, and its number on the broker.
func describeMapping(m event.Mapping) string {
	var queues []string
	for _, q := range m.Queues {
		queues = append(queues, fmt.Sprintf("%d=%d", q.Logical, q.Physical))
	}
	text := fmt.Sprintf("epoch %d, %d of %s", m.Epoch, len(m.Queues), count(m.TotalQueues, "queue"))
	if len(queues) > 0 {
		text += " (" + strings.Join(queues, " ") + ")"
	}
	if m.Scope != "" {
		text += ", scope " + m.Scope
	}
	if m.Dirty {
		text += ", dirty"
	}
	return text
}

// served returns an entry's queues as clients see them.
func served(e event.Entry) event.Queues {
	q := routes.QueueData(e)
	return event.Queues{Read: q.Read, Write: q.Write, Perm: q.Perm, SysFlag: q.SysFlag, Ordered: e.Reported.Ordered}
}

// sender names who sent the request behind an event.
func sender(e event.Event) string {
	switch c := e.Caller; {
	case imported(e):
		return "routelog import"
	case e.Kind() == event.KindNodeRestored:
		return "routelog restore"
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
