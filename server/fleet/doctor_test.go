package fleet

import (
	"context"
	"slices"
	"testing"

	"github.com/routelog/routelog/server/history"
)

type diagnosed struct {
	history.History
	findings []history.HealthFinding
}

func (h diagnosed) Diagnose(context.Context, history.Position) (*history.Diagnosis, error) {
	return &history.Diagnosis{Findings: h.findings}, nil
}

func TestFindingsMergeByCodeAndSubject(t *testing.T) {
	finding := func(code, subject, text string) history.HealthFinding {
		return history.HealthFinding{Code: code, Severity: history.SeverityWarning, Subject: subject, Text: text}
	}
	nodes := Fleet{
		{Name: "1", History: diagnosed{findings: []history.HealthFinding{
			finding("a", "b/0", "silent for 5s"),
			finding("b", "orders", "one fault"),
			finding("b", "orders", "another fault"),
			finding("c", "node", "the disk is full"),
		}}},
		{Name: "2", History: diagnosed{findings: []history.HealthFinding{
			finding("a", "b/0", "silent for 6s"),
			finding("a", "c/0", "silent for 5s"),
			finding("b", "orders", "one fault"),
			finding("c", "node", "the disk is read-only"),
		}}},
	}
	merged, err := nodes.Diagnose(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range merged.Labelled().Findings {
		got = append(got, f.Text)
	}
	want := []string{
		"1, 2: silent for 5s (Details are from 1.)",
		"2: silent for 5s",
		"1, 2: one fault",
		"1: another fault",
		"1: the disk is full",
		"2: the disk is read-only",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
