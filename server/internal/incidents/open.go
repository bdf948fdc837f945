package incidents

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

const (
	// followedFor is how long an incident may stay open. A broker that is away for longer is taken as retired.
	followedFor = health.DefaultForgetAfter
	// maxIncidentSteps bounds the events in one incident's timeline.
	maxIncidentSteps = 500
	// namedInList is how many topics and applications a list of incidents names for each.
	namedInList = 5
)

// openIncident is an incident that the tracker still follows.
type openIncident struct {
	first     event.Event // without its Data
	LastJoin  time.Time   // when its latest fault was seen
	Faults    []*openFault
	Unresolved  int // how many of its faults and topics are yet to be mended
	Steps     []IncidentStep
	MoreSteps int

	damages []*topicOutage

	Settled     []badAnswer // of the damages that can no longer change
	SettledSize int
	MergedSize  int  // settledSize just after the last merge
	Merged      bool // some of settled stand for several
	TooLarge    bool // it was given up for its size
}

// openFault is a groupFault while it is followed.
type openFault struct {
	groupFault
	incident *openIncident
	// written is the topics whose routes wrote to the faulty master. It is empty if no master is at fault.
	written []*topicOutage
}

func (f *openFault) isWritten(topic string) bool {
	return slices.ContainsFunc(f.written, func(d *topicOutage) bool { return d.Open.has(topic) })
}

// topicOutage gathers the answers of one beginning, whose topics are mended at different events.
type topicOutage struct {
	badAnswer // without topics, or an end
	incident *openIncident
	Open     topicSet
	Recovered   []badAnswer
}

func (in *openIncident) newOutage(x badAnswer) *topicOutage {
	d := &topicOutage{badAnswer: x, incident: in}
	in.damages = append(in.damages, d)
	return d
}

// recover ends a topic's answer. The topics of one event come in order.
func (d *topicOutage) recover(topic string, at point) {
	d.Open.remove(topic)
	if len(d.Recovered) == 0 || d.Recovered[len(d.Recovered)-1].HandedOut.To != at {
		x := d.badAnswer
		x.HandedOut.To = at
		d.Recovered = append(d.Recovered, x)
	}
	last := &d.Recovered[len(d.Recovered)-1]
	last.Topics = append(last.Topics, topic)
}

func (d *topicOutage) badAnswers() []badAnswer {
	all := slices.Clone(d.Recovered)
	if d.Open.Size > 0 {
		x := d.badAnswer
		x.Topics = slices.AppendSeq(make([]string, 0, d.Open.Size), d.Open.all())
		all = append(all, x)
	}
	for i := range all {
		all[i].Back = d.Back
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
		in.Steps = append(in.Steps, IncidentStep{Time: e.Time.UTC(), Seq: e.Seq, Text: words.Summarize(e)})
	}
}

func (in *openIncident) deadline() time.Time { return in.first.Time.UTC().Add(followedFor) }

// toRecord returns the incident as it stands. The end is zero if it goes on.
func (in *openIncident) toRecord(end time.Time) *record {
	r := &record{
		Incident: Incident{
			ID:       in.first.ID.String(),
			Start:    in.first.Time.UTC(),
			Unmended: !end.IsZero() && in.Unresolved > 0,
			Cause:    in.Faults[0].Cause,
			Groups:   []string{},
		},
		FirstSeq:  in.first.Seq,
		Steps:     slices.Clone(in.Steps),
		MoreSteps: in.MoreSteps,
		BadAnswers: slices.Clone(in.Settled),
		Merged:    in.Merged,
		TooLarge:  in.TooLarge,
	}
	for _, f := range in.Faults {
		r.Faults = append(r.Faults, f.groupFault)
		r.Groups = append(r.Groups, f.Broker.Name)
		r.Start = query.EarlierOf(r.Start, f.Began)
	}
	slices.Sort(r.Groups)
	r.Groups = slices.Compact(r.Groups)
	if !end.IsZero() {
		r.End = query.LaterOf(end, r.Start) // the clock may have been set back
	}

	for _, d := range in.damages {
		r.BadAnswers = append(r.BadAnswers, d.badAnswers()...)
	}
	topics := r.topicsThat()
	r.TopicCount = len(topics)
	r.Topics = append([]string{}, atMost(topics, namedInList)...)
	r.Summary = r.summary()
	return r
}
