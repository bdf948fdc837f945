package monitor

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
)

// observation is what a Memory needs of one change. It keeps no tables alive.
type observation struct {
	event      event.Event
	lostTopics map[string]*health.LostTopics // of the groups that the event took out of the tables
}

// observe takes tables from before the event. They may be nil if the event took no group out.
func observe(e event.Event, before *projections.State) observation {
	o := observation{event: query.WithoutTopics(e)}
	o.event.Time = e.Time.Truncate(time.Millisecond) // as the event log has it
	for _, group := range health.Emptied(e) {
		if before == nil || before.Group(group) == nil {
			continue // it came and went within one batch
		}
		if o.lostTopics == nil {
			o.lostTopics = map[string]*health.LostTopics{}
		}
		o.lostTopics[group] = health.LostTopicsOf(before, group)
	}
	return o
}

func (o observation) into(memory *health.Memory) {
	memory.Observe(o.event)
	for group, lostTopics := range o.lostTopics {
		memory.KeepLostTopics(group, lostTopics)
	}
}
