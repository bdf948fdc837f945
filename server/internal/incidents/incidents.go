package incidents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

func (h *Index) Incidents(ctx context.Context, q IncidentQuery) (*Incidents, error) {
	limit, err := query.Page{Limit: q.Limit}.Size()
	if err != nil {
		return nil, err
	}
	return query.Answer(ctx, h.events, func(events *query.Reader) (*Incidents, error) {
		c := h.readerFor(events)
		p, err := c.PeriodOf(q.Since, q.Until)
		if err != nil {
			return nil, err
		}
		list := &Incidents{Node: c.Store.Node(), Incidents: []Incident{}}
		if list.Uncovered, err = c.UncoveredIn(p); err != nil {
			return nil, err
		}
		records, unlisted, err := c.incidentsIn(p)
		if err != nil {
			return nil, err
		}
		list.Uncovered = append(unlisted, list.Uncovered...)
		list.Omitted = max(0, len(records)-limit)
		records = atMost(records, limit)

		impacts, err := c.impactsOf(records)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			incident := r.listed()
			incident.Impact = impacts[r]
			list.Incidents = append(list.Incidents, incident)
		}
		return list, nil
	})
}

// incidentsIn returns the incidents that overlap a period, the newest first, and the part that it could not list.
func (c *reader) incidentsIn(p query.Period) ([]*record, []query.Uncovered, error) {
	since := p.Since
	if since.IsZero() && !p.WholePast && p.From <= c.Head.Position.Seq {
		first, err := c.Log.Position(p.From)
		if err != nil {
			return nil, nil, err
		}
		since = first.Time
	} else if since.IsZero() && !p.WholePast {
		since = p.To.AsOf
	}
	records, forgotten, err := c.incidentsAround(p.From, p.To)
	if err != nil {
		return nil, nil, err
	}
	outside := func(r *record) bool {
		later := r.FirstSeq > p.To.Seq && r.Start.After(p.To.AsOf)
		return later || !r.End.IsZero() && r.End.Before(since)
	}
	records, err = c.withoutHarmless(slices.DeleteFunc(records, outside))
	if err != nil {
		return nil, nil, err
	}
	records = slices.DeleteFunc(records, outside) // some have ended earlier than the event log shows
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(b.FirstSeq, a.FirstSeq) })

	var unlisted []query.Uncovered
	if forgotten.After(since) {
		const reason = "there are too many incidents to list at once; ask for a period that ends earlier"
		unlisted = []query.Uncovered{{Kind: query.UncoveredUnlisted, From: since.UTC(), To: forgotten, Reason: reason}}
	}
	return records, unlisted, nil
}

func (h *Index) Incident(ctx context.Context, id string, limit int) (*IncidentReport, error) {
	parsed, err := ulid.ParseStrict(query.PlainText(id))
	if err != nil {
		return nil, query.Invalid("%q is not an incident's id, which has 26 letters and digits; "+
			"the list of incidents shows them", words.Clip(id))
	}
	if _, err := (query.Page{Limit: limit}).Size(); err != nil {
		return nil, err
	}
	return query.Answer(ctx, h.events, func(events *query.Reader) (*IncidentReport, error) {
		c := h.readerFor(events)
		r, err := c.incidentNamed(parsed)
		if err != nil {
			return nil, err
		}
		topics := newTopicIndex(r)
		hit, err := c.hitClientsOf(r, topics)
		if err != nil {
			return nil, err
		}
		c.keepIfSettled(r, hit, hit.impact(namedInList))

		report := &IncidentReport{
			Incident:  r.listed(),
			Node:      c.Store.Node(),
			Timeline:  r.timeline(hit.clients),
			HitTopics: r.hitTopics(topics, limit),
			Clients:   atMost(hit.clients, limit),
			NotKnown:  r.notKnown(),
			LeftOut:   atMost(hit.leftOut, limit),
		}
		report.Impact = hit.impact(limit)
		if report.Impact.Agent.Agents > 0 {
			report.NotKnown = append(report.NotKnown, agentNotKnown)
		}
		uncovered, err := c.uncoveredDuring(r)
		report.Uncovered = append(uncovered, hit.gaps...)
		return report, err
	})
}

func (c *reader) incidentNamed(id ulid.ULID) (*record, error) {
	m, err := c.Resolve(query.Position(id.String()))
	if err == nil && m.ID != id {
		err = query.ErrOutOfRange
	}
	var records []*record
	if err == nil {
		records, _, err = c.incidentsAround(m.Seq, m)
	}
	if i := slices.IndexFunc(records, func(r *record) bool { return r.FirstSeq == m.Seq }); i >= 0 {
		if !c.needsAskers(records[i]) {
			return records[i], nil
		}
		r, _, err := c.asAsked(records[i], c.clients.AskersNow()(records[i].Rest.topics()))
		return r, err
	}
	if err != nil && !errors.Is(err, query.ErrOutOfRange) {
		return nil, err
	}
	text := fmt.Sprintf("node %s has no incident %s; an id belongs to one node, and lasts while its events are kept",
		c.Store.Node(), id)
	return nil, query.Error{Kind: query.ErrOutOfRange, Text: text}
}

// uncoveredDuring returns the node's own outages during an incident.
func (c *reader) uncoveredDuring(r *record) ([]query.Uncovered, error) {
	to := c.Present()
	if !r.End.IsZero() {
		seq, _, err := c.SeqAt(r.End)
		if err != nil {
			return nil, err
		}
		to = query.Moment{Seq: min(seq, to.Seq), Time: r.End, AsOf: r.End}
	}
	p := query.Period{From: r.FirstSeq, To: to, Since: r.Start, OpenEnded: r.End.IsZero()}
	if seq, _, err := c.SeqAt(r.Start); err == nil {
		p.From = min(p.From, seq+1)
	}
	return c.UncoveredIn(p)
}

// hitTopics returns at most limit of the topics, the last to recover first. 0 means all.
func (r *record) hitTopics(index *topicIndex, limit int) []HitTopic {
	hits := make([]Hit, len(index.names))
	for i := range r.BadAnswers {
		hit := r.BadAnswers[i].hit()
		for _, place := range index.placesOf(&r.BadAnswers[i]) {
			hits[place] = hits[place].joined(hit)
		}
	}

	order := make([]int, len(hits))
	ends := make([]lookups.Millis, len(hits))
	for i := range hits {
		order[i] = i
		ends[i] = cmp.Or(lookups.MillisOf(hits[i].Until), never)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(ends[b], ends[a]), a-b) })
	topics := []HitTopic{}
	for _, i := range atMost(order, limit) {
		topics = append(topics, HitTopic{Topic: index.names[i], Hit: hits[i]})
	}
	return topics
}
