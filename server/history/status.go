package history

import (
	"context"
	"fmt"

	"github.com/routelog/routelog/server/internal/health"
)

func (h *local) Diagnose(ctx context.Context, at Position) (*Diagnosis, error) {
	j, err := h.judgeAt(ctx, at, inquiry{})
	if err != nil {
		return nil, err
	}
	return &Diagnosis{Moment: j.moment, Well: j.Well(), Findings: j.findings(), Omitted: j.omitted()}, nil
}

func (c *client) Diagnose(ctx context.Context, at Position) (*Diagnosis, error) {
	return ask[Diagnosis](ctx, c, "doctor", params{}.position("at", at))
}

func (h *local) Status(ctx context.Context) (*Status, error) {
	j, err := h.judgeAt(ctx, "", inquiry{})
	if err != nil {
		return nil, err
	}
	log := h.store.Log()
	s := &Status{
		Moment:    j.moment,
		Node:      h.store.Node(),
		Log:       log.ID(),
		First:     momentOf(log.First()),
		Bytes:     log.Size(),
		Brokers:   j.state.BrokerCount(),
		Topics:    j.state.TopicCount(),
		Wiped:     []Broker{},
		Silent:    []Broker{},
		Recovered: []Broker{},
		Damaged:   append([]string{}, h.store.Health().Damaged...),
		Problems:  j.problems(),
		Findings:  j.findings(),
		Omitted:   j.omitted(),
	}
	if h.live != nil {
		s.Live = new(h.live())
	}
	for range j.state.Groups() {
		s.Groups++
	}
	for _, b := range j.routed() {
		if b.Wiped {
			s.Wiped = append(s.Wiped, b)
		}
		if b.Recovered {
			s.Recovered = append(s.Recovered, b)
		}
		if b.Silent {
			s.Silent = append(s.Silent, b)
		}
	}
	return s, nil
}

func (j *judgement) findings() []HealthFinding {
	findings := []HealthFinding{}
	for _, f := range j.Findings {
		findings = append(findings, HealthFinding{
			Code:     string(f.Code),
			Severity: Severity(f.Severity),
			Subject:  f.Subject,
			Text:     f.Text,
			Cost:     f.Cost,
			Remedy:   f.Remedy,
			Since:    f.Since,
		})
	}
	return findings
}

func (j *judgement) omitted() []Omission {
	omitted := []Omission{}
	for _, t := range j.Tallies {
		if t.Omitted() > 0 {
			omitted = append(omitted, Omission{Code: string(t.Code), Severity: Severity(t.Severity), Count: t.Omitted()})
		}
	}
	return omitted
}

// problems returns a sentence for each finding that is a warning or worse.
func (j *judgement) problems() []string {
	problems := []string{}
	for _, f := range j.Findings {
		if f.Severity != health.Info {
			problems = append(problems, f.Text)
		}
	}
	for _, o := range j.omitted() {
		if o.Severity != SeverityInfo {
			problems = append(problems, fmt.Sprintf("Not listed: %s with the code %s.", count(o.Count, "more finding"), o.Code))
		}
	}
	return problems
}
