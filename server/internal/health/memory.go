package health

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/remoting"
)

const (
	// RecentFor is how long a refusal or a disagreement is reported after it was last seen. A broker
	// registers every 30 s, and at least every 60 s, so a trouble that goes on is seen again in this time.
	RecentFor = 75 * time.Second

	// Bounds on what callers can make a Memory hold.
	maxDepartures = 10_000
	maxRefusals   = 1_000
	maxHeldTopics = 10_000_000
)

// Memory is what the rules need from past events, and the tables no longer show. It belongs to one
// chain of States. It is not safe for concurrent use, not even by Check.
type Memory struct {
	groups   map[string]*groupMemory
	arrivals map[event.Broker]arrival // of routed brokers
	refusals map[refusalKey]refusal
	gap      gap

	departures    int // in all groups
	lastDeparture time.Time
	lastWalk      *topicWalk
}

type groupMemory struct {
	departures []departure // oldest first; one for each address at most
	vacancy    *vacancy    // nil unless it has left the tables with a lost broker, and no master has come since
	contest    contest
	setting    setting // as the last registration that changed it left it
	dispute    dispute
	wiped      time.Time
	expiries   []expiry // the last few
}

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

// arrival is when a broker joined, and from which host it spoke.
type arrival struct {
	at   time.Time // zero if the join is not remembered
	host string
}

// contest is one address taking a name and id from another.
type contest struct {
	winner, loser event.Broker
	first, last   time.Time
	swaps         int
}

// setting is what each registration overwrites for its whole group.
type setting struct {
	by           event.Broker
	zone         string
	actingMaster bool
}

// dispute is two members that keep overwriting each other's setting.
type dispute struct {
	one, other  setting
	first, last time.Time
}

type expiry struct {
	broker event.Broker
	at     time.Time
	lease  time.Duration // the silence that ended it
}

type refusalKey struct {
	broker event.Broker // as far as the request named it
	host   string
}

type refusal struct {
	refusalKey
	reason      string
	first, last time.Time
}

// gap says that departures before a time may be missing.
type gap struct {
	before time.Time
	reason string
}

// NewMemory returns the memory of a node that has seen nothing.
func NewMemory() *Memory {
	return &Memory{
		groups:   map[string]*groupMemory{},
		arrivals: map[event.Broker]arrival{},
		refusals: map[refusalKey]refusal{},
	}
}

// Observe takes the next event. It reads no topic of the event, and needs no quiet event.
func (m *Memory) Observe(e event.Event) {
	switch d := e.Data.(type) {
	case *event.Registered:
		m.registered(e, d)
	case *event.Unregistered:
		m.unregistered(e, d)
	case *event.Expired:
		m.expired(e, d)
	case *event.Closed:
		for _, r := range d.Removed {
			m.depart(departure{Removal: r, seq: e.Seq, at: e.Time, lastSeen: e.Time, cause: closeCause(d.Reason)})
		}
	case *event.Refused:
		m.refused(e, d)
	case *event.WriteWiped:
		if d.Topics > 0 {
			m.group(d.Group).wiped = e.Time
		}
	case *event.Rebased:
		for _, live := range d.Tables.Brokers {
			m.forget(live.Name, func(gone departure) bool { return gone.Broker.Addr == live.Addr })
		}
	case *event.Heartbeat, *event.TopicAdded, *event.TopicRemoved, *event.Retracted, *event.WriteAdded,
		*event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started, *event.Stopped:
		// The tables show all that the rules need of these.
	}
}

// Missed says that the events before a time could not be read.
func (m *Memory) Missed(before time.Time, reason string) {
	m.gap = gap{before: before, reason: reason}
}

