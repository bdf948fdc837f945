package peers

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/peers/loan"
)

// This file lets two routelog nodes compare their routes by the entries of only those groups whose digests differ.

// groupDigests has a digest for each group, of all that it adds to routes.
type groupDigests map[string]uint64

// differingHead is the first line of the answer to partDiffering, as JSON. An image follows it.
type differingHead struct {
	Digest uint64   `json:"digest"` // of the whole tables
	Groups []string `json:"groups"` // whose entries the image has; a group that only one node has is among them
}

// differingTables is what a peer has that may differ from a node's tables.
type differingTables struct {
	differingHead
	image *event.Tables
}

func (l *Local) answerDiffering(theirs groupDigests) ([]byte, error) {
	state := l.State()
	ours := l.digests.ofGroups(state)
	head := differingHead{Digest: l.digests.summary(state).digest}
	for _, name := range merged(slices.Collect(maps.Keys(ours)), slices.Collect(maps.Keys(theirs))) {
		if ours[name] != theirs[name] {
			head.Groups = append(head.Groups, name)
		}
	}
	image, err := encodeImage(imageOfGroups(state, head.Groups))
	if err != nil {
		return nil, err
	}
	line, _ := json.Marshal(head) // it has only strings and numbers
	return slices.Concat(line, []byte("\n"), image), nil
}

func parseDiffering(body []byte) (t differingTables, err error) {
	line, image, _ := bytes.Cut(body, []byte("\n"))
	if t.differingHead, err = decode[differingHead](line, 2*loan.MaxBrokers); err != nil {
		return t, err
	}
	t.Groups = merged(t.Groups)
	t.image, err = parseImage(image)
	return t, err
}

// imageOfGroups returns an image of all brokers and settings, and of the entries of only some groups.
func imageOfGroups(s *projections.State, groups []string) *event.Tables {
	t := settingsOf(s)
	t.Brokers = slices.Collect(s.Brokers())
	t.Mappings = slices.Collect(s.AllMappings())
	t.Groups = nil
	for g := range s.Groups() {
		t.Groups = append(t.Groups, g.Group)
	}

	rowOf := map[string]int{}
	for _, name := range groups {
		indexOf := map[event.Entry]int{}
		for topic, entry := range s.EntriesOf(name) {
			index, known := indexOf[entry]
			if !known {
				index = len(t.Entries)
				indexOf[entry] = index
				t.Entries = append(t.Entries, entry)
			}
			row, known := rowOf[topic]
			if !known {
				row = len(t.Rows)
				rowOf[topic] = row
				t.Rows = append(t.Rows, nil)
				t.Topics = append(t.Topics, event.Topic{Name: topic, Row: uint32(row)})
			}
			t.Rows[row] = append(t.Rows[row], uint32(index))
		}
	}
	return t
}

// views returns the view of the node that asked, whose tables are own, and that of the peer. They give the differences
// that whole views would, but their routes leave out the groups that are equal.
func (t differingTables) views(own *projections.State, peer string) (ours, theirs *view, err error) {
	p := newParser()
	ours, err = viewOf(thisNode, projections.Restore(imageOfGroups(own, t.Groups)), p)
	if err != nil {
		return nil, nil, err
	}
	peerState := projections.Restore(t.image)
	theirs, err = viewOf(peer, peerState, p)
	if err != nil {
		return nil, nil, err
	}

	// A topic that an equal group holds has a route on both nodes.
	both := []*view{ours, theirs}
	topics := merged(
		slices.Collect(maps.Keys(union(both, func(v *view) map[string]*route { return v.routes }))),
		slices.Collect(maps.Keys(union(both, func(v *view) map[string]string { return v.ordered }))),
	)
	withoutEntries := map[string]*route{} // by orderConf, since equal routes are one route
	for v, state := range map[*view]*projections.State{ours: own, theirs: peerState} {
		for _, topic := range topics {
			if v.routes[topic] != nil || !t.hasEqualGroup(own.Entries(topic)) {
				continue
			}
			conf, _ := state.OrderConf(topic)
			if withoutEntries[conf] == nil {
				withoutEntries[conf] = &route{orderConf: conf}
			}
			v.routes[topic] = withoutEntries[conf]
		}
	}
	return ours, theirs, nil
}

func (t differingTables) hasEqualGroup(row projections.Row) bool {
	for entry := range row.All() {
		if _, differs := slices.BinarySearch(t.Groups, entry.Group); !differs {
			return true
		}
	}
	return false
}
