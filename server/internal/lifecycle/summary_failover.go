package lifecycle

import (
	"fmt"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

// This file puts suspicions and drains into words, for events and for differences.

const MostMastersFail = "more than half of its cluster's masters fail their probes, so the fault may be this node's"

func summarizeSuspicion(d *event.Suspected) string {
	opening := fmt.Sprintf("%s is suspect after %s (%s)", words.Broker(d.Broker), words.Lasting(words.Millis(d.SilentMillis)), d.Cause)
	if d.Revised {
		opening = words.Broker(d.Broker) + " is still suspect"
	}
	parts := []string{opening}

	var taken, givenBack []string
	for _, w := range d.Topics.Writes {
		if w.Entry.Withheld {
			taken = append(taken, w.Topics...)
		} else {
			givenBack = append(givenBack, w.Topics...)
		}
	}
	if len(taken) > 0 {
		parts = append(parts, "taken out of writes for "+words.Some(taken))
	}
	if len(givenBack) > 0 {
		parts = append(parts, "gave back writes of "+words.Some(givenBack))
	}

	switch {
	case d.Restraint == event.RestraintObserve:
		parts = append(parts, "only observed: --failover on would take it out of writes for "+words.Count(d.Withheld,
			"topic"))
	case d.Restraint == event.RestraintMajority:
		return strings.Join(append(parts, "no route changes: "+MostMastersFail), "; ")
	case d.Revised || len(taken) == 0:
		parts = append(parts, "out of writes on "+words.Count(d.Withheld, "topic"))
	}
	if d.LastWritable > 0 {
		parts = append(parts, "left as the last writable broker of "+words.Count(d.LastWritable, "topic"))
	}
	if d.Ordered > 0 {
		parts = append(parts, "left writable on "+words.Count(d.Ordered, "ordered or exempt topic"))
	}
	return strings.Join(parts, "; ")
}

func summarizeClearing(d *event.Cleared) string {
	text := words.Broker(d.Broker) + " is no longer suspect: it answers its probes again"
	if d.Reason == event.ClearUnprobed {
		text = words.Broker(d.Broker) + " is no longer suspect: this node has stopped probing it"
	}
	if d.Topics > 0 {
		text += "; gave back writes of " + words.Count(d.Topics, "topic")
	}
	return text
}

func summarizeDrain(d *event.Drained) string {
	text := fmt.Sprintf("drained %s on %s", words.Clip(d.Group), words.Count(d.Topics, "topic"))
	if d.Forced {
		text += ", with --force"
	}
	if d.By != "" {
		text += "; by " + words.Clip(d.By)
	}
	if d.Reason != "" {
		text += "; reason: " + d.Reason
	}
	return text
}

func summarizeUndrain(d *event.Undrained) string {
	text := fmt.Sprintf("undrained %s on %s", words.Clip(d.Group), words.Count(d.Topics, "topic"))
	if d.ReadOnly {
		text += ", which stay read-only until it has a master"
	}
	if d.By != "" {
		text += "; by " + words.Clip(d.By)
	}
	return text
}

func DescribeSuspicion(s event.Suspicion) string {
	text := fmt.Sprintf("suspect (%s)", s.Cause)
	switch s.Restraint {
	case event.RestraintObserve:
		text += ", only observed"
	case event.RestraintMajority:
		text += ", as are most masters of its cluster"
	}
	return text
}

func DescribeDrain(d event.Drain) string {
	text := "drained"
	if d.By != "" {
		text += " by " + d.By
	}
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return text
}
