package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// fleetMisses is what was asked of several nodes in vain. Each node gives its most missed topics.
type fleetMisses struct {
	Topics    []*fleetMiss      `json:"topics"`
	Omitted   int               `json:"omitted"` // at least
	Routine   int               `json:"routine"` // at least
	LeftOut   []history.LeftOut `json:"leftOut"`
	Uncovered []nodeUncovered   `json:"uncovered,omitempty"`
	Nodes     []nodeReport      `json:"nodes"`
}

// fleetMiss is the misses of one topic. Its cause is that of the node on which it was missed last,
// and it is Routed only if all of its nodes have a route.
type fleetMiss struct {
	history.MissedTopic
	Callers []fleetMisser `json:"callers"`
	Nodes   []string      `json:"nodes"`
}

type fleetMisser struct {
	history.Misser
	Nodes []string `json:"nodes"`
}

func (c *missesCommand) runOnNodes(ctx context.Context, nodes nodeSet, out *output.Printer, _ []string) error {
	answers := askEach(ctx, nodes, func(h history.History) (*history.Misses, error) { return c.ask(ctx, h) })
	if len(answers) == 0 {
		return nil
	}
	merged := mergeMisses(answers)
	if over := len(merged.Topics) - c.query.Limit; c.query.Limit > 0 && over > 0 {
		merged.Topics = merged.Topics[:c.query.Limit]
		merged.Omitted = max(merged.Omitted, over)
	}
	merged.Nodes = nodes.reports()
	if c.json {
		return out.JSON(merged)
	}

	shown := &history.Misses{Omitted: merged.Omitted, Routine: merged.Routine, LeftOut: merged.LeftOut}
	for _, miss := range merged.Topics {
		topic := miss.MissedTopic
		for _, caller := range miss.Callers {
			caller.Host = via(caller.Host, caller.Nodes)
			topic.Callers = append(topic.Callers, caller.Misser)
		}
		shown.Topics = append(shown.Topics, topic)
	}
	if err := c.print(out, shown); err != nil {
		return err
	}
	printNodesUncovered(out, merged.Uncovered)
	return nil
}

func mergeMisses(answers []nodeAnswer[*history.Misses]) fleetMisses {
	merged := fleetMisses{Topics: []*fleetMiss{}}
	topics := map[string]*fleetMiss{}
	var leftOut []history.LeftOut
	for _, a := range answers {
		for _, topic := range a.answer.Topics {
			miss := topics[topic.Topic]
			if miss == nil {
				miss = &fleetMiss{MissedTopic: history.MissedTopic{Topic: topic.Topic, Routed: true, First: topic.First}}
				topics[topic.Topic] = miss
				merged.Topics = append(merged.Topics, miss)
			}
			miss.add(a.node.name, topic)
		}
		merged.Omitted = max(merged.Omitted, a.answer.Omitted)
		merged.Routine = max(merged.Routine, a.answer.Routine)
		leftOut = append(leftOut, a.answer.LeftOut...)
		merged.Uncovered = append(merged.Uncovered, a.node.uncovered(a.answer.Uncovered)...)
	}
	merged.LeftOut = sumLeftOut(leftOut)
	slices.SortStableFunc(merged.Topics, func(a, b *fleetMiss) int { return cmp.Compare(b.Count, a.Count) })
	return merged
}

func (m *fleetMiss) add(node string, topic history.MissedTopic) {
	m.Nodes = append(m.Nodes, node)
	if topic.Last.After(m.Last) {
		m.MissCause = topic.MissCause
		m.Last = topic.Last
	}
	m.First = earliestTime(m.First, topic.First)
	m.Count += topic.Count
	m.Routed = m.Routed && topic.Routed

	for _, caller := range topic.Callers {
		i := slices.IndexFunc(m.Callers, func(known fleetMisser) bool { return known.Host == caller.Host })
		if i < 0 {
			m.Callers = append(m.Callers, fleetMisser{Misser: caller, Nodes: []string{node}})
			continue
		}
		known := &m.Callers[i]
		known.Nodes = append(known.Nodes, node)
		known.Application = cmp.Or(known.Application, caller.Application)
		known.Count += caller.Count
		known.First = earliestTime(known.First, caller.First)
		known.Last = latestTime(known.Last, caller.Last)
	}
	m.CallerCount = max(m.CallerCount, topic.CallerCount, len(m.Callers))
	slices.SortStableFunc(m.Callers, func(a, b fleetMisser) int { return cmp.Compare(b.Count, a.Count) })
}
