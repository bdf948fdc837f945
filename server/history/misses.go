package history

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/routelog/routelog/server/internal/lookups"
)

const (
	// Finding each topic's cause reads the event log, or every topic's name.
	defaultMissedTopics = 50
	maxMissedTopics     = 1000
	listedMissers       = 100
)

func (c *client) Misses(ctx context.Context, q MissQuery) (*Misses, error) {
	query := params{}.position("since", q.Since).text("topic", q.Topic).flag("routine", q.Routine)
	return ask[Misses](ctx, c, "misses", query.page(Page{Limit: q.Limit}))
}

func (h *local) Misses(ctx context.Context, q MissQuery) (*Misses, error) {
	return answer(ctx, h, func(c *call) (*Misses, error) {
		if q.Limit < 0 {
			return nil, invalid("the limit cannot be %d", q.Limit)
		}
		since, err := c.timeOfSince(q.Since)
		if err != nil {
			return nil, err
		}
		reading, err := c.readMisses(since, time.Time{})
		if err != nil {
			return nil, err
		}
		return c.missesOf(reading, q)
	})
}

// timeOfSince takes a time as it is, since the record of clients may reach further back than the event log.
func (c *call) timeOfSince(since Position) (time.Time, error) {
	if since == "" {
		return time.Time{}, nil
	}
	p, err := c.parse(since)
	if err == nil && (p.form == byTime || p.form == byAge) && !p.time.After(c.now) {
		return p.time, nil
	}
	m, err := c.resolve(since)
	return m.AsOf, err
}

// missedRuns is one topic's runs of misses.
type missedRuns struct {
	topic string
	count uint64
	runs  []*lookups.Miss
}

func (c *call) missesOf(reading *lookups.MissReading, q MissQuery) (*Misses, error) {
	answer := &Misses{
		Moment:    c.present(),
		Node:      c.store.Node(),
		Partial:   partialAnswer,
		Topics:    []MissedTopic{},
		Uncovered: c.clientGaps(reading.Gaps),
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
		case q.Topic != "" && trimmed(topic) != trimmed(q.Topic):
		case q.Topic == "" && !q.Routine && lookups.Routine(topic):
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
		topic, err := c.missedTopic(missed)
		if err != nil {
			return nil, err
		}
		answer.Topics = append(answer.Topics, topic)
	}
	return answer, nil
}

func (c *call) missedTopic(missed *missedRuns) (_ MissedTopic, err error) {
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
	slices.SortFunc(hosts, func(a, b lookups.Miss) int { return cmp.Or(cmp.Compare(b.Count, a.Count), a.Host.Compare(b.Host)) })

	topic := MissedTopic{
		Topic:       missed.topic,
		Routed:      c.head.State.Entries(missed.topic).Len() > 0,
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
	if topic.Routed {
		topic.MissCause, err = c.pastMissCause(topic.Topic, topic.Last, topic.First)
	} else {
		topic.MissCause, err = c.missCause(c.present(), topic.Topic)
	}
	return topic, err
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
