package main

import (
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
)

const (
	// commandSpread is how far apart one command may reach two nodes. mqadmin goes from node to node, and waits
	// several seconds for one that is down.
	commandSpread = 10 * time.Second
	// clockSpread is how far the nodes' clocks may differ, before a command that is repeated can be paired wrongly.
	clockSpread = 2 * time.Second
)

// nodeEvent is an event, and the node that recorded it.
type nodeEvent struct {
	Node  string        `json:"node"`
	Event history.Event `json:"event"`
}

// mergedRow is one event, or one operator's command as each node recorded it.
type mergedRow struct {
	events  []nodeEvent // the first is the earliest
	command string      // empty unless it is an operator's command
}

func (r *mergedRow) first() history.Event { return r.events[0].Event }

func (r *mergedRow) has(node string) bool {
	return slices.ContainsFunc(r.events, func(e nodeEvent) bool { return e.Node == node })
}

// MarshalJSON writes the first event as one node would, with its "node", and every node's record under "nodes".
func (r *mergedRow) MarshalJSON() ([]byte, error) {
	type record struct {
		Node    string     `json:"node"`
		Seq     uint64     `json:"seq"`
		Time    time.Time  `json:"time"`
		Hash    event.Hash `json:"hash"`
		Summary string     `json:"summary"`
	}
	added := struct {
		Node  string   `json:"node"`
		Nodes []record `json:"nodes"`
	}{Node: r.events[0].Node}
	for _, e := range r.events {
		added.Nodes = append(added.Nodes, record{Node: e.Node, Seq: e.Event.Seq, Time: e.Event.Time, Hash: e.Event.Hash, Summary: e.Event.Summary})
	}
	fields, err := json.Marshal(r.first())
	if err != nil {
		return nil, err
	}
	more, err := json.Marshal(added)
	if err != nil {
		return nil, err
	}
	fields[len(fields)-1] = ','
	return append(fields, more[1:]...), nil
}

// commandOf returns a text that is the same on each node that a command reached: who asked for what.
// It leaves out the outcome, which may differ. It is empty for what no operator asked.
func commandOf(e event.Event) string {
	var asked []string
	switch d := e.Data.(type) {
	case *event.TopicRemoved:
		asked = []string{d.Topic, d.Cluster}
	case *event.WriteWiped:
		asked = []string{d.Group}
	case *event.WriteAdded:
		asked = []string{d.Group}
	case *event.Drained:
		asked = []string{d.Group, d.By, d.Reason}
	case *event.Undrained:
		asked = []string{d.Group, d.By}
	case *event.KeyPut:
		short := d.AsRepeat() // only some nodes may have had the value
		asked = []string{d.Namespace, d.Key, short.Value, fmt.Sprint(short.Repeat)}
	case *event.KeyDeleted:
		asked = []string{d.Namespace, d.Key}
	case *event.Configured:
		asked = []string{fmt.Sprintf("%q", d.Set)}
	case *event.Refused:
		asked = []string{fmt.Sprint(d.Code), d.Topic, fmt.Sprint(d.Broker)}
	case *event.Registered, *event.Heartbeat, *event.Unregistered, *event.Expired, *event.Closed, *event.TopicAdded,
		*event.Retracted, *event.Started, *event.Stopped, *event.Rebased, *event.Suspected, *event.Cleared,
		*event.Contested:
		// Each node has its own story of a broker.
	}
	host, _, err := net.SplitHostPort(e.Caller.Addr)
	if asked == nil || err != nil {
		return ""
	}
	return fmt.Sprintf("%s %s %q %q", e.Kind(), host, e.Caller.Identity, asked)
}

// merger turns the events of several nodes, given in order of time, into rows.
type merger struct {
	rows     []*mergedRow // not yet taken
	commands []*mergedRow // those of rows that are commands
}

func (m *merger) add(e nodeEvent) {
	command := commandOf(e.Event.Event)
	if row := m.rowOf(command, e); row != nil {
		row.events = append(row.events, e)
		return
	}
	row := &mergedRow{events: []nodeEvent{e}, command: command}
	m.rows = append(m.rows, row)
	if command != "" {
		m.commands = append(m.commands, row)
	}
}

