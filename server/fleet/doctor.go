package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/routelog/routelog/server/history"
)

// Diagnosis is what is wrong on several nodes.
type Diagnosis struct {
	Well     bool               `json:"well"` // every node answered, and is well
	Findings []Finding          `json:"findings"`
	Omitted  []history.Omission `json:"omitted"` // of the node that leaves out most
	Nodes    []MemberReport     `json:"nodes"`
	Moments  []Moment           `json:"-"`
}

// Finding is one trouble, and the nodes that have it. It has the words of the first node, and the earliest Since.
type Finding struct {
	history.HealthFinding
	Nodes []string `json:"nodes"`
}

// Diagnose merges the nodes' findings at a position.
func (f Fleet) Diagnose(ctx context.Context, at history.Position) (*Diagnosis, error) {
	replies, err := askEach(ctx, f, func(h history.History) (*history.Diagnosis, error) { return h.Diagnose(ctx, at) })
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Well: f.Complete(), Findings: []Finding{}, Omitted: []history.Omission{}, Nodes: f.reports()}
	for _, r := range replies {
		d.Well = d.Well && r.answer.Well
		d.Moments = append(d.Moments, Moment{Node: r.member.Name, Moment: r.answer.Moment})
		for _, finding := range r.answer.Findings {
			d.add(r.member.Name, finding)
		}
		for _, o := range r.answer.Omitted {
			d.omit(o)
		}
	}

	order := []history.Severity{history.SeverityCritical, history.SeverityWarning, history.SeverityInfo}
	slices.SortStableFunc(d.Findings, func(a, b Finding) int {
		return cmp.Or(
			slices.Index(order, a.Severity)-slices.Index(order, b.Severity),
			cmp.Compare(a.Code, b.Code),
			a.Since.Compare(b.Since),
		)
	})
	return d, nil
}

func (d *Diagnosis) add(node string, finding history.HealthFinding) {
	for i := range d.Findings {
		known := &d.Findings[i]
		if sameTrouble(known.HealthFinding, finding) && !slices.Contains(known.Nodes, node) {
			known.Nodes = append(known.Nodes, node)
			known.Since = earlier(known.Since, finding.Since)
			return
		}
	}
	d.Findings = append(d.Findings, Finding{HealthFinding: finding, Nodes: []string{node}})
}

func sameTrouble(a, b history.HealthFinding) bool {
	return a.Code == b.Code && a.Severity == b.Severity && a.Subject == b.Subject && gist(a.Text) == gist(b.Text)
}

func (d *Diagnosis) omit(o history.Omission) {
	for i, known := range d.Omitted {
		if known.Code == o.Code && known.Severity == o.Severity {
			d.Omitted[i].Count = max(known.Count, o.Count)
			return
		}
	}
	d.Omitted = append(d.Omitted, o)
}

// Labelled returns the answer in the form of one node's, with the nodes' names in its texts.
func (d *Diagnosis) Labelled() *history.Diagnosis {
	labelled := &history.Diagnosis{Well: d.Well, Omitted: d.Omitted}
	for _, f := range d.Findings {
		f.Text = onNodes(f.Nodes, f.Text)
		labelled.Findings = append(labelled.Findings, f.HealthFinding)
	}
	return labelled
}
