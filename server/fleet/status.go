package fleet

import (
	"context"

	"github.com/routelog/routelog/server/history"
)

// Status is the health of several nodes. Its Conclusion, Findings, Omitted and Problems are those of all nodes,
// with the nodes' names in their texts. The other fields are those of the first node that answered.
type Status struct {
	history.Status
	Nodes []NodeStatus `json:"nodes"`
}

// NodeStatus is one node's own answer.
type NodeStatus struct {
	MemberReport
	Status *history.Status `json:"status,omitempty"`
}

func (s *Status) reports() (reports []MemberReport) {
	for _, node := range s.Nodes {
		reports = append(reports, node.MemberReport)
	}
	return reports
}

// Status merges what the nodes said to Introduce. A node that did not answer is one of the Problems.
func (f Fleet) Status(context.Context) (*Status, error) {
	if err := f.noAnswer(); err != nil {
		return nil, err
	}
	merged := new(Status)
	var diagnoses []reply[*history.Diagnosis]
	problems := []string{}
	for _, m := range f {
		merged.Nodes = append(merged.Nodes, NodeStatus{MemberReport: m.report(), Status: m.status})
		if !m.answers() {
			problems = append(problems, m.whyMissing())
			continue
		}
		for _, problem := range m.status.Problems {
			problems = append(problems, onNodes([]string{m.Name}, problem))
		}
		own := &history.Diagnosis{Conclusion: m.status.Conclusion, Findings: m.status.Findings, Omitted: m.status.Omitted}
		diagnoses = append(diagnoses, reply[*history.Diagnosis]{member: m, answer: own})
	}

	diagnosis := f.mergeDiagnoses(diagnoses).Labelled()
	merged.Status = *diagnoses[0].member.status
	merged.Conclusion = diagnosis.Conclusion
	merged.Findings = diagnosis.Findings
	merged.Omitted = diagnosis.Omitted
	merged.Problems = problems
	return merged, nil
}
