package registry

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/throttle"
)

// A commit writes several pages to the device, however few its events. So quiet events that nobody waits
// for are held back, to share a commit.
const (
	maxHoldTime   = 500 * time.Millisecond
	maxHeldEvents = 4096
)

// writer is the state of the one goroutine that changes the tables.
type writer struct {
	registry  *Registry
	onChange  func(Change)
	onVisible func([]Change, *projections.State)
	head      *projections.State
	leases    *leases
	sweeps    *sweeps
	refusals  *throttle.Limiter[refusalSource]
	recorder  *recorder
	started   bool // it has recorded the node's start

	*places

	round      uint64 // how many times it has looked at the queue
	roundStart time.Duration
	spent      [classCount]time.Duration // in this round
	postponed  []Request                 // for the next round, oldest first
	batch      batch
}

// batch is what the next commit covers.
type batch struct {
	events    []event.Event
	unapplied int           // how many of the last events head has yet to show; they are all quiet
	openedAt  time.Duration // when the first event came
	changes   []Change
	answers   []answer
	admin     []Request // held to the end, so that they alone can be undone if the commit fails
	hangups   []*Conn

	awaited    bool          // somebody waits for an answer
	oldestCall time.Duration // when we read the oldest request that a broker waits for, or never
}

type answer struct {
	done   func(Result)
	result Result
	waiter *Conn // nil if no caller waits for it
	sentAt time.Duration
}

// checkpoint is a point in a batch that the writer can go back to.
type checkpoint struct {
	head *projections.State
	// The lengths of the batch's lists:
	events, changes, answers int
}

func newWriter(r *Registry, cfg Config) *writer {
	return &writer{
		registry:  r,
		onChange:  cfg.OnChange,
		onVisible: cfg.OnVisible,
		head:      cfg.State,
		leases:    newLeases(cfg.BrokerTimeout, cfg.ScanInterval),
		sweeps:    &sweeps{after: cfg.SweepAfter, windows: map[string]*window{}},
		refusals:  throttle.New[refusalSource](refusalsPerSource, refusalsInAll),
		recorder:  newRecorder(cfg, &r.outage),
		batch:     batch{oldestCall: never},
		places:    newPlaces(cfg.Probe),
	}
}

func (w *writer) now() time.Duration {
	now, _ := w.registry.clock.Read()
	return now
}

func (w *writer) run() {
	defer close(w.registry.done)
	timer := time.NewTimer(0)
	defer timer.Stop()
	defer w.stopAsking()

	var arrived []Request
	closed := false
	for !closed || len(w.postponed) > 0 {
		select {
		case <-w.registry.wake:
		case <-timer.C:
		case err := <-w.recorder.result():
			w.recorder.finish(err, w.registry.State())
		}

		// Whatever was read before now is in the queue, so no lease is judged ahead of its renewal.
		now := w.now()
		arrived, closed = w.registry.take(arrived[:0])
		w.recordPause()
		w.schedule(arrived)
		w.expire(now)
		w.reviewContests(now)
		if w.mayHold() {
			w.sendAnswers() // to nobody, but they free what the requests held
		} else {
			w.flush()
		}
		w.recorder.retry(w.registry.State())

		if len(w.postponed) > 0 {
			w.registry.signal()
		}
		timer.Reset(w.nextWake() - w.now())
	}
	for _, c := range w.claims {
		w.failWaiting(c, ErrStopped)
	}
	w.sendAnswers()
	w.recorder.drain(w.head)
}

// recordPause tells history that the node itself stood still, ahead of the requests that waited meanwhile.
func (w *writer) recordPause() {
	if pause := w.registry.clock.TakePause(); pause != nil && w.started {
		w.decide(event.Caller{}, projections.Note{Data: pause})
	}
}

func (w *writer) nextWake() time.Duration {
	next := min(w.leases.nextScan, w.recorder.nextRetry(), w.nextReviewAt())
	if len(w.batch.events) > 0 {
		next = min(next, w.batch.openedAt+maxHoldTime)
	}
	return next
}

// mayHold reports whether the batch can stay open for more events.
func (w *writer) mayHold() bool {
	b := &w.batch
	if b.awaited || len(b.admin) > 0 || len(b.changes) > 0 {
		return false
	}
	return len(b.events) == 0 || len(b.events) < maxHeldEvents && w.now() < b.openedAt+maxHoldTime
}

