package routes

import (
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// This file gives the parts of a route as values. The bytes in route.go are written from the same parts.

// QueueData returns a queue entry as clients are told it.
func QueueData(e event.Entry) remoting.QueueData {
	return remoting.QueueData{
		BrokerName: e.Group,
		Perm:       e.Perm,
		Read:       e.Reported.Read,
		Write:      e.Reported.Write,
		SysFlag:    e.Reported.SysFlag,
	}
}

// BrokerData returns a group as a route shows it. State.Promotes says whether a topic's route promotes.
func BrokerData(g *projections.Group, promote bool) remoting.BrokerData {
	addrs := make(map[int64]string, len(g.Members))
	for _, m := range shownMembers(g, promote, Options{}) {
		addrs[m.ID] = m.Addr
	}
	return remoting.BrokerData{
		Name:         g.Name,
		Cluster:      g.Cluster,
		Zone:         g.Zone,
		ActingMaster: g.ActingMaster,
		Addrs:        addrs,
	}
}

// FilterServers returns a group's part of a route's filterServerTable. It is never nil.
func FilterServers(s *projections.State, g *projections.Group) map[string][]string {
	table := map[string][]string{}
	for _, m := range g.Members {
		if servers := s.FilterServers(g, m.Addr); len(servers) > 0 {
			table[m.Addr] = servers
		}
	}
	return table
}

// Mappings returns a route's topicQueueMappingByBroker. It is never nil.
func Mappings(s *projections.State, topic string) map[string]remoting.Mapping {
	byName := map[string]remoting.Mapping{}
	for _, m := range s.Mappings(topic) {
		ids := make(map[int32]int32, len(m.Queues))
		for _, q := range m.Queues {
			ids[q.Logical] = q.Physical
		}
		byName[m.BName] = remoting.Mapping{
			BName:       m.BName,
			CurrIDs:     ids,
			Dirty:       m.Dirty,
			Epoch:       m.Epoch,
			Scope:       m.Scope,
			Topic:       m.InfoTopic,
			TotalQueues: m.TotalQueues,
		}
	}
	return byName
}

// UsableQueues returns how many of an entry's queues consumers read, and producers write to. A producer
// passes over a group that has no master.
func UsableQueues(g *projections.Group, e event.Entry) (read, write int) {
	if e.Perm&event.PermRead != 0 {
		read = max(int(e.Reported.Read), 0)
	}
	if e.Perm&event.PermWrite != 0 && g.HasMaster() {
		write = max(int(e.Reported.Write), 0)
	}
	return read, write
}

// TopicQueues returns UsableQueues summed over a topic's route.
func TopicQueues(s *projections.State, topic string) (read, write int) {
	for g, e := range s.Parts(s.Entries(topic), false) {
		groupRead, groupWrite := UsableQueues(g, *e)
		read += groupRead
		write += groupWrite
	}
	return read, write
}
