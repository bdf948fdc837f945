package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/incidents"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

// listedApplications is how many applications a list of incidents names for each.
const listedApplications = 5

// Incidents is the incidents of several nodes.
type Incidents struct {
	Reach
	Incidents []*Incident `json:"incidents"` // the newest first
	Omitted   int         `json:"omitted"`   // at least
	Uncovered []Uncovered `json:"uncovered,omitempty"`
}

// Incident is one trouble, which each node that saw it knows under an ID of its own.
type Incident struct {
	history.Incident
	Nodes []string `json:"nodes"`
	parts []reply[history.Incident]
}

// IncidentReport is what several nodes know of one incident.
type IncidentReport struct {
	Reach
	history.IncidentReport
}

// incomplete returns an impact to which the nodes that did not answer might have added.
func incomplete(impact history.Impact) *history.Impact {
	impact.Incomplete = true
	return &impact
}

// Incidents lists the incidents that overlap a period on any node.
func (f Fleet) Incidents(ctx context.Context, query history.IncidentQuery) (*Incidents, error) {
	answers, err := askEach(ctx, f, func(h history.History) (*history.Incidents, error) {
		return h.Incidents(ctx, query)
	})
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
		incident.join(ctx)
	}
	merged.Reach = f.Reach()
	for _, incident := range merged.Incidents {
		if incident.Impact != nil && !merged.Whole {
			incident.Impact = incomplete(*incident.Impact)
		}
	}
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

// groupIncidents puts together the incidents that are one trouble, and returns the newest first. Each node has
// already decided which of its faults belong together, so a group takes at most one incident of each node.
func groupIncidents(replies []reply[*history.Incidents]) []*Incident {
	groups := []*Incident{}
	for _, r := range replies {
		matches := matchIncidents(groups, r.answer.Incidents)
		for i, incident := range r.answer.Incidents {
			group := matches[i]
			if group == nil {
				group = &Incident{Incident: incident}
				groups = append(groups, group)
			}
			group.parts = append(group.parts, reply[history.Incident]{member: r.member, answer: incident})
			group.Nodes = union(group.Nodes, []string{r.member.Name})
			group.Start = query.EarlierOf(group.Start, incident.Start)
		}
	}
	slices.SortStableFunc(groups, func(a, b *Incident) int { return b.Start.Compare(a.Start) })
	return groups
}

// matchIncidents returns the group for each incident of one node, or nil. A long incident can overlap several later
// ones, so the pairs that began closest together are chosen first.
func matchIncidents(groups []*Incident, ofNode []history.Incident) []*Incident {
	type pair struct {
		group    *Incident
		incident int
		apart    time.Duration
	}
	var pairs []pair
	for _, group := range groups {
		for i, incident := range ofNode {
			overlaps := func(part reply[history.Incident]) bool { return overlap(part.answer, incident) }
			if slices.ContainsFunc(group.parts, overlaps) {
				pairs = append(pairs, pair{group: group, incident: i, apart: group.Start.Sub(incident.Start).Abs()})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.apart, b.apart) })

	matches := make([]*Incident, len(ofNode))
	taken := map[*Incident]bool{}
	for _, p := range pairs {
		if matches[p.incident] == nil && !taken[p.group] {
			matches[p.incident] = p.group
			taken[p.group] = true
		}
	}
	return matches
}

// overlap reports whether two nodes saw the same brokers or topics in trouble at the same time.
func overlap(a, b history.Incident) bool {
	switch {
	case endsBefore(a, b) || endsBefore(b, a):
		return false
	case a.Cause == string(lifecycle.Setup) || b.Cause == string(lifecycle.Setup):
		return a.Summary == b.Summary
	case len(a.Groups) == 0 || len(b.Groups) == 0:
		return sharesName(a.Topics, b.Topics)
	default:
		return sharesName(a.Groups, b.Groups)
	}
}

func endsBefore(a, b history.Incident) bool {
	return !a.End.IsZero() && a.End.Add(clockSpread).Before(b.Start)
}

