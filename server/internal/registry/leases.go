package registry

import (
	"cmp"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	// Scans are at least this far apart, so many short leases cannot keep the writer scanning.
	minScanGap = 100 * time.Millisecond
	// A lease stands still for at most this long between two signs of life. Anyone can start a frame in a
	// broker's name, and that must not keep a dead broker for ever.
	maxExcused = 2 * time.Minute
)

// BrokerKey names the holder of a lease.
type BrokerKey struct{ Cluster, Addr, Name string }

func keyOf(b event.Broker) BrokerKey {
	return BrokerKey{Cluster: b.Cluster, Addr: b.Addr, Name: b.Name}
}

type lease struct {
	broker  event.Broker
	timeout time.Duration
	joined  time.Duration
	heard   time.Duration
	conn    *Conn // the last-opened connection that it has spoken on
	counts  bool  // its last registration's topics went into routes
	shares  bool  // it has held its address together with another name

	borrowed bool // package loan decides when it ends

	excused      time.Duration // the part of its silence in which we were not reading
	excusedUntil time.Duration // the end of the last such time
}

func byBroker(a, b *lease) int {
	return cmp.Or(cmp.Compare(a.broker.Name, b.broker.Name), cmp.Compare(a.broker.ID, b.broker.ID))
}

// silence returns for how long we have listened to the broker and heard nothing.
func (l *lease) silence(now time.Duration) time.Duration { return now - l.heard - l.excused }

// successor returns the only other broker on the lease's connection, if that joined after this one's last word.
// The process has then changed its name, and does not hang.
func (l *lease) successor() event.Broker {
	if l.conn == nil || len(l.conn.bound) != 2 {
		return event.Broker{}
	}
	for _, other := range l.conn.bound {
		if other.broker.Name != l.broker.Name && other.joined >= l.heard && other.heard > l.heard {
			return other.broker
		}
	}
	return event.Broker{}
}

// excuse takes a time in which we were not reading out of the broker's silence.
func (l *lease) excuse(from, until time.Duration) {
	from = max(from, l.heard, l.excusedUntil)
	if until > from {
		l.excused = min(l.excused+until-from, maxExcused)
		l.excusedUntil = until
	}
}

// pause is a time in which we do not read a connection.
type pause struct {
	since  time.Duration
	sender BrokerKey // whom the waiting request names, if anyone
}

// leases has one lease for each broker in the writer's head.
type leases struct {
	held           map[BrokerKey]*lease
	paused         map[*Conn]pause
	defaultTimeout time.Duration
	scanInterval   time.Duration
	nextScan       time.Duration
}

func newLeases(timeout, scanInterval time.Duration) *leases {
	return &leases{
		held:           map[BrokerKey]*lease{},
		paused:         map[*Conn]pause{},
		defaultTimeout: timeout,
		scanInterval:   scanInterval,
	}
}

// grant creates or updates the lease of a broker in head. The lease must be renewed next.
func (ls *leases) grant(head *projections.State, b event.Broker) *lease {
	l := ls.held[keyOf(b)]
	if l == nil {
		l = new(lease)
		ls.held[keyOf(b)] = l
	}
	live, _ := head.BrokerNamed(b.Cluster, b.Addr, b.Name)
	l.broker = live.Broker
	l.borrowed = live.Lender != ""
	l.timeout = projections.LeaseLength(live.Lease, ls.defaultTimeout)

	if neighbours := ls.onAddressOf(head, b); len(neighbours) > 1 {
		for _, neighbour := range neighbours {
			neighbour.shares = true
		}
	}
	return l
}

// onAddressOf returns the leases of all names on a broker's address.
func (ls *leases) onAddressOf(head *projections.State, b event.Broker) []*lease {
	var found []*lease
	for _, live := range head.BrokersAt(b.Cluster, b.Addr) {
		if l := ls.held[keyOf(live.Broker)]; l != nil {
			found = append(found, l)
		}
	}
	return found
}

// renew takes a sign of life. conn may be nil.
func (ls *leases) renew(l *lease, conn *Conn, at time.Duration) {
	if at > l.heard {
		l.heard = at
		l.excused = max(0, min(l.excused, l.excusedUntil-at))
	}
	ls.nextScan = min(ls.nextScan, l.heard+l.timeout)

	if conn == nil || l.conn != nil && l.conn.id >= conn.id {
		return
	}
	key := keyOf(l.broker)
	if l.conn != nil {
		delete(l.conn.bound, key)
	}
	l.conn = conn
	conn.bound[key] = l
}

func (ls *leases) drop(b event.Broker) {
	ls.unbind(b)
	delete(ls.held, keyOf(b))
}

// unbind makes the end of a broker's connection say nothing about the broker.
func (ls *leases) unbind(b event.Broker) {
	key := keyOf(b)
	if l := ls.held[key]; l != nil && l.conn != nil {
		delete(l.conn.bound, key)
		delete(l.conn.registered, key)
		l.conn = nil
	}
}

// resume ends a connection's pause.
func (ls *leases) resume(conn *Conn, now time.Duration) {
	p := ls.paused[conn]
	delete(ls.paused, conn)
	ls.excuse(conn, p, now)
	conn.unreadFor += now - p.since
	conn.noteWait(now-conn.unreadFor, now)
}

// excuse stops the leases whose heartbeats may lie unread on a paused connection.
func (ls *leases) excuse(conn *Conn, p pause, now time.Duration) {
	for _, l := range conn.bound {
		l.excuse(p.since, now)
	}
	if l := ls.held[p.sender]; l != nil {
		l.excuse(p.since, now)
	}
}

// due returns the leases that have run out, if it is time to look.
func (ls *leases) due(now time.Duration) []*lease {
	if now < ls.nextScan {
		return nil
	}
	for conn, p := range ls.paused {
		ls.excuse(conn, p, now)
	}

	var due []*lease
	wait := ls.scanInterval
	for _, l := range ls.held {
		if l.borrowed {
			continue
		}
		if left := l.timeout - l.silence(now); left > 0 {
			wait = min(wait, left)
		} else {
			due = append(due, l)
		}
	}
	ls.nextScan = now + max(wait, minScanGap)
	slices.SortFunc(due, byBroker)
	return due
}
