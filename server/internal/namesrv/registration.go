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
type knownTable map[remoting.Piece]projections.Listing

var registrations = sync.Pool{New: func() any { return new(remoting.Registration) }}

// readRegistration completes a command from its body, and returns how much memory that takes.
func (s *session) readRegistration(c *projections.Register, body []byte, crc int32) (size int, err error) {
	r := registrations.Get().(*remoting.Registration)
	defer func() {
		clear(r.Topics) // the names point into the body
		registrations.Put(r)
	}()
	if err := s.readTopics(c, r, body, crc); err != nil {
		return 0, err
	}
	c.Lease.DataVersion = event.DataVersion(r.DataVersion)
	c.Lease.FilterServers = r.FilterServers
	for _, m := range r.Mappings {
		c.Mappings = append(c.Mappings, mapping(m))
	}
	c.LeftOut = leftOut(r.Unusable)
	return r.Size(), nil
}

// readTopics decodes a body into r, and gives the command its topics. Those that the broker has sent before are not
// read, if the tables hold just them.
func (s *session) readTopics(c *projections.Register, r *remoting.Registration, body []byte, crc int32) error {
	state := s.State()
	setTopics := func(c *projections.Register, topics []remoting.TopicConfig) {
		compressed := remoting.Compressed(body)
		name := func(i int) string { return topics[i].Name }
		queues := func(i int) event.Queues { return queuesOf(r, &topics[i], compressed) }
		c.SetTopics(state, len(topics), name, queues)
	}
	readWhole := func() error {
		err := r.Decode(body, crc, s.MaxFrame)
		setTopics(c, r.Topics)
		return err
	}
	known, hasRegistered := s.tables[c.Broker]
	if !hasRegistered { // in a storm, all are first registrations
		s.rememberTable(c.Broker, nil)
		return readWhole()
	}

	pieces, err := r.DecodeNews(body, crc, s.MaxFrame, slices.Collect(maps.Keys(known)))
	if err != nil {
		return err
	}
	setTopics(c, r.Topics)

	table := make(knownTable, len(pieces))
	var unread []projections.Listing
	for _, piece := range pieces {
		if piece.From == piece.To {
			table[piece.Piece] = known[piece.Piece]
			unread = append(unread, known[piece.Piece])
			continue
		}
		part := *c
		setTopics(&part, r.Topics[piece.From:piece.To])
		table[piece.Piece] = part.Listing(state)
	}

	if len(unread) > 0 {
		if c.Repeat = c.AsRepeat(unread, state); c.Repeat == nil {
			s.rememberTable(c.Broker, nil)
			return readWhole()
		}
	}
	if len(table) > 0 { // the echo of an updateTopic has no piece
		s.rememberTable(c.Broker, table)
	}
	return nil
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

func queuesOf(r *remoting.Registration, t *remoting.TopicConfig, compressed bool) event.Queues {
	q := event.Queues{
		Read:         t.Read,
		Write:        t.Write,
		Perm:         t.Perm,
		SysFlag:      t.SysFlag,
		Ordered:      t.Ordered,
		OrderUnknown: compressed && !t.Ordered,
		Attributes:   r.AttributesOf(*t),
	}
	if !compressed {
		q.Order = event.OrderFlagOf(t.Order)
	}
	return q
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
