package publisher

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/routes"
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

	// rough is exact with the skipped events' changes to how groups look, but not to queue entries.
	rough *projections.State
	stale map[string]bool // the groups whose entries in rough are out of date
	gone  map[string]bool // the stale groups that have left, though rough still has them
}

func newFollower(log *eventlog.Log, from, head snapshots.Image) *follower {
	return &follower{
		log:   log,
		head:  head,
		exact: from,
		rough: from.State,
		stale: map[string]bool{},
		gone:  map[string]bool{},
	}
}

// next returns what the next event did to routes. heard says whether anybody wants a topic's route message,
// and is nil if nobody wants any. If none is wanted, the result may have only its Delta.
func (f *follower) next(e event.Event, heard func(topic string) bool) (*diff, error) {
	if e.Quiet() {
		if !f.skipped {
			f.exact.Position = eventlog.PositionOf(e)
		}
		return &diff{}, nil
	}
	if s, ok := f.shortcut(e); ok && !f.needsTables(s, heard) {
		f.skip(s)
		if !isEmpty(&s.delta) {
			s.delta.Causes = causes(e)
		}
		return &diff{Delta: s.delta}, nil
	}
	return f.apply(e)
}

// apply goes the long way, through the true tables before and after the event.
func (f *follower) apply(e event.Event) (*diff, error) {
	before, err := f.catchUp(e.Seq - 1)
	if err != nil {
		return nil, err
	}
	after := f.head.State
	if e.Seq != f.head.Position.Seq {
		after = projections.Apply(before, e)
	}
	*f = *newFollower(f.log, snapshots.Image{State: after, Position: eventlog.PositionOf(e)}, f.head)
	return diffEvent(before, after, e), nil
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

// shortcut is what an event did to one group, found without the true tables.
type shortcut struct {
	group string
	delta feed.Delta
	rough *projections.State // after the event
	wrote bool               // the group's entries changed, perhaps in a way that no route shows
	left  bool               // the group is gone
}

func (f *follower) skip(s shortcut) {
	f.skipped = true
	f.rough = s.rough
	if s.wrote {
		f.stale[s.group] = true
	}
	if s.left {
		f.gone[s.group] = true
	}
}

// shortcut reports false for an event that it cannot judge.
func (f *follower) shortcut(e event.Event) (shortcut, bool) {
	switch d := e.Data.(type) {
	case *event.Registered:
		if len(d.Replaced) > 0 || len(d.Topics.Removed) > 0 || len(d.Topics.Mappings) > 0 {
			return shortcut{}, false
		}
		return f.edit(d.Broker.Name, f.withBroker(*d), d.Topics.Writes)
	case *event.TopicAdded:
		if len(d.Topics.Writes) != 1 {
			return shortcut{}, false
		}
		return f.edit(d.Topics.Writes[0].Entry.Group, f.rough, d.Topics.Writes)
	case *event.Unregistered, *event.Expired, *event.Closed:
		return f.removal(e)
	case *event.Heartbeat, *event.Refused, *event.Stopped:
		return shortcut{rough: f.rough}, true // these change no route
	case *event.TopicRemoved, *event.Retracted, *event.WriteWiped, *event.WriteAdded,
		*event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started, *event.Rebased:
		// These are rare, and do not come in storms.
	}
	return shortcut{}, false
}

// withBroker returns rough with what a registration did to its broker, as far as routes show that.
func (f *follower) withBroker(r event.Registered) *projections.State {
	live, _ := f.rough.BrokerNamed(r.Broker.Cluster, r.Broker.Addr, r.Broker.Name)
	sameFilters := r.Lease == nil || slices.Equal(r.Lease.FilterServers, live.FilterServers)
	if r.Group == nil && !r.Joined && sameFilters {
		return f.rough
	}
	r.Topics = event.TopicChange{}
	return projections.Apply(f.rough, event.Event{Data: &r})
}

func (f *follower) removal(e event.Event) (shortcut, bool) {
	removals := e.Removals()
	if len(removals) == 0 {
		return shortcut{rough: f.rough}, true
	}
	r := removals[0]
	switch {
	case len(removals) > 1:
		return shortcut{}, false
	case r.Last:
		return f.departure(r.Broker.Name)
	case r.ReadOnly:
		return shortcut{}, false
	}
	return f.edit(r.Broker.Name, projections.Apply(f.rough, e), nil)
}

// departure is a group leaving with all its entries.
func (f *follower) departure(group string) (shortcut, bool) {
	g := f.rough.Group(group)
	if g == nil || f.stale[group] || len(f.rough.Mapped(group)) > 0 {
		return shortcut{}, false
	}
	s := shortcut{group: group, rough: f.rough, wrote: true, left: true}
	s.delta.Groups = []feed.Group{goneGroup(group)}
	if g.TopicCount() > 0 {
		topics := slices.AppendSeq(make([]string, 0, g.TopicCount()), g.Topics())
		s.delta.Queues = []feed.Queues{{Topics: topics, Removed: []string{group}}}
	}
	return s, true
}

// edit is a group whose brokers are now those in rough, and which got some entries.
func (f *follower) edit(group string, rough *projections.State, writes []event.Write) (shortcut, bool) {
	wrote := len(writes) > 0
	if f.gone[group] || wrote && f.stale[group] {
		return shortcut{}, false
	}
	s := shortcut{group: group, rough: rough, wrote: wrote}
	if rough != f.rough && !sameGroup(groupOf(f.rough, group), groupOf(rough, group)) {
		s.delta.Groups = []feed.Group{groupOf(rough, group)}
	}
	s.delta.Queues = f.queues(group, writes)
	return s, true
}

// queues returns those of a group's writes that show in routes, just as a diff would list them.
func (f *follower) queues(group string, writes []event.Write) []feed.Queues {
	var shown []event.Write
	for _, w := range writes {
		if f.rough.Group(group).TopicCount() > 0 {
			w.Topics = slices.DeleteFunc(slices.Clone(w.Topics), func(topic string) bool {
				old, had := f.rough.Entries(topic).Find(group)
				return had && routes.QueueData(old) == routes.QueueData(w.Entry)
			})
		}
		if len(w.Topics) > 0 {
			shown = append(shown, w)
		}
	}
	slices.SortFunc(shown, func(a, b event.Write) int { return strings.Compare(a.Topics[0], b.Topics[0]) })

	var b bundles
	for _, w := range shown {
		bundle := b.of([]queueEdit{{entry: routes.QueueData(w.Entry)}})
		if bundle.topics == nil {
			bundle.topics = w.Topics
		} else { // two entries that look the same in a route
			bundle.topics = slices.Concat(bundle.topics, w.Topics)
			slices.Sort(bundle.topics)
		}
	}
	return b.queues()
}

// needsTables reports whether a shortcut would leave out a route message, or a change of a topic's extras.
func (f *follower) needsTables(s shortcut, heard func(topic string) bool) bool {
	extras := mayHaveExtras(f.rough)
	for _, q := range s.delta.Queues {
		if heard != nil && slices.ContainsFunc(q.Topics, heard) {
			return true
		}
		if extras && slices.ContainsFunc(q.Topics, func(topic string) bool { return f.mayChangeExtras(topic, s.group) }) {
			return true
		}
	}
	if heard == nil || len(s.delta.Groups) == 0 || s.left {
		return false
	}
	// The group's brokers show in the routes of all its topics.
	if f.stale[s.group] {
		return true
	}
	for topic := range f.rough.Group(s.group).Topics() {
		if heard(topic) {
			return true
		}
	}
	return false
}

// mayChangeExtras reports whether a topic has extras, and its route may come or go with one group's entry.
func (f *follower) mayChangeExtras(topic, group string) bool {
	if f.rough.SharesRoute(topic) {
		return false
	}
	for e := range f.rough.Entries(topic).All() {
		if e.Group != group && !f.gone[e.Group] {
			return false
		}
	}
	return true
}

func mayHaveExtras(s *projections.State) bool {
	for range s.AllMappings() {
		return true
	}
	return s.Switches().OrderMessageEnable
}
