package incidents

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/query"
)

// stepSpread is how far apart two nodes may record the same step of an incident.
const stepSpread = 2 * time.Second

// JoinIncidentReports makes one report of what several nodes know of an incident. It needs at least one report,
// and each must be whole. The result has the ID of the report that begins first, and at most limit items in each
// list; 0 means all.
func JoinIncidentReports(reports []*IncidentReport, limit int) *IncidentReport {
	reports = slices.SortedStableFunc(slices.Values(reports), func(a, b *IncidentReport) int {
		return a.Start.Compare(b.Start)
	})
	joined := &IncidentReport{Incident: reports[0].Incident, LeftOut: []clients.LeftOut{}}
	joined.Groups = []string{}
	var nodes []string
	incomplete := false
	for _, r := range reports {
		nodes = append(nodes, r.Node)
		if !joined.End.IsZero() && (r.End.IsZero() || r.End.After(joined.End)) {
			joined.End = r.End
			joined.Unmended = r.Unmended
		}
		joined.Groups = append(joined.Groups, r.Groups...)
		joined.LeftOut = append(joined.LeftOut, r.LeftOut...)
		incomplete = incomplete || r.Impact == nil || r.Impact.Incomplete
		for _, part := range r.Uncovered {
			part.Reason = "on " + r.Node + ", " + part.Reason
			joined.Uncovered = append(joined.Uncovered, part)
		}
		for _, sentence := range r.NotKnown {
			if !slices.Contains(joined.NotKnown, sentence) {
				joined.NotKnown = append(joined.NotKnown, sentence)
			}
		}
	}
	joined.Node = strings.Join(sortedOnce(nodes), ", ")
	joined.Groups = sortedOnce(joined.Groups)
	joined.LeftOut = atMost(joined.LeftOut, limit)
	joined.Timeline = joinTimelines(reports)

	topics := joinHitTopics(reports)
	joined.Topics = atMost(slices.Sorted(maps.Keys(topics)), joinedNames)
	joined.TopicCount = len(topics)
	joined.HitTopics = []HitTopic{}
	for topic, hit := range topics {
		joined.HitTopics = append(joined.HitTopics, HitTopic{Topic: topic, Hit: hit})
	}
	slices.SortFunc(joined.HitTopics, func(a, b HitTopic) int {
		return cmp.Or(latestFirst(a.Hit, b.Hit), cmp.Compare(a.Topic, b.Topic))
	})
	joined.HitTopics = atMost(joined.HitTopics, limit)

	clients := joinHitClients(reports)
	joined.Impact = hitClients{clients: clients}.impact(limit)
	joined.Impact.Incomplete = incomplete
	joined.Clients = atMost(clients, limit)
	return joined
}

// joinedNames is how many topics an Incident or a HitClient names.
const joinedNames = 5

func sortedOnce(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func joinHitTopics(reports []*IncidentReport) map[string]Hit {
	topics := map[string]Hit{}
	for _, r := range reports {
		for _, topic := range r.HitTopics {
			topics[topic.Topic] = topics[topic.Topic].joined(topic.Hit)
		}
	}
	return topics
}

// joinHitClients gives each caller once, the last to recover first.
func joinHitClients(reports []*IncidentReport) []HitClient {
	joined := []HitClient{}
	places := map[clients.Caller]int{}
	seenBy := map[clients.Caller]string{}
	for _, r := range reports {
		for _, client := range r.Clients {
			key := client.Caller
			key.Application = "" // one node may know the name, and another not
			i, known := places[key]
			if known {
				joined[i].join(client, seenBy[key] != r.Node)
				continue
			}
			places[key] = len(joined)
			seenBy[key] = r.Node
			joined = append(joined, client)
		}
	}
	slices.SortStableFunc(joined, func(a, b HitClient) int { return latestFirst(a.Hit, b.Hit) })
	return joined
}

func (c *HitClient) join(other HitClient, onAnotherNode bool) {
	hit := c.joined(other.Hit)
	// A Go client asks each node in turn, so it has recovered as soon as one of them gave it a good route.
	if onAnotherNode && c.Language == "GO" {
		for _, seen := range []Hit{c.Hit, other.Hit} {
			bothBegun := query.LaterOf(c.From, other.From)
			if seen.Outcome == outcomeGoodRoute && hit.endsAfter(seen) && !seen.Until.Before(bothBegun) {
				seen.From = hit.From
				hit = seen
			}
		}
	}
	c.Hit = hit
	c.Agent.add(other.Agent)
	c.Application = cmp.Or(c.Application, other.Application)
	topics := sortedOnce(slices.Concat(c.Topics, other.Topics))
	c.Topics = atMost(topics, joinedNames)
	c.TopicCount = max(c.TopicCount, other.TopicCount, len(topics))
}

// joinTimelines puts the nodes' names before each step. A step that several nodes share has no event's number.
func joinTimelines(reports []*IncidentReport) []IncidentStep {
	type sharedStep struct {
		IncidentStep
		nodes []string
	}
	var steps []sharedStep
	for _, r := range reports {
		for _, step := range r.Timeline {
			i := slices.IndexFunc(steps, func(s sharedStep) bool {
				return s.Text == step.Text && s.Time.Sub(step.Time).Abs() <= stepSpread &&
					!slices.Contains(s.nodes, r.Node)
			})
			if i < 0 {
				steps = append(steps, sharedStep{IncidentStep: step, nodes: []string{r.Node}})
				continue
			}
			steps[i].nodes = append(steps[i].nodes, r.Node)
			steps[i].Time = query.EarlierOf(steps[i].Time, step.Time)
			steps[i].Seq = 0
		}
	}

	timeline := []IncidentStep{}
	for _, step := range steps {
		step.Text = strings.Join(sortedOnce(step.nodes), ", ") + ": " + step.Text
		timeline = append(timeline, step.IncidentStep)
	}
	slices.SortStableFunc(timeline, func(a, b IncidentStep) int { return a.Time.Compare(b.Time) })
	return timeline
}
