package registry

import (
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	// Java callers give up after 3 s, and we must answer before they do. So a commit has stalled when a
	// broker has waited this long, behind earlier commits too.
	stallAfter = 2 * time.Second
	// A commit always gets this long, or a crowd of requests would make a healthy disk look stalled.
	minCommitTime = 500 * time.Millisecond

	retryEvery = time.Second
)

var errStalled = errors.New("commits are so slow that a write waited for over " + stallAfter.String())

// Outage says since when, and why, events are applied without being recorded.
type Outage struct {
	Since time.Time
	Cause error
}

func (o *Outage) Error() string { return "the disk is not taking writes: " + o.Cause.Error() }

func (o *Outage) Unwrap() error { return o.Cause }

// recorder stands between the writer and a disk that may fail or hang. A NameServer with frozen routes
// is worse than one that is down, so routing goes on and the event log catches up when it can.
//
// An outage runs like this:
//
//  1. A commit fails or stalls. The writer stops waiting for the disk, and its events go to the backlog.
//  2. An attempt runs beside the writer: the stalled commit, or a retry with the backlog. If the attempt
//     fails, its events go back to the front of the backlog, and a retry follows a second later.
//  3. When an attempt succeeds, the writer waits for one more, with the events that came meanwhile.
//     Without that wait the event log would never catch up under steady traffic.
type recorder struct {
	store    Store
	clock    Clock
	log      *slog.Logger
	onCommit func(time.Duration)
	outage   *atomic.Pointer[Outage] // nil exactly in stateRecording

	state      recorderState
	backlog    backlog
	inFlight   *attempt      // in stateAttempting
	retryAt    time.Duration // in stateBackingOff
	lastCommit time.Duration // how long the writer waited for the last batch

	// A disk that is only slow starts an outage every few seconds, and the process log takes only a few.
	logLimit *rate.Limiter
	logged   bool // the process log has heard of this outage
}

type recorderState int

const (
	// stateRecording is the healthy state. The writer waits for the commit of each batch.
	stateRecording recorderState = iota
	// stateAttempting is an outage with an attempt in flight. Its result goes to finish.
	stateAttempting
	// stateBackingOff is an outage after a failed attempt. retry starts the next.
	stateBackingOff
)

// attempt is a commit that runs beside the writer.
type attempt struct {
	done    chan error
	covers  backlog // to put back if it fails
	refused bool    // it also holds admin writes that were since refused
}

func newRecorder(cfg Config, outage *atomic.Pointer[Outage]) *recorder {
	return &recorder{
		store:    cfg.Store,
		clock:    cfg.Clock,
		log:      cfg.Logger,
		onCommit: cfg.OnCommit,
		outage:   outage,
		logLimit: rate.NewLimiter(rate.Every(time.Minute), 3),
	}
}

func (r *recorder) now() time.Duration {
	now, _ := r.clock.Read()
	return now
}

// commit records a batch, or returns the outage. In that case it holds the first keep events for later.
// oldestCall is since when a broker has been waiting for the batch.
func (r *recorder) commit(events []event.Event, keep int, head *projections.State, oldestCall time.Duration) error {
	if r.state != stateRecording {
		r.hold(events[:keep])
		return r.outage.Load()
	}
	if len(events) == 0 {
		return nil
	}

	start := r.now()
	a := r.launch(slices.Clone(events), head)
	err := r.await(a, max(min(oldestCall, start)+stallAfter, start+minCommitTime))
	r.lastCommit = r.now() - start
	if err == nil {
		return nil
	}

	a.covers.add(events[:keep]...)
	a.refused = keep < len(events)
	r.fail(a, err)
	return r.outage.Load()
}

// hold keeps events until the outage ends.
func (r *recorder) hold(events []event.Event) { r.backlog.add(events...) }

func (r *recorder) launch(events []event.Event, head *projections.State) *attempt {
	done := make(chan error, 1)
	go func() {
		start := time.Now()
		err := r.store.Append(events, head)
		if err == nil {
			r.onCommit(time.Since(start))
		}
		done <- err
	}()
	return &attempt{done: done}
}

// await returns an attempt's result, or errStalled at the deadline. The process's own pauses do not count.
func (r *recorder) await(a *attempt, deadline time.Duration) error {
	for now := r.now(); now < deadline || len(a.done) > 0; now = r.now() {
		select {
		case err := <-a.done:
			return err
		case <-time.After(deadline - now):
		}
	}
	return errStalled
}

// fail starts an outage or goes on with it, after an attempt that has failed or stalled.
func (r *recorder) fail(a *attempt, cause error) {
	outage := &Outage{Since: time.Now(), Cause: cause}
	if old := r.outage.Load(); old != nil {
		outage.Since = old.Since
	}
	r.outage.Store(outage)
	r.logOutage()

	if errors.Is(cause, errStalled) {
		r.state = stateAttempting
		r.inFlight = a
		return
	}
	a.covers.join(r.backlog)
	r.backlog = a.covers
	r.state = stateBackingOff
	r.inFlight = nil
	r.retryAt = r.now() + retryEvery
}

func (r *recorder) logOutage() {
	if !r.logged && r.logLimit.Allow() {
		r.logged = true
		r.log.Error("not recording: routes still follow the brokers, admin writes are refused",
			"cause", r.outage.Load().Cause)
	}
}

func (r *recorder) endOutage() {
	outage := r.outage.Swap(nil)
	if r.logged {
		r.log.Info("recording again", "after", time.Since(outage.Since).Round(time.Millisecond))
	}
	r.state = stateRecording
	r.inFlight = nil
	r.logged = false
}

// result returns the channel of the attempt in flight, or nil.
func (r *recorder) result() <-chan error {
	if r.state != stateAttempting {
		return nil
	}
	return r.inFlight.done
}

// finish takes the result of the attempt in flight.
func (r *recorder) finish(err error, head *projections.State) {
	if err != nil {
		r.fail(r.inFlight, err)
		return
	}

	r.backlog.diverged = r.inFlight.refused
	if last := r.launchBacklog(head); last != nil {
		if err := r.await(last, r.now()+stallAfter); err != nil {
			r.fail(last, err)
			return
		}
	}
	r.endOutage()
}

// launchBacklog starts an attempt to record the backlog. It returns nil if there is nothing to record.
func (r *recorder) launchBacklog(head *projections.State) *attempt {
	events := r.backlog.closing(head, r.outage.Load().Cause)
	if len(events) == 0 {
		return nil
	}
	a := r.launch(events, head)
	a.covers = r.backlog
	r.backlog = backlog{}
	return a
}

// nextRetry returns when the writer must call retry.
func (r *recorder) nextRetry() time.Duration {
	if r.state != stateBackingOff {
		return never
	}
	return r.retryAt
}

// retry starts another attempt, if it is time.
func (r *recorder) retry(head *projections.State) {
	if r.state == stateRecording {
		return
	}
	r.logOutage()
	if r.now() < r.nextRetry() {
		return
	}

	r.inFlight = r.launchBacklog(head)
	if r.inFlight == nil {
		r.endOutage() // nothing is owed to the event log, and the next commit will test the disk
		return
	}
	r.state = stateAttempting
}

// drain makes a last try to end an outage.
func (r *recorder) drain(head *projections.State) {
	r.retryAt = 0
	r.retry(head)
	if r.state != stateAttempting {
		return
	}
	if err := r.await(r.inFlight, r.now()+stallAfter); !errors.Is(err, errStalled) {
		r.finish(err, head)
	}
}
