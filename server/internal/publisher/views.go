package publisher

import (
	"reflect"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/remoting"
)

// This file puts the tables' rows and the events in the feed's terms.

func queueData(e event.Entry) remoting.QueueData {
	return remoting.QueueData{BrokerName: e.Group, Perm: e.Perm, Read: e.Reported.Read, Write: e.Reported.Write, SysFlag: e.Reported.SysFlag}
}

func groupOf(s *projections.State, name string) feed.Group {
	view := feed.Group{BrokerData: remoting.BrokerData{Name: name, Addrs: map[int64]string{}}}
	g := s.Group(name)
	if g == nil {
		return view
	}
	view.Cluster, view.Zone, view.ActingMaster = g.Cluster, g.Zone, g.ActingMaster
	view.Acting, view.FilterServers = s.Promotes("", g, 0), map[string][]string{}
	for _, m := range g.Members {
		view.Addrs[m.ID] = m.Addr
		if servers := s.FilterServers(g, m.Addr); len(servers) > 0 {
			view.FilterServers[m.Addr] = servers
		}
	}
	return view
}

func sameGroup(a, b feed.Group) bool { return reflect.DeepEqual(a, b) }

// shownGroup returns an entry's group as a topic's route shows it.
func shownGroup(s *projections.State, topic string, e event.Entry) feed.Group {
	view, g := groupOf(s, e.Group), s.Group(e.Group)
	if view.Acting = false; s.Promotes(topic, g, e.Perm) {
		delete(view.Addrs, g.Members[0].ID)
		view.Addrs[event.MasterID] = g.Members[0].Addr
	}
	return view
}

// extrasOf returns nil if the topic has no route, or none of these fields in it.
func extrasOf(s *projections.State, topic string, row projections.Row) *feed.Extras {
	if row.Len() == 0 {
		return nil
	}
	conf, _ := s.OrderConf(topic)
	mappings := s.Mappings(topic)
	if conf == "" && len(mappings) == 0 {
		return nil
	}
	x := &feed.Extras{Topic: topic, OrderTopicConf: conf, Mappings: map[string]remoting.Mapping{}}
	for _, m := range mappings {
		ids := make(map[int32]int32, len(m.Queues))
		for _, q := range m.Queues {
			ids[q.Logical] = q.Physical
		}
		x.Mappings[m.BName] = remoting.Mapping{
			BName: m.BName, CurrIDs: ids, Dirty: m.Dirty, Epoch: m.Epoch, Scope: m.Scope, Topic: m.InfoTopic, TotalQueues: m.TotalQueues,
		}
	}
	return x
}

// causes names the brokers that an event is about.
func causes(e event.Event) (list []feed.Cause) {
	add := func(b event.Broker) { list = append(list, feed.Cause{Kind: e.Kind(), Broker: b.Name, Addr: b.Addr}) }
	switch d := e.Data.(type) {
	case *event.Registered:
		add(d.Broker)
	case *event.Unregistered:
		add(d.Broker)
	case *event.Expired:
		add(d.Broker)
	case *event.Retracted:
		add(d.Broker)
	case *event.Closed:
		for _, r := range d.Removed {
			add(r.Broker)
		}
	case *event.WriteWiped:
		add(event.Broker{Name: d.Group})
	case *event.WriteAdded:
		add(event.Broker{Name: d.Group})
	case *event.TopicAdded:
		if len(d.Groups) == 1 { // as when a broker registers one new topic
			add(event.Broker{Name: d.Groups[0]})
		}
	case *event.Heartbeat, *event.Refused, *event.Stopped:
		// These change no route.
	case *event.TopicRemoved, *event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started, *event.Rebased:
		// These are about no one broker.
	}
	return list
}
