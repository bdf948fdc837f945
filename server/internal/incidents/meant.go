package incidents

import (
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
)

// This file is about what an operator meant to do. As in package health, a topic that was deleted or drained
// is a trouble only while an application asks for it.

// followRetirement stops waiting for what a group that is here has lost, once an operator has accepted that.
func (t *tracker) followRetirement(s *step) {
	group := ""
	if d, ok := s.Data.(*event.KeyPut); ok && d.Namespace == projections.RetiredNamespace {
		group = d.Key
	} else if d, ok := s.Data.(*event.Registered); ok && d.Joined {
		group = d.Broker.Name
	}
	if !s.After.Group(group).HasMaster() {
		return
	}
	for _, in := range t.Open {
		for _, f := range in.Faults {
			ofGroup := f.Fault.Broker.Name == group && !f.Active && !f.Abandoned
			if ofGroup && lifecycle.RetiredSince(s.After, event.Broker{Name: group}, f.Fault.Began) {
				t.abandon(f)
				in.addStep(s.Event)
			}
		}
	}
}

// remainder is what an incident still waited for, when it was last followed.
type remainder struct {
	Faults  bool      // a master, or the end of a contest
	Unmeant time.Time // when the latest topic that nobody meant to stop was hurt
	Meant   []string  // the other topics
}

func (r *remainder) add(f *openFault) {
	if f.Abandoned {
		return
	}
	r.Faults = r.Faults || f.keepsOpen()
	for _, outage := range f.Hurt {
		if outage.Meant {
			r.Meant = slices.AppendSeq(r.Meant, outage.Open.all())
		} else if outage.Open.Size > 0 {
			r.Unmeant = query.LaterOf(r.Unmeant, outage.Answer.From)
		}
	}
}

func (r *remainder) topics() map[string]bool {
	topics := map[string]bool{}
	for _, topic := range r.Meant {
		topics[topic] = true
	}
	return topics
}

// isAskedFor reports whether an application asks for one of the topics that an operator took away.
func (r *remainder) isAskedFor(askers map[string][]string) bool {
	return slices.ContainsFunc(r.Meant, func(topic string) bool { return len(askers[topic]) > 0 })
}

// needsAskers reports whether only an application that asks can keep the incident open.
func (c *reader) needsAskers(r *record) bool {
	if r.Rest.Faults || r.TooLarge {
		return false
	}
	if r.End.IsZero() {
		return c.Present().AsOf.Sub(r.Rest.Unmeant) > c.index.forgetAfter
	}
	return r.Unmended && r.Rest.Unmeant.IsZero() && len(r.Rest.Meant) > 0
}

// asAsked ends an incident when the last application stopped asking for the topics that an operator took away.
// It also reports whether there is anything to tell.
func (c *reader) asAsked(r *record, askers map[string][]string) (ended *record, harmful bool, err error) {
	if !c.needsAskers(r) || r.Rest.isAskedFor(askers) {
		return r, true, nil
	}
	hit, err := c.hitClientsOf(r, newTopicIndex(r))
	if err != nil {
		return nil, false, err
	}

	ended = &record{
		Incident:   r.Incident,
		FirstSeq:   r.FirstSeq,
		Faults:     r.Faults,
		BadAnswers: r.BadAnswers,
		Steps:      r.Steps,
		MoreSteps:  r.MoreSteps,
		Merged:     r.Merged,
	}
	ended.End = r.Steps[len(r.Steps)-1].Time
	ended.Unmended = !r.Rest.Unmeant.IsZero()
	if ended.Unmended {
		ended.End = query.LaterOf(ended.End, r.Rest.Unmeant.Add(c.index.forgetAfter))
	}
	if len(hit.clients) > 0 {
		ended.End = query.LaterOf(ended.End, hit.clients[0].Until)
	}

	unmeant := func(f groupFault) bool {
		return f.Cause != lifecycle.Deleted && f.Cause != lifecycle.Drained && f.Cause != lifecycle.Stopped
	}
	onlyMeant := len(r.Rest.Meant) == r.TopicCount && !slices.ContainsFunc(r.Faults, unmeant)
	return ended, len(hit.clients) > 0 || !onlyMeant, nil
}

// withoutHarmless drops what an operator meant to do, and no application noticed.
func (c *reader) withoutHarmless(records []*record) ([]*record, error) {
	topics := map[string]bool{}
	earliest := c.Present().AsOf
	for _, r := range records {
		maps.Copy(topics, r.Rest.topics())
		if r.isDeletion() {
			earliest = query.EarlierOf(earliest, r.Start)
		}
	}
	var askers map[string][]string
	if len(topics) > 0 {
		askers = c.clients.AskersNow()(topics)
	}

	// There may be very many deletions, and the misses cost far less to read than the clients of each.
	misses := map[string][]lookups.Miss{}
	if slices.ContainsFunc(records, (*record).isDeletion) {
		reading, err := c.clients.ReadMisses(earliest, time.Time{})
		if err != nil {
			return nil, err
		}
		for _, miss := range reading.Misses {
			misses[miss.Topic] = append(misses[miss.Topic], miss)
		}
	}

	var kept []*record
	for _, r := range records {
		asked := r.End.IsZero() && r.Rest.isAskedFor(askers)
		if r.isDeletion() && !asked && !r.wasMissed(misses) {
			continue
		}
		ended, harmful, err := c.asAsked(r, askers)
		if err != nil {
			return nil, err
		}
		if harmful || r.isDeletion() {
			kept = append(kept, ended)
		}
	}
	return kept, nil
}

// wasMissed reports whether somebody asked in vain for a deleted topic. One that kept a route counts as missed.
func (r *record) wasMissed(misses map[string][]lookups.Miss) bool {
	during := func(miss lookups.Miss) bool {
		return !miss.Last.Time().Before(r.Start) && (r.End.IsZero() || !miss.First.Time().After(r.End))
	}
	missed := func(topic string) bool { return slices.ContainsFunc(misses[topic], during) }
	harmful := func(x badAnswer) bool { return x.Held != heldNoRoute || slices.ContainsFunc(x.topics, missed) }
	return slices.ContainsFunc(r.BadAnswers, harmful)
}
