package peers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/server/internal/health"
)

// sides is what each node says on one point, in the order in which the nodes were given.
type sides []health.Side

func (s sides) with(node, value string) sides {
	for i := range s {
		if s[i].Value == value {
			s[i].Nodes = append(s[i].Nodes, node)
			return s
		}
	}
	return append(s, health.Side{Nodes: []string{node}, Value: value})
}

// firstSeen says since when each name has been part of a disagreement, without a break.
type firstSeen map[string]time.Time

func (s firstSeen) inherit(earlier firstSeen) {
	for name := range s {
		if since, ok := earlier[name]; ok {
			s[name] = since
		}
	}
}

// upTo lists the names that were first seen no later than t.
func (s firstSeen) upTo(t time.Time) []string {
	names := []string{}
	for name, since := range s {
		if !since.After(t) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// disagreement is one cause of disagreement, with every group and topic that it touches.
type disagreement struct {
	kind                 *kind
	sides                sides
	groups, topics, keys firstSeen

	namespace string    // of the keys
	began     time.Time // of the oldest suspicion
}

// comparison is the outcome of one reading of the nodes.
type comparison struct {
	at      time.Time // when the reading ended
	byCause map[string]*disagreement

	fleet       []string        // the addresses that a repair should go to
	brokerNames map[string]bool // of groups and clusters: brokers make a topic of each
}

// note returns the disagreement for a cause, or nil if the nodes agree.
func (c comparison) note(k *kind, s sides) *disagreement { return c.noteIn("", k, s) }

// noteIn is note for a namespace of the KV config.
func (c comparison) noteIn(namespace string, k *kind, s sides) *disagreement {
	if len(s) < 2 {
		return nil
	}
	cause := fmt.Sprintf("%s %q %q", k.name, namespace, s)
	if c.byCause[cause] == nil {
		c.byCause[cause] = &disagreement{
			kind:      k,
			sides:     s,
			groups:    firstSeen{},
			topics:    firstSeen{},
			keys:      firstSeen{},
			namespace: namespace,
		}
	}
	return c.byCause[cause]
}

// inherit dates back whatever the reading before this one saw too. Groups and topics are dated one
// by one, so that a stream of new topics, each in flight for a moment, never adds up to a difference.
func (c comparison) inherit(earlier comparison) {
	for cause, f := range c.byCause {
		if e := earlier.byCause[cause]; e != nil {
			f.groups.inherit(e.groups)
			f.topics.inherit(e.topics)
			f.keys.inherit(e.keys)
		}
	}
}

// lasting returns what was first seen no later than t, by cause, and whether that is everything.
func (c comparison) lasting(t time.Time) (found map[string]health.Difference, all bool) {
	found = map[string]health.Difference{}
	all = true
	for cause, f := range c.byCause {
		about := subjects{groups: f.groups.upTo(t), topics: f.topics.upTo(t), keys: f.keys.upTo(t)}
		all = all && len(about.groups) == len(f.groups) && len(about.topics) == len(f.topics) &&
			len(about.keys) == len(f.keys)
		needed := map[subject][]string{ofTopics: about.topics, ofGroups: about.groups, ofKeys: about.keys}[f.kind.of]
		if len(needed) > 0 {
			found[cause] = c.describe(f, about)
		}
	}
	return found, all
}

// mostSeriousFirst orders differences by kind, then by how many topics they touch. The harmless ones come last.
func mostSeriousFirst(found map[string]health.Difference) []health.Difference {
	rank := func(d health.Difference) int {
		index := slices.IndexFunc(kinds, func(k *kind) bool { return k.name == d.Kind })
		if d.Harmless {
			return len(kinds) + index
		}
		return index
	}
	list := []health.Difference{}
	for _, cause := range slices.Sorted(maps.Keys(found)) {
		list = append(list, found[cause])
	}
	slices.SortStableFunc(list, func(a, b health.Difference) int {
		return cmp.Or(rank(a)-rank(b), len(b.Topics)-len(a.Topics))
	})
	return list
}
