package monitor

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

// observation is what a Memory needs of one change. It keeps no tables alive.
type observation struct {
	event event.Event
	taken lifecycle.Taken
}

// observe takes tables from before the event. They may be nil if the event takes nothing from topics.
func observe(e event.Event, before *projections.State) observation {
	e.Time = e.Time.Truncate(time.Millisecond) // as the event log has it
	o := observation{event: query.WithoutTopics(e)}
	if before != nil {
		o.taken = lifecycle.TakenBy(before, e)
	}
	return o
}

func (o observation) into(memory *health.Memory) {
	memory.Observe(o.event)
	memory.Lose(o.taken)
}
