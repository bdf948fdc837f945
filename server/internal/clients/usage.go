package clients

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/usertext"
)

const (
	defaultUsagePeriod = "7d"
	// A page names at most this many groups. Each page reads the record of clients, so pages are large.
	maxUsageGroups = 500_000
	briefGroups    = 3
)

// UsageQuery asks when topics were last used, in a period that ends with At.
type UsageQuery struct {
	At query.Position
	// Unused is the period, as an age or as the time at which it begins. If it is given, only what was not used in it
	// is listed. Otherwise the period is a week.
	Unused query.Position
	All    bool   // with Unused, list the others too
	Broker string // only the topics of this group
	Brief  bool   // name only the first three groups of each topic
	query.Page
}

// Usage is one page of the topics and consumer groups that applications have, with their last use.
type Usage struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Known is the share of the period for which there is a record of clients, from 0 to 1.
	Known   float64    `json:"known"`
	Partial string     `json:"partial,omitempty"`
	Topics  []TopicUse `json:"topics"` // by name
	LeftOut []LeftOut  `json:"leftOut"`
	// Uncovered is the rest of the period.
	Uncovered []query.Uncovered `json:"uncovered,omitempty"`
	Next      string            `json:"next,omitempty"`
}

// TopicUse says when an application last looked a topic up.
type TopicUse struct {
	Topic string `json:"topic"`
	// ConsumerGroup is set for a retry topic. The consumers of that group look it up.
	ConsumerGroup string    `json:"consumerGroup,omitempty"`
	Groups        []string  `json:"groups"` // the broker groups that have it
	GroupCount    int       `json:"groupCount"`
	ReadQueues    int       `json:"readQueues"`
	WriteQueues   int       `json:"writeQueues"`
	LastUse       time.Time `json:"lastUse,omitzero"` // zero: none is known in the period
	New           bool      `json:"new,omitempty"`    // it had no route when the period began
}

// UsageParams writes a query for the HTTP API. UsageQueryOf reads it there.
func UsageParams(q UsageQuery) query.Params {
	filter := query.Filter{Broker: q.Broker, All: q.All, Brief: q.Brief}
	return query.Params{At: q.At, Unused: q.Unused, Filter: filter, Page: q.Page}
}

// UsageQueryOf is the reverse of UsageParams.
func UsageQueryOf(p query.Params) UsageQuery {
	return UsageQuery{At: p.At, Unused: p.Unused, Broker: p.Broker, All: p.All, Brief: p.Brief, Page: p.Page}
}

func (h *Record) Usage(ctx context.Context, q UsageQuery) (*Usage, error) {
	limit, err := q.Size()
	if err != nil {
		return nil, err
	}
	return query.AnswerAt(ctx, h.events, q.At, func(r *query.Reader, v query.View) (*Usage, error) {
		c := h.For(r)
		from, err := c.startOfPeriod(cmp.Or(q.Unused, defaultUsagePeriod), v.AsOf)
		if err != nil {
			return nil, err
		}
		usage := &Usage{From: from.UTC().Truncate(time.Millisecond), To: v.AsOf, Partial: partialAnswer}
		if err := usage.listTopics(v.State, q, limit); err != nil {
			return nil, err
		}
		if err := c.markNew(usage); err != nil {
			return nil, err
		}
		if err := c.findLastUses(usage, c.IsNow(q.At)); err != nil {
			return nil, err
		}
		usage.Finish(q)
		return usage, nil
	})
}

// startOfPeriod counts an age back from the period's end.
func (c *Reader) startOfPeriod(period query.Position, end time.Time) (time.Time, error) {
	p, err := period.Read(c.Now)
	switch {
	case err == nil && p.Form == query.ByAge && p.Time.Before(c.Now):
		return end.Add(-c.Now.Sub(p.Time)), nil
	case err == nil && p.Form == query.ByTime && p.Time.Before(end):
		return p.Time, nil
	}
	return time.Time{}, query.Invalid("the period %q is no age such as 7d, and no earlier time", words.Clip(string(period)))
}

