package query

import (
	"iter"
	"maps"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// cell is one value of a table, by what it belongs to. A value is never empty.
type cell struct{ table, subject string }

// delta is a cell whose value differs.
type delta struct {
	cell
	before, after string
}

func (d delta) action() string {
	switch {
	case d.before == "":
		return "added"
	case d.after == "":
		return "removed"
	}
	return "changed"
}

// topicList is the topics that show one difference.
type topicList struct {
	count int
	names []string // only those of the page
}

// differ gathers each difference, with the topics that show it.
type differ struct {
	skip, limit int
	found       map[delta]*topicList
	// byEntries leads to the lists in found without putting an entry into words for every topic.
	// It holds nil where the two entries look the same to a client.
	byEntries map[entryPair]*topicList
}

// entryPair is a group's entry before and after. A zero entry stands for none.
type entryPair struct{ before, after event.Entry }

func newDiffer(skip, limit int) *differ {
	return &differ{
		skip:      skip,
		limit:     limit,
		found:     map[delta]*topicList{},
		byEntries: map[entryPair]*topicList{},
	}
}

func (d *differ) compare(c *Reader, a, b *projections.State) error {
	d.compareCells(plainCells(a), plainCells(b))

	var lists []*topicList
	for topic := range topicsOfEither(a, b) {
		lists = d.compareRows(lists[:0], a.Entries(topic), b.Entries(topic))
		d.addTopic(lists, topic)
		if len(a.Mappings(topic))+len(b.Mappings(topic)) > 0 {
			d.addTopic(d.compareCells(mappingCells(a, topic), mappingCells(b, topic)), topic)
		}
		if err := c.Pace(); err != nil {
			return err
		}
	}
	return nil
}

// topicsOfEither yields, by name, the topics that have a route in a or in b.
func topicsOfEither(a, b *projections.State) iter.Seq[string] {
	return func(yield func(string) bool) {
		var added []string
		for topic := range b.Topics("") {
			if a.Entries(topic).Len() == 0 {
				added = append(added, topic)
			}
		}
		for topic := range a.Topics("") {
			for ; len(added) > 0 && added[0] < topic; added = added[1:] {
				if !yield(added[0]) {
					return
				}
			}
			if !yield(topic) {
				return
			}
		}
		for _, topic := range added {
			if !yield(topic) {
				return
			}
		}
	}
}

// addTopic must be given the topics in the order of their names.
func (d *differ) addTopic(lists []*topicList, topic string) {
	for _, list := range lists {
		if list.count >= d.skip && len(list.names) < d.limit {
			list.names = append(list.names, topic)
		}
		list.count++
	}
}

// listOf notes a difference, and returns its topics so far.
func (d *differ) listOf(change delta) *topicList {
	if d.found[change] == nil {
		d.found[change] = new(topicList)
	}
	return d.found[change]
}

// compareCells notes the cells that differ, and returns their lists of topics.
func (d *differ) compareCells(before, after map[cell]string) []*topicList {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var lists []*topicList
	for at := range all {
		if before[at] != after[at] {
			lists = append(lists, d.listOf(delta{cell: at, before: before[at], after: after[at]}))
		}
	}
	return lists
}

// compareRows notes what differs between two rows, and appends the lists of those differences.
func (d *differ) compareRows(lists []*topicList, before, after projections.Row) []*topicList {
	if before == after || before.Equal(after) {
		return lists
	}
	routes := cell{table: tableQueues, subject: "routes"}
	if before.Len() == 0 {
		lists = append(lists, d.listOf(delta{cell: routes, after: "a route"}))
	}
	if after.Len() == 0 {
		lists = append(lists, d.listOf(delta{cell: routes, before: "a route"}))
	}
	for pair := range changedEntries(before, after) {
		if list := d.listOfEntries(pair); list != nil {
			lists = append(lists, list)
		}
	}
	return lists
}

func (d *differ) listOfEntries(pair entryPair) *topicList {
	list, known := d.byEntries[pair]
	if known {
		return list
	}
	before, after := pair.before, pair.after
	if before.Group == after.Group { // what an earlier release did not record is no difference
		before.Reported, after.Reported = event.Comparable(before.Reported, after.Reported)
	}
	change := delta{
		cell:   cell{table: tableQueues, subject: max(before.Group, after.Group)},
		before: describeEntry(before),
		after:  describeEntry(after),
	}
	if change.before != change.after {
		list = d.listOf(change)
	}
	d.byEntries[pair] = list
	return list
}

func describeEntry(e event.Entry) string {
	switch {
	case e == event.Entry{}:
		return ""
	case e.Wiped:
		return words.DescribeQueues(words.Served(e)) + ", wiped"
	case e.Withheld:
		return words.DescribeQueues(words.Served(e)) + ", out of writes"
	}
	return words.DescribeQueues(words.Served(e))
}

// changedEntries yields the entries that differ between two rows. Rows of about the same length have
// their groups in the same order, so it walks both at once, and searches only where they part.
func changedEntries(before, after projections.Row) iter.Seq[entryPair] {
	return func(yield func(entryPair) bool) {
		var i, j int // in before, and in after
		for i < before.Len() || j < after.Len() {
			pair := entryPair{before: entryAt(before, i), after: entryAt(after, j)}
			switch {
			case i < before.Len() && j < after.Len() && pair.before.Group == pair.after.Group:
				i++
				j++
			case j < after.Len() && !hasGroup(before, pair.after.Group):
				pair.before = event.Entry{}
				j++
			case i < before.Len():
				pair.after, _ = after.Find(pair.before.Group)
				i++
			default: // the orders differ, and this group has been compared already
				j++
				continue
			}
			if pair.before != pair.after && !yield(pair) {
				return
			}
		}
	}
}

// entryAt returns a zero entry beyond the end of the row.
func entryAt(row projections.Row, i int) event.Entry {
	if i >= row.Len() {
		return event.Entry{}
	}
	return row.At(i)
}

func hasGroup(row projections.Row, group string) bool {
	_, ok := row.Find(group)
	return ok
}

// plainCells returns all that is not by topic.
func plainCells(s *projections.State) map[cell]string {
	cells := map[cell]string{}
	switches := s.Switches()
	for _, p := range switches.Pairs() {
		cells[cell{table: tableSwitches, subject: p.Key}] = p.Value
	}
	for _, space := range s.Namespaces() {
		for _, p := range space.Pairs {
			cells[cell{table: tableKV, subject: space.Name + "/" + p.Key}] = strconv.Quote(p.Value)
		}
	}
	for g := range s.Groups() {
		cells[cell{table: tableClusters, subject: g.Name}] = words.DescribeGroup(g.Group)
	}
	for b := range s.Brokers() {
		address := b.Addr
		if b.Lender != "" {
			address += ", borrowed from peer " + b.Lender
		}
		cells[cell{table: tableBrokers, subject: words.NameWithID(b.Broker)}] = address
		if len(b.FilterServers) > 0 {
			cells[cell{table: tableFilters, subject: b.Addr}] = strings.Join(b.FilterServers, ", ")
		}
	}
	for suspicion := range s.Suspicions() {
		cells[cell{table: tableSuspicions, subject: words.NameWithID(suspicion.Broker)}] = lifecycle.DescribeSuspicion(suspicion)
	}
	for drain := range s.Drains() {
		cells[cell{table: tableDrains, subject: drain.Group}] = lifecycle.DescribeDrain(drain)
	}
	return cells
}

func mappingCells(s *projections.State, topic string) map[cell]string {
	cells := map[cell]string{}
	for _, m := range s.Mappings(topic) {
		cells[cell{table: tableMappings, subject: m.BName}] = words.DescribeMapping(m)
	}
	return cells
}
