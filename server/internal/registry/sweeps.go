package registry

import (
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// sweeps finds the topics that a group no longer has.
//
// Registration only adds, and operators restart Apache's NameServer to clear what lingers. Since we
// remember across restarts, a broker's first registration on a connection opens a window instead, and
// its first one after the window retracts whatever went unnamed in between. This goes by time because
// nothing marks a body as full, partial or split.
//
// Later windows only watch: like Apache we keep routing such a topic, but its entry is marked. Usually
// missingTopics marks it sooner.
type sweeps struct {
	after   time.Duration
	windows map[string]*window // by group
}

type window struct {
	owner    projections.Holder
	ends     time.Duration
	retracts bool
	topics   map[string]bool // unconfirmed
	mappings map[string]bool
	missing  *missingTopics // may be nil
}

// closedBy reports whether a registration ends the window. A body of one topic is surely partial, so it
// says too little to end a watch.
func (w *window) closedBy(c projections.Register, now time.Duration) bool {
	return w.owner == projections.HolderOf(c.Broker) && now >= w.ends && (w.retracts || c.TopicCount() > 1)
}

// unnamed returns the topics to mark as no longer named, before a registration is judged.
func (s *sweeps) unnamed(head *projections.State, c projections.Register, now time.Duration) []string {
	w := s.windows[c.Broker.Name]
	if w == nil || w.owner != projections.HolderOf(c.Broker) {
		return nil
	}
	unnamed := w.missing.lost(head, c)
	if !w.retracts && w.closedBy(c, now) {
		rest := window{topics: maps.Clone(w.topics)}
		rest.confirm(c)
		unnamed = slices.AppendSeq(unnamed, maps.Keys(rest.topics))
	}
	slices.Sort(unnamed)
	return slices.Compact(unnamed)
}

// confirm takes an accepted registration whose topics count, and returns what to retract, if anything.
func (s *sweeps) confirm(
	head *projections.State, c projections.Register, newcomer bool, now time.Duration,
) *projections.Retract {
	w := s.windows[c.Broker.Name]
	if newcomer || w == nil {
		w = s.open(head, c, now)
		w.retracts = true
		w.mappings = setOf(head.Mapped(c.Broker.Name))
		w.confirm(projections.Register{Mappings: c.Mappings})
		w.missing = w.missing.next(head, c)
		return nil
	}

	w.confirm(c)
	w.missing = w.missing.next(head, c)
	if !w.closedBy(c, now) {
		return nil
	}
	s.open(head, c, now).missing = w.missing
	if !w.retracts {
		return nil
	}
	return &projections.Retract{
		Broker:   c.Broker,
		Topics:   slices.Collect(maps.Keys(w.topics)),
		Mappings: slices.Collect(maps.Keys(w.mappings)),
	}
}

// open begins a window that only watches, with the topics that a registration left out.
func (s *sweeps) open(head *projections.State, c projections.Register, now time.Duration) *window {
	w := &window{owner: projections.HolderOf(c.Broker), ends: now + s.after, topics: setOf(c.Missing(head))}
	s.windows[c.Broker.Name] = w
	return w
}

func (w *window) confirm(c projections.Register) {
	if len(w.topics) > 0 {
		for _, t := range c.AllTopics() {
			delete(w.topics, t.Name)
		}
	}
	if len(w.topics) == 0 {
		w.topics = nil // an emptied map keeps its memory
	}
	for _, m := range c.Mappings {
		delete(w.mappings, m.Topic)
	}
}

func (s *sweeps) confirmTopic(topic string, groups []string) {
	for _, name := range groups {
		if w := s.windows[name]; w != nil {
			delete(w.topics, topic)
			w.missing.confirm(topic)
		}
	}
}

// awaits reports whether the broker has entries to confirm before they are retracted. Those that were
// deleted meanwhile stay in the window, since a failed commit undoes a deletion.
func (s *sweeps) awaits(head *projections.State, b event.Broker) bool {
	w := s.windows[b.Name]
	if w == nil || !w.retracts || w.owner != projections.HolderOf(b) {
		return false
	}
	for topic := range w.topics {
		if _, held := head.Entries(topic).Find(b.Name); held {
			return true
		}
	}
	for topic := range w.mappings {
		if head.IsMappedBy(topic, b.Name) {
			return true
		}
	}
	return false
}

// forget drops the window of a broker that has left, or whose topics no longer count.
func (s *sweeps) forget(b event.Broker) {
	if w := s.windows[b.Name]; w != nil && w.owner == projections.HolderOf(b) {
		delete(s.windows, b.Name)
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
