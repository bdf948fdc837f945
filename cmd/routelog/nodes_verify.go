package main

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/routelog/routelog/cmd/routelog/internal/crosscheck"
	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// fleetVerdict is what verify finds on several nodes.
type fleetVerdict struct {
	OK     bool          `json:"ok"` // every node answered, and no history is damaged, edited or rolled back
	Nodes  []nodeVerdict `json:"nodes"`
	Absent []string      `json:"absent,omitempty"` // peers of these nodes that were not checked
}

type nodeVerdict struct {
	nodeReport
	Verdict  *history.Verdict     `json:"verdict,omitempty"`
	Findings []crosscheck.Finding `json:"findings,omitempty"`
}

func (c *verifyCommand) runOnNodes(ctx context.Context, nodes nodeSet, out *output.Printer, _ []string) error {
	if c.cmd.Flags().Changed("hash") {
		return usageError{errors.New("--hash belongs to one node's history; give one --server with it")}
	}
	verdicts := askEach(ctx, nodes, func(h history.History) (*history.Verdict, error) { return h.Verify(ctx, history.VerifyOptions{}) })
	var fleet crosscheck.Fleet
	for _, a := range verdicts {
		fleet = append(fleet, crosscheck.Node{Name: a.node.name, History: a.node.history, Status: a.node.status, Audit: *auditOf(a.answer)})
	}

	found := map[*fleetNode]nodeVerdict{}
	for i, a := range verdicts {
		findings, err := fleet.Check(ctx, i)
		if a.answer.OK { // damage explains why an event cannot be read
			a.node.err = err
		}
		auditOf(a.answer).Marks = nil // the findings say what they show
		found[a.node] = nodeVerdict{Verdict: a.answer, Findings: findings}
	}
	result := fleetVerdict{OK: nodes.complete(), Absent: fleet.Absent()}
	for _, n := range nodes {
		v := found[n]
		v.nodeReport = n.report()
		result.Nodes = append(result.Nodes, v)
		result.OK = result.OK && !v.failed()
	}

	if c.json {
		if err := out.JSON(result); err != nil {
			return err
		}
	} else {
		printFleetVerdict(out, result)
	}
	if !result.OK {
		return errReported
	}
	return nil
}

func (v nodeVerdict) failed() bool {
	return v.Verdict != nil && (!v.Verdict.OK || slices.ContainsFunc(v.Findings, crosscheck.Finding.Fails))
}

// confirmed reports whether the history is whole, and another node vouches for it.
func (v nodeVerdict) confirmed() bool {
	doubts := func(f crosscheck.Finding) bool { return f.Kind != crosscheck.Confirmed }
	return v.Error == "" && !v.failed() && len(auditOf(v.Verdict).Restores) == 0 && !slices.ContainsFunc(v.Findings, doubts)
}

func printFleetVerdict(out *output.Printer, result fleetVerdict) {
	var failed, doubted []string
	for _, v := range result.Nodes {
		if v.failed() {
			failed = append(failed, v.Node)
		} else if !v.confirmed() {
			doubted = append(doubted, v.Node)
		}
		if v.Verdict != nil {
			printNodeVerdict(out, v)
			out.Blank()
		}
	}
	for _, peer := range result.Absent {
		out.Styledf(output.Yellow, "Not checked: %s, of which these nodes keep hashes.", peer)
	}
	switch {
	case len(failed) > 0:
		out.Styledf(output.Red, "The history of %s is not whole.", english.WordSeries(failed, "and"))
	case len(doubted) > 0:
		out.Styledf(output.Yellow, "No damage, edit or rollback was found, but the history of %s is not confirmed as whole.", english.WordSeries(doubted, "and"))
	default:
		out.Styledf(output.Green, "Each history is whole, and has the hashes that the other nodes kept.")
	}
}

func printNodeVerdict(out *output.Printer, v nodeVerdict) {
	if f := v.Verdict.Fault; f != nil {
		out.Styledf(output.Red, "%s: the history is not whole%s", v.Node, describeFault(f))
	} else {
		out.Styledf(output.Bold, "%s: %s are undamaged.", v.Node, describeChecked(v.Verdict))
	}
	audit := auditOf(v.Verdict)
	for _, r := range audit.Restores {
		out.Styledf(output.Yellow, "  %s", describeRestore(r))
	}
	for _, f := range v.Findings {
		style := output.Yellow
		if f.Fails() {
			style = output.Red
		} else if f.Kind == crosscheck.Confirmed {
			style = output.Plain
		}
		out.Styledf(style, "  %s", f.Text)
	}
	if audit.MarksError != "" {
		out.Styledf(output.Yellow, "  It cannot vouch for the other nodes: %s", audit.MarksError)
	}
}
