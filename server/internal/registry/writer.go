package registry

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// writer is the state of the one goroutine that changes the tables.
type writer struct {
	r        *Registry
	onChange func(Change)
	head     *projections.State
	leases   *leases
	sweeps   *sweeps
	refusals *refusals
	recorder *recorder

	// The batch being built.
	batch   uint64    // its number, from 1
	later   []Request // for the next one
	events  []event.Event
	quiet   int // how many of the last events head has yet to show
	changes []Change
	answers []answer
	admin   []Request // held to the end, so that they alone can be undone if the commit fails
	hangups []*Conn
}

type answer struct {
	done   func(Result)
	result Result
}

func newWriter(r *Registry, cfg Config) *writer {
	return &writer{
		r: r, onChange: cfg.OnChange, head: cfg.State,
		leases:   newLeases(cfg.BrokerTimeout, cfg.ScanInterval),
		sweeps:   &sweeps{after: cfg.SweepAfter, windows: map[string]*window{}},
		refusals: newRefusals(),
		recorder: &recorder{store: cfg.Store, clock: cfg.Clock, log: cfg.Logger, onCommit: cfg.OnCommit, outage: &r.outage},
	}
}

func (w *writer) run() {
	defer close(w.r.done)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var queue []Request
	for closed := false; !closed || len(w.later) > 0; {
		select {
		case <-w.r.wake:
		case <-timer.C:
		case err := <-w.recorder.pending():
			w.recorder.finish(err, w.head)
		}
		// Whatever was read before now is in the queue, so no lease is judged ahead of its renewal.
		now, _ := w.r.clock.Read()
		queue, closed = w.r.take(queue[:0])
		w.batch++
		queue, w.later = slices.Insert(queue, 0, w.later...), emptied(w.later)
		for _, req := range queue {
			w.enqueue(req)
		}
		if clear(queue); len(w.later) > 0 {
			w.r.signal()
		}
		if due := w.leases.due(now); !w.r.detached.Load() {
			w.expire(due, now)
		}
		w.flush()
		w.recorder.retry(w.head)

		now, _ = w.r.clock.Read()
		timer.Reset(min(w.leases.nextScan-now, w.recorder.retryIn()))
	}
	w.recorder.drain(w.head)
}

func (w *writer) enqueue(req Request) {
	switch c := req.Conn; {
	case c != nil && c.postponed == w.batch, c == nil && len(w.later) > 0:
		w.later = append(w.later, req)
	case req.Admin:
		if w.admin = append(w.admin, req); c != nil {
			c.adminHeld = w.batch
		}
	case c != nil && c.adminHeld == w.batch:
		// It must follow its connection's admin write. A commit of its own would keep all others waiting.
		w.later, c.postponed = append(w.later, req), w.batch
	default:
		w.handle(req)
	}
}

func (w *writer) handle(req Request) {
	var res Result
	switch c := req.Command.(type) {
	case projections.Register:
		res.Event = w.register(req, c)
	case projections.Heartbeat:
		if res.Event = w.decide(req.Caller, c); res.Event != nil {
			l := w.leases.renew(c.Holder, req.Conn, req.readAt)
			res.MustRegister = !req.Conn.registeredAs(l) || w.sweeps.awaits(w.head, l.broker)
		}
	case projections.Close:
		c.Holders = req.Conn.release()
		res.Event = w.decide(req.Caller, c)
	default:
		res.Event = w.decide(req.Caller, c)
	}
	w.answer(req, res)
}

func (w *writer) answer(req Request, res Result) {
	if req.Done != nil {
		res.State = w.head
		w.answers = append(w.answers, answer{req.Done, res})
	}
}

