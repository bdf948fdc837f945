package history_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/lookups"
)

// A list reads the record of clients once for many incidents. A report reads it for one.
func TestAListHasTheImpactOfEachReport(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		w := randomIncidents(t, rand.New(rand.NewPCG(seed, 1)))
		h := w.end()
		list := must(h.Incidents(t.Context(), history.IncidentQuery{}))(t).Incidents
		hit := 0
		for _, listed := range list {
			report := must(h.Incident(t.Context(), listed.ID, 5))(t)
			equal(t, fmt.Sprintf("seed %d, the impact at second %s", seed, w.second(listed.Start)), listed.Impact, report.Impact)
			hit += report.Impact.ClientCount
		}
		if len(list) < 5 || hit < 20 {
			t.Errorf("seed %d has only %d incidents, with %d hits", seed, len(list), hit)
		}
	}
}

// randomIncidents has brokers fail and return, while clients poll, pause, reconnect and take up the agent.
// Now and then the record begins anew, as after a crash.
func randomIncidents(tb testing.TB, r *rand.Rand) *incidentWorld {
	w := threeGroups(tb)
	topics := []string{"orders", "solo", "other"}
	tables := map[event.Broker][]string{masterA: {"orders", "solo"}, masterB: {"orders", "TBW102"}, masterC: {"other", "TBW102"}}
	pollers := make([]poller, 9)
	startRecorder := func() {
		w.recorder = lookups.New(lookups.Config{
			Dir:       filepath.Join(w.dir, lookups.Folder),
			SeqOf:     func(uint64) uint64 { return w.head() },
			Now:       func() time.Time { return w.now },
			RetainAge: time.Hour, // a file lasts half of that
		})
		for i := range pollers {
			pollers[i] = w.client(1+i%8, "")
		}
	}
	startRecorder()

	var recovery projections.Command // of the master that has failed
	for second := 10; second < 2400; second += 12 + r.IntN(10) {
		switch master := []event.Broker{masterA, masterB, masterC}[r.IntN(3)]; {
		case r.IntN(3) > 0:
		case recovery != nil:
			w.at(second, recovery)
			recovery = nil
		case r.IntN(2) == 0:
			w.at(second, hangs(master))
			recovery = answers(master)
		default:
			w.at(second, dies(master))
			recovery = registration(master, 1, tables[master]...)
		}

		if r.IntN(80) == 0 {
			startRecorder()
		}
		i := r.IntN(len(pollers))
		if r.IntN(4) == 0 {
			pollers[i].conn.Close(w.now)
			pollers[i] = w.client(1+i%8, "")
			if r.IntN(2) == 0 {
				pollers[i].conn.MarkAgent()
			}
		}
		pollers[i].poll(second+1, topics[r.IntN(3):]...)
	}
	return w
}
