package registry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

const (
	// Java callers give up on a call after 3 s, and then hang up. They count from a little before we do.
	lateAfter = 2500 * time.Millisecond
	// A hang-up may cross our late answer on the way. After this long, the caller has accepted the answer.
	lateGrace = time.Second

	maxDisplaced = 64
)

// Conn is the registry's view of a connection. Only the writer touches its fields.
type Conn struct {
	id     uint64
	hangup func()
	ping   func(context.Context) bool

	bound      map[BrokerKey]*lease
	registered map[BrokerKey]*lease
	displaced  map[BrokerKey]bool  // brokers that it carried until another name took their address
	lastIDs    map[BrokerKey]int64 // the id under which each of its brokers was last accepted

	ended bool

	// These are numbers of the writer's rounds.
	adminHeldIn uint64 // the last that held an admin write of this connection
	postponedIn uint64 // the last that put off one of its requests
	leavingIn   uint64 // the last that found an unregister or a close among its requests

	unreadFor           time.Duration // how long we have not read it since its last request
	lateFrom, lateUntil time.Duration // a hang-up between these is our fault
}

// NewConn describes a connection. Ids must rise in the order that connections were opened. hangup
// closes it without blocking. ping reports whether the broker at its other end replies before the context ends.
func NewConn(id uint64, hangup func(), ping func(context.Context) bool) *Conn {
	return &Conn{
		id:         id,
		hangup:     hangup,
		ping:       ping,
		bound:      map[BrokerKey]*lease{},
		registered: map[BrokerKey]*lease{},
	}
}

// registeredAs reports whether the lease's present holder has registered on this connection.
func (c *Conn) registeredAs(l *lease) bool { return c.registered[keyOf(l.broker)] == l }

// release unbinds the connection's brokers and returns their leases.
func (c *Conn) release() []*lease {
	released := slices.SortedFunc(maps.Values(c.bound), byBroker)
	for _, l := range released {
		l.conn = nil
	}
	clear(c.bound)
	return released
}

func (c *Conn) rememberDisplaced(key BrokerKey) {
	if c.displaced == nil || len(c.displaced) >= maxDisplaced {
		c.displaced = map[BrokerKey]bool{}
	}
	c.displaced[key] = true
}

// noteID takes note of the id under which a broker was accepted.
func (c *Conn) noteID(b event.Broker) {
	if c.lastIDs == nil || len(c.lastIDs) >= maxDisplaced {
		c.lastIDs = map[BrokerKey]int64{}
	}
	c.lastIDs[keyOf(b)] = b.ID
}

// carries reports whether a broker of the group is bound to the connection.
func (c *Conn) carries(group string) bool {
	for key := range c.bound {
		if key.Name == group {
			return true
		}
	}
	return false
}

// noteWait takes note that the caller has been waiting for us.
func (c *Conn) noteWait(since, now time.Duration) {
	if now-since <= lateAfter {
		return
	}
	if since+lateAfter > c.lateUntil {
		c.lateFrom = since + lateAfter
	}
	c.lateUntil = max(c.lateUntil, now+lateGrace)
}

// keptWaiting reports whether the caller had reason to give up on us at that time.
func (c *Conn) keptWaiting(at time.Duration) bool { return c.lateFrom <= at && at < c.lateUntil }
