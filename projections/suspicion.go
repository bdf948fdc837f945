package projections

import (
	"iter"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// Suspicion returns the suspicion of a group's master, if there is one.
func (s *State) Suspicion(group string) (event.Suspicion, bool) { return s.suspicions.Get(group) }

// Suspicions walks the suspicions by group name.
func (s *State) Suspicions() iter.Seq[event.Suspicion] { return values(&s.suspicions) }

// WithheldTopics returns how many of its entries suspicion has taken out of writes.
func (g *Group) WithheldTopics() int {
	return g.countTopics(func(e *event.Entry) bool { return e.Withheld })
}

// Suspect reports a master that has stopped answering probes. If the master is suspect already, only its
// restraint, its exempt topics and its SendFault can change. The cause changes with the SendFault.
type Suspect struct {
	event.Suspicion
	Silent time.Duration
}

func (c Suspect) decide(s *State) []event.Payload {
	name := c.Broker.Name
	if !s.isMaster(c.Broker) {
		return nil
	}
	e := &event.Suspected{Suspicion: c.Suspicion, SilentMillis: c.Silent.Milliseconds()}
	e.Since = asRecorded(c.Since)
	if old, ok := s.Suspicion(name); ok {
		if old.Restraint == c.Restraint && old.SendFault == c.SendFault && slices.Equal(old.Exempt, c.Exempt) {
			return nil
		}
		e = &event.Suspected{Suspicion: old, Revised: true}
		e.Restraint = c.Restraint
		e.Exempt = c.Exempt
		if old.SendFault != c.SendFault {
			e.SendFault = c.SendFault
			e.Cause = c.Cause
		}
	}

	after := s.draft()
	after.suspicions.Set(name, e.Suspicion)
	j := newSuspicionRules(after)
	writes := writeSet{symbols: s.symbols}
	writes.expect(s.Group(name).TopicCount())
	var unserved []string // the topics that have no healthy broker left
	for route, entry := range j.readGroup(s.Group(name)) {
		writes.take(route.topic, route.number, writes.transition(entry, route.wanted(entry, e.Suspicion)))
		j.count(e, route, entry)
		if route.traits&traitHealthy == 0 {
			unserved = append(unserved, route.topic)
		}
	}
	e.Topics = writes.finishInOrder()

	// Only on those topics does one more suspect change the verdict on the other suspects.
	return append(revisions(after, j.corrections(unserved)), e)
}

func (s *State) isMaster(b event.Broker) bool {
	master, ok := s.Group(b.Name).Member(event.MasterID)
	return ok && master == b
}

// Clear ends the suspicion of a master.
type Clear struct {
	Broker event.Broker
	Reason event.ClearReason
}

func (c Clear) decide(s *State) []event.Payload {
	if !s.isSuspect(c.Broker) {
		return nil
	}
	withheld := s.Group(c.Broker.Name).WithheldTopics()
	return one(&event.Cleared{Broker: c.Broker, Reason: c.Reason, Topics: int32(withheld)})
}

func (s *State) isSuspect(b event.Broker) bool {
	suspicion, ok := s.Suspicion(b.Name)
	return ok && suspicion.Broker == b
}

// withRevisions puts around a command's events the revisions that they make necessary. Write bits are given back
// first and taken last, so that at no position of the log is a topic unwritable because of suspicion.
func (s *State) withRevisions(payloads []event.Payload) []event.Payload {
	var all []event.Payload
	for _, data := range payloads {
		e := event.Event{Data: data}
		if e.Quiet() {
			all = append(all, data)
			continue
		}
		after := Apply(s, e)
		topics := topicsToJudge(s, after, e)

		corrections := newSuspicionRules(after).corrections(topics)
		first := revisions(s, givingBack(corrections, s))
		if len(first) > 0 {
			after = Apply(applyPayloads(s, first), e)
			corrections = newSuspicionRules(after).corrections(topics)
		}
		last := revisions(after, corrections)
		s = applyPayloads(after, last)
		all = slices.Concat(all, first, one(data), last)
	}
	return all
}

// topicsToJudge returns the topics on which an event may have changed a verdict.
func topicsToJudge(before, after *State, e event.Event) []string {
	if cleared, ok := e.Data.(*event.Cleared); ok { // it is healthy again, also where its route stays the same
		return slices.Collect(before.Group(cleared.Broker.Name).Topics())
	}
	_, topics := Affected(before, after, e)
	return topics
}

func applyPayloads(s *State, payloads []event.Payload) *State {
	for _, data := range payloads {
		s = Apply(s, event.Event{Data: data})
	}
	return s
}

func (s *State) suspect(d *event.Suspected) {
	if s.isMaster(d.Broker) {
		s.suspicions.Set(d.Broker.Name, d.Suspicion)
		s.changeTopics(d.Broker.Name, d.Topics)
	}
}

// endSuspicion does nothing unless the broker is suspect.
func (s *State) endSuspicion(b event.Broker) {
	if !s.isSuspect(b) {
		return
	}
	s.suspicions.Delete(b.Name)
	if g := s.Group(b.Name); g.WithheldTopics() > 0 {
		s.adjustEntries(g, giveBack)
	}
}

func withhold(e *event.Entry) {
	if e.Perm&event.PermWrite != 0 && e.Reported.Write > 0 {
		e.Perm &^= event.PermWrite
		e.Withheld = true
	}
}

func giveBack(e *event.Entry) {
	if e.Withheld {
		e.Perm |= event.PermWrite
		e.Withheld = false
	}
}