// rowOf returns the row in which other nodes have the same command, or nil.
func (m *merger) rowOf(command string, e nodeEvent) (found *mergedRow) {
	if command == "" {
		return nil
	}
	for _, row := range slices.Backward(m.commands) {
		apart := e.Event.Time.Sub(row.first().Time).Abs()
		if row.has(e.Node) || apart > commandSpread {
			break // a node's commands stay in their order
		}
		if row.command == command && (found == nil || apart <= clockSpread) {
			found = row
		}
	}
	return found
}

// addAll adds one list of each node, and leaves the lists empty.
func (m *merger) addAll(lists [][]nodeEvent) {
	for i := earliest(lists); i >= 0; i = earliest(lists) {
		m.add(lists[i][0])
		lists[i] = lists[i][1:]
	}
}

// take removes the oldest rows, for as long as done says that a row will gain no more events.
func (m *merger) take(done func(*mergedRow) bool) []*mergedRow {
	n := 0
	for n < len(m.rows) && done(m.rows[n]) {
		n++
	}
	return m.takeFirst(n)
}

func (m *merger) takeAll() []*mergedRow { return m.takeFirst(len(m.rows)) }

func (m *merger) takeFirst(n int) []*mergedRow {
	taken := m.rows[:n]
	m.rows = m.rows[n:]
	for _, row := range taken {
		if row.command != "" {
			m.commands = m.commands[1:]
		}
	}
	return taken
}

// earliest returns the index of the list whose first event is the oldest, or -1 if all lists are empty.
// Taking events that way keeps each node's own order, even where its clock was set back.
func earliest(lists [][]nodeEvent) int {
	best := -1
	for i, list := range lists {
		if len(list) > 0 && (best < 0 || list[0].Event.Time.Before(lists[best][0].Event.Time)) {
			best = i
		}
	}
	return best
}

// mergeAll merges whole lists, one of each node.
func mergeAll(lists [][]nodeEvent) []*mergedRow {
	var m merger
	m.addAll(lists)
	return m.rows
}

func (n *fleetNode) events(events []history.Event) []nodeEvent {
	var named []nodeEvent
	for _, e := range events {
		named = append(named, nodeEvent{Node: n.name, Event: e})
	}
	return named
}

func mergedTable(out *output.Printer) *output.Table {
	return out.Table("NODE", "SEQ", "TIME", "KIND", "FROM", "WHAT")
}

func addMergedRow(table *output.Table, row *mergedRow) {
	events := slices.SortedFunc(slices.Values(row.events), func(a, b nodeEvent) int { return strings.Compare(a.Node, b.Node) })
	var names, seqs []string
	var summaries sayings
	shown := row.first()
	for _, e := range events {
		names = append(names, e.Node)
		seqs = append(seqs, fmt.Sprint(e.Event.Seq))
		summaries.add(e.Node, e.Event.Summary)
		shown.Unchanged = shown.Unchanged && e.Event.Unchanged
	}
	what := shown.Summary
	if len(summaries) > 1 {
		what = strings.Join(summaries.lines(), "; ")
	}
	table.Styled(eventStyle(shown), strings.Join(names, ","), strings.Join(seqs, ","),
		output.Time(shown.Time), string(shown.Kind()), shown.Sender(), what)
}

// sayings are different texts, each with the nodes that gave it.
type sayings []saying

type saying struct {
	text  string
	nodes []string
}

func (s *sayings) add(node, text string) {
	i := slices.IndexFunc(*s, func(known saying) bool { return gist(known.text) == gist(text) })
	if i < 0 {
		i = len(*s)
		*s = append(*s, saying{text: text})
	}
	(*s)[i].nodes = append((*s)[i].nodes, node)
}

var callerPort = regexp.MustCompile(`( by \S+):\d+`)

// gist returns a text without its callers' ports: one command reaches each node from another port.
func gist(text string) string { return callerPort.ReplaceAllString(text, "$1") }

func (s sayings) lines() []string {
	var lines []string
	for _, said := range s {
		lines = append(lines, onNodes(said.nodes, said.text))
	}
	return lines
}

// onNodes puts the names of nodes before a text.
func onNodes(nodes []string, text string) string { return strings.Join(nodes, ", ") + ": " + text }
