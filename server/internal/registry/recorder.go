package registry

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	// Java callers give up after 3 s, and we must answer before they do.
	stallAfter = 2 * time.Second
	retryEvery = time.Second
)

var errStalled = fmt.Errorf("a commit is taking over %v", stallAfter)

// Outage says since when, and why, events are applied without being recorded.
type Outage struct {
	Since time.Time
	Cause error
}

func (o *Outage) Error() string { return "the disk is not taking writes: " + o.Cause.Error() }

func (o *Outage) Unwrap() error { return o.Cause }

// recorder stands between the writer and a disk that may fail or hang. A NameServer with frozen routes
// is worse than one that is down, so routing goes on and the log catches up when it can.
type recorder struct {
	store    Store
	clock    Clock
	log      *slog.Logger
	onCommit func(time.Duration)
	outage   *atomic.Pointer[Outage]

	backlog backlog
	flying  *attempt
	retryAt time.Duration
}

// attempt is a commit that runs beside the writer.
type attempt struct {
	done    chan error
	covers  backlog // to put back if it fails
	refused bool    // it also holds admin writes that were since refused
}

// commit records a batch, or returns the outage. In that case it holds the first keep events for later.
func (r *recorder) commit(events []event.Event, keep int, head *projections.State) error {
	if o := r.outage.Load(); o != nil {
		r.hold(events[:keep])
		return o
	}
	if len(events) == 0 {
		return nil
	}
	r.launch(slices.Clone(events), head)
	stalled, err := r.await()
	if err == nil {
		r.flying = nil
		return nil
	}
	r.flying.covers.add(events[:keep]...)
	r.flying.refused = keep < len(events)
	r.fail(stalled, err)
	return r.outage.Load()
}

func (r *recorder) hold(events []event.Event) { r.backlog.add(events...) }

func (r *recorder) launch(events []event.Event, head *projections.State) {
	done := make(chan error, 1)
	r.flying = &attempt{done: done}
	go func() {
		start := time.Now()
		err := r.store.Append(events, head)
		if err == nil {
			r.onCommit(time.Since(start))
		}
		done <- err
	}()
}

// await waits for the attempt, but not past the stall limit. The process's own pauses do not count.
func (r *recorder) await() (stalled bool, err error) {
	start, _ := r.clock.Read()
	for now := start; now < start+stallAfter; now, _ = r.clock.Read() {
		select {
		case err := <-r.flying.done:
			return false, err
		case <-time.After(start + stallAfter - now):
		}
	}
	return true, errStalled
}

func (r *recorder) fail(stalled bool, cause error) {
	o := Outage{Since: time.Now(), Cause: cause}
	if old := r.outage.Load(); old != nil {
		o.Since = old.Since
	} else {
		r.log.Error("not recording: routes still follow the brokers, admin writes are refused", "cause", cause)
	}
	r.outage.Store(&o)
	if stalled {
		return
	}
	r.flying.covers.join(r.backlog)
	r.backlog, r.flying = r.flying.covers, nil
	now, _ := r.clock.Read()
	r.retryAt = now + retryEvery
}

// pending returns the channel of the attempt in flight, or nil. Its result goes to finish.
func (r *recorder) pending() <-chan error {
	if r.flying == nil {
		return nil
	}
	return r.flying.done
}

// finish takes the result of an attempt made during an outage. After a success it records what has
// happened since, with the writer waiting, so that the log does catch up under steady traffic.
func (r *recorder) finish(err error, head *projections.State) {
	if err != nil {
		r.fail(false, err)
		return
	}
	r.backlog.diverged = r.flying.refused
	if r.catchUp(head) {
		if stalled, err := r.await(); err != nil {
			r.fail(stalled, err)
			return
		}
	}
	r.flying = nil
	r.log.Info("recording again", "after", time.Since(r.outage.Swap(nil).Since).Round(time.Millisecond))
}

// catchUp launches an attempt to record the backlog, if there is any.
func (r *recorder) catchUp(head *projections.State) bool {
	events := r.backlog.closing(head, r.outage.Load().Cause)
	if len(events) == 0 {
		return false
	}
	r.launch(events, head)
	r.flying.covers, r.backlog = r.backlog, backlog{}
	return true
}

// retryIn returns how long the writer may sleep before it calls retry.
func (r *recorder) retryIn() time.Duration {
	if r.outage.Load() == nil || r.flying != nil {
		return maxTimeout
	}
	now, _ := r.clock.Read()
	return r.retryAt - now
}

func (r *recorder) retry(head *projections.State) {
	if r.retryIn() <= 0 && !r.catchUp(head) {
		r.outage.Store(nil) // nothing is owed to the log: the next commit will test the disk
	}
}

// drain makes a last try to end an outage.
func (r *recorder) drain(head *projections.State) {
	r.retryAt = 0
	if r.retry(head); r.flying != nil {
		if stalled, err := r.await(); !stalled {
			r.finish(err, head)
		}
	}
}
