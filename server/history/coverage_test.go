package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
)

func kindsOf(parts []history.Uncovered) []string {
	var kinds []string
	for _, part := range parts {
		kinds = append(kinds, part.Kind)
	}
	return kinds
}

// uncoveredByEvents reads every page, and returns the parts in order.
func uncoveredByEvents(t *testing.T, h history.History, filter history.Filter, limit int) []history.Uncovered {
	var parts []history.Uncovered
	page := history.Page{Limit: limit}
	for {
		found := must(h.Events(t.Context(), filter, page))(t)
		parts = append(parts, found.Uncovered...)
		page.After = found.Next
		if page.After == "" {
			slices.SortFunc(parts, func(a, b history.Uncovered) int { return a.From.Compare(b.From) })
			return parts
		}
	}
}

func TestAnswersSayWhatTheyDoNotCover(t *testing.T) {
	w := newWorld(t)
	zero := w.now // event N is at second N-1
	w.register(masterA, 1, "orders", "refunds")
	w.do(projections.Stop{})
	w.start()
	w.start()
	w.record(&event.Rebased{Reason: event.RebaseGap, Tables: *w.state.Tables()})
	w.do(projections.Note{Data: &event.NodeRestored{BackupSeq: 6}})
	w.start()
	w.do(projections.WipeWrite{Group: "broker-a"}) // event 9

	second := func(n float64) history.Position { return at(zero.Add(time.Duration(n * float64(time.Second)))) }
	spans := func(parts []history.Uncovered) (lines []string) {
		for _, part := range parts {
			lines = append(lines, fmt.Sprint(part.Kind, " ", part.From.Sub(zero), " to ", part.To.Sub(zero)))
		}
		return lines
	}
	outages := []string{"stopped 2s to 3s", "crashed 3s to 4s", "gap 4s to 5s", "restored 5s to 6s"}
	h := w.remote()
	for name, c := range map[string]struct {
		since, until history.Position
		want         []string
	}{
		"all of history":        {want: outages},
		"from before it began":  {since: second(-60), until: "3", want: []string{"before -1m0s to 0s"}},
		"cut at both ends":      {since: second(2.5), until: second(3.5), want: []string{"stopped 2.5s to 3s", "crashed 3s to 3.5s"}},
		"inside one outage":     {since: second(2.25), until: second(2.5), want: []string{"stopped 2.25s to 2.5s"}},
		"from an outage's end":  {since: "4", until: "5", want: outages[1:2]},
		"from a restore to now": {since: "7"},
	} {
		for _, limit := range []int{0, 1, 2} {
			for _, newest := range []bool{false, true} {
				filter := history.Filter{Since: c.since, Until: c.until, Newest: newest}
				equal(t, fmt.Sprint(name, ", in pages of ", limit, ", newest first: ", newest), spans(uncoveredByEvents(t, h, filter, limit)), c.want)
			}
		}
	}
	equal(t, "when no event matches", spans(uncoveredByEvents(t, h, history.Filter{Topic: "none"}, 0)), outages)
	equal(t, "diff", spans(must(h.Diff(t.Context(), "4", "6", history.Page{}))(t).Uncovered), outages[1:3])
	equal(t, "diff backwards", spans(must(h.Diff(t.Context(), "6", "4", history.Page{}))(t).Uncovered), outages[1:3])
	equal(t, "explain", spans(must(h.Explain(t.Context(), "orders", "9"))(t).Uncovered), outages)
	equal(t, "explain of a topic never seen", kindsOf(must(h.Explain(t.Context(), "none", "2"))(t).Uncovered), []string{"before"})

	during := must(h.Explain(t.Context(), "orders", second(5.5)))(t).Findings[0]
	equal(t, "the cause of a restore's outage", during.Event.Sender(), "routelog restore")
	equal(t, "a restore is what people did", allEvents(t, h, history.Filter{Admin: true}, 0), []uint64{7, 9})

	stopped := w.stopped()
	equal(t, "after a directory's last event", uncoveredByEvents(t, stopped, history.Filter{Since: "9"}, 0), nil)
	equal(t, "the last hour of an older directory", kindsOf(uncoveredByEvents(t, stopped, history.Filter{Since: "1h"}, 0)), []string{"ended"})
}

func TestOutagesBeyondTheLimitAreNotPassedOverInSilence(t *testing.T) {
	w := newWorld(t)
	for range 103 {
		w.start()
	}
	parts := uncoveredByEvents(t, w, history.Filter{}, 0)
	equal(t, "parts", len(parts), 101)
	equal(t, "the first", parts[0].Kind, "unlisted")
	equal(t, "its end", parts[0].To, parts[1].From)
}
