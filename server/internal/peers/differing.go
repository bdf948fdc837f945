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

// This file lets routelog nodes compare their routes by the entries of only those groups whose digests differ.

// groupDigests has a digest for each group, of all that it adds to routes.
type groupDigests map[string]uint64

// differingGroups returns the groups that some node lacks, or has with another digest. They are sorted.
func differingGroups(nodes ...groupDigests) []string {
	var names []string
	for _, node := range nodes {
		for name, digest := range node {
			if slices.ContainsFunc(nodes, func(other groupDigests) bool { return other[name] != digest }) {
				names = append(names, name)
			}
		}
	}
	return projections.Union(names)
}

// differingHead is the first line of the answer to partDiffering, as JSON. An image follows it.
type differingHead struct {
	Digest uint64   `json:"digest"` // of the whole tables
	Groups []string `json:"groups"` // whose entries the image has
}

// differingTables is what a peer has that may differ from a node's tables.
type differingTables struct {
	differingHead
	image *event.Tables
}

func (l *Local) answerDiffering(theirs groupDigests) ([]byte, error) {
	state := l.State()
	head := differingHead{
		Digest: l.digests.summary(state).digest,
		Groups: differingGroups(l.digests.ofGroups(state), theirs),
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
	t.Groups = projections.Union(t.Groups)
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

// views returns the view of the node that asked, whose tables are own, and that of the peer.
func (t differingTables) views(own *projections.State, peer string) (ours, theirs *view, err error) {
	images := []*event.Tables{imageOfGroups(own, t.Groups), t.image}
	both, err := viewsOfGroups([]string{thisNode, peer}, images, t.Groups, own)
	if err != nil {
		return nil, nil, err
	}
	return both[0], both[1], nil
}

// viewsOfDiffering is viewsOfGroups for nodes whose whole tables are at hand.
func viewsOfDiffering(nodes []string, states []*projections.State) ([]*view, error) {
	var all []groupDigests
	for _, s := range states {
		all = append(all, new(digests).ofGroups(s))
	}
	groups := differingGroups(all...)
	var images []*event.Tables
	for _, s := range states {
		images = append(images, imageOfGroups(s, groups))
	}
	return viewsOfGroups(nodes, images, groups, states[0])
}

// viewsOfGroups takes each node's image of the groups that differ, and the whole tables of any one node. Its views give
// the differences that whole views would, but their routes leave out the groups that are equal.
func viewsOfGroups(nodes []string, images []*event.Tables, groups []string, whole *projections.State) ([]*view, error) {
	p := newParser()
	views := make([]*view, len(nodes))
	states := make([]*projections.State, len(nodes))
	for i, node := range nodes {
		var err error
		states[i] = projections.Restore(images[i])
		if views[i], err = viewOf(node, states[i], p); err != nil {
			return nil, err
		}
	}

	// A topic that an equal group holds has a route on every node.
	topics := projections.Union(
		slices.Collect(maps.Keys(union(views, func(v *view) map[string]*route { return v.routes }))),
		slices.Collect(maps.Keys(union(views, func(v *view) map[string]string { return v.ordered }))),
	)
	withoutEntries := map[string]*route{} // by orderConf, since equal routes are one route
	for i, v := range views {
		for _, topic := range topics {
			if v.routes[topic] != nil || !hasOtherGroup(whole.Entries(topic), groups) {
				continue
			}
			conf, _ := states[i].OrderConf(topic)
			if withoutEntries[conf] == nil {
				withoutEntries[conf] = &route{orderConf: conf}
			}
			v.routes[topic] = withoutEntries[conf]
		}
	}
	return views, nil
}

func hasOtherGroup(row projections.Row, sortedGroups []string) bool {
	for entry := range row.All() {
		if _, named := slices.BinarySearch(sortedGroups, entry.Group); !named {
			return true
		}
	}
	return false
}
