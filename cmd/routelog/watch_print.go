package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/history"
)

func printUpdates(out *output.Printer, b feed.Batch, asJSON bool) {
	for _, u := range b.Updates {
		if asJSON {
			out.JSONLine(u)
			continue
		}
		cause := strings.TrimSpace(fmt.Sprint(u.Cause.Kind, " ", u.Cause.Broker, " ", u.Cause.Addr)) + sentBy(u.Caller)
		if b.Whole {
			cause = "current"
		}
		out.Linef("%s  %d  %-7s  %s  (%s)%s", output.Time(u.Time), u.Seq, u.Change, u.Topic, cause, queuesNow(u))
	}
}

// sentBy names the caller of an admin write, and is empty for any other event.
func sentBy(c event.Caller) string {
	if c == (event.Caller{}) {
		return ""
	}
	// The feed does not carry the payload, and any admin write has its sender named in the same way.
	write := event.Event{Caller: c, Data: new(event.Drained)}
	return ", by " + history.Event{Event: write}.Sender()
}

// queuesNow shows what has become of the groups that changed.
func queuesNow(u feed.Update) string {
	const most = 4
	if u.Route == nil {
		return ""
	}
	var text strings.Builder
	for _, group := range u.Groups[:min(len(u.Groups), most)] {
		var queues string
		for _, q := range u.Route.QueueDatas {
			if q.BrokerName == group {
				queues = fmt.Sprintf("r%d w%d perm %d", q.Read, q.Write, q.Perm)
			}
		}
		fmt.Fprintf(&text, "  %s: %s", group, cmp.Or(queues, "gone"))
	}
	if len(u.Groups) > most {
		fmt.Fprintf(&text, "  and %d more", len(u.Groups)-most)
	}
	return text.String()
}

// markLine is a mark as watch prints it in JSON.
type markLine struct {
	feed.Header
	Mark   feed.Mark    `json:"mark"`
	Caller event.Caller `json:"caller,omitzero"`
}

func printMarks(out *output.Printer, b feed.Batch, asJSON bool) {
	at := b.Position.Header
	for _, m := range b.Marks {
		if asJSON {
			out.JSONLine(markLine{Header: at, Mark: m, Caller: b.Caller})
			continue
		}
		out.Linef("%s  %d  %-7s  %s  (%s%s)",
			output.Time(at.Time), at.Seq, "broker", m.Broker, describeMark(m), sentBy(b.Caller))
	}
}

func describeMark(m feed.Mark) string {
	if m.Empty() {
		return "not suspect, drained or borrowed any more"
	}
	var parts []string
	if s := m.Suspicion; s != nil {
		text := fmt.Sprintf("%s is suspect: %s", s.Broker.Addr, s.Cause)
		if s.Restraint != "" {
			text += fmt.Sprintf(", and no route changes (%s)", s.Restraint)
		}
		parts = append(parts, text)
	}
	if d := m.Drain; d != nil {
		parts = append(parts, strings.TrimSuffix("drained: "+d.Reason, ": "))
	}
	for _, addr := range slices.Sorted(maps.Keys(m.Lenders)) {
		parts = append(parts, addr+" is borrowed from "+m.Lenders[addr])
	}
	return strings.Join(parts, "; ")
}
