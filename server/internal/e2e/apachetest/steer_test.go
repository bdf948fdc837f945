//go:build apache && unix

package apachetest

import (
	"maps"
	"slices"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// Where the two servers would end up with different tables on purpose, every later reply would differ
// too. So the duel either sends Apache's NameServer the requests that bring it level, or, where there
// are none, skips the step. It goes only by the steps and by what Apache's NameServer says, never by
// what routelog does.

// sighting is what the duel remembers about a registered address.
type sighting struct {
	broker            remoting.Broker
	registered, spoke *link // of its last 103; the last-opened of all its requests
}

// place is a topic on a group.
type place struct{ topic, group string }

// claim is a group's queue entry for a topic, or its static mapping.
type claim struct {
	place
	mapping bool
}

// authorship is a place as one address has registered it. It outlasts the address's stay, as the entry does.
type authorship struct {
	place
	addr string
}

type memory struct {
	info       *remoting.ClusterInfo // Apache's, before the step
	mostGroups int
	seen       map[string]*sighting                // by address
	wrote      map[authorship]remoting.TopicConfig // by 103s, when they counted
	confirmed  map[claim]bool                      // all that groups have had; true if named since their members or connections last changed
	orphaned   map[place]bool                      // static mappings that have outlived their topic or their group
	accepted   bool                                // whether the step is a 103 that will be
	fresh      bool                                // and whether it has a new id or data version
}

func newMemory() memory {
	return memory{
		info: new(remoting.ClusterInfo), seen: map[string]*sighting{}, wrote: map[authorship]remoting.TopicConfig{},
		confirmed: map[claim]bool{}, orphaned: map[place]bool{},
	}
}

func (d *duel) use(why difference) { d.tally["levelled: "+string(why)]++ }

// versionOf asks Apache's NameServer for the data version of an address.
func (d *duel) versionOf(cluster, addr string) (remoting.DataVersion, bool) {
	reply := d.client.apache.Must(remoting.Broker{Cluster: cluster, Name: "any", Addr: addr}.QueryDataVersion(remoting.DataVersion{}))
	version, err := remoting.ParseDataVersion(reply.Body)
	return version, len(reply.Body) > 0 && err == nil
}

// counts reports whether a broker's topics go into routes.
func (d *duel) counts(b remoting.Broker) bool {
	for id, addr := range d.info.Brokers[b.Name].Addrs {
		if id < b.ID && addr != b.Addr && b.ID != 0 {
			return false
		}
	}
	return b.ID == 0 || b.Version >= remoting.Version500
}

// wouldDiverge names the reason to skip a step, if there is one.
func (d *duel) wouldDiverge(s step, l *link) difference {
	b, before := s.broker, d.seen[s.broker.Addr]
	group, exists := d.info.Brokers[b.Name]
	d.accepted = false
	same := func(old remoting.Broker) bool { return old.Addr == b.Addr && old.Name == b.Name }
	switch {
	case slices.ContainsFunc(l.renamed, same):
		// Ours would keep both names, and the duel remembers one broker for each address.
		return oneName
	case s.request.Code == remoting.UnregisterBroker && before != nil && before.broker.Name != b.Name:
		return oneName
	case s.body != nil && d.claimsAPlace(s):
		return namesake
	case s.request.Code == remoting.RegisterTopic:
		route, err := remoting.ParseRoute(s.request.Body)
		servertest.Check(d.t, err)
		unknown := func(q remoting.QueueData) bool { return d.info.Brokers[q.BrokerName].Name == "" }
		if slices.IndexFunc(route.QueueDatas, unknown) > 0 && d.groupsOf(s.request.Fields.Get("topic")) != nil {
			return refusal
		}
	case s.body != nil:
		holder := group.Addrs[b.ID]
		refused := holder == "" && len(s.body.Topics) == 1
		if holder != "" && holder != b.Addr {
			rival, live := d.versionOf(b.Cluster, holder)
			refused = live && rival.StateVersion > s.body.DataVersion.StateVersion
		}
		regroups := group.Zone != b.Zone || group.ActingMaster != b.ActingMaster || !slices.Contains(d.info.Clusters[b.Cluster], b.Name)
		if refused && (before != nil && (before.broker.Name == b.Name || holder != "") || exists && regroups) {
			return refusal
		}
		last, live := d.versionOf(b.Cluster, b.Addr)
		d.accepted, d.fresh = !refused, holder == "" || !live || last != s.body.DataVersion
		if d.accepted && !d.fresh && d.counts(b) {
			if len(s.body.Mappings) > 0 && !slices.Contains(d.groupsOf(d.static), b.Name) {
				d.orphaned[place{d.static, b.Name}] = true // ours comes with its topic, whatever the data version
			}
			for _, topic := range s.body.Topics {
				if old, ok := d.wrote[authorship{place{topic.Name, b.Name}, b.Addr}]; ok && old != topic {
					return splitPiece
				}
			}
		}
	}
	return ""
}

// claimsAPlace reports whether routelog would ask the sitting master before it takes a registration.
func (d *duel) claimsAPlace(s step) bool {
	b := s.broker
	group, exists := d.info.Brokers[b.Name]
	if !exists || slices.Contains(slices.Collect(maps.Values(group.Addrs)), b.Addr) {
		return false
	}
	if group.Cluster != b.Cluster {
		return true
	}
	master, live := d.versionOf(b.Cluster, group.Addrs[0])
	return b.ID == 0 && live && master.StateVersion >= s.body.DataVersion.StateVersion
}

// prepare returns the request for Apache's NameServer, after any that it needs first.
func (d *duel) prepare(s step) *remoting.Frame {
	if before := d.seen[s.broker.Addr]; d.accepted && before != nil && before.broker.Name != s.broker.Name {
		d.use(oneName)
		before.spoke.renamed = append(before.spoke.renamed, before.broker)
		d.unregister(before.broker)
	}
	if s.body != nil && s.broker.Compress && s.broker.Version >= remoting.Version500 {
		d.use(compressed)
		s.broker.Compress = false
		return s.broker.Register(s.body)
	}
	return s.request
}

func (d *duel) unregister(b remoting.Broker) {
	d.client.apache.Must(b.Unregister())
	d.settle(d.client.apache)
}

// carriedBy returns the brokers that go with a connection, and whether both servers' rules agree.
func (d *duel) carriedBy(l *link) (carried []remoting.Broker, agreed bool) {
	for _, addr := range slices.Sorted(maps.Keys(d.seen)) {
		s := d.seen[addr]
		if (s.registered == l) != (s.spoke == l) {
			return nil, false
		} else if s.registered == l {
			carried = append(carried, s.broker)
		}
	}
	return carried, true
}

func (d *duel) prepareClose(carried []remoting.Broker) {
	for _, b := range carried {
		if len(carried) > 1 {
			d.use(sharedConnection)
			d.unregister(b)
		} else if d.info.Brokers[b.Name].Cluster != b.Cluster {
			d.use(sharedName)
			d.unregister(b)
		}
	}
}

// remember takes note of a step that both servers have applied.
func (d *duel) remember(s step, l *link) {
	b, seen := s.broker, d.seen[s.broker.Addr]
	if d.accepted {
		if holder := d.info.Brokers[b.Name].Addrs[b.ID]; holder != "" && holder != b.Addr {
			d.use(displaced) // under an unknown name, a 104 takes only the lease
			d.unregister(remoting.Broker{Cluster: d.seen[holder].broker.Cluster, Name: "nobody", Addr: holder})
		}
		if seen == nil || seen.broker.Name != b.Name {
			if seen != nil && len(d.info.Brokers[seen.broker.Name].Addrs) == 1 {
				d.orphan(seen.broker.Name)
			}
			renamed := seen
			seen = &sighting{spoke: l}
			if d.seen[b.Addr] = seen; renamed != nil {
				seen.spoke = renamed.spoke
			}
		}
		if seen.registered != l || seen.broker.ID != b.ID {
			d.unconfirm(b.Name)
		}
		seen.broker, seen.registered = b, l
		if d.counts(b) {
			for _, topic := range s.body.Topics {
				at := place{topic.Name, b.Name}
				d.wrote[authorship{at, b.Addr}], d.confirmed[claim{at, false}] = topic, true
			}
			if len(s.body.Mappings) == 0 && slices.Contains(d.topics, d.static) && !slices.Contains(d.groupsOf(d.static), b.Name) {
				d.orphaned[place{d.static, b.Name}] = true // by deleteTopicWithBrokerRegistration
			}
			for _, m := range s.body.Mappings {
				d.confirmed[claim{place{m.Topic, b.Name}, true}] = true
				if d.fresh {
					delete(d.orphaned, place{m.Topic, b.Name})
				}
			}
		}
	}
	switch code := s.request.Code; {
	case seen != nil && seen.spoke.order < l.order && (d.accepted || code == remoting.QueryDataVersion || code == remoting.BrokerHeartbeat):
		seen.spoke = l
	case code == remoting.RegisterTopic:
		topic := s.request.Fields.Get("topic")
		for _, name := range d.groupsOf(topic) {
			if at := (claim{place{topic, name}, false}); !d.confirmed[at] {
				d.confirmed[at] = false
			}
		}
	case code == remoting.DeleteTopic:
		for name := range d.info.Brokers {
			if cluster := s.request.Fields.Get("clusterName"); cluster == "" || slices.Contains(d.info.Clusters[cluster], name) {
				d.orphaned[place{s.request.Fields.Get("topic"), name}] = true
			}
		}
	}
}

func (d *duel) unconfirm(group string) {
	for c := range d.confirmed {
		if c.group == group {
			d.confirmed[c] = false
		}
	}
}

func (d *duel) orphan(group string) {
	for _, topic := range d.topics {
		d.orphaned[place{topic, group}] = true
	}
}

// refresh reads Apache's brokers, and has it drop the names that no broker stands behind.
func (d *duel) refresh() {
	info := d.client.apache.clusterInfo()
	for cluster, names := range info.Clusters {
		for _, name := range names {
			if group, exists := info.Brokers[name]; len(group.Addrs) == 0 {
				d.use(map[bool]difference{true: refusal, false: sharedName}[exists])
				d.visit(remoting.Broker{Cluster: cluster, Name: name, Addr: d.marker.Addr})
				d.refresh()
				return
			}
		}
	}
	for name, group := range d.info.Brokers {
		if _, stays := info.Brokers[name]; !stays {
			d.orphan(name)
		}
		for id, addr := range group.Addrs {
			if info.Brokers[name].Addrs[id] != addr {
				d.unconfirm(name)
			}
		}
	}
	maps.DeleteFunc(d.seen, func(addr string, s *sighting) bool { return info.Brokers[s.broker.Name].Addrs[s.broker.ID] != addr })
	d.info, d.mostGroups = info, max(d.mostGroups, len(info.Brokers))
}

// groupsOf returns the groups that Apache's NameServer has for a topic, even while it holds routes back.
func (d *duel) groupsOf(topic string) (names []string) {
	c := d.client.apache
	if c.ask(remoting.GetRoute, "topic", topic).Code == remoting.SystemError {
		c.configure("needWaitForService=false")
		defer c.configure("needWaitForService=true")
	}
	for _, q := range c.route(topic).QueueDatas {
		names = append(names, q.BrokerName)
	}
	return names
}
