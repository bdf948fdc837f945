// Package routes is the one place that assembles a route, for lookups, the feed and history alike. It
// writes the bodies that clients read byte for byte as Apache's NameServer 5.5.0 does, and gives the same
// parts as values.
package routes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Options says how a route is asked for. The zero value gives the whole route as standard JSON.
type Options struct {
	BareKeys bool   // write integer keys without quotes, as old clients need
	Zone     string // keep only this zone's groups, and those without a master

	// QuoteEpoch writes a static topic's epoch as a string if a float64 may not hold it, as Apache's
	// standard JSON does. Our own readers take it as a number.
	QuoteEpoch bool

	// Outside rewrites the brokers' addresses. A Cache must always be given the same one.
	Outside *Outside
}

const maxExactFloat = 1<<53 - 1

type route struct {
	s     *projections.State
	topic string
	row   projections.Row
	Options
}

// Append appends a topic's route to dst. It reports false, and appends nothing, if there is none.
func Append(dst []byte, s *projections.State, topic string, o Options) ([]byte, bool) {
	r := route{s: s, topic: topic, row: s.Entries(topic), Options: o}
	if r.row.Len() == 0 {
		return dst, false
	}
	return r.append(dst), true
}

func (r *route) append(dst []byte) []byte {
	dst = append(dst, `{"brokerDatas":[`...)
	dst = r.appendBrokerDatas(dst)
	dst = append(dst, `],"filterServerTable":{`...)
	if r.s.HasFilterServers() {
		dst = r.appendFilterServers(dst)
	}
	dst = append(dst, '}')
	if conf, ok := r.s.OrderConf(r.topic); ok {
		dst = appendText(dst, `,"orderTopicConf":`, conf)
	}
	dst = append(dst, `,"queueDatas":[`...)
	dst = r.appendQueueDatas(dst)
	dst = append(dst, ']')
	dst = r.appendMappings(dst)
	return append(dst, '}')
}

func (r *route) appendBrokerDatas(dst []byte) []byte {
	rebuild := r.Outside != nil || r.BareKeys && r.Zone != ""
	for g, e := range r.s.Parts(r.row, true) {
		if r.Zone != "" && r.outsideZone(g, e) {
			continue
		}
		dst = comma(dst)
		switch promote := g.ActingMaster && r.s.Promotes(r.topic, g, e.Perm); {
		case promote, rebuild:
			dst = appendBrokerData(dst, g, r.Outside.members(shownMembers(g, promote, r.Options)), r.BareKeys)
		case r.BareKeys:
			dst = append(dst, fragmentsOf(g).bare...)
		default:
			dst = append(dst, fragmentsOf(g).standard...)
		}
	}
	return dst
}

func (r *route) appendQueueDatas(dst []byte) []byte {
	ends := commonQueueEnds()
	giveBack := r.Zone != "" && !r.zoneTakesWrites()
	for g, e := range r.s.Parts(r.row, false) {
		if r.Zone != "" && r.outsideZone(g, e) {
			continue
		}
		dst = comma(dst)
		dst = append(dst, fragmentsOf(g).queueStart...)
		q := QueueData(*e)
		if giveBack && e.Withheld {
			q.Perm |= event.PermWrite
		}
		dst = ends.append(dst, q)
	}
	return dst
}

// zoneTakesWrites reports whether the asked zone has a writable queue.
// If it has none, suspicion must not have taken it.
func (r *route) zoneTakesWrites() bool {
	for g, e := range r.s.Parts(r.row, false) {
		if _, write := UsableQueues(g, *e); write > 0 && !r.outsideZone(g, e) {
			return true
		}
	}
	return false
}

// outsideZone reports whether a route that was asked for by zone leaves a group out.
func (r *route) outsideZone(g *projections.Group, e *event.Entry) bool {
	if strings.EqualFold(g.Zone, r.Zone) {
		return false
	}
	return g.HasMaster() || r.s.Promotes(r.topic, g, e.Perm)
}

// showsFilterServers reports whether any broker of the route has filter servers.
func (r *route) showsFilterServers() bool {
	for g := range r.s.Parts(r.row, false) {
		for _, m := range g.Members {
			if len(r.s.FilterServers(g, m.Addr)) > 0 {
				return true
			}
		}
	}
	return false
}

func (r *route) appendFilterServers(dst []byte) []byte {
	if !r.showsFilterServers() {
		return dst
	}
	var addrs []string
	servers := map[string][]string{}
	shown := map[string]bool{}
	for g, e := range r.s.Parts(r.row, true) {
		for _, m := range copied(g) {
			if _, again := servers[m.Addr]; !again {
				addrs = append(addrs, m.Addr)
			}
			servers[m.Addr] = r.s.FilterServers(g, m.Addr)
			shown[m.Addr] = r.Zone == "" || !r.outsideZone(g, e)
		}
	}

	// Apache's table has a place for every address of the route, which decides the order of those it shows.
	hashNames(addrs)
	addrs = slices.DeleteFunc(addrs, func(addr string) bool { return len(servers[addr]) == 0 })
	if !r.BareKeys {
		slices.Sort(addrs)
	} else if r.Zone != "" {
		hashNames(addrs)
	}
	for _, addr := range addrs {
		if shown[addr] {
			dst = appendKey(dst, r.Outside.of(addr))
			dst = appendStrings(dst, servers[addr])
		}
	}
	return dst
}

func (r *route) appendMappings(dst []byte) []byte {
	mappings := r.s.Mappings(r.topic)
	if len(mappings) == 0 {
		return dst
	}
	names := make([]string, len(mappings))
	byName := map[string]event.Mapping{}
	for i, m := range mappings {
		names[i] = m.BName
		byName[m.BName] = m
	}
	if r.BareKeys {
		hashNames(names)
	}

	dst = append(dst, `,"topicQueueMappingByBroker":{`...)
	for _, name := range names {
		dst = appendKey(dst, name)
		dst = r.appendMapping(dst, byName[name])
	}
	return append(dst, '}')
}

func (r *route) appendMapping(dst []byte, m event.Mapping) []byte {
	dst = appendText(dst, `{"bname":`, m.BName)
	dst = append(dst, `,"currIdMap":{`...)
	for _, q := range r.queues(m) {
		dst = appendIntKey(dst, int64(q.Logical), r.BareKeys)
		dst = appendInt(dst, "", q.Physical)
	}
	dst = append(dst, `},"dirty":`...)
	dst = strconv.AppendBool(dst, m.Dirty)
	if r.QuoteEpoch && (m.Epoch > maxExactFloat || m.Epoch < -maxExactFloat) {
		dst = appendInt(dst, `,"epoch":"`, m.Epoch)
		dst = append(dst, '"')
	} else {
		dst = appendInt(dst, `,"epoch":`, m.Epoch)
	}
	if m.Scope != "" {
		dst = appendText(dst, `,"scope":`, m.Scope)
	}
	if m.InfoTopic != "" {
		dst = appendText(dst, `,"topic":`, m.InfoTopic)
	}
	dst = appendInt(dst, `,"totalQueues":`, m.TotalQueues)
	return append(dst, '}')
}
