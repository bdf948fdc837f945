package history_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

// The node pauses from 10 s to 100 s. Afterwards broker-a is heard again, and broker-b is not.
func TestNoBrokerIsBlamedForThePauseOfTheNode(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	w.register(masterB, 1, "orders", "refunds")
	zero := w.now
	second := func(n time.Duration) history.Position { return at(zero.Add(n * time.Second)) }
	w.pass(99 * time.Second)
	pause := &event.NodePaused{From: zero.Add(10 * time.Second), To: zero.Add(100 * time.Second)}
	w.do(projections.Note{Data: pause})
	w.beatFor(3, masterA)
	h := w.remote()

	for _, since := range []history.Position{second(120), second(50), ""} {
		timeline := must(w.fresh().Timeline(t.Context(), since, at(w.now)))(t)
		equal(t, "silences", silencesIn(timeline, zero), []string{"broker-b 1m40s to 3m10s"})
	}

	for n, want := range map[time.Duration][]string{
		5:   nil,
		90:  {"node_down node"},
		110: nil,
		170: {"silent broker-b/0"},
	} {
		var got []string
		for _, finding := range must(h.Diagnose(t.Context(), second(n)))(t).Findings {
			got = append(got, finding.Code+" "+finding.Subject)
		}
		equal(t, fmt.Sprintf("findings at %d s", n), got, want)
	}

	found := must(h.Events(t.Context(), history.Filter{Since: second(1), Admin: true}, history.Page{}))(t)
	equal(t, "what people did", len(found.Events), 0)
	equal(t, "uncovered", found.Uncovered, []history.Uncovered{
		{Kind: "paused", From: pause.From.UTC(), To: pause.To.UTC(), Reason: "this node was paused"},
	})
}
