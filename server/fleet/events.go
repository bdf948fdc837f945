package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/query"
)

// followDelay is how long a new event waits for the other nodes' records of the same command.
const followDelay = time.Second

// EventQuery says which events to read.
type EventQuery struct {
	Filter history.Filter
	Limit  uint  // stop after this many rows; 0: no limit
	Last   *uint // list only the last so many rows; nil: all
	Follow bool  // after the list, go on with new events until the context ends

	// Listed is called when the list is over, with the parts of the period that the event logs do not cover.
	Listed func(uncovered []history.Uncovered)
	// Dropped is called when a node drops out after that.
	Dropped func()
	// Searched, if set, is told the event that a long search of one node has reached.
	Searched func(seq uint64)
}

// ReadEvents gives the events to show as rows, oldest first and a few at a time. An error from show ends the reading.
func (f Fleet) ReadEvents(ctx context.Context, query EventQuery, show func([]*Row) error) error {
	r := f.eventReader(query)
	r.show = show
	uncovered, err := r.list(ctx)
	query.Listed(uncovered)
	if err == nil && query.Follow {
		err = r.follow(ctx)
	}
	if errors.Is(err, errLimit) {
		return nil
	}
	return err
}

// eventReader merges the events of a Fleet.
type eventReader struct {
	query  EventQuery
	fleet  Fleet
	pagers []*pager // one for each member
	merger merger
	show   func([]*Row) error
	shown  uint
}

func (f Fleet) eventReader(query EventQuery) *eventReader {
	r := &eventReader{query: query, fleet: f}
	for _, m := range f {
		r.pagers = append(r.pagers, &pager{member: m, filter: query.Filter})
	}
	if len(f) == 1 {
		r.pagers[0].searched = query.Searched
	}
	return r
}

// errLimit says that an eventReader has given as many rows as its query allows.
var errLimit = errors.New("the limit is reached")

// list shows the events up to the present. It returns the parts of the period that the event logs do not cover.
func (r *eventReader) list(ctx context.Context) (uncovered []history.Uncovered, err error) {
	if r.query.Last != nil {
		err = r.listLast(ctx, *r.query.Last)
	} else {
		err = r.listAll(ctx)
	}
	return r.uncovered(), cmp.Or(err, r.fleet.noAnswer())
}

func (r *eventReader) uncovered() (uncovered []history.Uncovered) {
	for _, p := range r.pagers {
		slices.SortStableFunc(p.uncovered, func(a, b history.Uncovered) int { return a.From.Compare(b.From) })
		if len(r.fleet) > 1 {
			p.uncovered = labelUncovered(p.member.uncovered(p.uncovered))
		}
		uncovered = append(uncovered, p.uncovered...)
	}
	return uncovered
}

// firstPages reads the nodes at once.
func (r *eventReader) firstPages(read func(*pager) []NodeEvent) [][]NodeEvent {
	pages := make([][]NodeEvent, len(r.pagers))
	var wg sync.WaitGroup
	for i, p := range r.pagers {
		wg.Go(func() { pages[i] = read(p) })
	}
	wg.Wait()
	return pages
}

func (r *eventReader) listLast(ctx context.Context, count uint) error {
	rows := mergeAll(r.firstPages(func(p *pager) []NodeEvent { return p.latest(ctx, count) }))
	return r.give(rows[uint(len(rows))-min(count, uint(len(rows))):])
}

// listAll holds a page of each node at a time, however long the history is.
func (r *eventReader) listAll(ctx context.Context) error {
	read := func(p *pager) []NodeEvent { return p.next(ctx, r.query.Limit) }
	pages := r.firstPages(read)
	for i := earliest(pages); i >= 0; i = earliest(pages) {
		e := pages[i][0]
		r.merger.add(e)
		pages[i] = pages[i][1:]
		if len(pages[i]) > 0 || r.pagers[i].done {
			continue
		}
		complete := func(row *Row) bool {
			return len(row.Events) == len(r.fleet) || e.Time.Sub(row.First().Time).Abs() > commandSpread
		}
		if err := r.give(r.merger.take(complete)); err != nil {
			return err
		}
		pages[i] = read(r.pagers[i])
	}
	return r.give(r.merger.takeAll())
}