func sharesName(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// join sets the incident from its parts. One client may ask several nodes, so the impact takes each node's report.
func (g *Incident) join(ctx context.Context) {
	if len(g.parts) == 1 {
		return
	}
	clientsUnread := func(part reply[history.Incident]) bool { return part.answer.Impact == nil }
	if !slices.ContainsFunc(g.parts, clientsUnread) {
		if report := g.report(ctx, listedApplications, nil); report != nil {
			g.Incident = report.Incident
			return
		}
	}

	// A node had no time to read its clients, so only what the lists say is joined.
	var reports []*history.IncidentReport
	topicCount := 0
	for _, part := range g.parts {
		report := &history.IncidentReport{Incident: part.answer}
		for _, topic := range part.answer.Topics {
			report.HitTopics = append(report.HitTopics, history.HitTopic{Topic: topic})
		}
		reports = append(reports, report)
		topicCount = max(topicCount, part.answer.TopicCount)
	}
	g.Incident = history.JoinIncidentReports(reports, 0).Incident
	g.TopicCount = max(g.TopicCount, topicCount)
	g.Impact = nil
}

// report joins the nodes' reports, and asks for those that are not at hand. It returns nil if none of the nodes answers.
func (g *Incident) report(
	ctx context.Context, limit int, atHand map[history.History]*history.IncidentReport,
) *history.IncidentReport {
	var seenBy Fleet
	ids := map[history.History]string{}
	for _, part := range g.parts {
		seenBy = append(seenBy, part.member)
		ids[part.member.History] = part.answer.ID
	}
	replies, _ := askEach(ctx, seenBy, func(h history.History) (*history.IncidentReport, error) {
		if report := atHand[h]; report != nil && report.ID == ids[h] {
			return report, nil
		}
		return h.Incident(ctx, ids[h], 0)
	})
	var reports []*history.IncidentReport
	for _, r := range replies {
		r.answer.Node = r.member.Name
		reports = append(reports, r.answer)
	}
	if len(reports) == 0 {
		return nil
	}
	return history.JoinIncidentReports(reports, limit)
}

// Incident reports on the incident that one of the nodes knows by an ID, with what every node knows of it.
// Each of the report's lists has at most limit items; 0 means all.
func (f Fleet) Incident(ctx context.Context, id string, limit int) (*IncidentReport, error) {
	replies, err := askEach(ctx, f, func(h history.History) (*history.IncidentReport, error) {
		return orNone(h.Incident(ctx, id, 0))
	})
	if err != nil {
		return nil, err
	}
	var named *history.IncidentReport
	atHand := map[history.History]*history.IncidentReport{}
	for _, r := range replies {
		named = cmp.Or(named, r.answer)
		atHand[r.member.History] = r.answer
	}
	if named == nil {
		return nil, f.noIncident("no node that answered has an incident " + id)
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
		isNamed := func(part reply[history.Incident]) bool { return part.answer.ID == named.ID }
		if !slices.ContainsFunc(incident.parts, isNamed) {
			continue
		}
		if report := incident.report(ctx, limit, atHand); report != nil {
			return f.withReach(report, incident.Nodes), nil
		}
	}
	return nil, f.noIncident("the nodes that answered no longer have the incident " + id)
}

func (f Fleet) noIncident(text string) error {
	return query.Error{Kind: history.ErrOutOfRange, Text: strings.TrimSuffix(text+"."+f.whyMissing(), ".")}
}

// withReach makes a report say which nodes it lacks.
func (f Fleet) withReach(report *history.IncidentReport, seenBy []string) *IncidentReport {
	reach := f.Reach()
	if reach.Whole {
		report.NotKnown = slices.DeleteFunc(report.NotKnown, func(s string) bool { return s == incidents.OtherNodesNotKnown })
	} else {
		report.Impact = incomplete(*report.Impact)
	}
	report.NotKnown = append(report.NotKnown, unseenBy(f, seenBy)...)
	return &IncidentReport{Reach: reach, IncidentReport: *report}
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
