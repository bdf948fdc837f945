package namesrv

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
)

// A BrokerContainer runs a few brokers over one connection.
const maxKnownTables = 16

// knownTable is the last topic table that a broker sent on a connection.
type knownTable struct {
	mark    remoting.TableMark
	listing projections.Listing
}

var registrations = sync.Pool{New: func() any { return new(remoting.Registration) }}

// readRegistration completes a command from its body, and returns how much memory that takes. If the broker
// sends the topic table that it sent before, and the tables hold just that, the topics are not read.
func (s *session) readRegistration(c *projections.Register, body []byte, crc int32) (size int, err error) {
	state := s.State()
	known := s.tables[c.Broker]
	repeat := c.AsRepeat(known.listing, state)
	if repeat == nil {
		known.mark = remoting.TableMark{}
	}

	r := registrations.Get().(*remoting.Registration)
	defer registrations.Put(r)
	mark, skipped, err := r.DecodeNews(body, crc, s.MaxFrame, known.mark)
	if err != nil {
		return 0, err
	}
	c.Lease.DataVersion = event.DataVersion(r.DataVersion)
	c.Lease.FilterServers = r.FilterServers
	for _, m := range r.Mappings {
		c.Mappings = append(c.Mappings, mapping(m))
	}
	c.LeftOut = leftOut(r.Unusable)
	if skipped {
		c.Repeat = repeat
		return r.Size(), nil
	}

	c.Topics = topicConfigs(r, remoting.Compressed(body))
	if mark != (remoting.TableMark{}) && len(c.Topics) > 1 {
		s.rememberTable(c.Broker, knownTable{mark: mark, listing: c.Listing(state)})
	}
	return r.Size(), nil
}

var leftOutCauses = map[remoting.UnusableKind]event.LeftOutCause{
	remoting.BlankTopic: event.LeftOutBlank,
	remoting.BadTopic:   event.LeftOutTopic,
	remoting.BadMapping: event.LeftOutMapping,
}

// leftOut counts a body's unusable items by their kind, and names the first of each.
func leftOut(unusable []remoting.Unusable) []event.LeftOut {
	var kinds []event.LeftOut
	for _, u := range unusable {
		cause := leftOutCauses[u.Kind]
		if i := slices.IndexFunc(kinds, func(left event.LeftOut) bool { return left.Cause == cause }); i >= 0 {
			kinds[i].Count++
		} else {
			kinds = append(kinds, event.LeftOut{Cause: cause, Count: 1, Topic: u.Name, Reason: u.Reason})
		}
	}
	return kinds
}

func (s *session) rememberTable(b event.Broker, table knownTable) {
	if _, known := s.tables[b]; s.tables == nil || !known && len(s.tables) == maxKnownTables {
		s.tables = map[event.Broker]knownTable{}
	}
	s.tables[b] = table
}

func topicConfigs(r *remoting.Registration, compressed bool) []projections.TopicConfig {
	configs := make([]projections.TopicConfig, len(r.Topics))
	for i, t := range r.Topics {
		config := &configs[i]
		config.Name = t.Name
		config.Queues = event.Queues{
			Read:         t.Read,
			Write:        t.Write,
			Perm:         t.Perm,
			SysFlag:      t.SysFlag,
			Ordered:      t.Ordered,
			OrderUnknown: compressed && !t.Ordered,
			Attributes:   r.AttributesOf(t),
		}
		if !compressed {
			config.Order = event.OrderFlagOf(t.Order)
		}
	}
	return configs
}

func mapping(m remoting.Mapping) event.Mapping {
	out := event.Mapping{
		Topic:       cmp.Or(m.Key, m.Topic),
		BName:       m.BName,
		InfoTopic:   m.Topic,
		Scope:       m.Scope,
		Epoch:       m.Epoch,
		TotalQueues: m.TotalQueues,
		Dirty:       m.Dirty,
	}
	for _, logical := range slices.Sorted(maps.Keys(m.CurrIDs)) {
		out.Queues = append(out.Queues, event.QueuePair{Logical: logical, Physical: m.CurrIDs[logical]})
	}
	return out
}
