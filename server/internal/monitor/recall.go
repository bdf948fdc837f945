package monitor

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/snapshots"
)

// recentChanges is how far back every change is read. It shows a trouble that was last seen
// health.RecentFor ago, and whether it had by then gone on for that long.
const recentChanges = 3 * health.RecentFor

// Bounds on what one Recall reads.
const (
	maxRecentNames  = 500_000 // topic names, among the recent changes
	maxGroupEvents  = 200_000 // joins, removals and wipes
	maxTopicLookups = 16      // of old joins, for one topic's route
)

// Recall reads from the event log what a Memory would hold if it had observed the events.
type Recall struct {
	Store       *snapshots.Store
	Seq         uint64             // the last event to read
	State       *projections.State // just after that event
	Now         time.Time
	ForgetAfter time.Duration

	Topic      string       // if it is set, read only what bears on this topic's route
	SkipTopics bool         // do not find out which topics the groups have lost
	Pace       func() error // called between events; may be nil
}

// Read returns a Memory even with an error. It then holds what could be read, and says what it lacks.
// History that retention has trimmed is no error.
func (r Recall) Read(ctx context.Context) (*health.Memory, error) {
	memory := health.NewMemory()
	events, err := r.events(ctx)
	for _, e := range slices.Backward(events) {
		memory.Observe(e)
	}
	reached := r.Now
	if len(events) > 0 {
		reached = events[len(events)-1].Time
	}
	if len(events) >= maxGroupEvents {
		memory.Missed(reached, "too many brokers have come and gone since")
	}
	if err == nil && r.Topic == "" && !r.SkipTopics {
		err = r.readLosses(ctx, memory)
	}
	if err == nil {
		err = r.readArrivals(ctx, memory)
	}
	if err != nil {
		memory.Missed(reached, err.Error())
	}
	return memory, err
}

// events returns what a Memory needs, newest first and without topics: every change of the last moments,
// and before them the events that concern a whole group.
func (r Recall) events(ctx context.Context) ([]event.Event, error) {
	log := r.Store.Log()
	var events []event.Event
	next := r.Seq
	names := 0
	for e, err := range r.paced(ctx, log.ChangesBackward(0, r.Seq)) {
		if err != nil {
			return events, err
		}
		// An ID's time never runs backwards, as an event's own time can.
		if r.Now.Sub(e.ID.Timestamp()) > recentChanges || names > maxRecentNames {
			break
		}
		names += query.Effort(e)
		events = append(events, r.forMemory(ctx, e))
		next = e.Seq - 1
	}

	tags := r.tags()
	if len(tags) == 0 || next == 0 {
		return events, nil
	}
	for e, err := range r.paced(ctx, log.Skim().WithoutNames().TaggedBackward(0, next, tags...)) {
		if err != nil {
			return events, err
		}
		if r.Now.Sub(e.ID.Timestamp()) > r.ForgetAfter || len(events) >= maxGroupEvents {
			break
		}
		events = append(events, r.forMemory(ctx, e))
	}
	return events, nil
}

// forMemory returns an event as a Memory needs it.
func (r Recall) forMemory(ctx context.Context, e event.Event) event.Event {
	e, _ = query.WithLastHeard(ctx, r.Store, e) // without that time, the departure is still reported
	return query.WithoutTopics(e)
}

// tags says which of the older events matter. For a plain topic those are only about its masterless groups.
func (r Recall) tags() []eventlog.Tag {
	_, ordered := r.State.Value(projections.OrderNamespace, r.Topic)
	all := []eventlog.Tag{eventlog.AnyGroupTag, eventlog.NodeTag}
	if r.Topic == "" || ordered || len(r.State.Mappings(r.Topic)) > 0 {
		return all
	}
	var tags []eventlog.Tag
	for e := range r.State.Entries(r.Topic).All() {
		if _, ok := r.State.Group(e.Group).Member(event.MasterID); !ok {
			tags = append(tags, eventlog.GroupTag(e.Group))
		}
	}
	if len(tags) > maxTopicLookups {
		return all
	}
	return tags
}

// readArrivals looks further back for the joins that a rule depends on.
func (r Recall) readArrivals(ctx context.Context, memory *health.Memory) error {
	row := r.State.Entries(r.Topic)
	lookups := 0
	for live := range r.State.Brokers() {
		_, inRoute := row.Find(live.Name)
		if !memory.NeedsArrival(live.Broker) || r.Topic != "" && (!inRoute || lookups == maxTopicLookups) {
			continue
		}
		lookups++
		ofGroup := r.Store.Log().Skim().WithoutNames().TaggedBackward(0, r.Seq, eventlog.GroupTag(live.Name))
		for e, err := range r.paced(ctx, ofGroup) {
			if err != nil {
				return err
			}
			if d, ok := e.Data.(*event.Registered); ok && d.Joined && d.Broker == live.Broker {
				memory.Arrived(live.Broker, e)
				break
			}
		}
	}
	return nil
}

// paced ends with an error if the caller leaves, and without one where retention has overtaken it.
func (r Recall) paced(ctx context.Context, events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if r.Seq == 0 {
			return
		}
		for e, err := range events {
			if errors.Is(err, eventlog.ErrTrimmed) {
				return
			}
			if err == nil {
				err = ctx.Err()
			}
			if err == nil && r.Pace != nil {
				err = r.Pace()
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}
