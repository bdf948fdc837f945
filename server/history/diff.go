package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/routelog/routelog/projections"
)

func (h *local) Diff(ctx context.Context, from, to Position, page Page) (*Diff, error) {
	limit, err := page.limit()
	if err != nil {
		return nil, err
	}
	skip, err := strconv.ParseUint(cmp.Or(page.After, "0"), 10, 31)
	if err != nil {
		return nil, invalid("%q is not the cursor of a page of differences", page.After)
	}
	if from == "" {
		return nil, invalid("name the position to compare from")
	}
	return answerAt(ctx, h, from, func(c *call, a view) (*Diff, error) {
		b, err := c.view(to)
		if err != nil {
			return nil, err
		}
		d := differ{}
		if err := d.compare(c, a.state, b.state); err != nil {
			return nil, err
		}
		diff := &Diff{From: a.Moment, To: b.Moment}
		diff.Changes, diff.Next = d.page(int(skip), limit)
		return diff, nil
	})
}

// cell is one value of a table, by what it belongs to. A value is never empty.
type cell struct{ table, subject string }

type delta struct {
	cell
	before, after string
}

// differ gathers each difference, with the topics that show it.
type differ map[delta]*[]string

// tableOrder is the order of a diff: causes before their effects.
var tableOrder = []string{
	"switches", "kvConfigTable", "clusterAddrTable", "brokerAddrTable", "filterServerTable", "topicQueueTable", "topicQueueMappingInfoTable",
}

func (d differ) compare(c *call, a, b *projections.State) error {
	d.between(plainCells(a), plainCells(b))

	// Most topics share their rows, so each pair of rows is compared once.
	known := map[[2]projections.Row][]*[]string{}
	topic := func(name string, before, after projections.Row) {
		pair := [2]projections.Row{before, after}
		lists, ok := known[pair]
		if !ok {
			lists = d.between(rowCells(before), rowCells(after))
			known[pair] = lists
		}
		if x, y := a.Mappings(name), b.Mappings(name); len(x)+len(y) > 0 {
			lists = slices.Concat(lists, d.between(mappingCells(a, name), mappingCells(b, name)))
		}
		for _, topics := range lists {
			*topics = append(*topics, name)
		}
	}
	for name, row := range a.Topics("") {
		topic(name, row, b.Entries(name))
		if err := c.pace(); err != nil {
			return err
		}
	}
	for name, row := range b.Topics("") {
		if a.Entries(name).Len() == 0 {
			topic(name, projections.Row{}, row)
		}
	}
	return nil
}

// between notes the cells that differ, and returns their lists of topics.
func (d differ) between(before, after map[cell]string) (lists []*[]string) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for at := range all {
		if change := (delta{at, before[at], after[at]}); change.before != change.after {
			if d[change] == nil {
				d[change] = new([]string)
			}
			lists = append(lists, d[change])
		}
	}
	return lists
}

// plainCells returns all that is not by topic.
func plainCells(s *projections.State) map[cell]string {
	cells := map[cell]string{}
	switches := s.Switches()
	for _, p := range switches.Pairs() {
		cells[cell{"switches", p.Key}] = p.Value
	}
	for _, space := range s.Namespaces() {
		for _, p := range space.Pairs {
			cells[cell{"kvConfigTable", space.Name + "/" + p.Key}] = strconv.Quote(p.Value)
		}
	}
	for g := range s.Groups() {
		about := "in " + strings.Join(g.Clusters, ", ")
		if len(g.Clusters) > 1 {
			about += ", shown as in " + g.Cluster
		}
		if g.Zone != "" {
			about += ", zone " + g.Zone
		}
		if g.ActingMaster {
			about += ", acting master"
		}
		cells[cell{"clusterAddrTable", g.Name}] = about
	}
	for b := range s.Brokers() {
		cells[cell{"brokerAddrTable", fmt.Sprintf("%s/%d", b.Name, b.ID)}] = b.Addr
		if len(b.FilterServers) > 0 {
			cells[cell{"filterServerTable", b.Addr}] = strings.Join(b.FilterServers, ", ")
		}
	}
	return cells
}

func rowCells(row projections.Row) map[cell]string {
	cells := map[cell]string{}
	if row.Len() > 0 {
		cells[cell{"topicQueueTable", "routes"}] = "a route"
	}
	for e := range row.All() {
		cells[cell{"topicQueueTable", e.Group}] = describeQueues(served(e))
		if e.Wiped {
			cells[cell{"topicQueueTable", e.Group}] += ", wiped"
		}
	}
	return cells
}

func mappingCells(s *projections.State, topic string) map[cell]string {
	cells := map[cell]string{}
	for _, m := range s.Mappings(topic) {
		cells[cell{"topicQueueMappingInfoTable", m.BName}] = fmt.Sprintf("epoch %d, scope %q, dirty %t, queues %v of %d",
			m.Epoch, m.Scope, m.Dirty, m.Queues, m.TotalQueues)
	}
	return cells
}

// page returns every change, each with its topics from skip on.
func (d differ) page(skip, limit int) (changes []Change, next string) {
	long := 0
	for _, topics := range d {
		if len(*topics) > skip {
			long++
		}
	}
	end := skip + max(1, min(limit, 4*maxPageWeight/max(1, long)))
	changes = []Change{}
	for at, list := range d {
		topics := *list
		slices.Sort(topics)
		change := Change{Table: at.table, Action: "changed", Subject: at.subject, Before: at.before, After: at.after, Count: len(topics)}
		if at.before == "" {
			change.Action = "added"
		} else if at.after == "" {
			change.Action = "removed"
		}
		if len(topics) > skip {
			change.Topics = topics[skip:min(end, len(topics))]
		}
		if len(topics) > end {
			next = strconv.Itoa(end)
		}
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(slices.Index(tableOrder, a.Table)-slices.Index(tableOrder, b.Table),
			cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Before, b.Before), cmp.Compare(a.After, b.After))
	})
	return changes, next
}
