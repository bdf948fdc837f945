package registry

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/peers/loan"
)

// lastHeard is what the writer knows first-hand of each broker, in a form that others can read without waiting for it.
type lastHeard struct {
	mu    sync.Mutex // guards the rest
	held  map[event.Broker]heardBroker
	gone  map[event.Broker]heardBroker
	swept time.Duration // when gone was last cleared of old entries
}

type heardBroker struct {
	at       time.Time     // unlike the Clock, this counts our own pauses
	deadline time.Duration // of the lease
	unheard  bool
	conn     *Conn // nil unless it is connected

	cause  loan.Cause
	goneAt time.Duration
}

// note takes a lease that was just renewed, and how long ago its sign of life was.
func (h *lastHeard) note(l *lease, age time.Duration, unheard bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held[l.broker] = heardBroker{
		at:       time.Now().Add(-age),
		deadline: l.heard + l.timeout,
		unheard:  unheard,
		conn:     l.conn,
	}
	delete(h.gone, l.broker)
}

func (h *lastHeard) disconnect(b event.Broker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if known, ok := h.held[b]; ok {
		known.conn = nil
		h.held[b] = known
	}
}

// forget is for a broker that is borrowed from now on.
func (h *lastHeard) forget(b event.Broker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, b)
}

func (h *lastHeard) depart(b event.Broker, cause loan.Cause, now time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	last, heard := h.held[b]
	delete(h.held, b)
	if now-h.swept > loan.Memory {
		h.swept = now
		maps.DeleteFunc(h.gone, func(_ event.Broker, old heardBroker) bool { return now-old.goneAt > loan.Memory })
	}
	if (heard || cause == loan.Unregistered) && len(h.gone) < loan.MaxBrokers {
		h.gone[b] = heardBroker{at: last.at, cause: cause, goneAt: now}
	}
}

func causeOf(e event.Event) loan.Cause {
	closed, isClose := e.Data.(*event.Closed)
	switch {
	case e.Kind() == event.BrokerUnregistered:
		return loan.Unregistered
	case e.Kind() == event.BrokerRegistered:
		return loan.Replaced
	case isClose && closed.Reason != event.ReasonIdle:
		return loan.Closed
	}
	return loan.Silent
}

// Hearings returns what the node knows first-hand of its brokers, and of those that have left lately. It does not wait
// for the writer, and may be ahead of State.
func (r *Registry) Hearings() map[event.Broker]loan.LastHeard {
	now, justWoke := r.clock.Read()
	wall := time.Now()
	h := &r.lastHeard
	h.mu.Lock()
	defer h.mu.Unlock()

	all := make(map[event.Broker]loan.LastHeard, len(h.held))
	for b, known := range h.held {
		all[b] = loan.LastHeard{
			Age:       max(0, wall.Sub(known.at)),
			Left:      known.deadline - now,
			Unheard:   known.unheard,
			Connected: known.conn != nil && !justWoke, // its close may lie unread
		}
	}
	for b, known := range h.gone {
		if now-known.goneAt <= loan.Memory {
			all[b] = loan.LastHeard{Age: wall.Sub(known.at), Gone: known.cause, GoneFor: now - known.goneAt}
		}
	}
	return all
}

// Ping reports whether a broker answers on its registration connection before the context ends.
// The broker logs an error for it.
func (r *Registry) Ping(ctx context.Context, b event.Broker) bool {
	r.lastHeard.mu.Lock()
	conn := r.lastHeard.held[b].conn
	r.lastHeard.mu.Unlock()
	return conn != nil && conn.ping(ctx)
}

// Borrow carries out the steps of the rules for loans, and waits until lookups see them.
func (r *Registry) Borrow(ctx context.Context, steps []loan.Step) error {
	if len(steps) == 0 {
		return nil
	}
	// A request for each, so that many loans share the writer with other work. They keep their order.
	last := len(steps) - 1
	for i := range last {
		r.Submit(Request{steps: steps[i : i+1]})
	}
	return r.wait(ctx, Request{steps: steps[last:]})
}

func (w *writer) borrow(steps []loan.Step) {
	for _, step := range steps {
		for _, c := range step.Commands(w.head) {
			w.decide(event.Caller{}, c)
		}
	}
}
