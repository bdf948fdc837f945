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
	"github.com/routelog/routelog/server/internal/lifecycle"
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
	maxStateReuse   = 20_000  // events to pass before it is cheaper to load a snapshot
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
		names += weight(e)
		events = append(events, r.forMemory(ctx, e))
		next = e.Seq - 1
	}

	tags := r.tags()
	if len(tags) == 0 || next == 0 {
		return events, nil
	}
	for e, err := range r.paced(ctx, log.Narrow("").TaggedBackward(0, next, tags...)) {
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

// readLosses reads what each event took from topics, in the tables just before it.
func (r Recall) readLosses(ctx context.Context, memory *health.Memory) error {
	log := r.Store.Log()
	from, err := log.SeqAt(r.Now.Add(-r.ForgetAfter))
	if errors.Is(err, eventlog.ErrTrimmed) {
		from = log.First().Seq - 1
	} else if err != nil {
		return err
	}

	var past pastTables
	for narrow, err := range r.paced(ctx, log.Narrow("").Changes(from+1, r.Seq)) {
		if err != nil {
			return err
		}
		if !lifecycle.MayTake(narrow) {
			continue
		}
		e, err := log.Event(narrow.Seq)
		if err == nil {
			err = past.advance(ctx, r, e.Seq-1)
		}
		if errors.Is(err, eventlog.ErrTrimmed) || errors.Is(err, errNoRoom) {
			continue // a broker is reported as lost, but its topics are not named
		}
		if err != nil {
			return err
		}

		taken := lifecycle.TakenBy(past.state, e)
		if len(taken.Losses) > 0 {
			memory.Settle(past.state)
		}
		memory.Lose(taken)
	}
	return nil
}

var errNoRoom = errors.New("too little memory for the tables of an earlier position")

// pastTables moves forward through the event log. Its tables are not exact about when each broker was last heard.
type pastTables struct {
	state *projections.State // nil before the first reading
	seq   uint64
}

func (p *pastTables) advance(ctx context.Context, r Recall, seq uint64) error {
	if p.state != nil && seq-p.seq <= maxStateReuse {
		for e, err := range r.paced(ctx, r.Store.Log().Changes(p.seq+1, seq)) {
			if err != nil {
				return err
			}
			p.state = projections.Apply(p.state, e)
		}
		p.seq = seq
		return nil
	}

	if !snapshots.FitsPastTables() {
		return errNoRoom
	}
	image, err := r.Store.At(ctx, seq)
	if err != nil {
		return err
	}
	*p = pastTables{state: image.State, seq: seq}
	return nil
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
		ofGroup := r.Store.Log().Narrow("").TaggedBackward(0, r.Seq, eventlog.GroupTag(live.Name))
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

// weight returns what it cost to read an event, in topic names.
func weight(e event.Event) int {
	const record = 20
	total := record
	if d, ok := e.Data.(*event.Registered); ok {
		for _, w := range d.Topics.Writes {
			total += len(w.Topics)
		}
	}
	return total
}
