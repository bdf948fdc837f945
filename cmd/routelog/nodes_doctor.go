package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// fleetDiagnosis is what is wrong on several nodes.
type fleetDiagnosis struct {
	Well     bool               `json:"well"` // every node answered, and is well
	Findings []fleetFinding     `json:"findings"`
	Omitted  []history.Omission `json:"omitted"` // of the node that leaves out most
	Nodes    []nodeReport       `json:"nodes"`
}

// fleetFinding is a finding that some nodes word alike. Its Since is the earliest.
type fleetFinding struct {
	history.HealthFinding
	Nodes []string `json:"nodes"`
}

func doctorOnNodes(src *source, at *history.Position) fleetQuestion {
	return func(ctx context.Context, nodes nodeSet, out *output.Printer, _ []string) error {
		answers := askEach(ctx, nodes, func(h history.History) (*history.Diagnosis, error) {
			return h.Diagnose(ctx, *at)
		})
		if len(answers) == 0 {
			return nil
		}
		merged := mergeDiagnoses(answers)
		merged.Well = merged.Well && nodes.complete()
		merged.Nodes = nodes.reports()

		if src.json {
			if err := out.JSON(merged); err != nil {
				return err
			}
		} else {
			for _, a := range answers {
				out.Styledf(output.Dim, "%s at %s", a.node.name, describeMoment(a.answer.Moment))
			}
			printDiagnosisBody(out, merged.named())
		}
		if !merged.Well {
			return errReported
		}
		return nil
	}
}

func mergeDiagnoses(answers []nodeAnswer[*history.Diagnosis]) fleetDiagnosis {
	merged := fleetDiagnosis{Well: true, Findings: []fleetFinding{}, Omitted: []history.Omission{}}
	places := map[history.HealthFinding]int{}
	for _, a := range answers {
		merged.Well = merged.Well && a.answer.Well
		for _, f := range a.answer.Findings {
			key := f
			key.Since = time.Time{}
			key.Text = gist(f.Text)
			if _, known := places[key]; !known {
				places[key] = len(merged.Findings)
				merged.Findings = append(merged.Findings, fleetFinding{HealthFinding: f})
			}
			same := &merged.Findings[places[key]]
			same.Nodes = append(same.Nodes, a.node.name)
			if f.Since.Before(same.Since) {
				same.Since = f.Since
			}
		}
		for _, o := range a.answer.Omitted {
			merged.omit(o)
		}
	}

	gravest := []history.Severity{history.SeverityCritical, history.SeverityWarning, history.SeverityInfo}
	slices.SortStableFunc(merged.Findings, func(a, b fleetFinding) int {
		return cmp.Or(
			slices.Index(gravest, a.Severity)-slices.Index(gravest, b.Severity),
			cmp.Compare(a.Code, b.Code),
			a.Since.Compare(b.Since),
		)
	})
	return merged
}

func (d *fleetDiagnosis) omit(o history.Omission) {
	for i, known := range d.Omitted {
		if known.Code == o.Code && known.Severity == o.Severity {
			d.Omitted[i].Count = max(known.Count, o.Count)
			return
		}
	}
	d.Omitted = append(d.Omitted, o)
}

// named returns the diagnosis with the names of the nodes in each finding's text.
func (d *fleetDiagnosis) named() *history.Diagnosis {
	named := &history.Diagnosis{Well: d.Well, Omitted: d.Omitted}
	for _, f := range d.Findings {
		f.Text = onNodes(f.Nodes, f.Text)
		named.Findings = append(named.Findings, f.HealthFinding)
	}
	return named
}
