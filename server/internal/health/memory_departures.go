package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
)

// This file is what a Memory keeps of brokers that have gone.

// departure is a broker that has left the tables.
type departure struct {
	lifecycle.Departure
}

func (d departure) clean() bool { return d.Cause == lifecycle.Stopped }

// due returns until when the broker is expected back, so that no alarm is raised. A healthy broker registers again
// after it loses an election, and after this node's start.
func (d departure) due() time.Time {
	if d.Cause == lifecycle.Replaced || d.Cause == lifecycle.Dropped {
		return d.At.Add(RecentFor)
	}
	return time.Time{}
}

func (m *Memory) stoppedLate(b event.Broker, at time.Time) {
	g := m.peek(b.Name)
	g.leave(b.Addr)
	for i, gone := range g.departures {
		if gone.Broker.Addr == b.Addr {
			g.departures[i].Cause = lifecycle.Stopped
			g.departures[i].At = at
		}
	}
}

func (m *Memory) depart(gone departure) {
	b := gone.Broker
	m.dropArrival(b)
	m.forget(b.Name, func(earlier departure) bool { return earlier.Broker.Addr == b.Addr })
	g := m.group(b.Name)
	g.leave(b.Addr)
	g.departures = append(g.departures, gone)
	m.lastDeparture = gone.At
	m.departures++
	if m.departures > maxDepartures {
		m.dropOldest()
	}
}

// forget drops those of a group's departures that match, and reports whether there were any.
func (m *Memory) forget(group string, matches func(departure) bool) bool {
	g := m.peek(group)
	before := len(g.departures)
	g.departures = slices.DeleteFunc(g.departures, matches)
	m.departures -= before - len(g.departures)
	return len(g.departures) < before
}

// dropOldest makes room for a tenth more departures.
func (m *Memory) dropOldest() {
	var all []departure
	for _, g := range m.groups {
		all = append(all, g.departures...)
	}
	slices.SortFunc(all, func(a, b departure) int {
		return cmp.Or(a.At.Compare(b.At), compareBrokers(a.Broker, b.Broker))
	})
	for _, old := range all[:maxDepartures/10] {
		m.forget(old.Broker.Name, func(gone departure) bool { return gone.Broker == old.Broker })
		if !old.clean() {
			m.Missed(old.At, "more than 10,000 brokers have gone")
		}
	}
}

// replaceDeparted takes a new address for the return of a member, as when a pod comes back elsewhere.
// That member is one with the same id, or else one whose id has passed to another.
func (m *Memory) replaceDeparted(b event.Broker) {
	departures := m.group(b.Name).departures
	i := slices.IndexFunc(departures, func(gone departure) bool { return gone.Broker.ID == b.ID })
	if i < 0 {
		i = slices.IndexFunc(departures, func(gone departure) bool { return m.idIsHeld(gone.Broker) })
	}
	if i >= 0 {
		addr := departures[i].Broker.Addr
		m.forget(b.Name, func(gone departure) bool { return gone.Broker.Addr == addr })
	}
}

func (m *Memory) idIsHeld(b event.Broker) bool {
	_, held := m.holders[groupIDOf(b)]
	return held
}
