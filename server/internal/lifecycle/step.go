package lifecycle

import (
	"iter"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// Step is an event, the tables around it, and what went wrong in it.
type Step struct {
	event.Event
	Before, After *projections.State

	// Groups and Topics are those that the event may have changed, sorted.
	Groups, Topics []string
	Departures     []Departure
	// Faults are what the event is to blame for, if a topic stops taking writes. Each group has at most one.
	Faults []Fault
}

// Fault is something that happened to a group, and can cost its topics their write queues.
type Fault struct {
	Cause  Cause
	Broker event.Broker // only its Name, unless a master left or hung
	Began  time.Time
}

// NewStep applies an event to the tables before it.
func NewStep(before *projections.State, e event.Event) *Step {
	s := &Step{Event: e, Before: before, After: projections.Apply(before, e)}
	s.Groups, s.Topics = projections.Affected(s.Before, s.After, e)
	if e.Kind() == event.BrokerSuspected || e.Kind() == event.BrokerCleared {
		s.Groups = []string{e.Brokers()[0].Name} // even if no route changes
	}

	if d, ok := e.Data.(*event.TopicRemoved); ok {
		s.Topics = []string{d.Topic} // even if it had no route
	}
	s.Departures = Departures(e)
	for _, gone := range s.Departures {
		master, hadMaster := before.Group(gone.Broker.Name).Member(event.MasterID)
		if hadMaster && master.Addr == gone.Broker.Addr {
			s.Faults = append(s.Faults, Fault{Cause: gone.Cause, Broker: master, Began: s.began(gone).UTC()})
		}
	}
	if suspected, ok := e.Data.(*event.Suspected); ok && !suspected.Revised {
		lastAnswer := e.Time.UTC().Add(-words.Millis(suspected.SilentMillis))
		fault := Fault{Cause: Hung, Broker: suspected.Broker, Began: lastAnswer}
		if suspected.SendFault != "" {
			fault.Cause = Failing
		}
		s.Faults = append(s.Faults, fault)
	}
	if cause, ok := groupCause(e); ok && !Routine(e) {
		for _, group := range s.Groups {
			if _, known := s.FaultOf(group); !known {
				s.Faults = append(s.Faults, Fault{Cause: cause, Broker: event.Broker{Name: group}, Began: e.Time.UTC()})
			}
		}
	}
	return s
}

// began returns when a master's trouble began. One that hung stopped working long before it was removed.
func (s *Step) began(gone Departure) time.Time {
	live, _ := s.Before.BrokerNamed(gone.Broker.Cluster, gone.Broker.Addr, gone.Broker.Name)
	wasSilent := gone.Silence() > SilentAfter(projections.LeaseLength(live.Lease, AssumedTimeout))
	if gone.Cause == Hung || gone.Cause == Replaced && wasSilent && !live.Recovered {
		return gone.LastHeard
	}
	return gone.At
}

// groupCause returns how an event can take write queues from a group whose master stays.
func groupCause(e event.Event) (Cause, bool) {
	change := e.TopicChange()
	unnamed := func(w event.Write) bool { return w.Entry.Unnamed }
	if e.Kind() == event.BrokerRegistered && (len(change.Removed) > 0 || slices.ContainsFunc(change.Writes, unnamed)) {
		return Missing, true
	}
	switch e.Data.(type) {
	case *event.TopicRemoved:
		return Deleted, true
	case *event.Retracted:
		return Missing, true
	case *event.WriteWiped, *event.Drained:
		return Drained, true
	case *event.Registered, *event.TopicAdded, *event.Undrained:
		return ReadOnly, true
	case *event.Rebased:
		return Dropped, true
	case *event.Unregistered, *event.Expired, *event.Closed, *event.Suspected:
		// Their fault is the master's.
	case *event.Cleared, *event.WriteAdded, *event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started,
		*event.Stopped, *event.Heartbeat, *event.Refused, *event.Contested, event.Note:
		// They take no write queue away.
	}
	return "", false
}

// FaultOf returns the event's fault in one group.
func (s *Step) FaultOf(group string) (Fault, bool) {
	i := slices.IndexFunc(s.Faults, func(f Fault) bool { return f.Broker.Name == group })
	if i < 0 {
		return Fault{}, false
	}
	return s.Faults[i], true
}

// FaultAmong returns the event's fault in one of the groups that had a topic.
func (s *Step) FaultAmong(topic string) (Fault, bool) {
	for entry := range s.Before.Entries(topic).All() {
		if fault, ok := s.FaultOf(entry.Group); ok {
			return fault, true
		}
	}
	return Fault{}, false
}

// FaultsBehind returns the faults that took a topic's write queues, or its route. It returns none for a topic that
// RocketMQ makes for itself.
func (s *Step) FaultsBehind(topic string) []Fault {
	var faults []Fault
	lostRoute := s.After.Entries(topic).Len() == 0
	for g, entry := range s.Before.Parts(s.Before.Entries(topic), false) {
		if !lostRoute && !TakesWrites(g, *entry) {
			continue
		}
		if projections.OwnTopic(topic, &g.Group) {
			return nil
		}
		if fault, ok := s.FaultOf(g.Name); ok {
			faults = append(faults, fault)
		}
	}
	return faults
}

// IsMeant reports whether an operator chose that a topic is not served after the event: by deleting it,
// or by draining a group that has it, or had it until now.
func (s *Step) IsMeant(topic string) bool {
	row := s.After.Entries(topic)
	unrouted := row.Len() == 0
	if unrouted {
		row = s.Before.Entries(topic)
	}
	for entry := range row.All() {
		if entry.Wiped && (unrouted || AcceptsSends(entry)) {
			return true
		}
	}
	return s.Kind() == event.TopicDeleted
}

// Routine reports whether an event has no fault and changes no existing group, whatever the tables hold.
// A reader that looks for faults can then skip NewStep, and needs no tables. Most events are routine.
func Routine(e event.Event) bool {
	switch d := e.Data.(type) {
	case *event.Registered:
		return routineRegistration(d)
	case *event.NodeFound:
		return false
	case *event.Started, *event.Stopped, *event.Heartbeat, *event.Refused, *event.KeyPut, *event.KeyDeleted,
		*event.Configured, event.Note:
		return true
	default:
		return false
	}
}

func routineRegistration(d *event.Registered) bool {
	if len(d.Replaced) > 0 || len(d.Topics.Removed) > 0 || d.Topics.Lifted > 0 {
		return false
	}
	if d.Joined {
		// The group had no master, or else a slave joins. Either way no topic had a write queue to lose.
		return d.Broker.ID != event.MasterID || d.Group != nil
	}
	unwritable := func(w event.Write) bool { return w.Entry.Perm&event.PermWrite == 0 || closes(w) }
	return d.Group == nil && !slices.ContainsFunc(d.Topics.Writes, unwritable)
}

// Services yields, in order, the topics that the event may have changed and that the caller watches. If the event has
// a fault, it also yields the other changed topics that are not served after it.
func (s *Step) Services(watched func(topic string) bool) iter.Seq2[string, Service] {
	return func(yield func(string, Service) bool) {
		isServed := s.After.AnyPart(func(g *projections.Group, e *event.Entry) bool { return TakesWrites(g, *e) })
		for _, topic := range s.Topics {
			wanted := watched(topic) || len(s.Faults) > 0 && !isServed(topic)
			if wanted && !yield(topic, ServiceOf(s.After, topic)) {
				return
			}
		}
	}
}
