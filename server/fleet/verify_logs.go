package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/server/history"
)

// audited is a node whose own files have been verified.
type audited struct {
	*Member
	Audit history.Audit
}

// auditedNodes is the nodes to check against each other.
type auditedNodes []audited

// MarkKind says what a MarkCheck is.
type MarkKind string

// The kinds of finding.
const (
	Confirmed   MarkKind = "confirmed"
	Edited      MarkKind = "edited"
	RolledBack  MarkKind = "rolled_back"
	Replaced    MarkKind = "replaced"    // the node had another event log before
	Unconfirmed MarkKind = "unconfirmed" // no mark can be checked
)

// MarkCheck is what one other node's marks say about a history.
type MarkCheck struct {
	Kind    MarkKind          `json:"kind"`
	Witness string            `json:"witness,omitempty"` // the node that kept the mark
	Mark    *history.PeerMark `json:"mark,omitempty"`
	Text    string            `json:"text"`
}

// Fails reports whether the finding proves that the history was changed.
func (f MarkCheck) Fails() bool { return f.Kind == Edited || f.Kind == RolledBack }

// check returns what the other nodes' marks say about the history of node i.
func (nodes auditedNodes) check(ctx context.Context, i int) ([]MarkCheck, error) {
	subject := nodes[i]
	var findings []MarkCheck
	checked := false
	for j, witness := range nodes {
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
	findings = append(findings, nodes.earlierLogs(subject)...)
	if !checked {
		text := "Not confirmed: no other node here has a hash of an event that it still keeps. " +
			"Nodes keep hashes of their --peers."
		findings = append(findings, MarkCheck{Kind: Unconfirmed, Text: text})
	}
	return findings, nil
}

// earlierLogs names the event logs that the node had before its present one, each with its latest mark.
func (nodes auditedNodes) earlierLogs(subject audited) []MarkCheck {
	var findings []MarkCheck
	for _, witness := range nodes {
		for _, mark := range witness.Audit.Marks {
			if nodes.holds(mark.Log) || !nodes.succeeds(subject, witness, mark) {
				continue
			}
			i := slices.IndexFunc(findings, func(f MarkCheck) bool { return f.Mark.Log == mark.Log })
			if i < 0 {
				findings = append(findings, replaced(witness, mark))
			} else if mark.Seq > findings[i].Mark.Seq {
				findings[i] = replaced(witness, mark)
			}
		}
	}
	return findings
}

func replaced(witness audited, mark history.PeerMark) MarkCheck {
	text := fmt.Sprintf("Replaced: it had another event log, %s, which %s saw reach event %d at %s. "+
		"That history is not here, and was not checked.",
		mark.Log, witness.Name, mark.Seq, stamp(mark.Time))
	return MarkCheck{Kind: Replaced, Witness: witness.Name, Mark: &mark, Text: text}
}

// succeeds reports whether the subject stands where the node of a mark stood: at its address, or under its name.
func (nodes auditedNodes) succeeds(subject, witness audited, mark history.PeerMark) bool {
	var present ulid.ULID // the last event log that the witness saw at the address
	for _, m := range witness.Audit.Marks {
		if m.Addr == mark.Addr {
			present = m.Log
		}
	}
	if nodes.holds(present) {
		return present == subject.status.Log
	}
	// A node goes by its own name only if no other node has that name.
	return mark.Node == subject.Name
}

func (nodes auditedNodes) holds(log ulid.ULID) bool {
	return slices.ContainsFunc(nodes, func(n audited) bool { return n.status.Log == log })
}

// absent names the peers of which the nodes have marks, and that are not among them.
func (nodes auditedNodes) absent() []string {
	var absent []string
	for _, witness := range nodes {
		for _, mark := range witness.Audit.Marks {
			succeeds := func(n audited) bool { return nodes.succeeds(n, witness, mark) }
			if !nodes.holds(mark.Log) && !slices.ContainsFunc(nodes, succeeds) {
				absent = append(absent, mark.Node+" at "+mark.Addr)
			}
		}
	}
	return union(absent)
}