// Arrived notes the event by which a routed broker joined, if that was before the events observed.
func (m *Memory) Arrived(b event.Broker, join event.Event) {
	m.arrivals[b] = arrival{at: join.Time, host: hostOf(join.Caller.Addr)}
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

func (m *Memory) registered(e event.Event, d *event.Registered) {
	b := d.Broker
	came := m.arrivals[b]
	came.host = hostOf(e.Caller.Addr)
	if d.Joined {
		came.at = e.Time
		m.joined(e.Time, d)
	}
	m.arrivals[b] = came

	if d.Group != nil {
		next := setting{by: b, zone: d.Group.Zone, actingMaster: d.Group.ActingMaster}
		m.group(b.Name).overwrite(next, e.Time, d.Joined)
	}
}

func (m *Memory) joined(at time.Time, d *event.Registered) {
	b := d.Broker
	g := m.group(b.Name)
	if b.ID == event.MasterID {
		g.vacancy = nil
	}
	var displaced *event.Removal
	changedID := false
	for _, r := range d.Replaced {
		delete(m.arrivals, r.Broker)
		if r.Broker.Addr != b.Addr {
			displaced = &r
		} else if r.Broker.Name == b.Name {
			changedID = true
		}
	}

	// An address that has changed its name or id is no longer a party to the contest over the old one.
	for _, other := range m.groups {
		if other.contest.endedBy(b) {
			other.contest = contest{}
		}
	}
	maps.DeleteFunc(m.refusals, func(key refusalKey, _ refusal) bool { return key.broker.Addr == b.Addr })

	returned := m.forget(b.Name, func(gone departure) bool { return gone.Broker.Addr == b.Addr })
	switch {
	case displaced != nil && changedID:
		// An election: the winner took the id of a member that may have died.
		cause := "lost its id to " + b.Addr + " and has not registered since"
		m.depart(departure{Removal: *displaced, at: at, lastSeen: at, cause: cause, due: at.Add(RecentFor)})
	case displaced != nil:
		g.contest.swap(b, displaced.Broker, at)
	case !changedID && !returned:
		m.replaceDeparted(b)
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
	for routed := range m.arrivals {
		if routed.Name == b.Name && routed.ID == b.ID {
			return true
		}
	}
	return false
}

func (c *contest) swap(winner, loser event.Broker, at time.Time) {
	if c.swaps == 0 || at.Sub(c.last) > RecentFor || winner.ID != c.winner.ID {
		*c = contest{first: at}
	}
	c.winner = winner
	c.loser = loser
	c.last = at
	c.swaps++
}

func (c *contest) endedBy(joined event.Broker) bool {
	renamed := func(party event.Broker) bool { return party.Addr == joined.Addr && party != joined }
	return renamed(c.winner) || renamed(c.loser)
}

// overwrite notes a new setting. A running broker never changes its own, so if it changes the group's
// without having just joined, it is undoing another member's.
func (g *groupMemory) overwrite(next setting, at time.Time, joined bool) {
	previous := g.setting
	g.setting = next
	differs := previous.zone != next.zone || previous.actingMaster != next.actingMaster
	if joined || !differs || previous.by == next.by || previous.by == (event.Broker{}) {
		return
	}
	if at.Sub(g.dispute.last) > RecentFor {
		g.dispute.first = at
	}
	g.dispute.one = previous
	g.dispute.other = next
	g.dispute.last = at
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
	if d.AtStart {
		gone.cause = "has not registered since this node started"
		gone.due = e.Time.Add(RecentFor)
	} else {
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
	delete(m.arrivals, b)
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

// leave ends the quarrels in which an address took part.
func (g *groupMemory) leave(addr string) {
	if g.contest.winner.Addr == addr || g.contest.loser.Addr == addr {
		g.contest = contest{}
	}
	if g.dispute.one.by.Addr == addr || g.dispute.other.by.Addr == addr {
		g.dispute = dispute{}
	}
	if g.setting.by.Addr == addr {
		g.setting = setting{}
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

func (m *Memory) refused(e event.Event, d *event.Refused) {
	if d.Code != int32(remoting.RegisterBroker) {
		return
	}
	key := refusalKey{broker: d.Broker, host: hostOf(e.Caller.Addr)}
	r, known := m.refusals[key]
	if !known && len(m.refusals) >= maxRefusals {
		oldest := slices.MinFunc(slices.Collect(maps.Values(m.refusals)), func(a, b refusal) int { return a.last.Compare(b.last) })
		delete(m.refusals, oldest.refusalKey)
	}
	if e.Time.Sub(r.last) > RecentFor {
		r.first = e.Time
	}
	m.refusals[key] = refusal{refusalKey: key, reason: d.Reason, first: r.first, last: e.Time}
}

// Prune frees what no rule will read again: departures before a time, and groups with nothing to remember.
func (m *Memory) Prune(s *projections.State, before time.Time) {
	for name, g := range m.groups {
		m.forget(name, func(gone departure) bool { return gone.at.Before(before) })
		if len(g.departures) == 0 && s.Group(name) == nil {
			delete(m.groups, name)
		}
	}
}

func compareBrokers(a, b event.Broker) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Addr, b.Addr))
}

// hostOf returns the host of an address, or "" if it has none.
func hostOf(addr string) string {
	host, _, _ := net.SplitHostPort(addr)
	return host
}
