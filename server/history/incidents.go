package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/server/internal/lookups"
)

const (
	// impactTime is how long a list goes on reading clients. It must answer before its caller gives up.
	impactTime = 20 * time.Second
	// impactSettles is how long after an incident's end its impact can still change.
	impactSettles = 2 * lookups.Lapse
)

func (c *client) Incidents(ctx context.Context, query IncidentQuery) (*Incidents, error) {
	q := params{}.position("since", query.Since).position("until", query.Until).page(Page{Limit: query.Limit})
	return ask[Incidents](ctx, c, "incidents", q)
}

func (c *client) Incident(ctx context.Context, id string, limit int) (*IncidentReport, error) {
	return ask[IncidentReport](ctx, c, "incident", params{}.text("id", id).page(Page{Limit: limit}))
}

func (h *local) Incidents(ctx context.Context, query IncidentQuery) (*Incidents, error) {
	limit, err := Page{Limit: query.Limit}.limit()
	if err != nil {
		return nil, err
	}
	return answer(ctx, h, func(c *call) (*Incidents, error) {
		p, err := c.periodOf(query.Since, query.Until)
		if err != nil {
			return nil, err
		}
		list := &Incidents{Node: c.store.Node(), Incidents: []Incident{}}
		if list.Uncovered, err = c.uncoveredIn(p); err != nil {
			return nil, err
		}
		records, unlisted, err := c.incidentsIn(p)
		if err != nil {
			return nil, err
		}
		list.Uncovered = append(unlisted, list.Uncovered...)
		list.Omitted = max(0, len(records)-limit)

		for _, r := range atMost(records, limit) {
			incident := r.Incident
			incident.Impact = r.settledImpact.Load()
			if incident.Impact == nil && time.Since(c.now) < impactTime {
				hit, err := c.hitClientsOf(r)
				if err != nil {
					return nil, err
				}
				incident.Impact = c.listedImpact(r, hit)
			}
			list.Incidents = append(list.Incidents, incident)
		}
		return list, nil
	})
}

// listedImpact returns an impact as a list shows it, and keeps it for the next list if it can no longer change.
func (c *call) listedImpact(r *incidentRecord, hit hitClients) *Impact {
	impact := hit.impact(namedInList)
	if !r.End.IsZero() && c.now.Sub(r.End) > impactSettles && !hit.unread {
		r.settledImpact.Store(impact)
	}
	return impact
}

// incidentsIn returns the incidents that overlap a period, the newest first, and the part that it could not list.
func (c *call) incidentsIn(p period) ([]*incidentRecord, []Uncovered, error) {
	since := p.since
	if since.IsZero() && !p.wholePast && p.from <= c.head.Position.Seq {
		first, err := c.log.Position(p.from)
		if err != nil {
			return nil, nil, err
		}
		since = first.Time
	} else if since.IsZero() && !p.wholePast {
		since = p.to.AsOf
	}
	records, forgotten, err := c.incidentsAround(p.from, p.to)
	if err != nil {
		return nil, nil, err
	}
	records = slices.DeleteFunc(records, func(r *incidentRecord) bool {
		later := r.firstSeq > p.to.Seq && r.Start.After(p.to.AsOf)
		return later || !r.End.IsZero() && r.End.Before(since)
	})
	slices.SortFunc(records, func(a, b *incidentRecord) int { return cmp.Compare(b.firstSeq, a.firstSeq) })

	var unlisted []Uncovered
	if forgotten.After(since) {
		const reason = "there are too many incidents to list at once; ask for a period that ends earlier"
		unlisted = []Uncovered{{Kind: uncoveredUnlisted, From: since.UTC(), To: forgotten, Reason: reason}}
	}
	records, err = c.withoutHarmlessDeletions(records)
	return records, unlisted, err
}