func (w *writer) register(req Request, c projections.Register) event.Payload {
	holder, counts := projections.HolderOf(c.Broker), c.Counts(w.head)
	c.Unnamed = w.sweeps.unnamed(w.head, c, req.readAt)
	first := w.decide(req.Caller, c)
	if _, accepted := first.(*event.Registered); !accepted {
		return first
	}
	l := w.leases.renew(holder, req.Conn, req.readAt)
	newcomer := !req.Conn.registeredAs(l) || !l.counts
	l.counts, req.Conn.registered[holder] = counts, l
	if !counts {
		w.sweeps.forget(c.Broker)
	} else if retract := w.sweeps.confirm(w.head, c, newcomer, req.readAt); retract != nil {
		w.decide(req.Caller, *retract)
	}
	return first
}

func (w *writer) expire(due []*lease, now time.Duration) {
	for _, l := range due {
		conn := l.conn
		w.decide(event.Caller{}, projections.Expire{Holder: projections.HolderOf(l.broker), Silent: now - l.heard})
		if conn != nil && len(conn.bound) == 0 {
			w.hangups = append(w.hangups, conn)
		}
	}
}

// decide adds a command's events to the batch and returns the first.
func (w *writer) decide(caller event.Caller, c projections.Command) event.Payload {
	payloads := projections.Decide(w.head, c)
	for _, data := range payloads {
		e := event.Event{Time: time.Now(), Caller: caller, Data: data}
		if refused, ok := data.(*event.Refused); ok && !w.refusals.admit(e, refused) {
			continue
		}
		if e.Quiet() {
			w.events, w.quiet = append(w.events, e), w.quiet+1
			continue
		}
		before := w.settle()
		w.head, w.events = projections.Apply(before, e), append(w.events, e)
		change := Change{e, before, w.head}
		w.changes = append(w.changes, change)
		w.track(change)
	}
	if len(payloads) == 0 {
		return nil
	}
	return payloads[0]
}

// settle brings head up to date, and returns it. Quiet events wait for this because applying many at
// once is far cheaper, and they move only the time at which a broker was last heard.
func (w *writer) settle() *projections.State {
	w.head, w.quiet = projections.Apply(w.head, w.events[len(w.events)-w.quiet:]...), 0
	return w.head
}

// track keeps leases and windows in step with an event that head already shows.
func (w *writer) track(c Change) {
	for _, r := range c.Removals() {
		w.leases.drop(r.Broker)
		w.sweeps.forget(r.Broker)
	}
	switch d := c.Event.Data.(type) {
	case *event.Registered:
		live, _ := w.head.Broker(d.Broker.Cluster, d.Broker.Addr)
		w.leases.grant(live)
	case *event.TopicAdded:
		w.sweeps.confirmTopic(d.Topic, d.Groups)
	case *event.Started, *event.Rebased:
		now, _ := w.r.clock.Read()
		for live := range w.head.Brokers() {
			w.leases.grant(live)
			w.leases.renew(projections.HolderOf(live.Broker), nil, now)
		}
	}
}

// flush makes the batch durable, then visible, then answered. If the disk fails, broker traffic goes
// ahead unrecorded and admin writes are undone.
func (w *writer) flush() {
	head, events, changes, answers := w.settle(), len(w.events), len(w.changes), len(w.answers)
	for _, req := range w.admin {
		w.handle(req)
	}
	if err := w.recorder.commit(w.events, events, w.head); err != nil {
		w.head, w.changes, w.answers = head, w.changes[:changes], w.answers[:answers]
		w.events = w.events[:0]
		for _, req := range w.admin {
			w.decide(req.Caller, projections.Refuse{Code: req.Code, Reason: err.Error()})
			w.answer(req, Result{Err: err})
		}
		w.recorder.hold(w.events)
	}

	w.r.visible.Store(w.head)
	for _, a := range w.answers {
		a.done(a.result)
	}
	for _, c := range w.changes {
		w.onChange(c)
	}
	for _, conn := range w.hangups {
		conn.hangup()
	}
	w.events, w.changes, w.answers = emptied(w.events), emptied(w.changes), emptied(w.answers)
	w.admin, w.hangups = emptied(w.admin), emptied(w.hangups)
}

// emptied keeps a slice's memory but not what it pointed to.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
