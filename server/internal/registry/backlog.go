package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	maxBacklogBytes = 32 << 20
	// What an event costs in memory beyond its record.
	eventOverhead = 300
)

// backlog is what has been applied but not recorded. Past its bound it only counts, and one
// node.rebased stands for the rest.
type backlog struct {
	events   []event.Event
	bytes    int
	lost     int64
	lostFrom time.Time
	diverged bool // the event log holds an admin write that we refused
}

func (b *backlog) add(events ...event.Event) {
	var record []byte
	for _, e := range events {
		record = e.AppendRecord(record[:0])
		size := len(record) + eventOverhead
		if b.lost > 0 || b.bytes+size > maxBacklogBytes {
			b.lose(1, e.Time)
			continue
		}
		b.events = append(b.events, e)
		b.bytes += size
	}
}

func (b *backlog) lose(n int64, from time.Time) {
	if b.lost == 0 {
		b.lostFrom = from
	}
	b.lost += n
}

// join adds a later backlog to the end of this one.
func (b *backlog) join(later backlog) {
	b.add(later.events...)
	b.lose(later.lost, later.lostFrom)
}

// closing returns events that bring the event log up to head.
func (b *backlog) closing(head *projections.State, cause error) []event.Event {
	events := slices.Clone(b.events)
	if b.lost == 0 && !b.diverged {
		return events
	}
	gap := &event.Rebased{Reason: event.RebaseGap, Tables: *head.Tables()}
	if b.lost > 0 {
		gap.Since = b.lostFrom
		gap.Lost = b.lost
		gap.Detail = fmt.Sprintf("%d events were not recorded: %v", b.lost, cause)
	} else {
		gap.Detail = fmt.Sprintf("undoes an admin write that was refused but reached the disk later: %v", cause)
	}
	return append(events, event.Event{Time: time.Now(), Data: gap})
}
