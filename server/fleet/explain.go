package fleet

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/history"
)

// Explanation is why a topic had its route on several nodes.
type Explanation struct {
	Reach
	Topic  string            `json:"topic"`
	Found  bool              `json:"found"` // on every node that answered
	Agree  bool              `json:"agree"` // those nodes gave one route, or all gave none
	Events []*Row            `json:"events"`
	Nodes  []NodeExplanation `json:"nodes"`

	// The rest is for people. The nodes' names are in the texts.

	Moments   []Moment            `json:"moments"`
	Routes    []*SharedRoute      `json:"routes"`
	Uncovered []history.Uncovered `json:"uncovered,omitempty"`
	// AskersUnknown has the reasons for which nodes do not fully know who asks for the topic.
	AskersUnknown []string `json:"askersUnknown,omitempty"`
}

func (e *Explanation) reports() (reports []MemberReport) {
	for _, node := range e.Nodes {
		reports = append(reports, node.MemberReport)
	}
	return reports
}

// NodeExplanation is one node's own answer.
type NodeExplanation struct {
	MemberReport
	Explanation *history.Explanation `json:"explanation,omitempty"`
}

// SharedRoute is what the nodes that gave one route say about it. It says each thing once.
type SharedRoute struct {
	Route     history.Route     `json:"route"`
	Summaries []string          `json:"summaries"`
	Findings  []history.Finding `json:"findings,omitempty"` // without their events, whose numbers differ among the nodes
}

// Explain merges what the nodes say about a topic's route at a position.
func (f Fleet) Explain(ctx context.Context, topic string, at history.Position) (*Explanation, error) {
	replies, err := askEach(ctx, f, func(h history.History) (*history.Explanation, error) {
		return h.Explain(ctx, topic, at)
	})
	if err != nil {
		return nil, err
	}
	x := &Explanation{Reach: f.Reach(), Topic: replies[0].answer.Topic, Found: true}
	given := map[*Member]*history.Explanation{}
	var events [][]NodeEvent
	var askersUnknown sayings
	for _, r := range replies {
		given[r.member] = r.answer
		x.Found = x.Found && r.answer.Found
		x.Moments = append(x.Moments, Moment{Node: r.member.Name, Moment: r.answer.Moment})
		x.Uncovered = append(x.Uncovered, labelUncovered(r.member.uncovered(r.answer.Uncovered))...)
		events = append(events, r.member.events(r.answer.Events))
		if askers := r.answer.Clients; askers != nil && len(askers.Uncovered) > 0 {
			reason := askers.Uncovered[0].Reason
			askersUnknown.add(r.member.Name, reason, reason)
		}
	}
	for _, said := range askersUnknown {
		x.AskersUnknown = append(x.AskersUnknown, "on "+strings.Join(said.nodes, ", ")+", "+said.text)
	}
	for _, alike := range byRoute(replies) {
		x.Routes = append(x.Routes, share(alike))
	}
	x.Agree = len(x.Routes) == 1
	x.Events = append([]*Row{}, mergeAll(events)...)
	for _, m := range f {
		x.Nodes = append(x.Nodes, NodeExplanation{MemberReport: m.report(), Explanation: given[m]})
	}
	return x, nil
}

type explanations = []reply[*history.Explanation]

// byRoute puts the nodes that gave clients the same reply together.
func byRoute(replies explanations) []explanations {
	var groups []explanations
	for _, r := range replies {
		i := slices.IndexFunc(groups, func(group explanations) bool {
			return bytes.Equal(group[0].answer.Route.Route, r.answer.Route.Route)
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

func share(replies explanations) *SharedRoute {
	shared := &SharedRoute{Route: replies[0].answer.Route}
	var summaries, findings sayings
	for _, r := range replies {
		summaryKey := r.answer.Summary
		for _, finding := range r.answer.Findings {
			if opening, inSummary := strings.CutSuffix(r.answer.Summary, finding.Text); inSummary {
				summaryKey = opening + causeOf(finding)
			} else if findings.add(r.member.Name, causeOf(finding), finding.Text) == len(shared.Findings) {
				shared.Findings = append(shared.Findings, finding)
			}
		}
		summaries.add(r.member.Name, summaryKey, r.answer.Summary)
	}
	shared.Summaries = summaries.lines()
	for i, line := range findings.lines() {
		shared.Findings[i].Text = line
		shared.Findings[i].Event = nil
	}
	return shared
}

// causeOf returns a text that is the same for one finding on every node: its code, and what its event is about.
// A finding without an event is about what one node knows, so only equal words make two of them one.
func causeOf(f history.Finding) string {
	about := f.Text
	if f.Event != nil {
		about = fmt.Sprintf("%s %q %s", f.Event.Kind(), f.Event.Groups(), commandOf(f.Event.Event))
	}
	return fmt.Sprintf("%s %t %s", f.Code, f.Suspect, about)
}
