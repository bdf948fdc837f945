package health

import (
	"cmp"
	"maps"
	"net"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
)

const (
	// RecentFor is how long a refusal or a disagreement is reported after it was last seen. A broker
	// registers every 30 s, and at least every 60 s, so a trouble that goes on is seen again in this time.
	RecentFor = 75 * time.Second

	// Bounds on what callers can make a Memory hold.
	maxDepartures = 10_000
	maxRefusals   = 1_000
)

// Memory is what the rules need from past events, and the tables no longer show. It belongs to one
// chain of States. It is not safe for concurrent use, not even by Check.
type Memory struct {
	losses lifecycle.Losses
	found  map[string]event.NodeFound // the findings whose beginning is recorded, and whose end is not

	groups   map[string]*groupMemory
	arrivals map[event.Broker]arrival // of routed brokers
	refusals map[refusalKey]refusal

	refusedDeletions []refusedDeletion // the latest last
	publicCallers    []publicCaller    // the latest last
	vanished         []*flapRun        // the last few whose group left with them, the latest last
	started          time.Time         // of the node, the last time
	gap              gap

	// These spare a join from looking at every group or broker.
	holders        map[groupID]event.Broker // the keys of arrivals
	conflictGroups map[string]string        // by address: the group of its latest conflict

	peerLoans map[event.Broker]time.Time // since when Check has seen that some peer borrows a broker

	departures    int // in all groups
	lastDeparture time.Time
	lastWalk      *topicWalk
}

// groupID is a broker id within a group.
type groupID struct {
	group string
	id    int64
}

func groupIDOf(b event.Broker) groupID { return groupID{group: b.Name, id: b.ID} }

type groupMemory struct {
	departures      []departure // oldest first; one for each address at most
	idConflict      idConflict
	setting         setting // as the last registration that changed it left it
	settingConflict settingConflict
	wiped           time.Time
	lifted          time.Time // when a registration undid that wipe; zero once an operator has acted again
	flaps           groupFlaps
	leftOut         map[leftOutKey]recentLeftOut
}

// arrival is when a broker joined, and from which host it spoke.
type arrival struct {
	at       time.Time // zero if the join is not remembered
	host     string    // empty for a borrowed broker
	conn     string    // the host and port that it last registered from
	borrowed time.Time // when its loan began; zero if it has none
}

// gap says that departures before a time may be missing.
type gap struct {
	before time.Time
	reason string
}

// NewMemory returns the memory of a node that has seen nothing.
func NewMemory() *Memory {
	return &Memory{
		found:    map[string]event.NodeFound{},
		groups:   map[string]*groupMemory{},
		arrivals: map[event.Broker]arrival{},
		refusals: map[refusalKey]refusal{},

		holders:        map[groupID]event.Broker{},
		conflictGroups: map[string]string{},
	}
}

// Observe takes the next event. It reads no topic of the event, and needs no quiet event.
func (m *Memory) Observe(e event.Event) {
	departures := lifecycle.Departures(e)
	m.noteFlaps(e, departures)
	switch d := e.Data.(type) {
	case *event.Registered:
		m.registered(e, d, departures)
	case *event.Unregistered, *event.Expired, *event.Closed:
		for _, gone := range departures {
			m.depart(departure{Departure: gone})
		}
		if b, late := lifecycle.StoppedLate(e); late {
			m.stoppedLate(b, e.Time)
		}
	case *event.Refused:
		m.refused(e, d)
	case *event.WriteWiped:
		if d.Topics > 0 {
			m.group(d.Group).wiped = e.Time
		}
		m.peek(d.Group).lifted = time.Time{}
	case *event.WriteAdded:
		m.peek(d.Group).lifted = time.Time{}
	case *event.Drained:
		m.peek(d.Group).lifted = time.Time{}
	case *event.Contested:
		m.peek(d.Namesake.Name).idConflict = idConflict{} // the tables show it from now on
	case *event.NodeFound:
		m.found[d.Key()] = *d
		if d.Ended {
			delete(m.found, d.Key())
		}
	case *event.Rebased:
		for _, live := range d.Tables.Brokers {
			m.forget(live.Name, func(gone departure) bool { return gone.Broker.Addr == live.Addr })
		}
	default:
		// The tables show all that the rules need of the others.
	}
}

// Lose takes what the next event took from topics.
func (m *Memory) Lose(taken lifecycle.Taken) {
	if dropped := m.losses.Add(taken); !dropped.IsZero() {
		m.Missed(dropped, "groups have lost too many topics to remember")
	}
}

// Settle frees the memory of the topics that groups have got back.
func (m *Memory) Settle(s *projections.State) { m.losses.Settle(s) }

// Missed says that the events before a time could not be read.
func (m *Memory) Missed(before time.Time, reason string) {
	m.gap = gap{before: before, reason: reason}
}

