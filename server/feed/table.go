package feed

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/remoting"
)

// row is a topic's queue entries, sorted by group. It never changes, and topics that changed together
// share one, so work is done once a row and not once a topic.
type row struct{ entries []remoting.QueueData }

func (r *row) all() []remoting.QueueData {
	if r == nil {
		return nil
	}
	return r.entries
}

// with returns the row after some of a list's changes, whose indexes are written as varints.
func (r *row) with(list []Queues, indexes []byte) *row {
	entries := append(make([]remoting.QueueData, 0, len(r.all())+len(indexes)), r.all()...)
	for len(indexes) > 0 {
		i, size := binary.Uvarint(indexes)
		indexes = indexes[size:]
		for _, entry := range list[i].Set {
			if at, held := findGroup(entries, entry.BrokerName); held {
				entries[at] = entry
			} else {
				entries = slices.Insert(entries, at, entry)
			}
		}
		for _, group := range list[i].Removed {
			if at, held := findGroup(entries, group); held {
				entries = slices.Delete(entries, at, at+1)
			}
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return &row{entries: entries}
}

// findGroup returns where a group's entry is, or belongs.
func findGroup(entries []remoting.QueueData, group string) (int, bool) {
	return slices.BinarySearchFunc(entries, group, func(q remoting.QueueData, group string) int {
		return strings.Compare(q.BrokerName, group)
	})
}

// topic is all that a table holds for one topic. The zero value has no route.
type topic struct {
	row    *row
	extras *Extras
}

// table is a subscriber's copy of the routes.
type table struct {
	wanted map[string]bool // nil: all topics
	groups map[string]*Group
	topics map[string]topic
	marks  marks
}

func newTable(topics []string) *table {
	t := &table{groups: map[string]*Group{}, topics: map[string]topic{}, marks: marks{}}
	if len(topics) > 0 {
		t.wanted = map[string]bool{}
		for _, name := range topics {
			t.wanted[name] = true
		}
	}
	return t
}

// apply changes the table, and returns what it held before for each topic that may have changed.
func (t *table) apply(d *Delta) *table {
	before := &table{groups: t.groups, topics: map[string]topic{}}
	edit := func(name string, change func(topic) topic) {
		if t.wanted != nil && !t.wanted[name] {
			return
		}
		old := t.topics[name]
		if _, seen := before.topics[name]; !seen {
			before.topics[name] = old
		}
		if next := change(old); next == (topic{}) {
			delete(t.topics, name)
		} else {
			t.topics[name] = next
		}
	}
	// A topic may be named once for each of its groups, and its row is built only once.
	changes := map[string][]byte{}
	for i, q := range d.Queues {
		for _, name := range q.Topics {
			changes[name] = binary.AppendUvarint(changes[name], uint64(i))
		}
	}
	type work struct {
		from    *row
		changes string
	}
	done := map[work]*row{}
	for name, indexes := range changes {
		edit(name, func(old topic) topic {
			key := work{from: old.row, changes: string(indexes)}
			next, ok := done[key]
			if !ok {
				next = old.row.with(d.Queues, indexes)
				done[key] = next
			}
			return topic{row: next, extras: old.extras}
		})
	}
	for _, x := range d.Extras {
		edit(x.Topic, func(old topic) topic {
			if x.OrderTopicConf == "" && len(x.Mappings) == 0 {
				return topic{row: old.row}
			}
			return topic{row: old.row, extras: &x}
		})
	}
	if len(d.Groups) > 0 {
		t.regroup(d.Groups, before)
	}
	t.marks.apply(d.Marks)
	return before
}

// regroup replaces groups, and notes in before the topics that show them.
func (t *table) regroup(groups []Group, before *table) {
	t.groups = maps.Clone(t.groups)
	for _, g := range groups {
		t.groups[g.Name] = &g
		if len(g.Addrs) == 0 {
			delete(t.groups, g.Name)
		}
	}
	shows := map[*row]bool{}
	for name, now := range t.topics {
		if _, seen := before.topics[name]; seen {
			continue
		}
		if _, ok := shows[now.row]; !ok {
			shows[now.row] = slices.ContainsFunc(now.row.all(), func(q remoting.QueueData) bool {
				return t.groups[q.BrokerName] != before.groups[q.BrokerName]
			})
		}
		if shows[now.row] {
			before.topics[name] = now
		}
	}
}

// add appends the next part.
func (d *Delta) add(part *Delta) {
	d.Caller = cmp.Or(d.Caller, part.Caller)
	d.Causes = append(d.Causes, part.Causes...)
	d.Groups = append(d.Groups, part.Groups...)
	d.Marks = append(d.Marks, part.Marks...)
	d.Queues = append(d.Queues, part.Queues...)
	d.Extras = append(d.Extras, part.Extras...)
	d.Chunk = append(d.Chunk, part.Chunk...)
}

// finish reads the chunks, once every part is added.
func (d *Delta) finish() error {
	if len(d.Chunk) == 0 {
		return nil
	}
	var rest Delta
	if err := json.Unmarshal(d.Chunk, &rest); err != nil {
		return fmt.Errorf("unreadable chunks: %w", err)
	}
	d.add(&rest)
	d.Chunk = nil
	return nil
}