func (r *eventReader) give(rows []*Row) error {
	var atLimit error
	if left := r.query.Limit - r.shown; r.query.Limit > 0 && uint(len(rows)) >= left {
		rows = rows[:left]
		atLimit = errLimit
	}
	if len(rows) == 0 {
		return atLimit
	}
	r.shown += uint(len(rows))
	return cmp.Or(r.show(rows), atLimit)
}

// arrival is a new event of one member, or the end of its stream.
type arrival struct {
	member int
	event  *history.Event
	err    error
}

// follow shows the events after those of list, until ctx ends or every member has dropped out.
func (r *eventReader) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	arrivals := make(chan arrival)
	streams := 0
	for i, m := range r.fleet {
		if m.answers() {
			streams++
			go r.followOne(ctx, i, arrivals)
		}
	}

	fresh := make([][]NodeEvent, len(r.fleet))
	tick := time.Tick(followDelay)
	for streams > 0 && ctx.Err() == nil {
		var rows []*Row
		select {
		case <-ctx.Done():
		case a := <-arrivals:
			m := r.fleet[a.member]
			if a.event != nil {
				fresh[a.member] = append(fresh[a.member], m.event(*a.event))
			} else if ctx.Err() == nil {
				streams--
				m.Err = a.err
				r.query.Dropped()
			}
			if len(r.fleet) == 1 { // there is nobody to wait for
				rows = mergeAll(fresh)
			}
		case <-tick:
			// Rows that were there at the last tick have waited long enough.
			waited := len(r.merger.rows)
			r.merger.addAll(fresh)
			rows = r.merger.takeFirst(waited)
		}
		if err := r.give(rows); err != nil {
			return err
		}
	}
	r.merger.addAll(fresh)
	return cmp.Or(r.give(r.merger.takeAll()), r.fleet.noAnswer())
}

func (r *eventReader) followOne(ctx context.Context, member int, arrivals chan<- arrival) {
	send := func(a arrival) {
		select {
		case arrivals <- a:
		case <-ctx.Done():
		}
	}
	filter := r.query.Filter
	filter.Since = ""
	for e, err := range r.fleet[member].History.Follow(ctx, filter, fmt.Sprint(r.pagers[member].head)) {
		if err != nil {
			send(arrival{member: member, err: err})
			return
		}
		send(arrival{member: member, event: &e})
	}
	send(arrival{member: member})
}

// pager reads one member's events, a page at a time.
type pager struct {
	member    *Member
	filter    history.Filter
	searched  func(seq uint64) // may be nil
	after     string
	head      uint64
	done      bool
	uncovered []history.Uncovered
}

func (p *pager) hasMore() bool { return p.member.answers() && !p.done }

// next returns the next events, or none at the end. A limit of 0 means a whole page.
func (p *pager) next(ctx context.Context, limit uint) []NodeEvent {
	for p.hasMore() {
		page := history.Page{After: p.after, Limit: int(min(history.DefaultLimit, limit))}
		found, err := p.member.History.Events(ctx, p.filter, page)
		if err != nil {
			p.member.Err = err
			break
		}
		p.head = found.Head
		p.filter.Until = history.Position(fmt.Sprint(found.Head))
		p.after = found.Next
		p.done = found.Next == ""
		p.uncovered = append(p.uncovered, found.Uncovered...)
		if len(found.Events) > 0 {
			return p.member.events(found.Events)
		}
		if seq, err := strconv.ParseUint(found.Next, 10, 64); err == nil && p.searched != nil {
			p.searched(seq)
		}
	}
	return nil
}

// latest returns the last events, oldest first.
func (p *pager) latest(ctx context.Context, count uint) []NodeEvent {
	p.filter.Newest = true
	return p.gather(ctx, count, math.MaxInt)
}

// gather returns the next events from the end that the filter names, oldest first. It stops early once they
// weigh maxWeight.
func (p *pager) gather(ctx context.Context, count uint, maxWeight int) []NodeEvent {
	var events []NodeEvent
	weight := 0
	for {
		page := p.next(ctx, max(1, count-uint(len(events))))
		events = append(events, page...)
		for _, e := range page {
			weight += query.Weigh(e.Event.Event)
		}
		if len(page) == 0 || uint(len(events)) >= count || weight >= maxWeight {
			break
		}
	}
	if p.filter.Newest {
		slices.Reverse(events)
	}
	return events
}
