package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// followDelay is how long a new event waits for the other nodes' records of the same command.
const followDelay = time.Second

// mergedEvents is the events command on several nodes.
type mergedEvents struct {
	*eventsCommand
	nodes   nodeSet
	readers []*eventReader
	merger  merger
	printed uint
}

// eventReader reads one node's events, a page at a time.
type eventReader struct {
	node      *fleetNode
	filter    history.Filter
	after     string
	head      uint64
	done      bool
	uncovered []history.Uncovered
}

// next returns the next events, or none at the end. A node that fails drops out.
func (r *eventReader) next(ctx context.Context, limit uint) []nodeEvent {
	for r.node.answers() && !r.done {
		found, err := r.node.history.Events(ctx, r.filter, history.Page{After: r.after, Limit: int(min(history.DefaultLimit, limit))})
		if err != nil {
			r.node.err = err
			break
		}
		r.head = found.Head
		r.filter.Until = history.Position(fmt.Sprint(found.Head))
		r.after = found.Next
		r.done = found.Next == ""
		r.uncovered = append(r.uncovered, found.Uncovered...)
		if len(found.Events) > 0 {
			return r.node.events(found.Events)
		}
	}
	return nil
}

// latest returns the last events, oldest first.
func (r *eventReader) latest(ctx context.Context, count uint) []nodeEvent {
	r.filter.Newest = true
	var events []nodeEvent
	for {
		page := r.next(ctx, max(1, count-uint(len(events))))
		events = append(events, page...)
		if len(page) == 0 || uint(len(events)) >= count {
			slices.Reverse(events)
			return events
		}
	}
}

func (c *eventsCommand) runOnNodes(ctx context.Context, nodes nodeSet, out *output.Printer, _ []string) error {
	m := &mergedEvents{eventsCommand: c, nodes: nodes}
	m.out = out
	for _, n := range nodes {
		m.readers = append(m.readers, &eventReader{node: n, filter: c.filter})
	}
	var err error
	if c.cmd.Flags().Changed("last") {
		err = m.listLast(ctx)
	} else {
		err = m.listAll(ctx)
	}
	if !slices.ContainsFunc(nodes, (*fleetNode).answers) {
		return err
	}
	if m.printed == 0 && !c.json && !c.follow {
		out.Linef("No event matches.")
	}
	m.printUncovered()
	if err == nil && c.follow {
		err = m.followAll(ctx)
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// firstPages reads the nodes at once.
func (m *mergedEvents) firstPages(read func(*eventReader) []nodeEvent) [][]nodeEvent {
	pages := make([][]nodeEvent, len(m.readers))
	var wg sync.WaitGroup
	for i, r := range m.readers {
		wg.Go(func() { pages[i] = read(r) })
	}
	wg.Wait()
	return pages
}

func (m *mergedEvents) listLast(ctx context.Context) error {
	rows := mergeAll(m.firstPages(func(r *eventReader) []nodeEvent { return r.latest(ctx, m.last) }))
	return m.printRows(rows[uint(len(rows))-min(m.last, uint(len(rows))):])
}

// listAll holds a page of each node at a time, however long the history is.
func (m *mergedEvents) listAll(ctx context.Context) error {
	read := func(r *eventReader) []nodeEvent { return r.next(ctx, history.DefaultLimit) }
	pages := m.firstPages(read)
	for i := earliest(pages); i >= 0; i = earliest(pages) {
		e := pages[i][0]
		m.merger.add(e)
		pages[i] = pages[i][1:]
		if len(pages[i]) > 0 || m.readers[i].done {
			continue
		}
		old := func(row *mergedRow) bool { return e.Event.Time.Sub(row.first().Time).Abs() > commandSpread }
		if err := m.printRows(m.merger.take(old)); err != nil {
			return err
		}
		pages[i] = read(m.readers[i])
	}
	return m.printRows(m.merger.takeAll())
}

// followed is a new event of one reader, or the end of its stream.
type followed struct {
	reader int
	event  *history.Event
	err    error
}

// followAll prints new events until the context ends, or every node has dropped out.
func (m *mergedEvents) followAll(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	arrivals := make(chan followed)
	streams := 0
	for i, r := range m.readers {
		if r.node.answers() {
			streams++
			go m.followOne(ctx, i, arrivals)
		}
	}

	stderr := output.New(m.cmd.ErrOrStderr())
	fresh := make([][]nodeEvent, len(m.readers))
	tick := time.Tick(followDelay)
	for streams > 0 && ctx.Err() == nil {
		m.nodes.nameMissing(stderr)
		select {
		case <-ctx.Done():
		case a := <-arrivals:
			node := m.readers[a.reader].node
			if a.event != nil {
				fresh[a.reader] = append(fresh[a.reader], nodeEvent{Node: node.name, Event: *a.event})
			} else if ctx.Err() == nil {
				streams--
				node.err = a.err
			}
		case <-tick:
			// Rows that were there at the last tick have waited long enough.
			waited := len(m.merger.rows)
			m.merger.addAll(fresh)
			if err := m.printRows(m.merger.takeFirst(waited)); err != nil {
				return err
			}
		}
	}
	m.merger.addAll(fresh)
	return m.printRows(m.merger.takeAll())
}

func (m *mergedEvents) followOne(ctx context.Context, reader int, arrivals chan<- followed) {
	send := func(f followed) {
		select {
		case arrivals <- f:
		case <-ctx.Done():
		}
	}
	r := m.readers[reader]
	filter := m.filter
	filter.Since = ""
	for e, err := range r.node.history.Follow(ctx, filter, fmt.Sprint(r.head)) {
		if err != nil {
			send(followed{reader: reader, err: err})
			return
		}
		send(followed{reader: reader, event: &e})
	}
	send(followed{reader: reader})
}

// printRows returns errEnough at --limit.
func (m *mergedEvents) printRows(rows []*mergedRow) (enough error) {
	for _, row := range rows {
		if m.json {
			if err := m.out.JSONLine(row); err != nil {
				return err
			}
		} else {
			if m.table == nil {
				m.table = mergedTable(m.out)
			}
			addMergedRow(m.table, row)
		}
		m.printed++
		if m.printed == m.limit {
			enough = errEnough
			break
		}
	}
	if m.table != nil && m.table.Flush() != nil {
		return m.out.Err()
	}
	return enough
}

// printUncovered keeps standard output to events alone if that is JSON.
func (m *mergedEvents) printUncovered() {
	var parts []nodeUncovered
	for _, r := range m.readers {
		slices.SortStableFunc(r.uncovered, func(a, b history.Uncovered) int { return a.From.Compare(b.From) })
		parts = append(parts, r.node.uncovered(r.uncovered)...)
	}
	out := m.out
	if m.json {
		out = output.New(m.cmd.ErrOrStderr())
	}
	printNodesUncovered(out, parts)
}
