package health_test

import (
	"strings"
	"time"

	"github.com/routelog/routelog/server/internal/health"
)

// checkRemedies runs after each step of every story. Whoever copies a remedy must find it the same a second later.
func (s *story) checkRemedies(now health.Report) {
	view := s.View
	view.Now = view.Now.Add(time.Second)
	later := health.Check(view)
	for _, f := range now.Findings {
		for _, g := range later.Findings {
			same := f.Code == g.Code && f.Subject == g.Subject && f.Part == g.Part && f.Severity == g.Severity
			if same && f.Remedy != g.Remedy && f.Broker == g.Broker {
				s.t.Errorf("the remedy of %s [%s] was %q, and a second later %q", f.Code, f.Subject, f.Remedy, g.Remedy)
			}
		}
		if strings.Contains(f.Remedy, "deleteTopic") && !strings.HasPrefix(f.Remedy, "It was deleted") {
			s.t.Errorf("the remedy of %s [%s] deletes a topic: %q", f.Code, f.Subject, f.Remedy)
		}
	}
}
