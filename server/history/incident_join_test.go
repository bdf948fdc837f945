package history_test

import (
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
)

func TestJoinedReportsSayWhenEachClientRecovered(t *testing.T) {
	start := time.Unix(1000, 0)
	report := func(node string, recovered time.Duration) *history.IncidentReport {
		hit := history.Hit{From: start, Until: start.Add(recovered), Held: "hung", Outcome: "good_route"}
		return &history.IncidentReport{
			Incident: history.Incident{Start: start, End: hit.Until, Impact: new(history.Impact)},
			Node:     node,
			Clients: []history.HitClient{
				{Caller: history.Caller{Host: "127.0.0.1", Language: "GO"}, Hit: hit},
				{Caller: history.Caller{Host: "127.0.0.2", Language: "JAVA"}, Hit: hit},
			},
		}
	}
	joined := history.JoinIncidentReports([]*history.IncidentReport{report("ns-1", 40*time.Second), report("ns-2", 10*time.Second)}, 0)
	if joined.Impact.ClientCount != 2 || joined.Node != "ns-1, ns-2" || joined.End.Sub(start) != 40*time.Second {
		t.Fatalf("joined %+v", joined)
	}
	// The Go process asks both nodes. The Java host has a process on each.
	want := map[string]time.Duration{"GO": 10 * time.Second, "JAVA": 40 * time.Second}
	for _, client := range joined.Clients {
		if got := client.Until.Sub(start); got != want[client.Language] {
			t.Errorf("the %s client recovered after %v", client.Language, got)
		}
	}
}
