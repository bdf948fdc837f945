package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

func (h *Source) Diff(ctx context.Context, from, to Position, page Page) (*Diff, error) {
	limit, err := page.Size()
	if err != nil {
		return nil, err
	}
	if from == "" {
		return nil, Invalid("name the position to compare from")
	}
	cursor := diffCursor{from: from, to: to}
	if err := cursor.read(page.After); err != nil {
		return nil, err
	}
	return Answer(ctx, h, func(c *Reader) (*Diff, error) {
		a, err := c.Resolve(cursor.from)
		if err != nil {
			return nil, err
		}
		b, err := c.Resolve(cursor.to)
		if err != nil {
			return nil, err
		}
		before, after, err := c.statesAt(a.Seq, b.Seq)
		if err != nil {
			return nil, c.ExplainTrim(seqPosition(min(a.Seq, b.Seq)), err)
		}
		d := newDiffer(cursor.skip, limit)
		if err := d.compare(c, before, after); err != nil {
			return nil, err
		}
		changes, end := d.page()
		diff := &Diff{From: a, To: b, Changes: changes, Skipped: cursor.skip}
		if end > 0 {
			diff.Next = fmt.Sprintf("%d-%d-%d", end, a.Seq, b.Seq)
		}
		if page.After == "" {
			diff.Uncovered, err = c.UncoveredIn(periodBetween(a, b))
		}
		return diff, err
	})
}

// replayBudget returns the effort up to which replaying the events that follow some tables is cheaper than
// loading the later tables and comparing every entry.
func replayBudget(s *projections.State) int {
	const least, most, entriesForOne = 10_000, 1_000_000, 8
	entries := 0
	for group := range s.Groups() {
		entries += group.TopicCount()
	}
	return min(least+entries/entriesForOne, most)
}

// statesAt returns the tables after two events. If those are near each other, it makes the later tables
// from the earlier, so that they share all that did not change. When each broker was last heard may
// then be out of date.
func (c *Reader) statesAt(a, b uint64) (afterA, afterB *projections.State, err error) {
	if a > b {
		afterB, afterA, err = c.statesAt(b, a)
		return afterA, afterB, err
	}
	afterA, err = c.StateAt(a)
	if err != nil {
		return nil, nil, err
	}
	events, near := c.changesIfNear(a, b, replayBudget(afterA))
	if near {
		return afterA, projections.Apply(afterA, events...), nil
	}
	afterB, err = c.StateAt(b)
	return afterA, afterB, err
}

// changesIfNear returns the changes after event a and up to event b, if they are few and can be read.
func (c *Reader) changesIfNear(a, b uint64, budget int) (events []event.Event, near bool) {
	work := 0
	for e, err := range c.Paced(c.Log.Changes(a+1, b)) {
		if err != nil {
			return nil, false // a snapshot may lie beyond the damage
		}
		work += Effort(e)
		for _, r := range e.Removals() {
			work += int(r.Topics)
		}
		if work > budget {
			return nil, false
		}
		events = append(events, e)
	}
	return events, true
}

// diffCursor is where a page of differences begins. It names the two events, because an age or "now"
// would mean others by the next page, and topics would then be left out or listed twice.
type diffCursor struct {
	skip     int // how many of each change's topics lie on earlier pages
	from, to Position
}

// read takes in SKIP-FROM-TO. SKIP alone leaves the positions as they are.
func (c *diffCursor) read(text string) error {
	number, events, pinned := strings.Cut(cmp.Or(text, "0"), "-")
	from, to, _ := strings.Cut(events, "-")
	skip, err := strconv.ParseUint(number, 10, 30)
	if err != nil || pinned && (from == "" || to == "") {
		return Invalid("%q is not the cursor of a page of differences", words.Clip(text))
	}
	c.skip = int(skip)
	if pinned {
		c.from = Position(from)
		c.to = Position(to)
	}
	return nil
}

// The tables, as State names them in JSON.
const (
	tableSwitches   = "switches"
	tableKV         = "kvConfigTable"
	tableClusters   = "clusterAddrTable"
	tableBrokers    = "brokerAddrTable"
	tableFilters    = "filterServerTable"
	tableSuspicions = "suspicions"
	tableDrains     = "drains"
	tableQueues     = "topicQueueTable"
	tableMappings   = "topicQueueMappingInfoTable"
)

// tableOrder is the order of a diff: causes before their effects.
var tableOrder = []string{
	tableSwitches, tableKV, tableClusters, tableBrokers, tableFilters, tableSuspicions, tableDrains, tableQueues,
	tableMappings,
}

// page returns every change with its topics of this page, and where the next page begins, or 0.
func (d *differ) page() (changes []Change, next int) {
	onPage := 0
	for _, topics := range d.found {
		if len(topics.names) > 0 {
			onPage++
		}
	}
	size := max(1, min(d.limit, 4*MaxPageWeight/max(1, onPage)))

	changes = []Change{}
	for at, topics := range d.found {
		changes = append(changes, Change{
			Table:   at.table,
			Action:  at.action(),
			Subject: at.subject,
			Before:  at.before,
			After:   at.after,
			Count:   topics.count,
			Topics:  topics.names[:min(size, len(topics.names))],
		})
		if topics.count > d.skip+size {
			next = d.skip + size
		}
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(
			cmp.Compare(slices.Index(tableOrder, a.Table), slices.Index(tableOrder, b.Table)),
			cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(a.Before, b.Before),
			cmp.Compare(a.After, b.After),
		)
	})
	return changes, next
}
