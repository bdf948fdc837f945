package words

import (
	"fmt"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/routes"
)

// Millis converts a number of milliseconds, as events hold them.
func Millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000-07:00") }

func DescribeQueues(q event.Queues) string {
	text := fmt.Sprintf("%d read, %d write, perm %d", q.Read, q.Write, q.Perm)
	if q.SysFlag != 0 {
		text += fmt.Sprintf(", sysFlag %d", q.SysFlag)
	}
	if q.Ordered {
		text += ", ordered"
	}
	if q.Order == event.OrderOn {
		text += ", order=true"
	}
	if q.Attributes != "" && q.Attributes != "{}" {
		text += ", attributes " + q.Attributes
	}
	return text
}

func DescribeGroup(g event.Group) string {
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

// DescribeMapping writes each queue as its number in the topic, and its number on the broker.
func DescribeMapping(m event.Mapping) string {
	var queues []string
	for _, q := range m.Queues {
		queues = append(queues, fmt.Sprintf("%d=%d", q.Logical, q.Physical))
	}
	text := fmt.Sprintf("epoch %d, %d of %s", m.Epoch, len(m.Queues), Count(m.TotalQueues, "queue"))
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

// Served returns an entry's queues as clients see them.
func Served(e event.Entry) event.Queues {
	q := e.Reported
	q.Perm = routes.QueueData(e).Perm
	return q
}

// Sender names who sent the request behind an event.
func Sender(e event.Event) string {
	switch c := e.Caller; {
	case e.Imported():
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

// LongestTopicName is the most that RocketMQ's clients and brokers accept.
const LongestTopicName = 127

// TopicNameFault is a sentence that says why RocketMQ does not allow a topic's name, or is empty.
func TopicNameFault(topic string) string {
	for _, r := range topic {
		isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		isDigit := '0' <= r && r <= '9'
		if !isLetter && !isDigit && !strings.ContainsRune("%|_-", r) {
			return fmt.Sprintf("RocketMQ allows no %q in a topic's name: only a-z, A-Z, 0-9, %%, |, _ and -.",
				string(r))
		}
	}
	if len(topic) > LongestTopicName {
		return fmt.Sprintf("RocketMQ allows %d characters in a topic's name, and this name has %d.",
			LongestTopicName, len(topic))
	}
	return ""
}
