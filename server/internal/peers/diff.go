package peers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

const none = "none"

// differ finds the causes of disagreement among views. What follows from a cause is not a cause of
// its own: a missing broker is one disagreement, however many routes lack its queues.
type differ struct {
	comparison
	views   []*view
	ofGroup map[string][]*disagreement // what is wrong with a group as a whole, and so with each of its topics
	alike   []string                   // the topics at hand
}

func diff(views []*view, fleet []string, at time.Time) comparison {
	d := differ{
		comparison: comparison{
			at:          at,
			byCause:     map[string]*disagreement{},
			fleet:       fleet,
			brokerNames: map[string]bool{},
		},
		views:   views,
		ofGroup: map[string][]*disagreement{},
	}
	for name := range union(views, func(v *view) map[string]group { return v.groups }) {
		d.group(name)
	}
	for name := range union(views, func(v *view) map[string]bool { return v.drained }) {
		d.drain(name)
	}
	for name := range union(views, func(v *view) map[string]map[string]string { return v.kv }) {
		d.namespace(name)
	}
	for topic := range union(views, func(v *view) map[string]string { return v.ordered }) {
		var s sides
		for _, v := range views {
			s = s.with(v.node, cmp.Or(v.ordered[topic], none))
		}
		d.alike = []string{topic}
		d.touch(d.note(orderedDiffers, s), "")
	}
	for _, topics := range differingAlike(views) {
		d.alike = topics
		d.topic(topics[0])
	}
	d.switches()
	return d.comparison
}

// differingAlike returns the topics whose routes differ. Those of which each node says the same are
// together, so that they are looked into once: a large cluster has only a few such sets.
func differingAlike(views []*view) map[string][]string {
	sets := map[string][]string{}
	for topic := range union(views, func(v *view) map[string]*route { return v.routes }) {
		// Equal bodies share a route.
		if slices.ContainsFunc(views, func(v *view) bool { return v.routes[topic] != views[0].routes[topic] }) {
			var key []byte
			for _, v := range views {
				key = fmt.Appendf(key, "%p%q", v.routes[topic], v.ordered[topic])
			}
			sets[string(key)] = append(sets[string(key)], topic)
		}
	}
	return sets
}

func union[V any](views []*view, of func(*view) map[string]V) map[string]V {
	all := map[string]V{}
	for _, v := range views {
		maps.Copy(all, of(v))
	}
	return all
}

// touch adds the topics at hand, and a group unless it is empty, to a disagreement unless it is nil.
func (d *differ) touch(f *disagreement, group string) {
	if f == nil {
		return
	}
	if group != "" {
		f.groups[group] = d.at
	}
	for _, topic := range d.alike {
		if _, touched := f.topics[topic]; touched {
			return // and so are the rest
		}
		f.topics[topic] = d.at
	}
}

func presence(has bool) string {
	if has {
		return present
	}
	return missing
}

func (d *differ) group(name string) {
	var exists, master, slaves, settings sides
	for _, v := range d.views {
		g, ok := v.groups[name]
		exists = exists.with(v.node, presence(ok))
		if ok {
			d.brokerNames[name] = true
			d.brokerNames[g.cluster] = true
			master = master.with(v.node, cmp.Or(g.addrs[event.MasterID], none))
			slaves = slaves.with(v.node, g.slaves())
			settings = settings.with(v.node, g.settings())
		}
	}
	for _, f := range []*disagreement{
		d.note(brokerMissing, exists), d.note(masterDiffers, master),
		d.note(slavesDiffer, slaves), d.note(settingsDiffer, settings),
	} {
		if f != nil {
			d.touch(f, name)
			d.ofGroup[name] = append(d.ofGroup[name], f)
		}
	}
}

// held is an entry on one node.
type held struct {
	*view
	entry
}

func (d *differ) topic(topic string) {
	byGroup := map[string][]held{}
	var routed []*view
	for _, v := range d.views {
		if r := v.routes[topic]; r != nil {
			routed = append(routed, v)
			for _, handle := range r.entries {
				e := handle.Value()
				byGroup[e.group] = append(byGroup[e.group], held{view: v, entry: e})
			}
		}
	}
	for name, holders := range byGroup {
		for _, f := range d.ofGroup[name] {
			d.touch(f, "")
		}
		d.absences(topic, name, holders)
		if slices.ContainsFunc(holders, func(h held) bool { return h.entry != holders[0].entry }) {
			d.entries(name, holders)
		}
	}
	d.order(topic, routed)

	var config, served sides
	for _, v := range routed {
		config = config.with(v.node, v.ordered[topic])
		served = served.with(v.node, presence(v.routes[topic].orderConf != ""))
	}
	if len(config) == 1 {
		d.touch(d.note(orderedServed, served), "")
	}
}

// absences notes the nodes that know a group but not its part in a topic.
func (d *differ) absences(topic, name string, holders []held) {
	if len(holders) == len(d.views) {
		return
	}
	var s sides
	k := topicMissing
	for _, v := range d.views {
		if _, known := v.groups[name]; !known {
			continue
		}
		has := slices.ContainsFunc(holders, func(h held) bool { return h.view == v })
		s = s.with(v.node, presence(has))
		if !has && v.routes[topic] != nil {
			k = queuesMissing
		}
	}
	d.touch(d.note(k, s), name)
}

func (d *differ) entries(name string, holders []held) {
	compare := func(k *kind, value func(entry) string) {
		var s sides
		for _, h := range holders {
			s = s.with(h.node, value(h.entry))
		}
		d.touch(d.note(k, s), name)
	}
	compare(countDiffers, func(e entry) string {
		return fmt.Sprintf("%d read, %d write", e.queues.Read, e.queues.Write)
	})
	compare(flagDiffers, func(e entry) string { return strconv.Itoa(int(e.queues.SysFlag)) })
	compare(mappingDiffers, func(e entry) string { return cmp.Or(e.mapping, none) })

	var bits int32
	sameMaster := true
	sameAddrs := true
	first := holders[0].groups[name]
	for _, h := range holders {
		bits |= h.queues.Perm ^ holders[0].queues.Perm
		sameMaster = sameMaster && h.groups[name].addrs[event.MasterID] == first.addrs[event.MasterID]
		sameAddrs = sameAddrs && maps.Equal(h.groups[name].addrs, first.addrs)
	}
	if sameAddrs {
		compare(filtersDiffer, func(e entry) string { return cmp.Or(e.filterServers, none) })
	}
	if sameAddrs && bits == 0 {
		compare(actingDiffers, func(e entry) string { return cmp.Or(e.master, none) })
	}
	if first.actingMaster && !sameMaster {
		bits &^= event.PermWrite // such a group loses the write bit with its master
	}
	if bits&event.PermWrite != 0 && d.explainsWrites(name, holders) {
		bits &^= event.PermWrite
	}
	k := unusedPermDiffers
	if bits&event.PermRead != 0 {
		k = readDiffers
	} else if bits&event.PermWrite != 0 {
		k = writeDiffers
	}
	compare(k, func(e entry) string { return describePerm(e.queues.Perm, bits) })
}

// describePerm describes only the bits that differ, so that one wipe is one cause whatever the other bits are.
func describePerm(perm, bits int32) string {
	var words []string
	describe := func(bit int32, word string) {
		if perm&bits&bit != 0 {
			words = append(words, word)
		} else if bits&bit != 0 {
			words = append(words, "not "+word)
		}
	}
	describe(event.PermRead, "readable")
	describe(event.PermWrite, "writable")
	if len(words) == 0 && bits != 0 {
		return fmt.Sprint("perm ", perm)
	}
	return strings.Join(words, ", ")
}