// withoutHarmlessDeletions drops the deletions of topics for which nobody then asked in vain.
func (c *call) withoutHarmlessDeletions(records []*incidentRecord) ([]*incidentRecord, error) {
	var earliest time.Time
	for _, r := range records {
		if r.Cause == causeDeleted {
			earliest = r.Start
		}
	}
	if earliest.IsZero() {
		return records, nil
	}
	reading, err := c.readMisses(earliest, time.Time{})
	if err != nil {
		return nil, err
	}
	misses := map[string][]lookups.Miss{}
	for _, miss := range reading.Misses {
		misses[miss.Topic] = append(misses[miss.Topic], miss)
	}

	return slices.DeleteFunc(records, func(r *incidentRecord) bool {
		if r.Cause != causeDeleted {
			return false
		}
		during := func(miss lookups.Miss) bool {
			return !miss.Last.Time().Before(r.Start) && (r.End.IsZero() || !miss.First.Time().After(r.End))
		}
		missed := func(topic string) bool { return slices.ContainsFunc(misses[topic], during) }
		harmful := func(x exposure) bool { return x.held != heldNoRoute || slices.ContainsFunc(x.topics, missed) }
		return !slices.ContainsFunc(r.exposures, harmful)
	}), nil
}

func (h *local) Incident(ctx context.Context, id string, limit int) (*IncidentReport, error) {
	parsed, err := ulid.ParseStrict(plainText(id))
	if err != nil {
		return nil, invalid("%q is not an incident's id, which has 26 letters and digits; the list of incidents shows them", clip(id))
	}
	if _, err := (Page{Limit: limit}).limit(); err != nil {
		return nil, err
	}
	return answer(ctx, h, func(c *call) (*IncidentReport, error) {
		r, err := c.incidentNamed(parsed)
		if err != nil {
			return nil, err
		}
		hit, err := c.hitClientsOf(r)
		if err != nil {
			return nil, err
		}
		c.listedImpact(r, hit)

		report := &IncidentReport{
			Incident:  r.Incident,
			Node:      c.store.Node(),
			Timeline:  r.timeline(hit.clients),
			HitTopics: atMost(r.hitTopics(), limit),
			Clients:   atMost(hit.clients, limit),
			NotKnown:  r.notKnown(),
			LeftOut:   atMost(hit.leftOut, limit),
		}
		report.Impact = hit.impact(limit)
		uncovered, err := c.uncoveredDuring(r)
		report.Uncovered = append(uncovered, hit.gaps...)
		return report, err
	})
}

func (c *call) incidentNamed(id ulid.ULID) (*incidentRecord, error) {
	m, err := c.resolve(Position(id.String()))
	if err == nil && m.ID != id {
		err = ErrOutOfRange
	}
	var records []*incidentRecord
	if err == nil {
		records, _, err = c.incidentsAround(m.Seq, m)
	}
	if i := slices.IndexFunc(records, func(r *incidentRecord) bool { return r.firstSeq == m.Seq }); i >= 0 {
		return records[i], nil
	}
	if err != nil && !errors.Is(err, ErrOutOfRange) {
		return nil, err
	}
	text := fmt.Sprintf("node %s has no incident %s; an id belongs to one node, and lasts while its events are kept", c.store.Node(), id)
	return nil, problem{kind: ErrOutOfRange, text: text}
}

// uncoveredDuring returns the node's own outages during an incident.
func (c *call) uncoveredDuring(r *incidentRecord) ([]Uncovered, error) {
	to := c.present()
	if !r.End.IsZero() {
		seq, _, err := c.seqAt(r.End)
		if err != nil {
			return nil, err
		}
		to = Moment{Seq: min(seq, to.Seq), Time: r.End, AsOf: r.End}
	}
	p := period{from: r.firstSeq, to: to, since: r.Start, openEnded: r.End.IsZero()}
	if seq, _, err := c.seqAt(r.Start); err == nil {
		p.from = min(p.from, seq+1)
	}
	return c.uncoveredIn(p)
}

// hitTopics returns the topics, the last to be mended first.
func (r *incidentRecord) hitTopics() []HitTopic {
	names := r.topicsThat()
	topics := make([]HitTopic, len(names))
	for _, x := range r.exposures {
		hit := x.hit()
		for _, name := range x.topics {
			i, _ := slices.BinarySearch(names, name)
			topics[i] = HitTopic{Topic: name, Hit: topics[i].joined(hit)}
		}
	}
	slices.SortStableFunc(topics, func(a, b HitTopic) int { return latestFirst(a.Hit, b.Hit) })
	return topics
}
