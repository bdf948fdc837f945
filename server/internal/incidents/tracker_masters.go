package incidents

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/lookups"
)

const (
	// pausesKept is how many of a group's latest pauses in taking writes are remembered.
	pausesKept = 8
	// maxPausedGroups bounds the groups with such a memory, since names may come and go without end.
	maxPausedGroups = 10_000
)

// findWritten finds the topics whose routes wrote to a master when its fault began.
func (t *tracker) findWritten(s *step, f *openFault) {
	g := s.Before.Group(f.Fault.Broker.Name)
	// Every client has polled since then.
	longAgo := func(p point) bool { return f.Fault.Began.Sub(p.Time) > lookups.Lapse }
	pauses := slices.DeleteFunc(slices.Clone(t.Pauses[g.Name]), func(p span) bool { return p.ended() && longAgo(p.To) })
	written := f.addWritten(badAnswer{Except: pauses, From: f.Fault.Began})

	// Clients may still hold a route from before a drain that is recent, or that came after the broker hung.
	var drained point
	if n := len(pauses); n > 0 && !pauses[n-1].ended() && !longAgo(pauses[n-1].From) {
		drained = pauses[n-1].From
	}
	master, _ := s.After.Group(g.Name).Member(event.MasterID)
	for topic, entry := range s.Before.EntriesOf(g.Name) {
		switch takesWrites := lifecycle.TakesWrites(g, entry); {
		case projections.OwnTopic(topic, &g.Group):
		case takesWrites && master != f.Fault.Broker && drained.Seq == 0:
			written.recover(topic, pointOf(s.Event), false) // as followWritten would, without listing them twice
		case takesWrites:
			written.Open.add(topic)
		case entry.Wiped && entry.Reported.Perm&event.PermWrite != 0 && drained.Seq != 0:
			written.recover(topic, drained, false)
		}
	}
}

// followMasters follows the groups whose master is at fault, until they are healthy again.
func (t *tracker) followMasters(s *step) {
	// Whatever makes a group healthy, a registration or the end of a suspicion, has it among the event's groups.
	for _, group := range s.Groups {
		f := t.faulty[group]
		if f == nil {
			continue
		}
		master, hasMaster := s.After.Group(group).Member(event.MasterID)
		_, suspect := s.After.Suspicion(group)
		healthy := hasMaster && !suspect
		f.followWritten(s, !healthy && master == f.Fault.Broker)
		f.incident.addStep(s.Event)
		if !healthy {
			continue
		}
		if master.Addr == f.Fault.Broker.Addr {
			for _, outage := range f.Written {
				outage.noteBack(s)
			}
		}
		t.end(f)
	}
}

// noteBack notes that the faulty master works again, for the topics that it still has.
func (o *topicOutage) noteBack(s *step) {
	var answers []badAnswer
	for _, answer := range o.Recovered {
		back := answer
		back.Back = s.Time.UTC()
		back.topics = make([]string, 0, len(answer.topics))
		rest := answer
		rest.topics = nil
		for topic, entry := range s.After.EntriesAmong(answer.Group, answer.topics) {
			if lifecycle.AcceptsSends(entry) {
				back.topics = append(back.topics, topic)
			} else {
				rest.topics = append(rest.topics, topic)
			}
		}
		answers = append(answers, back, rest)
	}
	o.Recovered = slices.DeleteFunc(answers, func(answer badAnswer) bool { return len(answer.topics) == 0 })
}

// followWritten finds the routes that no longer write to the faulty master, and those that do so again.
// Suspicion gives a topic back when its other brokers fail too.
func (f *openFault) followWritten(s *step, stillRouted bool) {
	g := s.After.Group(f.Fault.Broker.Name)
	writes := func(topic string) bool {
		if !stillRouted {
			return false
		}
		entry, _ := s.After.Entries(topic).Find(g.Name)
		return lifecycle.TakesWrites(g, entry)
	}
	for _, outage := range f.Written {
		for topic := range outage.Open.all() {
			if !writes(topic) {
				outage.recover(topic, pointOf(s.Event), false)
			}
		}
	}

	var again *topicOutage
	for _, topic := range s.Topics {
		if !writes(topic) || f.isWritten(topic) || projections.OwnTopic(topic, &g.Group) {
			continue
		}
		if again == nil {
			again = f.addWritten(badAnswer{HandedOut: span{From: pointOf(s.Event)}, From: s.Time.UTC()})
		}
		again.Open.add(topic)
	}
}

// followPauses keeps when each group took no writes. A client that is given a route then holds none that writes to it.
func (t *tracker) followPauses(s *step) {
	takesWrites := func(g *projections.Group) bool { return g.HasMaster() && !g.Wiped && g.WithheldTopics() == 0 }
	for _, group := range s.Groups {
		before := takesWrites(s.Before.Group(group))
		after := takesWrites(s.After.Group(group))
		if before && !after {
			t.setPauses(group, append(t.Pauses[group], span{From: pointOf(s.Event)}))
		}
		if after && !before {
			t.endPause(group, pointOf(s.Event))
		}
	}
}

func (t *tracker) endPause(group string, at point) {
	pauses := t.Pauses[group]
	if len(pauses) == 0 {
		pauses = []span{{}}
	}
	pauses[len(pauses)-1].To = at
	t.setPauses(group, pauses)
}

func (t *tracker) setPauses(group string, pauses []span) {
	if len(t.Pauses) >= maxPausedGroups {
		clear(t.Pauses)
	}
	t.Pauses[group] = pauses[max(0, len(pauses)-pausesKept):]
}
