package fleet

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/query"
)

// Events is one page of the events of several nodes.
type Events struct {
	Reach
	Events    []*Row              `json:"events"`
	Uncovered []history.Uncovered `json:"uncovered,omitempty"`
	Next      string              `json:"next,omitempty"` // it holds the number of each node's last event so far
}

// Events returns one page of rows. It may go a little over the limit, so that no node's events are out of turn.
// Like a node's own page, it has fewer rows if they name very many topics.
func (f Fleet) Events(ctx context.Context, filter history.Filter, page history.Page) (*Events, error) {
	size, err := page.Size()
	if err != nil {
		return nil, err
	}
	cursor, err := url.ParseQuery(page.After)
	if err != nil || page.After != "" && cursor.Encode() != page.After {
		return nil, query.Invalid("after must be the next of a page of the whole fleet")
	}
	r := f.eventReader(EventQuery{Filter: filter})
	rows := mergeAll(r.firstPages(func(p *pager) []NodeEvent {
		p.after = cursor.Get(p.member.Name)
		return p.gather(ctx, uint(size), query.MaxPageWeight)
	}))
	if err := f.noAnswer(); err != nil {
		return nil, err
	}
	if filter.Newest {
		slices.Reverse(rows)
	}

	for _, p := range r.pagers {
		if p.hasMore() { // its next event may come before any later row
			size = min(size, rowsUpToLastOf(p.member.Name, rows))
		}
	}
	end, last := endOfPage(rows, size, filter.Newest)
	found := &Events{Reach: f.Reach(), Events: append([]*Row{}, rows[:end]...), Uncovered: r.uncovered()}
	if end < len(rows) || slices.ContainsFunc(r.pagers, (*pager).hasMore) {
		for node, seq := range last {
			cursor.Set(node, strconv.FormatUint(seq, 10))
		}
		found.Next = cursor.Encode()
	}
	return found, nil
}

func rowsUpToLastOf(node string, rows []*Row) int {
	for i, row := range slices.Backward(rows) {
		if row.has(node) {
			return i + 1
		}
	}
	return len(rows)
}

// endOfPage returns how many rows a page has, and the number of each node's last event in it.
// A command is one row at its earliest time, so a later row can hold an event that the next page would skip.
func endOfPage(rows []*Row, size int, newestFirst bool) (end int, last map[string]uint64) {
	last = map[string]uint64{}
	isPassed := func(e NodeEvent) bool {
		seq, known := last[e.Node]
		return known && (e.Seq > seq) == newestFirst
	}
	for i, row := range rows {
		if i >= size && !slices.ContainsFunc(row.Events, isPassed) {
			continue
		}
		for ; end <= i; end++ {
			for _, e := range rows[end].Events {
				if !isPassed(e) {
					last[e.Node] = e.Seq
				}
			}
		}
	}
	return end, last
}