func (w *writer) handle(req Request) {
	var res Result
	switch c := req.Command.(type) {
	case projections.Register:
		var waits bool
		if res.Event, waits = w.registerOrClaim(req, c); waits {
			return
		}
	case projections.Unregister:
		w.withdraw(c.Broker)
		res.Event = w.decide(req.Caller, c)
	case projections.RegisterTopic:
		res.Event = w.registerTopic(req, c)
	case projections.Heartbeat:
		res = w.heartbeat(req, c)
	case projections.Close:
		w.closeConn(req, c)
	case nil:
		w.borrow(req.steps)
	default:
		res.Event = w.decide(req.Caller, c)
	}

	if req.Applied != nil {
		withTables := res
		withTables.State = w.head
		req.Applied(withTables)
	}
	w.addAnswer(req, res)
}

func (w *writer) addAnswer(req Request, res Result) {
	if req.Done == nil {
		return
	}
	b := &w.batch
	a := answer{done: req.Done, result: res, sentAt: req.sentAt}
	if !req.OneWay {
		b.awaited = true
		a.waiter = req.Conn
	}
	b.answers = append(b.answers, a)
	if a.waiter == nil {
		return
	}

	a.waiter.noteWait(a.sentAt, w.roundStart) // its close may be in this same batch
	// A stall refuses admin writes, so hurrying would not help those. And a caller that queues behind its
	// own admin writes must not make the disk look slow.
	if !req.Admin && !req.behindAdmin {
		b.oldestCall = min(b.oldestCall, req.readAt)
	}
}

// decide adds a command's events to the batch and returns its outcome.
func (w *writer) decide(caller event.Caller, c projections.Command) event.Payload {
	payloads := projections.Decide(w.head, c)
	if w.batch.unapplied > 0 && slices.ContainsFunc(payloads, removesBroker) {
		w.applyQuiet() // a removal says when its broker was last heard
		payloads = projections.Decide(w.head, c)
	}
	for _, data := range payloads {
		if refused, ok := data.(*event.Refused); ok && !w.admitRefusal(caller, refused) {
			continue
		}
		w.addEvent(event.Event{Time: time.Now(), Caller: caller, Data: data})
	}
	return projections.Outcome(payloads)
}

func removesBroker(data event.Payload) bool { return len(event.Event{Data: data}.Removals()) > 0 }

func (w *writer) addEvent(e event.Event) {
	b := &w.batch
	if len(b.events) == 0 {
		b.openedAt = w.roundStart
	}
	if e.Quiet() {
		b.events = append(b.events, e)
		b.unapplied++
		return
	}

	w.applyQuiet()
	before := w.head
	w.head = projections.Apply(before, e)
	b.events = append(b.events, e)

	change := newChange(e, before, w.head)
	b.changes = append(b.changes, change)
	w.track(change)
}

// applyQuiet brings head up to date. Quiet events wait for this because applying many at once is far
// cheaper, and they move only the time at which a broker was last heard.
func (w *writer) applyQuiet() {
	b := &w.batch
	w.head = projections.Apply(w.head, b.events[len(b.events)-b.unapplied:]...)
	b.unapplied = 0
}

func (w *writer) checkpoint() checkpoint {
	w.applyQuiet()
	b := &w.batch
	return checkpoint{head: w.head, events: len(b.events), changes: len(b.changes), answers: len(b.answers)}
}

// rollback undoes what came after a checkpoint. It is for admin writes, which touch no lease.
func (w *writer) rollback(mark checkpoint) {
	b := &w.batch
	w.head = mark.head
	b.events = b.events[:mark.events]
	b.changes = b.changes[:mark.changes]
	b.answers = b.answers[:mark.answers]
}

// flush makes the batch durable, then visible, then answered. If the disk fails, broker traffic goes
// ahead unrecorded and admin writes are undone.
func (w *writer) flush() {
	b := &w.batch
	mark := w.checkpoint()
	for _, req := range b.admin {
		w.handle(req)
	}
	if err := w.recorder.commit(b.events, mark.events, w.head, b.oldestCall); err != nil {
		w.rollback(mark)
		for _, req := range b.admin {
			w.decide(req.Caller, projections.Refuse{Code: req.Code, Reason: err.Error()})
			w.addAnswer(req, Result{Err: err})
		}
		w.recorder.hold(b.events[mark.events:])
	}

	w.registry.visible.Store(w.head)
	if w.onVisible != nil && len(b.changes) > 0 {
		w.onVisible(b.changes, w.head)
	}
	w.sendAnswers()
	for _, c := range b.changes {
		w.onChange(c)
	}
	for _, conn := range b.hangups {
		conn.hangup()
	}
	*b = batch{
		events:     emptied(b.events),
		changes:    emptied(b.changes),
		answers:    b.answers,
		oldestCall: never,
	}
}

func (w *writer) sendAnswers() {
	now := w.now()
	for _, a := range w.batch.answers {
		if a.waiter != nil {
			a.waiter.noteWait(a.sentAt, now)
		}
		a.done(a.result)
	}
	w.batch.answers = emptied(w.batch.answers)
}

// emptied keeps a slice's memory but not what it pointed to.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
