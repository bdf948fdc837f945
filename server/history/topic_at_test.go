package history_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/snapshots"
)

// A past route is read from one row of a snapshot, and from events that are cut down to its topic.
func TestARouteFromPartOfASnapshotIsThatOfTheWholeTables(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(11, 11))
	for i := range 120 {
		if i%30 == 29 { // closing takes a snapshot
			must(0, w.store.Close())(t)
			w.open(snapshots.Options{})
		}
		churn(w, r)
	}
	_, states := replayed(w)
	check := func() {
		for n := range w.head() {
			for _, topic := range someTopics {
				want, _ := routes.Append(nil, states[n], topic, routes.Options{})
				equal(t, topic+" at "+string(seq(n)), string(must(w.Route(t.Context(), topic, seq(n)))(t).Route), string(want))
			}
		}
	}
	check()
	if narrow := must(w.store.TopicAt(t.Context(), w.head()-1, "absent"))(t); narrow.TopicCount() > 0 {
		t.Errorf("%d other topics were loaded", narrow.TopicCount())
	}

	files := must(filepath.Glob(filepath.Join(w.dir, "snapshots", "*.snap")))(t)
	must(0, os.Truncate(files[len(files)-1], 300))(t)
	check()
}

func TestAnExplanationFromPartOfASnapshotIsThatOfTheWholeTables(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(12, 12))
	for i := range 150 {
		if i%40 == 39 {
			must(0, w.store.Close())(t)
			w.open(snapshots.Options{})
			w.start()
		}
		churn(w, r)
		w.pass(time.Duration(r.IntN(20)) * time.Second)
		if brokers := slices.Collect(w.state.Brokers()); len(brokers) > 0 {
			w.do(projections.Heartbeat{Holder: projections.HolderOf(brokers[r.IntN(len(brokers))].Broker), Code: 904})
		}
	}
	codes := map[string]bool{}
	for n := uint64(1); n < w.head(); n += 2 {
		topic := someTopics[r.IntN(len(someTopics))]
		h := w.fresh()
		fromPart := must(h.Explain(t.Context(), topic, seq(n)))(t)
		must(h.State(t.Context(), seq(n), history.Page{}))(t) // the history now keeps the whole tables at hand
		equal(t, topic+" at "+string(seq(n)), asJSON(t, fromPart), asJSON(t, must(h.Explain(t.Context(), topic, seq(n)))(t)))
		for _, f := range fromPart.Findings {
			codes[f.Code] = true
		}
	}
	if !codes["silent"] || !codes["recovered"] || !codes["wiped"] || !codes["suspect"] || !codes["drained"] || !codes["borrowed"] || len(codes) < 12 {
		t.Errorf("too little happened: %v", codes)
	}
}
