package explain

import (
	"cmp"
	"slices"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

// How far explain looks back. Its cost follows the topic's own latest events, not the event log's length.
const (
	latestEvents = 10 // that it lists, besides those that wrote the route's entries
	lookBack     = 16 // events that name the topic, besides one for each group in the route
	// maxLookBackNames bounds the topic names in the registrations that it reads beyond the first lookBack.
	maxLookBackNames = 5_000_000
)

// story is what lately happened to a topic. Its events are narrowed to the topic.
type story struct {
	events       []event.Event          // in order
	lastChanges  map[string]entryChange // by group: the last thing that happened to its entry, if that was remarkable
	seen         bool                   // the topic had a route at some time
	lacksOrigins bool                   // it had a route already where the history that is kept begins
}

// entryChange is an event that took a group's entry away, or undid what an operator had done to it.
type entryChange struct {
	code   string
	event  event.Event
	undoes event.Event // the deletion, for a topic brought back
	before event.Entry // the entry that was taken away
}

// storyOf reads the topic's latest events up to a moment.
func (c *reader) storyOf(v query.View, topic string) (*story, error) {
	from, origins, err := c.storyStart(v, topic)
	if err != nil {
		return nil, err
	}
	t, err := c.TopicHistoryAfter(topic, from-1, false)
	if err != nil {
		return nil, err
	}
	s := &story{lastChanges: map[string]entryChange{}, seen: len(t.Held) > 0}
	s.lacksOrigins = s.seen && from == c.First()
	for e, err := range c.Paced(t.Candidates(c.index, from, v.Seq)) {
		if err != nil {
			return nil, err
		}
		if !t.Step(e) {
			continue
		}
		if e, err = query.WithLastHeard(c.Ctx, c.Store, e); err != nil {
			return nil, err
		}
		s.note(query.Narrow(e, topic), t)
	}
	s.events = append(s.events, origins...)
	slices.SortFunc(s.events, func(a, b event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	s.events = slices.CompactFunc(s.events, func(a, b event.Event) bool { return a.Seq == b.Seq })
	return s, nil
}

// storyStart returns where to read from, and the events that wrote the route's entries.
func (c *reader) storyStart(v query.View, topic string) (from uint64, origins []event.Event, err error) {
	unexplained := map[string]bool{}
	for e := range v.State.Entries(topic).All() {
		unexplained[e.Group] = true
	}
	from = c.First()
	wanted := lookBack + len(unexplained)
	var read, written, names int
	for e, err := range c.Paced(c.index.Narrow(topic).TaggedBackward(from, v.Seq, eventlog.TopicTag(topic))) {
		if err != nil {
			return 0, nil, err
		}
		read++
		e = query.Narrow(e, topic)
		left := len(unexplained)
		for _, w := range query.Writes(e) {
			delete(unexplained, w.Entry.Group)
		}
		if len(unexplained) < left {
			origins = append(origins, e)
		}
		names += query.NarrowedEffort(e)
		// Only writes count, so that a run of refusals cannot hide what happened.
		if len(query.Writes(e)) > 0 {
			written++
			if written >= lookBack && names > maxLookBackNames && written <= wanted {
				return e.Seq, origins, nil
			}
			if written == wanted {
				from = e.Seq
			}
		}
		if written >= wanted && (len(unexplained) == 0 || read >= query.MaxLookBack || names > maxLookBackNames) {
			break
		}
	}
	return from, origins, nil
}

// note takes in an event that touched the topic, once the topic's history has stepped past it.
func (s *story) note(e event.Event, t *query.TopicHistory) {
	s.events = append(s.events[max(0, len(s.events)+1-latestEvents):], e)
	s.seen = s.seen || len(t.Held) > 0
	for group, before := range t.Before {
		now, held := t.Held[group]
		last := s.lastChanges[group]
		switch {
		case !held && before == nil:
		case !held:
			s.lastChanges[group] = entryChange{code: string(lifecycle.EntryLossOf(e)), event: e, before: *before}
		case before == nil && last.code == codeDeleted:
			s.lastChanges[group] = entryChange{code: codeBroughtBack, event: e, undoes: last.event}
		case before != nil && before.Wiped && !now.Wiped && e.Kind() != event.PermAdded &&
			e.Kind() != event.BrokerUndrained:
			s.lastChanges[group] = entryChange{code: codeWipeLifted, event: e}
		case before == nil || query.WithoutSuspicion(*before) != query.WithoutSuspicion(now):
			delete(s.lastChanges, group)
		}
	}
}

// lastWipe returns the latest wipe or drain of a group at or before seq, or nil if none is near.
func (c *reader) lastWipe(seq uint64, group string) (*event.Event, error) {
	return c.Latest(seq, group, func(e event.Event) bool {
		if d, ok := e.Data.(*event.Drained); ok {
			return d.Group == group
		}
		d, ok := e.Data.(*event.WriteWiped)
		return ok && d.Group == group
	})
}
