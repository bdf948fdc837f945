package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/routelog/routelog/server/history"
)

// Verdict is what Verify finds on several nodes.
type Verdict struct {
	Reach
	OK     bool          `json:"ok"` // every node answered, and no history is damaged, edited or rolled back
	Nodes  []NodeVerdict `json:"nodes"`
	Absent []string      `json:"absent,omitempty"` // peers of these nodes that were not checked
}

func (v *Verdict) reports() (reports []MemberReport) {
	for _, node := range v.Nodes {
		reports = append(reports, node.MemberReport)
	}
	return reports
}

// NodeVerdict is one node's verdict on its own files, and what the other nodes' marks say about its history.
type NodeVerdict struct {
	MemberReport
	Verdict  *history.Verdict `json:"verdict,omitempty"`
	Findings []MarkCheck      `json:"findings,omitempty"`
}

// Verify has each node check its own files, and then checks each history against the marks that the other nodes kept
// of it. A mark is an event's number and hash. The hash covers every event before it, so one mark that still holds
// proves the whole history up to its event. Call Introduce first.
func (f Fleet) Verify(ctx context.Context) (*Verdict, error) {
	verdicts, err := askEach(ctx, f, func(h history.History) (*history.Verdict, error) {
		return h.Verify(ctx, history.VerifyOptions{})
	})
	if err != nil {
		return nil, err
	}
	var nodes auditedNodes
	for _, r := range verdicts {
		nodes = append(nodes, audited{Member: r.member, Audit: *auditOf(r.answer)})
	}

	found := map[*Member]NodeVerdict{}
	for i, r := range verdicts {
		findings, err := nodes.check(ctx, i)
		if r.answer.OK { // damage explains why an event cannot be read
			r.member.Err = err
		}
		auditOf(r.answer).Marks = nil // the findings say what they show
		found[r.member] = NodeVerdict{Verdict: r.answer, Findings: findings}
	}
	result := &Verdict{Reach: f.Reach(), OK: f.Complete(), Absent: nodes.absent()}
	for _, m := range f {
		v := found[m]
		v.MemberReport = m.report()
		result.Nodes = append(result.Nodes, v)
		result.OK = result.OK && !v.Failed()
	}
	return result, nil
}

func auditOf(v *history.Verdict) *history.Audit { return cmp.Or(v.Audit, new(history.Audit)) }

// Failed reports whether the history is damaged, edited or rolled back.
func (v NodeVerdict) Failed() bool {
	return v.Verdict != nil && (!v.Verdict.OK || slices.ContainsFunc(v.Findings, MarkCheck.Fails))
}

// Confirmed reports whether the history is whole, and another node confirms it.
func (v NodeVerdict) Confirmed() bool {
	doubts := func(c MarkCheck) bool { return c.Kind != Confirmed }
	return v.Error == "" && !v.Failed() && len(auditOf(v.Verdict).Restores) == 0 &&
		!slices.ContainsFunc(v.Findings, doubts)
}
