package monitor

import (
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
)

func TestTheHeadlineSaysThatTheEventLogIsStillBeingRead(t *testing.T) {
	now := time.Now()
	memory := health.NewMemory()
	memory.Missed(now, "it is still reading its event log")
	node := health.Node{Started: now, ForgetAfter: time.Hour}
	report := health.Check(health.View{Now: now, State: projections.Empty(), Memory: memory, Node: node})
	live := func() query.Live { return query.Live{Recording: true, Failover: "observe"} }
	doctor := &Doctor{events: query.NewSource(nil, live)}

	const want = "1 critical finding and 1 warning. Not checked: a part of the event log that is not read."
	if got := doctor.conclude(&Judgement{Report: report}, true).Headline; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
