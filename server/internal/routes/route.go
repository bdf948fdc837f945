// Package routes writes the tables as the bodies that clients read, byte for byte as Apache's
// NameServer 5.5.0 does.
package routes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// Options says how a route is asked for. The zero value gives the whole route as standard JSON.
type Options struct {
	BareKeys bool   // write integer keys without quotes, as old clients need
	Zone     string // keep only this zone's groups, and those without a master

	// QuoteEpoch writes a static topic's epoch as a string if a float64 may not hold it, as Apache's
	// standard JSON does. Our own readers take it as a number.
	QuoteEpoch bool
}

const maxExactFloat = 1<<53 - 1

// Append appends a topic's route to dst. It reports false, and appends nothing, if there is none.
func Append(dst []byte, s *projections.State, topic string, o Options) ([]byte, bool) {
	row := s.Entries(topic)
	if row.Len() == 0 {
		return dst, false
	}
	return route{s, topic, row, o}.append(dst), true
}

func (r route) append(dst []byte) []byte {
	s, topic, row := r.s, r.topic, r.row
	var filtered bool
	var hidden map[string]bool

	dst = append(dst, `{"brokerDatas":[`...)
	order := row.BrokerOrder()
	for i := range row.Len() {
		e := row.At(i)
		if order != nil {
			e, _ = row.Find(order[i])
		}
		g := s.Group(e.Group)
		promote := s.Promotes(topic, g, e.Perm)
		if r.outsideZone(g, promote) {
			if hidden == nil {
				hidden = map[string]bool{}
			}
			hidden[g.Name] = true
			continue
		}
		dst = appendBrokerData(comma(dst), g, r.members(g, promote), r.BareKeys)
		for _, m := range g.Members {
			filtered = filtered || len(s.FilterServers(g, m.Addr)) > 0
		}
	}

	dst = append(dst, `],"filterServerTable":{`...)
	if filtered {
		dst = r.appendFilterServers(dst, hidden)
	}
	dst = append(dst, '}')
	if conf, ok := s.OrderConf(topic); ok {
		dst = appendText(dst, `,"orderTopicConf":`, conf)
	}
	dst = append(dst, `,"queueDatas":[`...)
	for e := range row.All() {
		if !hidden[e.Group] {
			dst = appendQueueData(comma(dst), e)
		}
	}
	return append(r.appendMappings(append(dst, ']')), '}')
}

type route struct {
	s     *projections.State
	topic string
	row   projections.Row
	Options
}

func (r route) outsideZone(g *projections.Group, promoted bool) bool {
	if r.Zone == "" || strings.EqualFold(g.Zone, r.Zone) {
		return false
	}
	_, hasMaster := g.Member(event.MasterID)
	return hasMaster || promoted
}

func appendBrokerData(dst []byte, g *projections.Group, members []event.Broker, bare bool) []byte {
	dst = appendAddrs(append(dst, `{"brokerAddrs":`...), members, bare)
	dst = appendText(dst, `,"brokerName":`, g.Name)
	dst = appendText(dst, `,"cluster":`, g.Cluster)
	dst = strconv.AppendBool(append(dst, `,"enableActingMaster":`...), g.ActingMaster)
	if g.Zone != "" {
		dst = appendText(dst, `,"zoneName":`, g.Zone)
	}
	return append(dst, '}')
}

func appendAddrs(dst []byte, members []event.Broker, bare bool) []byte {
	dst = append(dst, '{')
	for _, m := range members {
		dst = remoting.AppendString(appendIntKey(dst, m.ID, bare), m.Addr)
	}
	return append(dst, '}')
}

func appendQueueData(dst []byte, e event.Entry) []byte {
	dst = appendText(dst, `{"brokerName":`, e.Group)
	dst = appendInt(dst, `,"perm":`, e.Perm)
	dst = appendInt(dst, `,"readQueueNums":`, e.Reported.Read)
	dst = appendInt(dst, `,"topicSysFlag":`, e.Reported.SysFlag)
	dst = appendInt(dst, `,"writeQueueNums":`, e.Reported.Write)
	return append(dst, '}')
}

func (r route) appendFilterServers(dst []byte, hidden map[string]bool) []byte {
	var groups, addrs []string
	for e := range r.row.All() {
		groups = append(groups, e.Group)
	}
	projections.SortNames(groups, true)
	servers, shown := map[string][]string{}, map[string]bool{}
	for _, name := range groups {
		g := r.s.Group(name)
		for _, m := range copied(g) {
			if _, again := servers[m.Addr]; !again {
				addrs = append(addrs, m.Addr)
			}
			servers[m.Addr], shown[m.Addr] = r.s.FilterServers(g, m.Addr), !hidden[name]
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
			dst = appendStrings(appendKey(dst, addr), servers[addr])
		}
	}
	return dst
}

func (r route) appendMappings(dst []byte) []byte {
	mappings := r.s.Mappings(r.topic)
	if len(mappings) == 0 {
		return dst
	}
	names, byName := make([]string, len(mappings)), map[string]event.Mapping{}
	for i, m := range mappings {
		names[i], byName[m.BName] = m.BName, m
	}
	if slices.Sort(names); r.BareKeys {
		hashNames(names)
	}
	dst = append(dst, `,"topicQueueMappingByBroker":{`...)
	for _, name := range names {
		m := byName[name]
		dst = append(appendText(appendKey(dst, name), `{"bname":`, name), `,"currIdMap":{`...)
		for _, q := range r.queues(m) {
			dst = appendInt(appendIntKey(dst, int64(q.Logical), r.BareKeys), "", q.Physical)
		}
		dst = strconv.AppendBool(append(dst, `},"dirty":`...), m.Dirty)
		if r.QuoteEpoch && (m.Epoch > maxExactFloat || m.Epoch < -maxExactFloat) {
			dst = append(appendInt(dst, `,"epoch":"`, m.Epoch), '"')
		} else {
			dst = appendInt(dst, `,"epoch":`, m.Epoch)
		}
		if m.Scope != "" {
			dst = appendText(dst, `,"scope":`, m.Scope)
		}
		if m.InfoTopic != "" {
			dst = appendText(dst, `,"topic":`, m.InfoTopic)
		}
		dst = append(appendInt(dst, `,"totalQueues":`, m.TotalQueues), '}')
	}
	return append(dst, '}')
}
