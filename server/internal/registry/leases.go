package registry

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	// Scans are at least this far apart, so many short leases cannot keep the writer scanning.
	minScanGap = 100 * time.Millisecond
	// A longer timeout than this would overflow the clock, and means "never" anyway.
	maxTimeout = 100 * 365 * 24 * time.Hour
)

// Conn is the registry's view of a connection. Only the writer touches its fields.
type Conn struct {
	id         uint64
	hangup     func()
	bound      map[projections.Holder]*lease
	registered map[projections.Holder]*lease
	// The last batch that held an admin write of this connection, and the last that put off a request.
	adminHeld, postponed uint64
}

// NewConn describes a connection. Ids must rise in the order that connections were opened. hangup
// closes it without blocking.
func NewConn(id uint64, hangup func()) *Conn {
	return &Conn{id: id, hangup: hangup, bound: map[projections.Holder]*lease{}, registered: map[projections.Holder]*lease{}}
}

// registeredAs reports whether the lease's present holder has registered on this connection.
func (c *Conn) registeredAs(l *lease) bool { return c.registered[projections.HolderOf(l.broker)] == l }

// release unbinds the connection's brokers and returns them.
func (c *Conn) release() []projections.Holder {
	var holders []projections.Holder
	for _, l := range slices.SortedFunc(maps.Values(c.bound), byBroker) {
		l.conn, holders = nil, append(holders, projections.HolderOf(l.broker))
	}
	clear(c.bound)
	return holders
}

type lease struct {
	broker  event.Broker
	timeout time.Duration
	heard   time.Duration
	conn    *Conn // the last-opened one that it has spoken on
	counts  bool  // its last registration's topics went into routes
}

func byBroker(a, b *lease) int {
	return cmp.Or(cmp.Compare(a.broker.Name, b.broker.Name), cmp.Compare(a.broker.ID, b.broker.ID))
}

// leases has one lease for each broker in the writer's head.
type leases struct {
	held           map[projections.Holder]*lease
	defaultTimeout time.Duration
	scanInterval   time.Duration
	nextScan       time.Duration
}

func newLeases(timeout, scanInterval time.Duration) *leases {
	return &leases{held: map[projections.Holder]*lease{}, defaultTimeout: timeout, scanInterval: scanInterval}
}

// grant creates or updates a broker's lease. It must be renewed next.
func (ls *leases) grant(live event.Live) {
	h := projections.HolderOf(live.Broker)
	l := ls.held[h]
	if l == nil {
		l = new(lease)
		ls.held[h] = l
	}
	l.broker = live.Broker
	l.timeout = projections.LeaseLength(live.Lease, ls.defaultTimeout)
}

func (ls *leases) renew(h projections.Holder, conn *Conn, at time.Duration) *lease {
	l := ls.held[h]
	l.heard = max(l.heard, at)
	ls.nextScan = min(ls.nextScan, l.heard+l.timeout)
	if conn != nil && (l.conn == nil || l.conn.id < conn.id) {
		if l.conn != nil {
			delete(l.conn.bound, h)
		}
		l.conn, conn.bound[h] = conn, l
	}
	return l
}

func (ls *leases) drop(b event.Broker) {
	h := projections.HolderOf(b)
	if l := ls.held[h]; l != nil && l.conn != nil {
		delete(l.conn.bound, h)
		delete(l.conn.registered, h)
	}
	delete(ls.held, h)
}

// due returns the leases that have run out, if it is time to look.
func (ls *leases) due(now time.Duration) []*lease {
	if now < ls.nextScan {
		return nil
	}
	var due []*lease
	next := now + ls.scanInterval
	for _, l := range ls.held {
		if deadline := l.heard + l.timeout; deadline <= now {
			due = append(due, l)
		} else {
			next = min(next, deadline)
		}
	}
	ls.nextScan = max(next, now+minScanGap)
	slices.SortFunc(due, byBroker)
	return due
}
