package projections

import (
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// Limits on what brokers can make the tables hold. Only growth is judged, so tables that are over a limit stay whole.
const (
	MaxGroupTopics = 500_000
	MaxTopics      = 1_000_000
	MaxBrokers     = 10_000

	maxGroupNameBytes = 20 << 20
	maxNameBytes      = 40 << 20
	maxGroupMembers   = 256
	maxFilterServers  = 256
	maxMappingBytes   = 32 << 20
)

// The reasons that name those limits.
var (
	reasonGroupTopics = fmt.Sprintf("over the limit of %d topics for one broker", MaxGroupTopics)
	reasonTopics      = fmt.Sprintf("over the limit of %d topics in all", MaxTopics)
	reasonBrokers     = fmt.Sprintf("over the limit of %d brokers in all", MaxBrokers)

	reasonGroupNames    = fmt.Sprintf("over the limit of %d MiB of topic names for one broker", maxGroupNameBytes>>20)
	reasonNames         = fmt.Sprintf("over the limit of %d MiB of topic names in all", maxNameBytes>>20)
	reasonMembers       = fmt.Sprintf("over the limit of %d brokers with one name", maxGroupMembers)
	reasonFilterServers = fmt.Sprintf("over the limit of %d filter servers for one broker", maxFilterServers)
	reasonMappings      = fmt.Sprintf("over the limit of %d MiB of static topic mappings in all", maxMappingBytes>>20)
)

// OverLimit returns what to tell a broker whose request met one of the limits, or "".
func OverLimit(outcome event.Payload) string {
	if refused, ok := outcome.(*event.Refused); ok {
		limits := []string{reasonGroupTopics, reasonTopics, reasonBrokers, reasonGroupNames, reasonNames, reasonMembers}
		if slices.Contains(limits, refused.Reason) {
			return refused.Reason
		}
	}
	if registered, ok := outcome.(*event.Registered); ok {
		for _, left := range registered.LeftOut {
			if left.Cause == event.LeftOutLimit {
				return fmt.Sprintf("%s; left out %d, and took the rest of the registration", left.Reason, left.Count)
			}
		}
	}
	return ""
}

// withinLimits returns what the tables take of an accepted registration. A broker that they have always keeps its
// lease and its topics.
func (c Register) withinLimits(s *State, e *event.Registered) event.Payload {
	inGroup := func(r event.Removal) bool { return r.Broker.Name == c.Broker.Name }
	switch {
	case !e.Joined || slices.ContainsFunc(e.Replaced, inGroup):
	case len(e.Replaced) == 0 && s.BrokerCount() >= MaxBrokers:
		return &event.Refused{Code: codeRegister, Reason: reasonBrokers, Broker: c.Broker}
	case len(s.Group(c.Broker.Name).members()) >= maxGroupMembers:
		return &event.Refused{Code: codeRegister, Reason: reasonMembers, Broker: c.Broker}
	}

	if len(c.LeftOut) > 0 && c.Counts(s) {
		e.LeftOut = slices.Clone(c.LeftOut)
	}
	if e.Lease != nil && len(e.Lease.FilterServers) > maxFilterServers {
		e.LeftOut = append(e.LeftOut, event.LeftOut{
			Cause:  event.LeftOutLimit,
			Count:  int32(len(e.Lease.FilterServers) - maxFilterServers),
			Reason: reasonFilterServers,
		})
		e.Lease.FilterServers = slices.Clone(e.Lease.FilterServers[:maxFilterServers])
	}
	s.limitTopics(e)
	s.limitMappings(e)
	return e
}

// namedTopics counts the body's topics with those that could not be used.
func (c Register) namedTopics() int {
	count := c.TopicCount()
	for _, left := range c.LeftOut {
		if left.Cause != event.LeftOutMapping {
			count += int(left.Count)
		}
	}
	return count
}

// topicRoom is how much more one group may take.
type topicRoom struct {
	groupTopics, groupBytes int
	topics, bytes           int // of topics that have no route yet
}

func (s *State) roomFor(g *Group) topicRoom {
	room := topicRoom{
		groupTopics: MaxGroupTopics - g.TopicCount(),
		groupBytes:  maxGroupNameBytes,
		topics:      MaxTopics - s.TopicCount(),
		bytes:       maxNameBytes - s.nameBytes,
	}
	if g != nil {
		room.groupBytes -= g.nameBytes
	}
	return room
}

// take makes room for a topic that is new to the group, or names the limit that it would pass.
func (r *topicRoom) take(topic string, routed bool) (reason string) {
	switch {
	case r.groupTopics < 1:
		return reasonGroupTopics
	case r.groupBytes < len(topic):
		return reasonGroupNames
	case !routed && r.topics < 1:
		return reasonTopics
	case !routed && r.bytes < len(topic):
		return reasonNames
	}
	r.groupTopics--
	r.groupBytes -= len(topic)
	if !routed {
		r.topics--
		r.bytes -= len(topic)
	}
	return ""
}

// surelyFits reports whether there would be room even if every written topic were new.
func (r *topicRoom) surelyFits(writes []event.Write) bool {
	var topics, bytes int
	for _, w := range writes {
		topics += len(w.Topics)
		for _, topic := range w.Topics {
			bytes += len(topic)
		}
	}
	return topics == 0 || topics <= min(r.groupTopics, r.topics) && bytes <= min(r.groupBytes, r.bytes)
}

// limitTopics takes the new topics for which there is no room out of a registration's writes. Topics that other groups
// serve get their room first: a broker that returns with too many is most likely needed for those.
func (s *State) limitTopics(e *event.Registered) {
	room := s.roomFor(s.Group(e.Broker.Name))
	if room.surelyFits(e.Topics.Writes) {
		return
	}

	held := s.heldEntries(e.Broker.Name, false)
	left := event.LeftOut{Cause: event.LeftOutLimit}
	for _, routed := range []bool{true, false} {
		hasNoRoom := func(topic string) bool {
			if held.findName(topic) != noEntry || routed != (s.Entries(topic).Len() > 0) {
				return false
			}
			reason := room.take(topic, routed)
			if reason == "" {
				return false
			}
			left.Count++
			left.Topic = topic
			left.Reason = reason
			return true
		}
		for i, w := range e.Topics.Writes {
			e.Topics.Writes[i].Topics = slices.DeleteFunc(w.Topics, hasNoRoom)
		}
	}
	if left.Count == 0 {
		return
	}

	// The event outlives the request, so it must not hold on to the room of what was left out.
	var kept []event.Write
	for _, w := range e.Topics.Writes {
		if len(w.Topics) > 0 {
			kept = append(kept, event.Write{Entry: w.Entry, Topics: slices.Clone(w.Topics)})
		}
	}
	e.Topics.Writes = kept
	e.LeftOut = append(e.LeftOut, left)
}

// limitMappings takes the mappings for which there is no room out of a registration.
func (s *State) limitMappings(e *event.Registered) {
	if len(e.Topics.Mappings) == 0 {
		return
	}
	room := maxMappingBytes
	for m := range s.AllMappings() {
		room -= mappingCost(m)
	}

	left := event.LeftOut{Cause: event.LeftOutLimit, Reason: reasonMappings}
	var kept []event.Mapping
	for _, m := range e.Topics.Mappings {
		growth := mappingCost(m)
		held := s.Mappings(m.Topic)
		if i := slices.IndexFunc(held, func(old event.Mapping) bool { return old.BName == m.BName }); i >= 0 {
			growth -= mappingCost(held[i])
		}
		if growth > max(room, 0) {
			left.Count++
			left.Topic = m.Topic
			continue
		}
		room -= max(growth, 0)
		kept = append(kept, m)
	}
	if left.Count > 0 {
		e.Topics.Mappings = kept
		e.LeftOut = append(e.LeftOut, left)
	}
}

// mappingCost is roughly the bytes of memory that a mapping takes.
func mappingCost(m event.Mapping) int {
	const overhead = 256
	return overhead + len(m.Topic) + len(m.BName) + len(m.InfoTopic) + len(m.Scope) + 8*len(m.Queues)
}
