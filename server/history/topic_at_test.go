package history_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/snapshots"
)

// A past route is read from one row of a snapshot, and from events that are cut down to its topic.
func TestARouteFromPartOfASnapshotIsThatOfTheWholeTables(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(11, 11))
	told := map[uint64]map[string]string{}
	for i := range 120 {
		if i%30 == 29 { // closing takes a snapshot
			must(0, w.store.Close())(t)
			w.open(snapshots.Options{})
		}
		churn(w, r)
		told[w.head()] = map[string]string{}
		for _, topic := range someTopics {
			route, _ := routes.Append(nil, w.state, topic, routes.Options{})
			told[w.head()][topic] = string(route)
		}
	}
	check := func() {
		for n, byTopic := range told {
			for topic, want := range byTopic {
				equal(t, topic+" at "+string(seq(n)), string(must(w.Route(t.Context(), topic, seq(n)))(t).Route), want)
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
