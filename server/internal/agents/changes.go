package agents

import (
	"cmp"
	"maps"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/internal/routes"
)

// A group that has left the routes twice within flapWindow is flapping. Its return is told only when it has stayed
// for settleTime, because consumers rebalance each time. A loss is always told at once.
const (
	flapWindow = time.Minute
	settleTime = 10 * time.Second
)

// batch is what the writer made visible in one step.
type batch struct {
	before, after *projections.State
	changes       []registry.Change
}

// changeSet has the polled topics whose routes may have changed.
type changeSet struct {
	topics map[string]bool
	gained bool // some of them may have a new broker
}

// flaps follows the groups that come and go.
type flaps struct {
	groups map[string]flapGroup // those that have left lately
	delays map[string]delay     // by topic
}

type flapGroup struct {
	left     time.Time
	flapping bool      // it had also left shortly before that
	settles  time.Time // when it will have stayed for long enough; zero unless it is flapping and back
}

// delay lets clients keep a topic's earlier route, which lacks only groups that have yet to settle.
type delay struct {
	earlier *projections.State
	until   time.Time
}

func newFlaps() flaps {
	return flaps{groups: map[string]flapGroup{}, delays: map[string]delay{}}
}

// changedTopics returns the topics that the batches changed, and those whose delay has ended.
func (h *Hub) changedTopics(batches []batch, now time.Time) changeSet {
	changed := changeSet{topics: map[string]bool{}}
	for _, b := range batches {
		h.addBatch(&changed, b, now)
	}

	for topic, d := range h.flaps.delays {
		if !now.Before(d.until) {
			delete(h.flaps.delays, topic)
			changed.topics[topic] = true
			changed.gained = true
		}
	}
	maps.DeleteFunc(h.flaps.groups, func(_ string, g flapGroup) bool {
		return now.Sub(g.left) > flapWindow && now.After(g.settles)
	})
	return changed
}

func (h *Hub) addBatch(changed *changeSet, b batch, now time.Time) {
	urgent := map[string]bool{}
	noted := map[string]bool{}
	for _, c := range b.changes {
		groups, topics := projections.Affected(b.before, b.after, c.Event)
		for _, name := range groups {
			if !noted[name] {
				noted[name] = true
				h.flaps.note(name, b, now)
			}
		}

		settling := len(groups) == 1 && h.flaps.groups[groups[0]].settles.After(now)
		for _, topic := range topics {
			if !changed.topics[topic] && !h.config.Lookups.Polls(topic) {
				continue
			}
			changed.topics[topic] = true
			changed.gained = changed.gained || addsQueues(c.Event)
			if !settling || urgent[topic] || !h.flaps.delay(topic, groups[0], b.before) {
				urgent[topic] = true
				delete(h.flaps.delays, topic)
			}
		}
	}
}

func addsQueues(e event.Event) bool {
	switch e.Data.(type) {
	case *event.Registered, *event.TopicAdded:
		return true
	default:
		return false
	}
}

// note records that a batch took a group out of the routes, or brought it back.
func (f *flaps) note(name string, b batch, now time.Time) {
	was := b.before.Group(name) != nil
	is := b.after.Group(name) != nil
	g, leftLately := f.groups[name]
	switch {
	case was && !is:
		f.groups[name] = flapGroup{left: now, flapping: leftLately}
	case !was && is && g.flapping:
		g.settles = now.Add(settleTime)
		f.groups[name] = g
	}
}

// delay puts off the notice of a change of a settling group, and reports whether it could. It cannot if clients
// already send to that group, or have no other queue to send to.
func (f *flaps) delay(topic, group string, before *projections.State) bool {
	d := f.delays[topic]
	d.earlier = cmp.Or(d.earlier, before)
	if _, write := routes.TopicQueues(d.earlier, topic); write == 0 || d.earlier.Group(group) != nil {
		return false
	}
	if settles := f.groups[group].settles; settles.After(d.until) {
		d.until = settles
	}
	f.delays[topic] = d
	return true
}
