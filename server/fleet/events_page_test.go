package fleet

import (
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/query"
)

func TestPagesOfLargeRegistrationsAreShortAndInOrder(t *testing.T) {
	const each = 30
	large := event.TopicChange{Writes: []event.Write{{Topics: make([]string, query.MaxPageWeight/4)}}}
	var nodes Fleet
	for i, change := range []event.TopicChange{large, {}} {
		h := pagedHistory{size: 2}
		for n := range each {
			e := event.Event{Seq: uint64(n + 1), Time: time.UnixMilli(int64(2*n + i)), Data: &event.Registered{Topics: change}}
			h.events = append(h.events, history.Event{Event: e})
		}
		nodes = append(nodes, &Member{Name: []string{"large", "small"}[i], History: h})
	}

	var times []int64
	for page := (history.Page{}); ; {
		found, err := nodes.Events(t.Context(), history.Filter{}, page)
		if err != nil {
			t.Fatal(err)
		}
		if len(found.Events) > 8 {
			t.Errorf("a page has %d rows", len(found.Events))
		}
		for _, row := range found.Events {
			times = append(times, row.First().Time.UnixMilli())
		}
		if page.After = found.Next; found.Next == "" {
			break
		}
	}
	if !slices.IsSorted(times) || len(slices.Compact(slices.Clone(times))) != 2*each || len(times) != 2*each {
		t.Errorf("the rows have the times %v", times)
	}
}
