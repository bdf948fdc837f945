// Package crosscheck checks each node's history against the marks that the other nodes kept of it.
//
// A mark is an event's number and hash. The hash covers every event before it, so one mark that still holds
// proves the whole history up to its event.
package crosscheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// Node is a node whose own files have been verified.
type Node struct {
	Name    string
	History history.History
	Status  *history.Status
	Audit   history.Audit
}

// Fleet is the nodes to check against each other.
type Fleet []Node

// Kind says what a Finding is.
type Kind string

// The kinds of finding.
const (
	Confirmed   Kind = "confirmed"
	Edited      Kind = "edited"
	RolledBack  Kind = "rolled_back"
	Replaced    Kind = "replaced"    // the node had another event log before
	Unconfirmed Kind = "unconfirmed" // no mark can be checked
)

// Finding is what one other node's marks say about a history.
type Finding struct {
	Kind    Kind              `json:"kind"`
	Witness string            `json:"witness,omitempty"` // the node that kept the mark
	Mark    *history.PeerMark `json:"mark,omitempty"`
	Text    string            `json:"text"`
}

// Fails reports whether the finding proves that the history was changed.
func (f Finding) Fails() bool { return f.Kind == Edited || f.Kind == RolledBack }

// Check returns what the other nodes' marks say about the history of node i.
func (fleet Fleet) Check(ctx context.Context, i int) ([]Finding, error) {
	subject := fleet[i]
	var findings []Finding
	checked := false
	for j, witness := range fleet {
		if j == i {
			continue
		}
		found, err := subject.checkMarks(ctx, witness)
		if err != nil {
			return findings, err
		}
		checked = checked || len(found) > 0
		findings = append(findings, found...)
	}
	findings = append(findings, fleet.earlierLogs(subject)...)
	if !checked {
		findings = append(findings, Finding{Kind: Unconfirmed, Text: "Not confirmed: no other node here has a hash of an event that it still keeps. Nodes keep hashes of their --peers."})
	}
	return findings, nil
}

// earlierLogs names the event logs that the node had before its present one, each with its latest mark.
func (fleet Fleet) earlierLogs(subject Node) []Finding {
	var findings []Finding
	for _, witness := range fleet {
		for _, mark := range witness.Audit.Marks {
			if fleet.holds(mark.Log) || !fleet.succeeds(subject, witness, mark) {
				continue
			}
			i := slices.IndexFunc(findings, func(f Finding) bool { return f.Mark.Log == mark.Log })
			if i < 0 {
				findings = append(findings, replaced(witness, mark))
			} else if mark.Seq > findings[i].Mark.Seq {
				findings[i] = replaced(witness, mark)
			}
		}
	}
	return findings
}

func replaced(witness Node, mark history.PeerMark) Finding {
	text := fmt.Sprintf("Replaced: it had another event log, %s, which %s saw reach event %d at %s. That history is not here, and was not checked.",
		mark.Log, witness.Name, mark.Seq, output.Time(mark.Time))
	return Finding{Kind: Replaced, Witness: witness.Name, Mark: &mark, Text: text}
}

// succeeds reports whether the subject stands where the node of a mark stood: at its address, or under its name.
func (fleet Fleet) succeeds(subject, witness Node, mark history.PeerMark) bool {
	var present ulid.ULID // the last event log that the witness saw at the address
	for _, m := range witness.Audit.Marks {
		if m.Addr == mark.Addr {
			present = m.Log
		}
	}
	if fleet.holds(present) {
		return present == subject.Status.Log
	}
	// A node goes by its own name only if no other node has that name.
	return mark.Node == subject.Name
}

func (fleet Fleet) holds(log ulid.ULID) bool {
	return slices.ContainsFunc(fleet, func(n Node) bool { return n.Status.Log == log })
}

// Absent names the peers of which the nodes have marks, and that are not among them.
func (fleet Fleet) Absent() []string {
	var absent []string
	for _, witness := range fleet {
		for _, mark := range witness.Audit.Marks {
			succeeds := func(n Node) bool { return fleet.succeeds(n, witness, mark) }
			if !fleet.holds(mark.Log) && !slices.ContainsFunc(fleet, succeeds) {
				absent = append(absent, mark.Node+" at "+mark.Addr)
			}
		}
	}
	slices.Sort(absent)
	return slices.Compact(absent)
}
