package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Bootstrap returns the command that gives an empty node the tables of the fullest peer that can be read to the end. An
// error says why no peer gave routes. The command then has only what operators set on a peer, or no tables at all.
func Bootstrap(ctx context.Context, cfg Config) (projections.Adopt, error) {
	// After one period the brokers would have brought everything themselves.
	ctx, cancel := context.WithTimeout(ctx, DefaultPeriod)
	defer cancel()
	readers := surveyAll(ctx, cfg.others(ctx), cfg.Client, DefaultTimeout)
	defer closeAll(readers...)
	if len(readers) == 0 {
		return projections.Adopt{}, errors.New("no peer but this node")
	}
	readAllLists(ctx, readers)
	slices.SortStableFunc(readers, func(a, b *reader) int { return slices.Compare(b.size(), a.size()) })

	var causes []string
	for _, r := range readers {
		if r.image != nil && len(r.groups) > 0 {
			if image, err := r.readImage(ctx, partTables); err == nil {
				return projections.Adopt{Peer: r.node, Tables: image, Switches: &image.Switches}, nil
			}
		}
		err := r.readWhole(ctx)
		if err == nil {
			adopt := projections.Adopt{Peer: r.node, Tables: r.tables(), Switches: r.toldSwitches()}
			return withSettings(adopt, readers), nil
		}
		causes = append(causes, fmt.Sprintf("%s: %v", r.node, err))
	}
	return withSettings(projections.Adopt{}, readers), errors.New(strings.Join(causes, "; "))
}

// size orders peers. What a peer has borrowed does not count, since it is not taken.
func (v *view) size() []int {
	groups := len(v.groups)
	brokers := v.brokers()
	if v.image == nil {
		return []int{groups, brokers, len(v.topics), 0}
	}
	borrowed := map[string]int{}
	for _, live := range v.image.Brokers {
		brokers--
		borrowed[live.Name]++
		if borrowed[live.Name] == len(v.groups[live.Name].addrs) {
			groups--
		}
	}
	return []int{groups, brokers, len(v.topics), 1}
}

// withSettings adds what operators set on the first routelog peer, which routes do not show.
func withSettings(c projections.Adopt, readers []*reader) projections.Adopt {
	i := slices.IndexFunc(readers, func(r *reader) bool { return r.image != nil })
	if i < 0 {
		return c
	}
	image := readers[i].image
	c.Peer = cmp.Or(c.Peer, readers[i].node)
	c.Switches = &image.Switches
	c.Tables = cmp.Or(c.Tables, new(event.Tables))
	c.Tables.Namespaces = append(c.Tables.Namespaces, image.Namespaces...)
	c.Tables.Drains = image.Drains
	return c
}

func (v *view) toldSwitches() *event.Switches {
	switches := event.DefaultSwitches()
	for key, value := range v.switches {
		_ = switches.Set(key, value) // it was checked when it was read
	}
	return &switches
}

func (r *reader) readWhole(ctx context.Context) error {
	switch {
	case r.err != nil:
		return r.err
	case len(r.groups) == 0:
		return errors.New("it has no broker")
	case r.unlisted:
		return errors.New("it does not list its topics; switch on enableAllTopicList or enableTopicList there")
	}
	joined, err := r.readOnce(ctx)
	// A group that joined meanwhile is in only some of the routes. If reading again fails, the last reading stands.
	for again := 0; joined && again < 2 && r.readTopics(ctx) == nil; again++ {
		joined, _ = r.readOnce(ctx)
	}
	return err
}

// readOnce reads the routes and then the groups, so that a broker that left meanwhile is not taken.
func (r *reader) readOnce(ctx context.Context) (joined bool, err error) {
	before := r.groups
	if err := r.readRoutes(ctx, r.topics, newParser(), nil); err != nil {
		return false, err
	}
	if err := r.readGroups(ctx); err != nil {
		return false, err
	}
	for name := range r.groups {
		if _, known := before[name]; !known {
			return true, nil
		}
	}
	return false, nil
}

// tables is the view as an image. A client is not told a broker's dataVersion or haServerAddr, or
// that a perm comes from a wipe, so the broker's first registration rewrites what it names.
func (v *view) tables() *event.Tables {
	t := &event.Tables{}
	filterServers := map[string][]string{}
	entries := map[entry]uint32{}
	rows := map[*route]uint32{}
	for _, topic := range slices.Sorted(maps.Keys(v.routes)) {
		r := v.routes[topic]
		if _, ok := rows[r]; !ok {
			maps.Copy(filterServers, r.filterServers)
			rows[r] = uint32(len(t.Rows))
			t.Rows = append(t.Rows, v.row(r, t, entries))
		}
		t.Topics = append(t.Topics, event.Topic{Name: topic, Row: rows[r]})
		t.Mappings = append(t.Mappings, v.mappings(topic)...)
	}
	for _, name := range slices.Sorted(maps.Keys(v.groups)) {
		g := v.groups[name]
		t.Groups = append(t.Groups, event.Group{
			Name: name, Cluster: g.cluster, Clusters: projections.Union(g.clusters, []string{g.cluster}),
			Zone: g.zone, ActingMaster: g.actingMaster,
		})
		for _, id := range g.ids() {
			t.Brokers = append(t.Brokers, event.Live{
				Broker: event.Broker{Cluster: g.cluster, Name: name, ID: id, Addr: g.addrs[id]},
				Lease:  event.Lease{FilterServers: filterServers[g.addrs[id]]},
			})
		}
	}
	if v.ordered != nil {
		space := event.Namespace{Name: projections.OrderNamespace}
		for _, topic := range slices.Sorted(maps.Keys(v.ordered)) {
			space.Pairs = append(space.Pairs, event.Pair{Key: topic, Value: v.ordered[topic]})
		}
		t.Namespaces = []event.Namespace{space}
	}
	return t
}

// row returns a route's entries as indexes into t.Entries, which it extends.
func (v *view) row(r *route, t *event.Tables, indexes map[entry]uint32) (row event.Row) {
	for _, handle := range r.entries {
		e := handle.Value()
		g, known := v.groups[e.group]
		if !known {
			continue
		}
		if _, ok := indexes[e]; !ok {
			indexes[e] = uint32(len(t.Entries))
			writer := cmp.Or(g.addrs[event.MasterID], g.addrs[g.ids()[0]])
			t.Entries = append(t.Entries, event.Entry{
				Group:    e.group,
				Reported: e.queues,
				Perm:     e.queues.Perm,
				Writer:   writer,
			})
		}
		row = append(row, indexes[e])
	}
	return row
}

func (v *view) mappings(topic string) (mappings []event.Mapping) {
	byBroker := v.routes[topic].mappings
	for _, name := range slices.Sorted(maps.Keys(byBroker)) {
		// Apache's keeps the mapping of a broker that has left. Nothing would ever sweep it here.
		if _, known := v.groups[name]; !known {
			continue
		}
		m := byBroker[name]
		mapping := event.Mapping{
			Topic: topic, Group: name, BName: name, InfoTopic: m.Topic,
			Scope: m.Scope, Epoch: m.Epoch, TotalQueues: m.TotalQueues, Dirty: m.Dirty,
		}
		for _, logical := range slices.Sorted(maps.Keys(m.CurrIDs)) {
			mapping.Queues = append(mapping.Queues, event.QueuePair{Logical: logical, Physical: m.CurrIDs[logical]})
		}
		mappings = append(mappings, mapping)
	}
	return mappings
}
