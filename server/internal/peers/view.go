// Package peers reads other NameServers: routelog's through an exchange of their own, and Apache's as a client would.
// It finds where they disagree, gives an empty node a peer's tables to start from, and keeps comparing after that.
//
// It never writes to a peer. The only repair that it makes is to borrow a broker, by the rules in package loan.
package peers

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// view is what one node tells its clients. It is read over time, so it may be torn by a change.
type view struct {
	node     string
	groups   map[string]group
	topics   []string // those it lists; sorted
	unlisted bool     // it has its topic lists switched off
	routes   map[string]*route
	ordered  map[string]string // the ordered-topic config; nil if it has no such namespace
	settings
}

// topicsBeyond returns the topics that have a route here, and none in another view.
func (v *view) topicsBeyond(other *view) map[string]bool {
	topics := map[string]bool{}
	for topic := range v.routes {
		if other.routes[topic] == nil {
			topics[topic] = true
		}
	}
	return topics
}

// group is a group as the cluster info has it. Routes may show an acting master as id 0; this never does.
type group struct {
	cluster, zone string
	clusters      []string // all that list it, sorted
	actingMaster  bool
	addrs         map[int64]string
}

func groupsOf(info *remoting.ClusterInfo) map[string]group {
	clusters := map[string][]string{}
	for _, cluster := range slices.Sorted(maps.Keys(info.Clusters)) {
		for _, name := range info.Clusters[cluster] {
			clusters[name] = append(clusters[name], cluster)
		}
	}
	groups := map[string]group{}
	for name, b := range info.Brokers {
		if len(b.Addrs) > 0 { // a refused registration can leave an empty group on Apache's
			groups[name] = group{
				cluster:      b.Cluster,
				zone:         b.Zone,
				clusters:     clusters[name],
				actingMaster: b.ActingMaster,
				addrs:        b.Addrs,
			}
		}
	}
	return groups
}

func (g group) ids() []int64 { return slices.Sorted(maps.Keys(g.addrs)) }

func (g group) slaves() string {
	var list []string
	for _, id := range g.ids() {
		if id != event.MasterID {
			list = append(list, fmt.Sprintf("%d=%s", id, g.addrs[id]))
		}
	}
	return cmp.Or(strings.Join(list, " "), none)
}

func (g group) settings() string {
	text := "cluster " + g.cluster
	for _, other := range g.clusters {
		if other != g.cluster {
			text += " and " + other
		}
	}
	if g.zone != "" {
		text += ", zone " + g.zone
	}
	if g.actingMaster {
		text += ", enableActingMaster"
	}
	return text
}

// route is a route body at 16 bytes a group. Topics and nodes that have the same body share one.
type route struct {
	entries       []unique.Handle[entry]  // in the order of queueDatas
	brokers       []unique.Handle[string] // in the order of brokerDatas
	orderConf     string
	filterServers map[string][]string
	mappings      map[string]remoting.Mapping
}

// entry is all that a route says of one group, but for the addresses of its slaves.
type entry struct {
	group                          string
	queues                         event.Queues
	master, mapping, filterServers string
}

func (r *route) queueOrder() []string {
	names := make([]string, len(r.entries))
	for i, e := range r.entries {
		names[i] = e.Value().group
	}
	return names
}

func (r *route) brokerOrder() []string {
	names := make([]string, len(r.brokers))
	for i, name := range r.brokers {
		names[i] = name.Value()
	}
	return names
}

func newRoute(body []byte) (*route, error) {
	parsed, err := remoting.ParseRoute(body)
	if err != nil {
		return nil, err
	}
	r := &route{orderConf: parsed.OrderTopicConf, filterServers: parsed.FilterServers, mappings: parsed.Mappings}
	addrs := make(map[string]map[int64]string, len(parsed.BrokerDatas))
	for _, b := range parsed.BrokerDatas {
		r.brokers = append(r.brokers, unique.Make(b.Name))
		addrs[b.Name] = b.Addrs
	}
	for _, q := range parsed.QueueDatas {
		e := entry{
			group:  q.BrokerName,
			queues: event.Queues{Read: q.Read, Write: q.Write, Perm: q.Perm, SysFlag: q.SysFlag},
			master: addrs[q.BrokerName][event.MasterID],
		}
		if m, ok := parsed.Mappings[e.group]; ok {
			e.mapping = describeMapping(m)
		}
		var servers []string
		for _, addr := range addrs[e.group] {
			servers = append(servers, parsed.FilterServers[addr]...)
		}
		slices.Sort(servers)
		e.filterServers = strings.Join(servers, " ")
		r.entries = append(r.entries, unique.Make(e))
	}
	return r, nil
}

func describeMapping(m remoting.Mapping) string {
	text := fmt.Sprintf("epoch %d, %d queues, %s",
		m.Epoch, m.TotalQueues, strings.TrimPrefix(fmt.Sprint(m.CurrIDs), "map"))
	if m.Scope != "" {
		text += ", scope " + m.Scope
	}
	if m.Dirty {
		text += ", dirty"
	}
	return text
}

// parser parses each distinct body once. In a large cluster nearly all of them are the same.
type parser struct {
	seed   maphash.Seed
	mu     sync.Mutex // guards byHash
	byHash map[uint64]func() (*route, error)
}

func newParser() *parser {
	return &parser{seed: maphash.MakeSeed(), byHash: map[uint64]func() (*route, error){}}
}

// parse is done with body when it returns.
func (p *parser) parse(body []byte) (*route, error) {
	hash := maphash.Bytes(p.seed, body)
	p.mu.Lock()
	parse := p.byHash[hash]
	if parse == nil {
		parse = sync.OnceValues(func() (*route, error) { return newRoute(body) })
		p.byHash[hash] = parse
	}
	p.mu.Unlock()
	return parse()
}
