package clients

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/usertext"
)

const (
	// Finding each topic's cause reads the event log, or every topic's name.
	defaultMissedTopics = 50
	maxMissedTopics     = 1000
	listedMissers       = 100
)

// timeOfSince takes a time as it is, since the record of clients may reach further back than the event log.
func (c *Reader) timeOfSince(since query.Position) (time.Time, error) {
	if since == "" {
		return time.Time{}, nil
	}
	p, err := c.Parse(since)
	if err == nil && (p.Form == query.ByTime || p.Form == query.ByAge) && !p.Time.After(c.Now) {
		return p.Time, nil
	}
	m, err := c.Resolve(since)
	return m.AsOf, err
}

// missedRuns is one topic's runs of misses.
type missedRuns struct {
	topic string
	count uint64
	runs  []*lookups.Miss
}

// Misses lists the topics that were asked for in vain. It leaves their causes empty.
func (c *Reader) Misses(q MissQuery) (*Misses, error) {
	if q.Limit < 0 {
		return nil, query.Invalid("the limit cannot be %d", q.Limit)
	}
	since, err := c.timeOfSince(q.Since)
	if err != nil {
		return nil, err
	}
	reading, err := c.ReadMisses(since, time.Time{})
	if err != nil {
		return nil, err
	}

	answer := &Misses{
		Moment:    c.Present(),
		Node:      c.Store.Node(),
		Partial:   partialAnswer,
		Topics:    []MissedTopic{},
		Uncovered: c.ClientGaps(reading.Gaps),
	}

	leftOut := leftOutCounts{}
	byTopic := map[string]*missedRuns{}
	for i := range reading.Misses {
		run := &reading.Misses[i]
		if run.LeftOut {
			leftOut.add(c.namedCaller(run.Caller, run.Application), run.Count)
			continue
		}
		missed := byTopic[run.Topic]
		if missed == nil {
			missed = &missedRuns{topic: run.Topic}
			byTopic[run.Topic] = missed
		}
		missed.count += run.Count
		missed.runs = append(missed.runs, run)
	}
	answer.LeftOut = leftOut.list()

	var listed []*missedRuns
	for topic, missed := range byTopic {
		switch {
		case q.Topic != "" && usertext.Trim(topic) != usertext.Trim(q.Topic):
		case q.Topic == "" && !q.Routine && projections.RoutineMiss(topic):
			answer.Routine++
		default:
			listed = append(listed, missed)
		}
	}
	slices.SortFunc(listed, func(a, b *missedRuns) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.topic, b.topic))
	})
	limit := min(cmp.Or(q.Limit, defaultMissedTopics), maxMissedTopics, len(listed))
	answer.Omitted = len(listed) - limit

	for _, missed := range listed[:limit] {
		answer.Topics = append(answer.Topics, c.missedTopic(missed))
	}
	return answer, nil
}

func (c *Reader) missedTopic(missed *missedRuns) MissedTopic {
	byHost := map[netip.Addr]lookups.Miss{}
	for _, run := range missed.runs {
		byHost[run.Host] = joinMisses(byHost[run.Host], *run)
	}
	var all lookups.Miss
	hosts := make([]lookups.Miss, 0, len(byHost))
	for _, ofHost := range byHost {
		all = joinMisses(all, ofHost)
		hosts = append(hosts, ofHost)
	}
	slices.SortFunc(hosts, func(a, b lookups.Miss) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), a.Host.Compare(b.Host))
	})

	topic := MissedTopic{
		Topic:       missed.topic,
		Routed:      c.Head.State.Entries(missed.topic).Len() > 0,
		Count:       all.Count,
		First:       all.First.Time(),
		Last:        all.Last.Time(),
		CallerCount: len(hosts),
	}
	for _, m := range hosts[:min(len(hosts), listedMissers)] {
		topic.Callers = append(topic.Callers, Misser{
			Caller: c.namedCaller(m.Caller, m.Application),
			Count:  m.Count,
			First:  m.First.Time(),
			Last:   m.Last.Time(),
		})
	}
	return topic
}

// joinMisses adds a run to a sum, which may be empty. The later caller stands for both.
func joinMisses(sum, run lookups.Miss) lookups.Miss {
	joined := sum
	if run.Last >= sum.Last {
		joined = run
	}
	joined.Count = sum.Count + run.Count
	joined.First = min(run.First, cmp.Or(sum.First, run.First))
	return joined
}