// listTopics leaves out RocketMQ's own topics, except one retry topic for each consumer group.
func (u *Usage) listTopics(s *projections.State, q UsageQuery, limit int) error {
	broker := q.Broker
	if s.Group(broker) == nil {
		broker = usertext.Trim(broker)
	}
	if q.Broker != "" && s.Group(broker) == nil {
		return query.Invalid("no broker is named %q", words.Clip(broker))
	}

	u.Topics = []TopicUse{}
	weight := 0
	var groups []string
	for topic, row := range s.Topics(q.After) {
		if len(u.Topics) == limit || weight >= maxUsageGroups {
			u.Next = topic
			break
		}
		use := TopicUse{Topic: topic, ConsumerGroup: consumerGroupOf(s, topic), GroupCount: row.Len()}
		groups = groups[:0]
		own := false
		for g := range s.Parts(row, false) {
			groups = append(groups, g.Name)
			own = own || projections.OwnTopic(topic, &g.Group)
		}
		if own && use.ConsumerGroup == "" || broker != "" && !slices.Contains(groups, broker) {
			continue
		}
		slices.Sort(groups)
		if q.Brief {
			groups = groups[:min(len(groups), briefGroups)]
		}
		use.Groups = slices.Clone(groups)
		use.ReadQueues, use.WriteQueues = routes.TopicQueues(s, topic)
		u.Topics = append(u.Topics, use)
		weight += len(groups)
	}
	return nil
}

// consumerGroupOf returns the group whose retry topic this is. No client looks up those of pop consumers,
// so they say nothing about the group.
func consumerGroupOf(s *projections.State, topic string) string {
	group, isRetry := strings.CutPrefix(topic, projections.RetryPrefix)
	if !isRetry {
		return ""
	}
	if _, _, isPop := lifecycle.CutPopRetry(s, group); isPop {
		return ""
	}
	return group
}

// markNew marks nothing if the history is shorter than the period.
func (c *Reader) markNew(u *Usage) error {
	start, err := c.ViewAt(query.Position(u.From.Format(time.RFC3339Nano)))
	if errors.Is(err, query.ErrOutOfRange) {
		return nil
	}
	if err != nil {
		return err
	}
	for i := range u.Topics {
		u.Topics[i].New = start.State.Entries(u.Topics[i].Topic).Len() == 0
	}
	return nil
}

// findLastUses reads the period's end first. That settles most topics, and the whole period is read only for the rest.
func (c *Reader) findLastUses(u *Usage, isNow bool) error {
	end := u.To
	if isNow {
		end = time.Time{}
	}
	var first, last string
	if len(u.Topics) > 0 {
		first, last = u.Topics[0].Topic, u.Topics[len(u.Topics)-1].Topic
	}
	var reading *lookups.Reading
	for _, from := range []time.Time{end, u.From} {
		unseen := map[string]*TopicUse{}
		for i := range u.Topics {
			if u.Topics[i].LastUse.IsZero() {
				unseen[u.Topics[i].Topic] = &u.Topics[i]
			}
		}
		var err error
		reading, err = c.ReadUses(from, end, func(topic string) bool {
			return first <= topic && topic <= last && unseen[topic] != nil // most are on other pages
		})
		if err != nil {
			return err
		}
		for topic, uses := range reading.Topics() {
			unseen[topic].LastUse = lastUseIn(uses, u.To)
		}
	}
	u.LeftOut = c.LeftOutOf(reading)
	u.Uncovered = c.ClientGaps(reading.Gaps)
	return nil
}

// lastUseIn takes a client to have polled for as long as it may have.
func lastUseIn(uses []lookups.Use, end time.Time) time.Time {
	var last lookups.Millis
	for _, use := range uses {
		switch {
		case use.Client.Tool:
		case use.Exact:
			last = max(last, use.Last)
		default:
			last = max(last, cmp.Or(use.Until, lookups.MillisOf(end)))
		}
	}
	return min(last, lookups.MillisOf(end)).Time()
}

// Finish drops the topics that the query does not list, and works out Known.
func (u *Usage) Finish(q UsageQuery) {
	if q.Unused != "" && !q.All {
		u.Topics = slices.DeleteFunc(u.Topics, func(t TopicUse) bool { return !t.LastUse.IsZero() })
	}

	slices.SortStableFunc(u.Uncovered, func(a, b query.Uncovered) int { return a.From.Compare(b.From) })
	var known time.Duration
	reached := u.From
	for _, gap := range u.Uncovered {
		known += max(0, query.EarlierOf(query.LaterOf(gap.From, reached), u.To).Sub(reached))
		reached = query.LaterOf(reached, cmp.Or(gap.To, u.To))
	}
	known += max(0, u.To.Sub(reached))
	u.Known = float64(known) / float64(max(1, u.To.Sub(u.From)))
}
