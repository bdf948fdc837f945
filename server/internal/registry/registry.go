// Package registry is the one writer of the tables.
//
// It folds a batch of queued commands over a private head, commits their events once, publishes the
// new State and only then answers. It also keeps what is not state and starts fresh with the process:
// leases, which connection each broker is bound to, and sweep windows.
package registry

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/peers/loan"
	"github.com/routelog/routelog/server/internal/probe"
)

// Store is where events become durable.
type Store interface {
	// Append commits events, which lead to the tables after. It may fail, or hang.
	Append(events []event.Event, after *projections.State) error
}

// Clock measures leases and windows. It skips the process's own pauses.
type Clock interface {
	Read() (now time.Duration, justWoke bool)
	TakePause() *event.NodePaused
}

// never is later than any reading of a Clock.
const never time.Duration = math.MaxInt64

// Config configures a Registry. Every field is required, unless it says otherwise.
type Config struct {
	Store         Store
	State         *projections.State // as recovered
	Clock         Clock
	Logger        *slog.Logger
	BrokerTimeout time.Duration // for brokers that ask for none
	ScanInterval  time.Duration
	SweepAfter    time.Duration
	// Probe asks a broker once whether it lives, and returns by the end of the context.
	Probe    func(context.Context, event.Live) probe.Liveness
	OnChange func(Change) // runs in the writer: it must not block
	// OnVisible runs in the writer too, once for each batch that has changes. It may be nil.
	OnVisible func(changes []Change, after *projections.State)
	OnCommit  func(time.Duration) // how long a successful commit took
}

// Request is a command and who sent it.
type Request struct {
	Command projections.Command
	Caller  event.Caller
	Conn    *Conn // nil for the node's own commands
	Code    int32 // the request code, for a refusal's record
	Admin   bool  // nobody resends it, so it is refused if it cannot be recorded
	OneWay  bool  // nobody waits for the answer, so Done may come before the commit

	// These may be nil. They run in the writer, so they must not block.
	Applied func(Result) // right after the command, to prepare an answer from the tables; it must show nothing yet
	Done    func(Result) // once lookups can see the outcome

	readAt      time.Duration
	sentAt      time.Duration // readAt, less the time for which we left it unread
	behindAdmin bool          // it has waited for an admin write of its own connection

	// A notice has no Command. It goes through the queue to keep its place among the requests.
	notice notice
	sender BrokerKey
	check  *livenessCheck

	steps []loan.Step // instead of a Command
}

type notice int

const (
	pauseNotice notice = iota + 1
	resumeNotice
	answerNotice
)

// Result is the outcome of a request.
type Result struct {
	Event        event.Payload      // the first that the command gave, or nil
	State        *projections.State // the tables right after it; only for Applied, which must not keep them
	MustRegister bool               // after a heartbeat: we want this broker's whole topic table
	Err          error              // it was not applied, through no fault of its own
}

// ErrStopped answers requests that come after Close.
var ErrStopped = errors.New("the name server is shutting down")

// Registry serializes writes. Its methods may be called from any goroutine.
type Registry struct {
	clock     Clock
	visible   atomic.Pointer[projections.State]
	outage    atomic.Pointer[Outage]
	detached  atomic.Bool
	lastHeard lastHeard
	wake      chan struct{}
	done      chan struct{}

	mu     sync.Mutex // guards queue and closed
	queue  []Request
	closed bool
}

// Start starts the writer. The first command should be projections.Start, which gives recovered
// brokers their leases.
func Start(cfg Config) *Registry {
	r := &Registry{clock: cfg.Clock, wake: make(chan struct{}, 1), done: make(chan struct{})}
	r.visible.Store(cfg.State)
	r.lastHeard.held = map[event.Broker]heardBroker{}
	r.lastHeard.gone = map[event.Broker]heardBroker{}
	go newWriter(r, cfg).run()
	return r
}

// State returns the tables that lookups see. It never waits.
func (r *Registry) State() *projections.State { return r.visible.Load() }

// Outage returns why events are not being recorded, or nil if they are.
func (r *Registry) Outage() *Outage { return r.outage.Load() }

// Submit queues a request and returns at once. Requests of one connection are applied in order, and a
// lease counts from this moment, however long the commit takes.
func (r *Registry) Submit(req Request) {
	req.readAt, _ = r.clock.Read()
	r.mu.Lock()
	closed := r.closed
	if !closed {
		r.queue = append(r.queue, req)
	}
	r.mu.Unlock()

	if !closed {
		r.signal()
	} else if req.Done != nil {
		req.Done(Result{Err: ErrStopped})
	}
}

// Do submits one of the node's own commands and waits for it.
func (r *Registry) Do(ctx context.Context, c projections.Command) error {
	return r.wait(ctx, Request{Command: c})
}

func (r *Registry) wait(ctx context.Context, req Request) error {
	done := make(chan error, 1)
	req.Done = func(res Result) { done <- res.Err }
	r.Submit(req)
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pause reports that we have stopped reading a connection. Until Resume, the leases of its brokers stand
// still. So does the lease of sender, whom the waiting request names: the connection may be a new one.
func (r *Registry) Pause(conn *Conn, sender BrokerKey) {
	r.Submit(Request{Conn: conn, notice: pauseNotice, sender: sender})
}

// Resume ends a Pause.
func (r *Registry) Resume(conn *Conn) { r.Submit(Request{Conn: conn, notice: resumeNotice}) }

// Disconnect reports the end of a connection, after its last request. byUs says that the node closed it.
func (r *Registry) Disconnect(conn *Conn, caller event.Caller, reason event.CloseReason, byUs bool) {
	if r.detached.Load() {
		return
	}
	// Callers hang up on a server that does not answer, so a close just after our own pause is no death.
	_, justWoke := r.clock.Read()
	r.Submit(Request{Command: projections.Close{Reason: reason, Spare: byUs || justWoke}, Conn: conn, Caller: caller})
}

// Detach begins a shutdown: from now on neither a closed connection nor silence removes a broker.
func (r *Registry) Detach() { r.detached.Store(true) }

// Close applies what is queued, records the stop and ends the writer. It returns an error if events
// remain unrecorded. A commit that hangs is left behind.
func (r *Registry) Close() error {
	r.Detach()
	r.mu.Lock()
	if !r.closed {
		r.closed = true
		r.queue = append(r.queue, Request{Command: projections.Stop{}})
	}
	r.mu.Unlock()
	r.signal()
	<-r.done
	if o := r.Outage(); o != nil {
		return o
	}
	return nil
}

func (r *Registry) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// take swaps the queue for an empty one.
func (r *Registry) take(empty []Request) (queue []Request, closed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue = r.queue
	r.queue = empty
	return queue, r.closed
}
