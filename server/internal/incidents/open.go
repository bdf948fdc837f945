package incidents

import (
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

const (
	// maxIncidentSteps bounds the events in one incident's timeline.
	maxIncidentSteps = 500
	// namedInList is how many topics and applications a list of incidents names for each.
	namedInList = 5
)

// openIncident is an incident that the tracker still follows.
type openIncident struct {
	ID         ulid.ULID // of its first event
	First      point
	LastJoin   time.Time // when its latest fault was seen
	Faults     []*openFault
	Unresolved int // how many of its faults are active, and how many of its topics have yet to recover
	Steps      []IncidentStep
	MoreSteps  int

	Settled     []badAnswer // of the outages that can no longer change
	SettledSize int
	MergedSize  int  // SettledSize just after the last merge
	Merged      bool // some of Settled stand for several
	TooLarge    bool // it was given up for its size
}

// openFault is a fault while it is followed.
type openFault struct {
	Fault     groupFault
	Active    bool // its group has no healthy master yet, or its contest goes on
	Abandoned bool // neither it nor its topics are waited for

	Written []*topicOutage // the topics whose routes wrote to the faulty master
	Hurt    []*topicOutage // the topics that stopped taking writes

	incident *openIncident
}

// keepsOpen reports whether the fault holds its incident open by itself. A clean stop does so only by its topics.
func (f *openFault) keepsOpen() bool { return f.Active && f.Fault.Cause != lifecycle.Stopped }

func (f *openFault) addWritten(answer badAnswer) *topicOutage {
	answer.Held = string(f.Fault.Cause)
	answer.Group = f.Fault.Broker.Name
	outage := &topicOutage{Answer: answer}
	f.Written = append(f.Written, outage)
	return outage
}

func (f *openFault) isWritten(topic string) bool {
	return slices.ContainsFunc(f.Written, func(o *topicOutage) bool { return o.Open.has(topic) })
}

// everWrote reports whether a topic's route wrote to the faulty master at some time.
func (f *openFault) everWrote(topic string) bool {
	for _, outage := range f.Written {
		for _, answer := range outage.Recovered {
			if _, found := slices.BinarySearch(answer.topics, topic); found {
				return true
			}
		}
	}
	return f.isWritten(topic)
}

// topicOutage is a set of topics whose routes became bad at one event. Each can recover at a different event.
type topicOutage struct {
	Answer    badAnswer // without topics, or an end
	Open      topicSet
	Recovered []badAnswer
	Meant     bool // an operator chose it
	ReadOnly  bool // the topics took no writes before either, so they recover with any route

	fault *openFault // set for the fault's Hurt
}

// recover ends a topic's outage. The topics of one event come in order.
func (o *topicOutage) recover(topic string, at point, lostRoute bool) {
	o.Open.remove(topic)
	if n := len(o.Recovered); n == 0 || o.Recovered[n-1].HandedOut.To != at || o.Recovered[n-1].LostRoute != lostRoute {
		answer := o.Answer
		answer.HandedOut.To = at
		answer.LostRoute = lostRoute
		o.Recovered = append(o.Recovered, answer)
	}
	last := &o.Recovered[len(o.Recovered)-1]
	last.topics = append(last.topics, topic)
}

func (o *topicOutage) badAnswers() []badAnswer {
	all := slices.Clone(o.Recovered)
	if o.Open.Size > 0 {
		answer := o.Answer
		answer.topics = slices.AppendSeq(make([]string, 0, o.Open.Size), o.Open.all())
		all = append(all, answer)
	}
	return all
}

// addStep adds an event to the timeline, once.
func (in *openIncident) addStep(e event.Event) {
	switch {
	case len(in.Steps) > 0 && in.Steps[len(in.Steps)-1].Seq == e.Seq:
	case len(in.Steps) == maxIncidentSteps:
		// The last place is kept for the latest event, which may be the one that ends the incident.
		in.Steps = in.Steps[:maxIncidentSteps-1]
		in.MoreSteps++
		fallthrough
	default:
		in.Steps = append(in.Steps, IncidentStep{Time: e.Time.UTC(), Seq: e.Seq, Text: lifecycle.Summarize(e)})
	}
}

// toRecord returns the incident as it stands. The end is zero if it goes on.
func (in *openIncident) toRecord(end time.Time) *record {
	r := &record{
		Incident: Incident{
			ID:    in.ID.String(),
			Start: in.First.Time,
			Cause: string(in.Faults[0].Fault.Cause),
		},
		FirstSeq:   in.First.Seq,
		Steps:      slices.Clone(in.Steps),
		MoreSteps:  in.MoreSteps,
		BadAnswers: slices.Clone(in.Settled),
		Merged:     in.Merged,
		TooLarge:   in.TooLarge,
	}
	for _, f := range in.Faults {
		r.Faults = append(r.Faults, f.Fault)
		r.Groups = append(r.Groups, f.Fault.Broker.Name)
		r.Start = query.EarlierOf(r.Start, f.Fault.Began)
		for _, outage := range slices.Concat(f.Written, f.Hurt) {
			r.BadAnswers = append(r.BadAnswers, outage.badAnswers()...)
		}
		r.Rest.add(f)
	}
	r.Groups = slices.DeleteFunc(sortedOnce(r.Groups), func(group string) bool { return group == "" })
	slices.SortStableFunc(r.BadAnswers, func(a, b badAnswer) int { return a.From.Compare(b.From) })
	if !end.IsZero() {
		r.End = query.LaterOf(end, r.Start) // the clock may have been set back
	}

	topics := r.topicsThat()
	r.TopicCount = len(topics)
	r.Topics = slices.Clone(atMost(topics, namedInList))
	r.Summary = r.summary()
	return r
}
