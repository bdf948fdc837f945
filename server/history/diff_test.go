package history_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

func TestPagesOfADiffKeepToTheSameTwoEvents(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, numbered(5)...)
	h := w.remote()
	var names []string
	for page := (history.Page{Limit: 2}); ; {
		diff := must(h.Diff(t.Context(), "1", "now", page))(t)
		equal(t, "skipped", diff.Skipped, len(names))
		names = append(names, diff.Changes[len(diff.Changes)-1].Topics...)
		page.After = diff.Next
		if page.After == "" {
			break
		}
		w.do(projections.DeleteTopic{Topic: names[len(names)-1]})
	}
	equal(t, "topics", names, numbered(5))
}

// The order of a row's groups changes with their number, so rows here grow and shrink a lot.
func TestADiffHasEveryEntryThatDiffers(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(3, 3))
	const groups = 60
	topics := numbered(6)
	states := map[uint64]*projections.State{}
	for i := range 200 {
		n := r.IntN(groups)
		b := event.Broker{Cluster: "prod", Name: fmt.Sprint("g", n), Addr: fmt.Sprint("127.0.6.1:", n)}
		c := registration(b, int64(i), topics[r.IntN(5):]...)
		c.Topics[0].Read = 1 + r.Int32N(4)
		if r.IntN(4) == 0 {
			w.close(b)
		} else {
			w.do(c)
		}
		states[w.head()] = w.state
	}
	for range 60 {
		from, to := 2+r.Uint64N(w.head()-1), 2+r.Uint64N(w.head()-1)
		var got, want []string
		for _, c := range must(w.Diff(t.Context(), seq(from), seq(to), history.Page{}))(t).Changes {
			for _, topic := range c.Topics {
				if c.Subject != "routes" {
					got = append(got, fmt.Sprint(topic, c.Subject, c.Before != "", c.After != ""))
				}
			}
		}
		for _, topic := range topics {
			for n := range groups {
				group := fmt.Sprint("g", n)
				before, had := states[from].Entries(topic).Find(group)
				after, has := states[to].Entries(topic).Find(group)
				if before != after {
					want = append(want, fmt.Sprint(topic, group, had, has))
				}
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		equal(t, fmt.Sprint("from ", from, " to ", to), got, want)
	}
}
