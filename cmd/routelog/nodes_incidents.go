package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// listedApplications is how many applications a list of incidents names for each.
const listedApplications = 5

// fleetIncidents is the incidents of several nodes.
type fleetIncidents struct {
	Incidents []*fleetIncident `json:"incidents"` // the newest first
	Omitted   int              `json:"omitted"`   // at least
	Uncovered []nodeUncovered  `json:"uncovered,omitempty"`
	Nodes     []nodeReport     `json:"nodes"`
}

// fleetIncident is one trouble, which each node that saw it knows under an ID of its own.
type fleetIncident struct {
	history.Incident
	Nodes []string `json:"nodes"`
	parts []nodeAnswer[history.Incident]
}

func (c *incidentsCommand) runOnNodes(ctx context.Context, nodes nodeSet, out *output.Printer, args []string) error {
	if len(args) > 0 {
		return c.reportOnNodes(ctx, nodes, out, args[0])
	}
	answers := askEach(ctx, nodes, func(h history.History) (*history.Incidents, error) { return c.askList(ctx, h) })
	if len(answers) == 0 {
		return nil
	}
	merged := fleetIncidents{Incidents: groupIncidents(answers)}
	for _, a := range answers {
		merged.Omitted = max(merged.Omitted, a.answer.Omitted)
		merged.Uncovered = append(merged.Uncovered, a.node.uncovered(a.answer.Uncovered)...)
	}
	if over := len(merged.Incidents) - c.query.Limit; c.query.Limit > 0 && over > 0 {
		merged.Incidents = merged.Incidents[:c.query.Limit]
		merged.Omitted += over
	}
	for _, incident := range merged.Incidents {
		incident.sumUp(ctx, nodes)
	}
	merged.Nodes = nodes.reports()
	if c.json {
		return out.JSON(merged)
	}

	shown := &history.Incidents{Omitted: merged.Omitted}
	for _, incident := range merged.Incidents {
		incident.Summary = onNodes(incident.Nodes, incident.Summary)
		shown.Incidents = append(shown.Incidents, incident.Incident)
	}
	printIncidents(out, shown)
	printNodesUncovered(out, merged.Uncovered)
	return nil
}

// groupIncidents puts together the incidents that are one trouble. It returns the newest first.
func groupIncidents(answers []nodeAnswer[*history.Incidents]) []*fleetIncident {
	var parts []nodeAnswer[history.Incident]
	for _, a := range answers {
		for _, incident := range a.answer.Incidents {
			parts = append(parts, nodeAnswer[history.Incident]{node: a.node, answer: incident})
		}
	}
	slices.SortStableFunc(parts, func(a, b nodeAnswer[history.Incident]) int { return a.answer.Start.Compare(b.answer.Start) })

	groups := []*fleetIncident{}
	for _, part := range parts {
		i := slices.IndexFunc(groups, func(group *fleetIncident) bool { return group.takes(part) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, &fleetIncident{Incident: part.answer})
		}
		groups[i].add(part)
	}
	slices.Reverse(groups)
	return groups
}

// takes reports whether another node saw the same brokers or topics in trouble at the same time. The part begins no
// earlier than those that the incident has.
func (f *fleetIncident) takes(part nodeAnswer[history.Incident]) bool {
	return slices.ContainsFunc(f.parts, func(known nodeAnswer[history.Incident]) bool {
		a := known.answer
		b := part.answer
		// Two troubles that follow each other on one node stay apart, even if the clocks' spread would join them.
		slack := clockSpread
		if slices.Contains(f.Nodes, part.node.name) {
			slack = 0
		}
		if known.node == part.node || !a.End.IsZero() && a.End.Add(slack).Before(b.Start) {
			return false
		}
		if len(a.Groups) == 0 || len(b.Groups) == 0 {
			return sharesName(a.Topics, b.Topics)
		}
		return sharesName(a.Groups, b.Groups)
	})
}

