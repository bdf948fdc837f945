package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
)

func TestCausesAreLookedUpSeldomAndForFewTopics(t *testing.T) {
	now := time.Now()
	recent := []health.Miss{{Topic: "once", Count: 1, First: now.Add(-time.Hour), Last: now}}
	for i := range 500 {
		recent = append(recent, health.Miss{Topic: fmt.Sprint("flood-", i), Count: 99, First: now.Add(-time.Minute), Last: now})
	}
	recent = append(recent, health.Miss{Topic: "ordres", Count: 9, First: now.Add(-5 * time.Minute), Last: now})

	asked := 0
	var failure error
	w := &MissWatch{
		Recent: func() []health.Miss { return slices.Clone(recent) },
		State:  projections.Empty,
		Explain: func(context.Context, string) (health.MissCause, error) {
			asked++
			return health.MissCause{Cause: health.MissTypo}, failure
		},
	}
	round := func(after time.Duration, wantAsked int) {
		t.Helper()
		for range 3 { // a busy machine may need several
			w.round(t.Context(), now.Add(after))
		}
		misses := w.Misses()
		if asked != wantAsked || len(misses) != 501 || misses[0].Topic != "ordres" || misses[0].Cause != health.MissTypo {
			t.Errorf("after %v: %d causes were looked up, and the first of %d misses is %+v", after, asked, len(misses), misses[0])
		}
	}
	round(0, health.MaxPerCode)
	round(time.Second, health.MaxPerCode)
	failure = errors.New("input/output error")
	round(time.Minute, 2*health.MaxPerCode)
}
