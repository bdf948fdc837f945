package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

// This file is what a Memory keeps of brokers that have gone.

// departure is a broker that has left the tables.
type departure struct {
	event.Removal
	seq      uint64 // of its event, if that was read from the event log
	at       time.Time
	lastSeen time.Time
	clean    bool      // it unregistered
	cause    string    // completes "It ..."
	due      time.Time // until then it is expected back, and no alarm is raised
}

type expiry struct {
	broker event.Broker
	at     time.Time
	lease  time.Duration // the silence that ended it
}

func (m *Memory) unregistered(e event.Event, d *event.Unregistered) {
	if !d.Unknown {
		m.depart(departure{Removal: d.Removal, seq: e.Seq, at: e.Time, lastSeen: e.Time, clean: true, cause: "unregistered"})
		return
	}
	// It had already left the tables. It is alive enough to say goodbye, so it is not lost.
	g := m.peek(d.Broker.Name)
	g.leave(d.Broker.Addr)
	for i, gone := range g.departures {
		if gone.Broker.Addr == d.Broker.Addr {
			g.departures[i].clean = true
			g.departures[i].cause = "unregistered"
		}
	}
}

func (m *Memory) expired(e event.Event, d *event.Expired) {
	silence := time.Duration(d.SilentMillis) * time.Millisecond
	gone := departure{Removal: d.Removal, seq: e.Seq, at: e.Time, lastSeen: e.Time.Add(-silence)}
	switch {
	case d.AtStart:
		gone.cause = "has not registered since this node started"
		gone.due = e.Time.Add(RecentFor)
	case d.Lender != "":
		gone.cause = "does not reach this node, and its loan from " + d.Lender + " has ended"
	default:
		gone.cause = "expired after " + words.Lasting(silence) + " of silence"
		g := m.group(d.Broker.Name)
		g.expiries = append(g.expiries, expiry{broker: d.Broker, at: e.Time, lease: silence})
		g.expiries = g.expiries[max(0, len(g.expiries)-4*flapCount):]
	}
	m.depart(gone)
}

func closeCause(reason event.CloseReason) string {
	if reason == event.ReasonIdle {
		return "sent nothing until its connection was closed as idle"
	}
	return "lost its connection"
}

func (m *Memory) depart(gone departure) {
	b := gone.Broker
	m.dropArrival(b)
	m.forget(b.Name, func(earlier departure) bool { return earlier.Broker.Addr == b.Addr })
	g := m.group(b.Name)
	g.leave(b.Addr)
	g.departures = append(g.departures, gone)
	if gone.Last && gone.Topics > 0 && g.hasLost() {
		g.vacancy = &vacancy{seq: gone.seq}
	}
	m.lastDeparture = gone.at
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
	if !g.hasLost() {
		g.vacancy = nil
	}
	return len(g.departures) < before
}

func (g *groupMemory) hasLost() bool {
	return slices.ContainsFunc(g.departures, func(gone departure) bool { return !gone.clean })
}

// dropOldest makes room for a tenth more departures.
func (m *Memory) dropOldest() {
	var all []departure
	for _, g := range m.groups {
		all = append(all, g.departures...)
	}
	slices.SortFunc(all, func(a, b departure) int { return cmp.Or(a.at.Compare(b.at), compareBrokers(a.Broker, b.Broker)) })
	for _, old := range all[:maxDepartures/10] {
		m.forget(old.Broker.Name, func(gone departure) bool { return gone.Broker == old.Broker })
		if !old.clean {
			m.Missed(old.at, "more than 10,000 brokers have gone")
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
