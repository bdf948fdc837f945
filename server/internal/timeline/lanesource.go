package timeline

import (
	"slices"
	"sync/atomic"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

// A timeline reads back from its end for at most this many events, and this much effort. The effort is
// enough for 200 groups that join with 100,000 topics each.
const (
	maxTimelineEvents = 5000
	maxTimelineWork   = 20_000_000
)

// laneSource is what a timeline's lanes are drawn from. It holds no topics, and is never changed.
type laneSource struct {
	start   query.Moment
	brokers *projections.State // at start
	events  []query.Event      // after start, oldest first: those that concern a whole group or the node
}

// laneCache keeps what the last timeline read. A console asks for its timeline after every change, and most
// changes concern only topics.
type laneCache struct {
	last     atomic.Pointer[laneSource]
	silences atomic.Pointer[silenceScan]
}

// laneSourceFor returns the source of a timeline of the events from to to. It reads as far back as the
// limits allow, wherever the timeline begins, so that every zoom agrees on when and why a role began.
func (c *reader) laneSourceFor(from, to uint64) (*laneSource, error) {
	if source := c.cachedLaneSource(to); source != nil {
		return source, nil
	}
	source, err := c.readLaneSource(c.First(), to)
	if err != nil {
		// Damage or a trim before the timeline begins must not hide the timeline itself.
		return c.readLaneSource(from, to)
	}
	c.lanes.last.Store(source)
	return source, nil
}

// cachedLaneSource returns the last source if reading back from event to would give the same, or else nil.
func (c *reader) cachedLaneSource(to uint64) *laneSource {
	source := c.lanes.last.Load()
	if source == nil || len(source.events) == 0 || source.start.Seq+1 < c.First() {
		return nil
	}
	newest := source.events[len(source.events)-1].Seq
	if newest > to {
		return nil
	}
	for e, err := range c.Log.Narrow("").Tagged(newest+1, to, eventlog.AnyGroupTag, eventlog.NodeTag) {
		if err != nil || e.Seq > newest {
			return nil
		}
	}
	return source
}

// readLaneSource reads back from event to until it reaches event from, or a limit.
func (c *reader) readLaneSource(from, to uint64) (*laneSource, error) {
	var events []query.Event
	work := 0
	for e, err := range c.Paced(c.Log.Narrow("").TaggedBackward(from, to, eventlog.AnyGroupTag, eventlog.NodeTag)) {
		if err != nil {
			return nil, err
		}
		if len(events) == maxTimelineEvents || work > maxTimelineWork {
			from = e.Seq + 1
			break
		}
		work += query.NarrowedEffort(e)
		events = append(events, query.Event{Event: query.WithoutTopics(e), Summary: lifecycle.Summarize(e)})
	}
	slices.Reverse(events)

	start, err := c.MomentBefore(from)
	if err != nil {
		return nil, err
	}
	state, err := c.TopicStateAt(start.Seq, "")
	if err != nil {
		return nil, err
	}
	return &laneSource{start: start, brokers: onlyBrokers(state), events: events}, nil
}

// onlyBrokers returns the tables without their topics.
func onlyBrokers(state *projections.State) *projections.State {
	tables := &event.Tables{
		Brokers:    slices.Collect(state.Brokers()),
		Suspicions: slices.Collect(state.Suspicions()),
		Drains:     slices.Collect(state.Drains()),
		Contests:   slices.Collect(state.Contests()),
	}
	for g := range state.Groups() {
		tables.Groups = append(tables.Groups, g.Group)
	}
	return projections.Restore(tables)
}