// Arrived notes the event by which a routed broker joined, if that was before the events observed.
func (m *Memory) Arrived(b event.Broker, join event.Event) {
	came := arrival{at: join.Time, host: hostOf(join.Caller.Addr)}
	if d, ok := join.Data.(*event.Registered); ok && d.Lease != nil && d.Lease.Lender != "" {
		came.host = ""
	}
	m.setArrival(b, came)
}

func (m *Memory) setArrival(b event.Broker, came arrival) {
	m.arrivals[b] = came
	m.holders[groupIDOf(b)] = b
}

func (m *Memory) dropArrival(b event.Broker) {
	delete(m.arrivals, b)
	if m.holders[groupIDOf(b)] == b {
		delete(m.holders, groupIDOf(b))
	}
}

// NeedsArrival reports whether a rule depends on where the broker spoke from, and that is not known.
func (m *Memory) NeedsArrival(b event.Broker) bool {
	_, known := m.arrivals[b]
	return !known && isHostLocal(hostOf(b.Addr))
}

func (m *Memory) group(name string) *groupMemory {
	if m.groups[name] == nil {
		m.groups[name] = new(groupMemory)
	}
	return m.groups[name]
}

// peek is like group, but leaves the memory as it is.
func (m *Memory) peek(name string) *groupMemory {
	if g := m.groups[name]; g != nil {
		return g
	}
	return new(groupMemory)
}

func (m *Memory) registered(e event.Event, d *event.Registered, departures []lifecycle.Departure) {
	b := d.Broker
	came := m.arrivals[b]
	came.host = hostOf(e.Caller.Addr)
	came.conn = e.Caller.Addr
	if d.Lease != nil && d.Lease.Lender == "" {
		came.borrowed = time.Time{}
	} else if d.Lease != nil {
		came.borrowed = cmp.Or(came.borrowed, e.Time)
	}
	if !came.borrowed.IsZero() {
		came.host = ""
	}
	if d.Joined {
		came.at = e.Time
		m.joined(e.Time, d, departures)
	}
	m.setArrival(b, came)
	m.noteLeftOut(e.Time, d)

	if d.Group != nil && d.Topics.Lifted > 0 { // the first registration to undo a wipe also changes its group
		m.group(b.Name).lifted = e.Time
	}
	if d.Group != nil {
		next := setting{by: b, zone: d.Group.Zone, actingMaster: d.Group.ActingMaster}
		m.group(b.Name).overwrite(next, e.Time, d.Joined)
	}
}

func (m *Memory) joined(at time.Time, d *event.Registered, departures []lifecycle.Departure) {
	b := d.Broker
	g := m.group(b.Name)
	var displaced *lifecycle.Departure
	changedID := false
	for _, r := range departures {
		m.dropArrival(r.Broker)
		if r.Cause == lifecycle.Replaced {
			displaced = &r
		} else if r.Broker.Name == b.Name {
			changedID = true
		}
	}

	// An address that has changed its name or id is no longer a party to the conflict over the old one.
	if name, ok := m.conflictGroups[b.Addr]; ok && m.peek(name).idConflict.endedBy(b) {
		m.peek(name).idConflict = idConflict{}
	}
	if d.Lease == nil || d.Lease.Lender == "" {
		maps.DeleteFunc(m.refusals, func(key refusalKey, _ refusal) bool { return key.broker.Addr == b.Addr })
	}

	returned := m.forget(b.Name, func(gone departure) bool { return gone.Broker.Addr == b.Addr })
	switch {
	case displaced != nil && changedID:
		// An election: the winner took the id of a member that may have died.
		m.depart(departure{Departure: *displaced})
	case displaced != nil:
		if b.Addr != g.idConflict.loser.Addr && displaced.Silence() > firstRegistrations {
			g.idConflict = idConflict{} // one broker has moved to a new address
		}
		g.idConflict.swap(b, displaced.Broker, at)
		m.conflictGroups[b.Addr] = b.Name
		m.conflictGroups[displaced.Broker.Addr] = b.Name
	case !changedID && !returned:
		m.replaceDeparted(b)
	}
}

// Prune frees what no rule will read again: departures before a time, and groups with nothing to remember.
func (m *Memory) Prune(s *projections.State, before time.Time) {
	m.losses.Forget(before)
	for name, g := range m.groups {
		m.forget(name, func(gone departure) bool { return gone.At.Before(before) })
		if len(g.departures) == 0 && s.Group(name) == nil {
			delete(m.groups, name)
		}
	}
	maps.DeleteFunc(m.conflictGroups, func(addr, name string) bool {
		c := m.peek(name).idConflict
		return c.winner.Addr != addr && c.loser.Addr != addr
	})
}

func compareBrokers(a, b event.Broker) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Addr, b.Addr))
}

// hostOf returns the host of an address, or "" if it has none.
func hostOf(addr string) string {
	host, _, _ := net.SplitHostPort(addr)
	return host
}
