package publisher

import (
	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/snapshots"
)

// catchUpBatch is how many events are held in memory to be applied together.
const catchUpBatch = 64

// follower walks the events between two heads of the store, and says what each did to routes.
//
// The tables between those events are gone, and to build them again would repeat the writer's work. That is
// seldom needed. Most events are about one group, and what they did follows from the event and from that
// group's earlier entries. The follower skips such an event: it notes that the group's entries are stale, and
// catches up only when an event needs the true tables.
type follower struct {
	log  *eventlog.Log
	head snapshots.Image // where the walk ends

	exact   snapshots.Image // the true tables, before any skipped event
	skipped bool            // an event has been skipped since exact

	// partial is exact with the skipped events' changes to groups and their marks, but not to queue entries.
	partial *projections.State
	stale   map[string]bool // the groups whose entries in partial are out of date
	gone    map[string]bool // the stale groups that have left, though partial still has them
}

func newFollower(log *eventlog.Log, from, head snapshots.Image) *follower {
	return &follower{
		log:     log,
		head:    head,
		exact:   from,
		partial: from.State,
		stale:   map[string]bool{},
		gone:    map[string]bool{},
	}
}

// next returns what the next event did to routes. heard says whether anybody wants a topic's route message,
// and is nil if nobody wants any. The result's Delta is whole, but its topics may be only those that are heard.
func (f *follower) next(e event.Event, heard func(topic string) bool) (*diff, error) {
	if e.Quiet() {
		if !f.skipped {
			f.exact.Position = eventlog.PositionOf(e)
		}
		return &diff{}, nil
	}
	s, ok := f.shortcut(e)
	if !ok || f.mayChangeExtras(s) || heard != nil && !f.knowsTopics(s) {
		before, after, err := f.apply(e)
		if err != nil {
			return nil, err
		}
		return diffEvent(before, after, e), nil
	}

	d := &diff{}
	if topics := f.heardTopics(s, heard); len(topics) == 0 {
		f.skip(s)
	} else {
		before, after, err := f.apply(e)
		if err != nil {
			return nil, err
		}
		d = diffTopics(before, after, []string{s.group}, topics)
	}
	d.Delta = s.delta
	d.attribute(e)
	return d, nil
}

// apply returns the true tables before and after an event, and goes on from there.
func (f *follower) apply(e event.Event) (before, after *projections.State, err error) {
	before, err = f.catchUp(e.Seq - 1)
	if err != nil {
		return nil, nil, err
	}
	after = f.head.State
	if e.Seq != f.head.Position.Seq {
		after = projections.Apply(before, e)
	}
	*f = *newFollower(f.log, snapshots.Image{State: after, Position: eventlog.PositionOf(e)}, f.head)
	return before, after, nil
}

// catchUp returns the true tables after an event. It reads the skipped events again, since to keep them
// would cost memory in every storm.
func (f *follower) catchUp(seq uint64) (*projections.State, error) {
	state := f.exact.State
	if !f.skipped {
		return state, nil
	}
	var batch []event.Event
	for e, err := range f.log.Changes(f.exact.Position.Seq+1, seq) {
		if err != nil {
			return nil, err
		}
		batch = append(batch, e)
		if len(batch) == catchUpBatch {
			state = projections.Apply(state, batch...)
			batch = batch[:0]
		}
	}
	return projections.Apply(state, batch...), nil
}
