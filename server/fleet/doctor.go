package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/server/internal/query"
)

// Diagnosis is what is wrong on several nodes.
type Diagnosis struct {
	monitor.Conclusion
	Well     bool               `json:"well"` // every node answered, and is well
	Findings []Finding          `json:"findings"`
	Omitted  []history.Omission `json:"omitted"` // of the node that leaves out most
	Nodes    []MemberReport     `json:"nodes"`
	Moments  []Moment           `json:"moments"`
}

func (d *Diagnosis) reports() []MemberReport { return d.Nodes }

// Finding is one trouble, and the nodes that have it. It has the words of the first node, and the earliest Since.
type Finding struct {
	history.HealthFinding
	Nodes    []string `json:"nodes"`
	Labelled string   `json:"labelled"` // the Text, with the Nodes
}

// Diagnose merges the nodes' findings at a position, by their code, severity and subject.
func (f Fleet) Diagnose(ctx context.Context, at history.Position) (*Diagnosis, error) {
	replies, err := askEach(ctx, f, func(h history.History) (*history.Diagnosis, error) { return h.Diagnose(ctx, at) })
	if err != nil {
		return nil, err
	}
	return f.mergeDiagnoses(replies), nil
}

func (f Fleet) mergeDiagnoses(replies []reply[*history.Diagnosis]) *Diagnosis {
	d := &Diagnosis{Well: f.Complete(), Findings: []Finding{}, Omitted: []history.Omission{}, Nodes: f.Reports()}
	var said sayings
	var unchecked []monitor.Unchecked
	for _, r := range replies {
		d.Well = d.Well && r.answer.Well
		unchecked = append(unchecked, r.answer.Unchecked...)
		d.Moments = append(d.Moments, Moment{Node: r.member.Name, Moment: r.answer.Moment})
		for _, finding := range r.answer.Findings {
			i := said.add(r.member.Name, troubleOf(finding), finding.Text)
			if i == len(d.Findings) {
				d.Findings = append(d.Findings, Finding{HealthFinding: finding})
			}
			d.Findings[i].Since = query.EarlierOf(d.Findings[i].Since, finding.Since)
		}
		for _, o := range r.answer.Omitted {
			d.omit(o)
		}
	}
	for i, line := range said.lines() {
		d.Findings[i].Nodes = said[i].nodes
		d.Findings[i].Labelled = line
	}

	slices.SortStableFunc(d.Findings, func(a, b Finding) int {
		return cmp.Or(
			health.CompareSeverities(a.Severity, b.Severity),
			cmp.Compare(a.Code, b.Code),
			a.Since.Compare(b.Since),
		)
	})
	d.Conclusion = monitor.Conclude(d.Labelled().Findings, d.Omitted, f.stillUnchecked(unchecked)...)
	d.Headline += f.whyMissing()
	return d
}

// stillUnchecked takes what each node could not check alone, and returns what the nodes together could not.
func (f Fleet) stillUnchecked(unchecked []monitor.Unchecked) []monitor.Unchecked {
	if !f.Complete() {
		unchecked = append(unchecked, monitor.UncheckedUnanswered)
	}
	notIntroduced := func(m *Member) bool { return m.answers() && m.status == nil }
	if f.lacksPeers() || slices.ContainsFunc(f, notIntroduced) {
		return unchecked
	}
	return slices.DeleteFunc(unchecked, func(u monitor.Unchecked) bool { return u == monitor.UncheckedOtherNodes })
}

// troubleOf returns a text that is the same for one trouble on every node.
func troubleOf(f history.HealthFinding) string {
	key := fmt.Sprintf("%s %s %q", f.Code, f.Severity, f.Subject)
	if f.Subject == "node" || f.Code == health.PeerDiffers {
		// The subject is, or includes, the node that speaks. Two nodes may have different causes.
		key += f.Text
	}
	return key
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
	labelled := &history.Diagnosis{
		Conclusion: d.Conclusion,
		Well:       d.Well,
		Findings:   []history.HealthFinding{},
		Omitted:    d.Omitted,
	}
	for _, f := range d.Findings {
		f.Text = f.Labelled
		labelled.Findings = append(labelled.Findings, f.HealthFinding)
	}
	return labelled
}
