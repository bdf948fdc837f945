package projections

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// UpdateConfig is request 318. One key that is not a switch, or one bad value, refuses it all.
type UpdateConfig struct{ Set []event.Pair }

func (c UpdateConfig) decide(s *State) []event.Payload {
	switches := s.switches
	for _, p := range c.Set {
		if err := switches.Set(p.Key, p.Value); err != nil {
			return one(&event.Refused{Code: codeUpdateConfig, Reason: err.Error()})
		}
	}
	return one(&event.Configured{Set: c.Set, Switches: switches, Unchanged: switches == s.switches})
}

// Start is the node starting on recovered tables.
type Start struct {
	Node       string
	Configured event.Switches
	StickyWipe bool
	Timeout    time.Duration // of brokers that ask for none
	Now        time.Time
	MaxAge     time.Duration // brokers last seen longer ago are expired; 0 keeps all
}

func (c Start) decide(s *State) []event.Payload {
	// A value set by request 318 lasts until the configured one changes.
	switches := s.switches
	before := s.configured.Pairs()
	for i, p := range c.Configured.Pairs() {
		if p != before[i] {
			_ = switches.Set(p.Key, p.Value) // it came from Pairs
		}
	}
	events := one(&event.Started{
		Node:          c.Node,
		Switches:      switches,
		Configured:    c.Configured,
		StickyWipe:    c.StickyWipe,
		Brokers:       int32(s.BrokerCount()),
		Topics:        int32(s.TopicCount()),
		TimeoutMillis: c.Timeout.Milliseconds(),
	})

	gone := map[event.Broker]bool{}
	for live := range s.Brokers() {
		if age := c.Now.Sub(live.LastSeen); c.MaxAge > 0 && age > c.MaxAge {
			events = append(events, &event.Expired{
				Removal:      s.removal(live.Broker, gone),
				SilentMillis: age.Milliseconds(),
				AtStart:      true,
				Lender:       live.Lender,
			})
			gone[live.Broker] = true
		}
	}
	return events
}

// Adopt gives a node without brokers a peer's routes, and what operators have set there. The node keeps its own drains
// and keys, and the switches that it has changed from their defaults. The brokers count as recovered. It takes no loan,
// and nothing of the peer's failover.
type Adopt struct {
	Peer     string
	Tables   *event.Tables
	Switches *event.Switches // nil: take none
	Now      time.Time
}

func (c Adopt) decide(s *State) []event.Payload {
	if s.BrokerCount() > 0 {
		return nil
	}
	tables := *c.Tables
	tables.Suspicions = nil // so that Restore gives back the write bits that they took
	next := Restore(&tables)
	for _, live := range slices.Collect(next.Brokers()) {
		if live.Lender != "" {
			next = applyPayloads(next, Unregister{Broker: live.Broker}.decide(next))
		}
	}
	for _, drain := range slices.AppendSeq(slices.Clone(c.Tables.Drains), s.Drains()) {
		next = applyPayloads(next, one(&event.Drained{Drain: drain}))
	}

	next = next.draft()
	next.switches = c.switches(s)
	next.configured = s.configured
	for _, space := range s.Namespaces() {
		next.putValues(space.Name, space.Pairs...)
	}
	for _, live := range slices.Collect(next.Brokers()) {
		live.LastSeen = asRecorded(c.Now)
		live.Recovered = true
		next.setBroker(live)
	}

	detail := "took the routes of " + c.Peer
	if next.BrokerCount() == 0 {
		if next.Digest() == s.Digest() {
			return nil
		}
		detail = "took what operators had set on " + c.Peer
	}
	return one(&event.Rebased{Reason: event.RebasePeer, Detail: detail, Tables: *next.Tables()})
}

func (c Adopt) switches(s *State) event.Switches {
	switches := s.switches
	if c.Switches == nil {
		return switches
	}
	defaults := event.DefaultSwitches()
	usual := defaults.Pairs()
	own := s.switches.Pairs()
	configured := s.configured.Pairs()
	for i, p := range c.Switches.Pairs() {
		if own[i] == usual[i] && configured[i] == usual[i] {
			_ = switches.Set(p.Key, p.Value) // a value that is not valid leaves ours
		}
	}
	return switches
}

// Stop is the node stopping cleanly. It removes no broker.
type Stop struct{}

func (Stop) decide(*State) []event.Payload { return one(&event.Stopped{}) }

// Note records something about the node itself. It changes no table.
type Note struct{ Data event.Note }

func (c Note) decide(*State) []event.Payload { return one(c.Data) }
