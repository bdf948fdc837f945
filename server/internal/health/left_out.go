package health

import (
	"maps"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

// This file is the memory and the rule for what the tables did not take of accepted registrations.

type leftOutKey struct {
	broker event.Broker
	cause  event.LeftOutCause
}

// recentLeftOut is the latest of a run of registrations that each had something left out.
type recentLeftOut struct {
	event.LeftOut
	first, last time.Time
}

func (m *Memory) noteLeftOut(at time.Time, d *event.Registered) {
	for _, left := range d.LeftOut {
		g := m.group(d.Broker.Name)
		maps.DeleteFunc(g.leftOut, func(_ leftOutKey, old recentLeftOut) bool { return at.Sub(old.last) > RecentFor })
		if g.leftOut == nil {
			g.leftOut = map[leftOutKey]recentLeftOut{}
		}
		key := leftOutKey{broker: d.Broker, cause: left.Cause}
		first := at
		if earlier, ok := g.leftOut[key]; ok {
			first = earlier.first
		}
		g.leftOut[key] = recentLeftOut{LeftOut: left, first: first, last: at}
	}
}

// checkLeftOut judges one routed broker.
func (c *checker) checkLeftOut(b event.Broker) {
	causes := []event.LeftOutCause{event.LeftOutBlank, event.LeftOutTopic, event.LeftOutMapping, event.LeftOutLimit}
	for _, cause := range causes {
		left, ok := c.Memory.peek(b.Name).leftOut[leftOutKey{broker: b, cause: cause}]
		if !ok || !c.within(RecentFor, left.last) {
			continue
		}
		who := words.Broker(b)
		switch cause {
		case event.LeftOutBlank:
			c.add(aboutBroker(BlankTopic, Warning, b).since(left.first),
				"%s has a topic whose name is empty. This node leaves it out, and routes the other topics.", who)
		case event.LeftOutTopic:
			c.add(aboutBroker(TopicLeftOut, Warning, b).since(left.first),
				"%s has %s that this node cannot use. One is %q: %s.",
				who, words.Count(left.Count, "topic"), left.Topic, left.Reason)
		case event.LeftOutMapping:
			c.add(aboutBroker(TopicLeftOut, Warning, b).since(left.first),
				"%s has %s that this node cannot use. One is that of %q: %s.",
				who, words.Count(left.Count, "static mapping"), left.Topic, left.Reason)
		case event.LeftOutLimit:
			c.add(aboutBroker(OverLimit, Critical, b).since(left.first),
				"%s registers more than this node takes: it is %s. Left out of its last such registration: %d.",
				who, left.Reason, left.Count)
		}
	}
}

func (c *checker) checkAllLeftOut() {
	for _, g := range c.groups {
		if len(c.Memory.peek(g.Name).leftOut) == 0 {
			continue
		}
		for _, b := range g.Members {
			c.checkLeftOut(b)
		}
	}
}
