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
	return one(&event.Configured{Set: c.Set, Switches: switches})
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
			events = append(events, &event.Expired{Removal: s.removal(live.Broker, gone), SilentMillis: age.Milliseconds(), AtStart: true})
			gone[live.Broker] = true
		}
	}
	return events
}

// Adopt gives a node without brokers a peer's routes. The node keeps its own switches and KV config,
// and takes the ordered-topic keys that it lacks. The brokers count as recovered.
type Adopt struct {
	Peer   string
	Tables *event.Tables
	Now    time.Time
}

func (c Adopt) decide(s *State) []event.Payload {
	if s.BrokerCount() > 0 {
		return nil
	}
	theirs := Restore(c.Tables)
	next := theirs.draft()
	next.namespaces = fork(s.namespaces)
	next.switches = s.switches
	next.configured = s.configured
	if pairs, ok := theirs.Namespace(OrderNamespace); ok {
		ours, _ := s.Namespace(OrderNamespace)
		next.putValues(OrderNamespace, append(pairs, ours...)...)
	}
	for _, live := range slices.Collect(next.Brokers()) {
		live.LastSeen = asRecorded(c.Now)
		live.Recovered = true
		next.setBroker(live)
	}
	return one(&event.Rebased{Reason: event.RebasePeer, Detail: "took the routes of " + c.Peer, Tables: *next.Tables()})
}

// Stop is the node stopping cleanly. It removes no broker.
type Stop struct{}

func (Stop) decide(*State) []event.Payload { return one(&event.Stopped{}) }