func sharesName(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

func (f *fleetIncident) add(part nodeAnswer[history.Incident]) {
	f.parts = append(f.parts, part)
	f.Nodes = union(f.Nodes, []string{part.node.name})
	f.End = latestEnd(f.End, part.answer.End)
	f.Unmended = !f.End.IsZero() && (f.Unmended || part.answer.Unmended)
	f.Groups = union(f.Groups, part.answer.Groups)
	f.Topics = union(f.Topics, part.answer.Topics)
	f.TopicCount = max(f.TopicCount, part.answer.TopicCount, len(f.Topics))
}

// sumUp sets the impact on all nodes. One client may ask several nodes, so that takes each node's whole report.
func (f *fleetIncident) sumUp(ctx context.Context, nodes nodeSet) {
	if len(f.parts) == 1 {
		return
	}
	f.Impact = nil
	if slices.ContainsFunc(f.parts, func(part nodeAnswer[history.Incident]) bool { return part.answer.Impact == nil }) {
		return // a node had no time to read its clients
	}
	if report := f.report(ctx, nodes, listedApplications); report != nil {
		f.Incident = report.Incident
	}
}

// report joins the nodes' reports. It returns nil if none of the nodes answers.
func (f *fleetIncident) report(ctx context.Context, nodes nodeSet, limit int) *history.IncidentReport {
	answers := askEach(ctx, nodes, func(h history.History) (reports []*history.IncidentReport, err error) {
		for _, part := range f.parts {
			if part.node.history != h {
				continue
			}
			report, err := h.Incident(ctx, part.answer.ID, 0)
			if err != nil {
				return nil, err
			}
			report.Node = part.node.name
			reports = append(reports, report)
		}
		return reports, nil
	})
	var reports []*history.IncidentReport
	for _, a := range answers {
		reports = append(reports, a.answer...)
	}
	if len(reports) == 0 {
		return nil
	}
	return history.JoinIncidentReports(reports, limit)
}

// reportOnNodes reports on the incident that one of the nodes knows by the ID.
func (c *incidentsCommand) reportOnNodes(ctx context.Context, nodes nodeSet, out *output.Printer, id string) error {
	var named *history.IncidentReport
	for _, a := range askEach(ctx, nodes, func(h history.History) (*history.IncidentReport, error) {
		return orNone(h.Incident(ctx, id, 1))
	}) {
		named = cmp.Or(named, a.answer)
	}
	if named == nil {
		return fmt.Errorf("no node that answered has an incident %s", id)
	}

	// A recent period has no end, because a node refuses a time that its clock has not reached.
	query := history.IncidentQuery{Since: history.Position(named.Start.Add(-clockSpread).Format(time.RFC3339Nano))}
	if until := named.End.Add(clockSpread); !named.End.IsZero() && time.Since(until) > clockSpread {
		query.Until = history.Position(until.Format(time.RFC3339Nano))
	}
	lists := askEach(ctx, nodes, func(h history.History) (*history.Incidents, error) {
		list, err := orNone(h.Incidents(ctx, query))
		return cmp.Or(list, new(history.Incidents)), err
	})
	for _, incident := range groupIncidents(lists) {
		if !slices.ContainsFunc(incident.parts, func(part nodeAnswer[history.Incident]) bool { return part.answer.ID == named.ID }) {
			continue
		}
		if report := incident.report(ctx, nodes, c.query.Limit); report != nil {
			report.NotKnown = append(report.NotKnown, unseenBy(nodes, incident.Nodes)...)
			return c.printOne(out, report)
		}
	}
	return fmt.Errorf("the nodes that answered no longer have the incident %s", id)
}

// unseenBy names the nodes that have no part in a report, so that a pasted post-mortem says so too.
func unseenBy(nodes nodeSet, seenBy []string) (sentences []string) {
	for _, n := range nodes {
		if !n.answers() {
			sentences = append(sentences, "What "+n.name+" saw. It did not answer.")
		} else if !slices.Contains(seenBy, n.name) {
			sentences = append(sentences, "Why "+n.name+" recorded no such incident.")
		}
	}
	return sentences
}

// orNone turns "this node has no such thing" into an empty answer, so that the node does not drop out.
func orNone[Answer any](answer *Answer, err error) (*Answer, error) {
	if errors.Is(err, history.ErrOutOfRange) {
		return nil, nil
	}
	return answer, err
}
