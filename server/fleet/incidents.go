package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/routelog/routelog/server/history"
)

// listedApplications is how many applications a list of incidents names for each.
const listedApplications = 5

// Incidents is the incidents of several nodes.
type Incidents struct {
	Incidents []*Incident    `json:"incidents"` // the newest first
	Omitted   int            `json:"omitted"`   // at least
	Uncovered []Uncovered    `json:"uncovered,omitempty"`
	Nodes     []MemberReport `json:"nodes"`
}

// Incident is one trouble, which each node that saw it knows under an ID of its own.
type Incident struct {
	history.Incident
	Nodes []string `json:"nodes"`
	parts []reply[history.Incident]
}

// Incidents lists the incidents that overlap a period on any node.
func (f Fleet) Incidents(ctx context.Context, query history.IncidentQuery) (*Incidents, error) {
	answers, err := askEach(ctx, f, func(h history.History) (*history.Incidents, error) { return h.Incidents(ctx, query) })
	if err != nil {
		return nil, err
	}
	merged := &Incidents{Incidents: groupIncidents(answers)}
	for _, a := range answers {
		merged.Omitted = max(merged.Omitted, a.answer.Omitted)
		merged.Uncovered = append(merged.Uncovered, a.member.uncovered(a.answer.Uncovered)...)
	}
	if over := len(merged.Incidents) - query.Limit; query.Limit > 0 && over > 0 {
		merged.Incidents = merged.Incidents[:query.Limit]
		merged.Omitted += over
	}
	for _, incident := range merged.Incidents {
		incident.sumUp(ctx, f)
	}
	merged.Nodes = f.reports()
	return merged, nil
}

// Labelled returns the answer in the form of one node's, with the nodes' names in its texts.
func (list *Incidents) Labelled() *history.Incidents {
	labelled := &history.Incidents{Omitted: list.Omitted, Uncovered: labelUncovered(list.Uncovered)}
	for _, merged := range list.Incidents {
		incident := merged.Incident
		incident.Summary = onNodes(merged.Nodes, incident.Summary)
		labelled.Incidents = append(labelled.Incidents, incident)
	}
	return labelled
}

// groupIncidents puts together the incidents that are one trouble. It returns the newest first.
func groupIncidents(answers []reply[*history.Incidents]) []*Incident {
	var parts []reply[history.Incident]
	for _, a := range answers {
		for _, incident := range a.answer.Incidents {
			parts = append(parts, reply[history.Incident]{member: a.member, answer: incident})
		}
	}
	slices.SortStableFunc(parts, func(a, b reply[history.Incident]) int { return a.answer.Start.Compare(b.answer.Start) })

	groups := []*Incident{}
	for _, part := range parts {
		i := slices.IndexFunc(groups, func(group *Incident) bool { return group.takes(part) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, &Incident{Incident: part.answer})
		}
		groups[i].add(part)
	}
	slices.Reverse(groups)
	return groups
}

// takes reports whether another node saw the same brokers or topics in trouble at the same time. The part begins no
// earlier than those that the incident has.
func (f *Incident) takes(part reply[history.Incident]) bool {
	return slices.ContainsFunc(f.parts, func(known reply[history.Incident]) bool {
		a := known.answer
		b := part.answer
		// Two troubles that follow each other on one node stay apart, even if the clocks' spread would join them.
		slack := clockSpread
		if slices.Contains(f.Nodes, part.member.Name) {
			slack = 0
		}
		if known.member == part.member || !a.End.IsZero() && a.End.Add(slack).Before(b.Start) {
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

func (f *Incident) add(part reply[history.Incident]) {
	f.parts = append(f.parts, part)
	f.Nodes = union(f.Nodes, []string{part.member.Name})
	f.End = latestEnd(f.End, part.answer.End)
	f.Unmended = !f.End.IsZero() && (f.Unmended || part.answer.Unmended)
	f.Groups = union(f.Groups, part.answer.Groups)
	f.Topics = union(f.Topics, part.answer.Topics)
	f.TopicCount = max(f.TopicCount, part.answer.TopicCount, len(f.Topics))
}

// sumUp sets the impact on all nodes. One client may ask several nodes, so that takes each node's whole report.
func (f *Incident) sumUp(ctx context.Context, nodes Fleet) {
	if len(f.parts) == 1 {
		return
	}
	f.Impact = nil
	if slices.ContainsFunc(f.parts, func(part reply[history.Incident]) bool { return part.answer.Impact == nil }) {
		return // a node had no time to read its clients
	}
	if report := f.report(ctx, nodes, listedApplications); report != nil {
		f.Incident = report.Incident
	}
}

// report joins the nodes' reports. It returns nil if none of the nodes answers.
func (f *Incident) report(ctx context.Context, nodes Fleet, limit int) *history.IncidentReport {
	answers, _ := askEach(ctx, nodes, func(h history.History) (reports []*history.IncidentReport, err error) {
		for _, part := range f.parts {
			if part.member.History != h {
				continue
			}
			report, err := h.Incident(ctx, part.answer.ID, 0)
			if err != nil {
				return nil, err
			}
			report.Node = part.member.Name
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

// Incident reports on the incident that one of the nodes knows by an ID, with what every node knows of it.
// Each of the report's lists has at most limit items; 0 means all.
func (f Fleet) Incident(ctx context.Context, id string, limit int) (*history.IncidentReport, error) {
	replies, err := askEach(ctx, f, func(h history.History) (*history.IncidentReport, error) {
		return orNone(h.Incident(ctx, id, 1))
	})
	if err != nil {
		return nil, err
	}
	var named *history.IncidentReport
	for _, r := range replies {
		named = cmp.Or(named, r.answer)
	}
	if named == nil {
		return nil, fmt.Errorf("no node that answered has an incident %s", id)
	}

	// A recent period has no end, because a node refuses a time that its clock has not reached.
	query := history.IncidentQuery{Since: history.Position(named.Start.Add(-clockSpread).Format(time.RFC3339Nano))}
	if until := named.End.Add(clockSpread); !named.End.IsZero() && time.Since(until) > clockSpread {
		query.Until = history.Position(until.Format(time.RFC3339Nano))
	}
	lists, _ := askEach(ctx, f, func(h history.History) (*history.Incidents, error) {
		list, err := orNone(h.Incidents(ctx, query))
		return cmp.Or(list, new(history.Incidents)), err
	})
	for _, incident := range groupIncidents(lists) {
		if !slices.ContainsFunc(incident.parts, func(part reply[history.Incident]) bool { return part.answer.ID == named.ID }) {
			continue
		}
		if report := incident.report(ctx, f, limit); report != nil {
			report.NotKnown = append(report.NotKnown, unseenBy(f, incident.Nodes)...)
			return report, nil
		}
	}
	return nil, fmt.Errorf("the nodes that answered no longer have the incident %s", id)
}

// unseenBy names the nodes that have no part in a report, so that a pasted post-mortem says so too.
func unseenBy(nodes Fleet, seenBy []string) (sentences []string) {
	for _, n := range nodes {
		if !n.answers() {
			sentences = append(sentences, "What "+n.Name+" saw. It did not answer.")
		} else if !slices.Contains(seenBy, n.Name) {
			sentences = append(sentences, "Why "+n.Name+" recorded no such incident.")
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
