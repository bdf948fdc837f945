package main

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// fleetExplanation is why a topic had its route on several nodes.
type fleetExplanation struct {
	Topic  string            `json:"topic"`
	Found  bool              `json:"found"` // on every node that answered
	Agree  bool              `json:"agree"` // those nodes gave one route, or all gave none
	Events []*mergedRow      `json:"events"`
	Nodes  []nodeExplanation `json:"nodes"`
}

type nodeExplanation struct {
	nodeReport
	Explanation *history.Explanation `json:"explanation,omitempty"`
}

type explanations []nodeAnswer[*history.Explanation]

func explainOnNodes(src *source, at *history.Position) fleetQuestion {
	return func(ctx context.Context, nodes nodeSet, out *output.Printer, args []string) (err error) {
		answers := explanations(askEach(ctx, nodes, func(h history.History) (*history.Explanation, error) {
			return h.Explain(ctx, args[0], *at)
		}))
		if len(answers) == 0 {
			return nil
		}
		merged := answers.merge(nodes)
		if src.json {
			err = out.JSON(merged)
		} else {
			err = answers.print(out, merged.Events)
		}
		if err == nil && !merged.Found {
			return errReported
		}
		return err
	}
}

func (answers explanations) merge(nodes nodeSet) fleetExplanation {
	merged := fleetExplanation{Topic: answers[0].answer.Topic, Found: true, Agree: len(answers.byRoute()) == 1}
	given := map[*fleetNode]*history.Explanation{}
	var events [][]nodeEvent
	for _, a := range answers {
		given[a.node] = a.answer
		merged.Found = merged.Found && a.answer.Found
		events = append(events, a.node.events(a.answer.Events))
	}
	merged.Events = append([]*mergedRow{}, mergeAll(events)...)
	for _, n := range nodes {
		merged.Nodes = append(merged.Nodes, nodeExplanation{nodeReport: n.report(), Explanation: given[n]})
	}
	return merged
}

// byRoute puts the nodes that gave clients the same reply together.
func (answers explanations) byRoute() []explanations {
	var groups []explanations
	for _, a := range answers {
		i := slices.IndexFunc(groups, func(group explanations) bool {
			return bytes.Equal(group[0].answer.Route.Route, a.answer.Route.Route)
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], a)
	}
	return groups
}

func (answers explanations) print(out *output.Printer, rows []*mergedRow) error {
	var uncovered []nodeUncovered
	var askersUnknown sayings
	for _, a := range answers {
		out.Styledf(output.Dim, "%s at %s", a.node.name, describeMoment(a.answer.Moment))
		uncovered = append(uncovered, a.node.uncovered(a.answer.Uncovered)...)
		if askers := a.answer.Clients; askers != nil && len(askers.Uncovered) > 0 {
			askersUnknown.add(a.node.name, "Who asks for it is not fully known, because "+askers.Uncovered[0].Reason+".")
		}
	}
	groups := answers.byRoute()
	if len(groups) > 1 {
		out.Styledf(output.Yellow, "! The nodes give %d different answers, so a client's route depends on the node that it asks.", len(groups))
	}
	for _, group := range groups {
		if err := group.printOneRoute(out); err != nil {
			return err
		}
	}

	if len(rows) > 0 {
		out.Blank()
		shown := screenOfEvents * len(answers)
		if len(rows) > shown {
			out.Styledf(output.Dim, "The last %d of %d events that made it so; --json has all.", shown, len(rows))
			rows = rows[len(rows)-shown:]
		}
		table := mergedTable(out)
		for _, row := range rows {
			addMergedRow(table, row)
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	printNodesUncovered(out, uncovered)
	for _, line := range askersUnknown.lines() {
		out.Styledf(output.Dim, "%s", line)
	}
	return nil
}

// printOneRoute prints the answers of nodes that gave the same route. It says each thing once.
func (answers explanations) printOneRoute(out *output.Printer) error {
	var summaries, findings sayings
	var firsts []history.Finding // in the order of findings
	for _, a := range answers {
		summaries.add(a.node.name, a.answer.Summary)
		for _, f := range a.answer.Findings {
			if !strings.HasSuffix(a.answer.Summary, f.Text) {
				findings.add(a.node.name, f.Text)
			}
			if len(firsts) < len(findings) {
				firsts = append(firsts, f)
			}
		}
	}

	out.Blank()
	for _, line := range summaries.lines() {
		out.Styledf(output.Bold, "%s", line)
	}
	if first := answers[0].answer; first.Found {
		out.Blank()
		if err := printRoute(out, &first.Route); err != nil {
			return err
		}
	}
	if len(findings) > 0 {
		out.Blank()
	}
	remedied := map[string]bool{"": true}
	for i, line := range findings.lines() {
		if firsts[i].Suspect {
			out.Styledf(output.Yellow, "! %s", line)
		} else {
			out.Linef("- %s", line)
		}
		if remedy := firsts[i].Remedy; !remedied[remedy] {
			remedied[remedy] = true
			printRemedy(out, remedy)
		}
	}
	return nil
}
