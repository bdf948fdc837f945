package registry

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Apache's NameServer closes a connection that is silent for this long, and removes its brokers.
const apacheIdleTimeout = 2 * time.Minute

func (w *writer) register(req Request, c projections.Register) event.Payload {
	counts := c.Counts(w.head)
	c.Unnamed = w.sweeps.unnamed(w.head, c, req.readAt)
	if counts && isWholeTableOfNewStart(w.head, c) {
		c.Unnamed = c.Missing(w.head)
	}
	c.Share = w.sharesAddress(req.Conn, c.Broker)
	first := w.decide(req.Caller, c)
	registered, accepted := first.(*event.Registered)
	if !accepted {
		return first
	}

	key := keyOf(c.Broker)
	l := w.leases.held[key]
	w.hear(l, req)
	if registered.Joined {
		l.joined = req.readAt
	}
	newcomer := !req.Conn.registeredAs(l) || !l.counts
	l.counts = counts
	req.Conn.registered[key] = l
	delete(req.Conn.displaced, key)
	w.noteAccepted(req, c.Broker)

	if !counts {
		w.sweeps.forget(c.Broker)
	} else if retract := w.sweeps.confirm(w.head, c, newcomer, req.readAt); retract != nil {
		w.decide(req.Caller, *retract)
	}
	return first
}

// sharesAddress reports whether a name that is new on its address is a second broker there, and not a rename.
// It is if it was displaced from there and still speaks, or if the address is known to have two brokers.
func (w *writer) sharesAddress(conn *Conn, b event.Broker) bool {
	if conn.displaced[keyOf(b)] {
		return true
	}
	return slices.ContainsFunc(w.leases.onAddressOf(w.head, b), func(l *lease) bool {
		return l.shares && l.conn != conn
	})
}

func (w *writer) heartbeat(req Request, c projections.Heartbeat) Result {
	l := w.leaseOf(req)
	if l == nil {
		w.hearClaim(req, c)
		return Result{MustRegister: true}
	}
	w.hear(l, req)
	return Result{
		Event:        w.decide(req.Caller, c),
		MustRegister: !req.Conn.registeredAs(l) || w.sweeps.awaits(w.head, l.broker) || w.awaitsProof(l.broker),
	}
}

// hear takes a request as a sign of life.
func (w *writer) hear(l *lease, req Request) {
	w.leases.renew(l, req.Conn, req.readAt)
	w.registry.lastHeard.note(l, w.now()-l.heard, false)
}

// leaseOf returns the lease that a request is a sign of life for, or nil. A borrowed broker has to register first.
func (w *writer) leaseOf(req Request) *lease {
	if l := w.namedLease(req); l != nil && !l.borrowed {
		return l
	}
	return nil
}

func (w *writer) namedLease(req Request) *lease {
	switch c := req.Command.(type) {
	case projections.Register:
		return w.leases.held[keyOf(c.Broker)]
	case projections.Heartbeat:
		key := BrokerKey{Cluster: c.Cluster, Addr: c.Addr, Name: c.Name}
		if l := w.leases.held[key]; l != nil {
			return l
		}
		// The address alone is enough, unless we know that it is now another broker's.
		if live, ok := w.head.Broker(c.Cluster, c.Addr); ok && !req.Conn.displaced[key] {
			return w.leases.held[keyOf(live.Broker)]
		}
	}
	return nil
}

// closeConn removes the brokers of a connection that has ended. If the end was our doing, it says nothing
// about them, and their leases decide.
func (w *writer) closeConn(req Request, c projections.Close) {
	ourDoing := c.Spare || req.Conn.keptWaiting(req.readAt)
	// A broker may ask for any lease. That must not keep it routed where Apache's would have given up.
	longSilence := max(apacheIdleTimeout, w.leases.defaultTimeout)

	spared := projections.Close{Reason: c.Reason, Spare: true}
	removed := projections.Close{Reason: c.Reason}
	for _, l := range req.Conn.release() {
		w.registry.lastHeard.disconnect(l.broker)
		dead := c.Reason == event.ReasonIdle && l.silence(req.readAt) >= longSilence
		if ourDoing && !dead {
			spared.Brokers = append(spared.Brokers, l.broker)
		} else {
			removed.Brokers = append(removed.Brokers, l.broker)
			w.noteDisconnected(l.broker)
		}
	}
	w.closeClaims(req.Conn, ourDoing)
	w.decide(req.Caller, spared)
	w.decide(req.Caller, removed)
}

// expire removes the brokers whose leases have run out, as many as there is time for.
func (w *writer) expire(now time.Duration) {
	due := w.leases.due(now)
	if len(due) == 0 || w.registry.detached.Load() {
		return
	}

	stopAt := w.now() + w.timeSlice()
	for _, l := range due {
		conn := l.conn
		w.decide(event.Caller{}, projections.Expire{
			Holder:    projections.HolderOf(l.broker),
			Name:      l.broker.Name,
			Silent:    now - l.heard,
			Successor: l.successor(),
		})
		if conn != nil && len(conn.bound) == 0 {
			w.batch.hangups = append(w.batch.hangups, conn)
		}
		if w.now() >= stopAt {
			w.leases.nextScan = now
			return
		}
	}
}

// track keeps leases and sweep windows in step with a change that head already shows.
func (w *writer) track(c Change) {
	if registered, ok := c.Event.Data.(*event.Registered); ok {
		w.noteDisplaced(registered)
	}
	if c.Event.Kind() == event.NodeStarted {
		w.started = true
	}
	for _, r := range c.Removals() {
		w.leases.drop(r.Broker)
		w.sweeps.forget(r.Broker)
		w.registry.lastHeard.depart(r.Broker, causeOf(c.Event), w.now())
	}

	switch d := c.Event.Data.(type) {
	case *event.Registered:
		if w.leases.grant(w.head, d.Broker).borrowed {
			w.leases.unbind(d.Broker)
			w.sweeps.forget(d.Broker)
			w.registry.lastHeard.forget(d.Broker)
		}
	case *event.TopicAdded:
		w.sweeps.confirmTopic(d.Topic, d.Groups)
	case *event.Started, *event.Rebased:
		now := w.now()
		for live := range w.head.Brokers() {
			l := w.leases.grant(w.head, live.Broker)
			w.leases.renew(l, nil, now)
			if !l.borrowed {
				w.registry.lastHeard.note(l, 0, true)
			}
		}
	default:
		// The others start no lease and no window.
	}
}

// noteDisplaced remembers the names that a registration took an address from. It looks like a rename, but
// if such a name speaks again, there are two brokers.
func (w *writer) noteDisplaced(registered *event.Registered) {
	newcomer := registered.Broker
	for _, r := range registered.Replaced {
		if r.Broker.Name == newcomer.Name {
			continue
		}
		key := keyOf(r.Broker)
		if l := w.leases.held[key]; l != nil && l.conn != nil {
			l.conn.rememberDisplaced(key)
		}
	}
}
