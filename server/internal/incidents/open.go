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
	lastJoin  time.Time   // when its latest fault was seen
	faults    []*openFault
	unmended  int // how many of its faults and topics are yet to be mended
	steps     []IncidentStep
	moreSteps int

	damages []*damage

	settled     []exposure // of the damages that can no longer change
	settledSize int
	mergedSize  int  // settledSize just after the last merge
	merged      bool // some of settled stand for several
	tooLarge    bool // it was given up for its size
}

// openFault is a groupFault while it is followed.
type openFault struct {
	groupFault
	incident *openIncident
	// written is the topics whose routes wrote to the faulty master. It is empty if no master is at fault.
	written []*damage
}

func (f *openFault) isWritten(topic string) bool {
	return slices.ContainsFunc(f.written, func(d *damage) bool { return d.open.has(topic) })
}

// damage gathers the exposures of one beginning, whose topics are mended at different events.
type damage struct {
	exposure // without topics, or an end
	incident *openIncident
	open     topicSet
	mended   []exposure
}

func (in *openIncident) newDamage(x exposure) *damage {
	d := &damage{exposure: x, incident: in}
	in.damages = append(in.damages, d)
	return d
}

// mend ends a topic's exposure. The topics of one event come in order.
func (d *damage) mend(topic string, at point) {
	d.open.remove(topic)
	if len(d.mended) == 0 || d.mended[len(d.mended)-1].handedOut.to != at {
		x := d.exposure
		x.handedOut.to = at
		d.mended = append(d.mended, x)
	}
	last := &d.mended[len(d.mended)-1]
	last.topics = append(last.topics, topic)
}

func (d *damage) exposures() []exposure {
	all := slices.Clone(d.mended)
	if d.open.size > 0 {
		x := d.exposure
		x.topics = slices.AppendSeq(make([]string, 0, d.open.size), d.open.all())
		all = append(all, x)
	}
	for i := range all {
		all[i].back = d.back
	}
	return all
}

// note adds an event to the timeline, once.
func (in *openIncident) note(e event.Event) {
	switch {
	case len(in.steps) > 0 && in.steps[len(in.steps)-1].Seq == e.Seq:
	case len(in.steps) == maxIncidentSteps:
		// The last place is kept for the latest event, which may be the one that ends the incident.
		in.steps = in.steps[:maxIncidentSteps-1]
		in.moreSteps++
		fallthrough
	default:
		in.steps = append(in.steps, IncidentStep{Time: e.Time.UTC(), Seq: e.Seq, Text: words.Summarize(e)})
	}
}

func (in *openIncident) deadline() time.Time { return in.first.Time.UTC().Add(followedFor) }

// record returns the incident as it stands. The end is zero if it goes on.
func (in *openIncident) record(end time.Time) *incidentRecord {
	r := &incidentRecord{
		Incident: Incident{
			ID:       in.first.ID.String(),
			Start:    in.first.Time.UTC(),
			Unmended: !end.IsZero() && in.unmended > 0,
			Cause:    in.faults[0].cause,
			Groups:   []string{},
		},
		firstSeq:  in.first.Seq,
		steps:     slices.Clone(in.steps),
		moreSteps: in.moreSteps,
		exposures: slices.Clone(in.settled),
		merged:    in.merged,
		tooLarge:  in.tooLarge,
	}
	for _, f := range in.faults {
		r.faults = append(r.faults, f.groupFault)
		r.Groups = append(r.Groups, f.broker.Name)
		r.Start = query.EarlierOf(r.Start, f.began)
	}
	slices.Sort(r.Groups)
	r.Groups = slices.Compact(r.Groups)
	if !end.IsZero() {
		r.End = query.LaterOf(end, r.Start) // the clock may have been set back
	}

	for _, d := range in.damages {
		r.exposures = append(r.exposures, d.exposures()...)
	}
	topics := r.topicsThat()
	r.TopicCount = len(topics)
	r.Topics = append([]string{}, atMost(topics, namedInList)...)
	r.Summary = r.summary()
	return r
}
