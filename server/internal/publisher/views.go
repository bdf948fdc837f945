package publisher

import (
	"reflect"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

// This file puts the parts of routes, and the events, in the feed's terms.

// groupOf returns a group without addresses if the tables have none of that name.
func groupOf(s *projections.State, name string) feed.Group {
	g := s.Group(name)
	if g == nil {
		return goneGroup(name)
	}
	return feed.Group{
		BrokerData:    routes.BrokerData(g, false),
		FilterServers: routes.FilterServers(s, g),
		Acting:        s.Promotes("", g, 0), // for an ordinary topic that is not writable
	}
}

func goneGroup(name string) feed.Group {
	return feed.Group{BrokerData: remoting.BrokerData{Name: name, Addrs: map[int64]string{}}}
}

// shownGroup returns an entry's group as a topic's route shows it.
func shownGroup(s *projections.State, topic string, e event.Entry) feed.Group {
	g := s.Group(e.Group)
	return feed.Group{
		BrokerData:    routes.BrokerData(g, s.Promotes(topic, g, e.Perm)),
		FilterServers: routes.FilterServers(s, g),
	}
}

func sameGroup(a, b feed.Group) bool { return reflect.DeepEqual(a, b) }

// extrasOf returns nil if the topic has no route, or none of these fields in it.
func extrasOf(s *projections.State, topic string, row projections.Row) *feed.Extras {
	if row.Len() == 0 {
		return nil
	}
	conf, _ := s.OrderConf(topic)
	if conf == "" && len(s.Mappings(topic)) == 0 {
		return nil
	}
	return &feed.Extras{Topic: topic, OrderTopicConf: conf, Mappings: routes.Mappings(s, topic)}
}

// causes names the brokers that an event is about.
func causes(e event.Event) (list []feed.Cause) {
	add := func(b event.Broker) { list = append(list, feed.Cause{Kind: e.Kind(), Broker: b.Name, Addr: b.Addr}) }
	switch d := e.Data.(type) {
	case *event.Registered:
		add(d.Broker)
	case *event.Unregistered, *event.Expired, *event.Closed:
		for _, r := range e.Removals() {
			add(r.Broker)
		}
	case *event.Retracted, *event.Suspected, *event.Cleared:
		add(e.Brokers()[0])
	case *event.WriteWiped, *event.WriteAdded, *event.Drained, *event.Undrained:
		add(event.Broker{Name: e.Groups()[0]})
	case *event.TopicAdded:
		if len(d.Groups) == 1 { // as when a broker registers one new topic
			add(event.Broker{Name: d.Groups[0]})
		}
	case *event.Heartbeat, *event.Refused, *event.Stopped, *event.Contested, event.Note:
		// These change no route.
	case *event.TopicRemoved, *event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started, *event.Rebased:
		// These are about no one broker.
	}
	return list
}
