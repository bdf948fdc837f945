package snapshots

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	tidyEvery = 5 * time.Second
	// These bound the old tables that a slow disk keeps in memory.
	maxQueued   = 16
	maxUnsealed = 2 // that wait, and stand at the end of no segment
)

// keeper writes snapshots and trims the log, off the write path.
type keeper struct {
	st      *Store
	began   time.Time
	stopped time.Time // of the last event before that
	wake    chan struct{}
	ctx     context.Context
	cancel  context.CancelFunc
	once    sync.Once
	running sync.WaitGroup
	started atomic.Bool
	crowded atomic.Bool // the newest segment's snapshots outweigh a segment: it should be sealed
	thinner thinner

	mu      sync.Mutex // guards the fields below
	queue   []job
	trouble error
}

type job struct {
	Image
	sealed bool          // it stands at the end of a segment
	work   time.Duration // the pacer's total, if the pacer asked for it
}

func newKeeper(st *Store) *keeper {
	k := &keeper{st: st, began: time.Now(), stopped: st.log.Last().Time, wake: make(chan struct{}, 1)}
	k.ctx, k.cancel = context.WithCancel(context.Background())
	return k
}

// start may be called once the directory is ours and holds our log.
func (k *keeper) start() {
	k.once.Do(func() {
		k.started.Store(true)
		k.running.Go(k.run)
	})
}

func (k *keeper) run() {
	k.st.dir.snapshots().sweep()
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for {
		// A failure to write must not stop the trim that would make room.
		k.report(errors.Join(k.flush(), k.retain()))
		select {
		case <-k.ctx.Done():
			return
		case <-k.wake:
		case <-ticker.C:
		}
	}
}

func (k *keeper) nudge() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// save queues a snapshot that is not to be thinned out.
func (k *keeper) save(im Image, sealed bool) { k.enqueue(job{Image: im, sealed: sealed}) }

// enqueue queues a snapshot. When too many wait, it drops the one that will be missed least.
func (k *keeper) enqueue(j job) {
	k.mu.Lock()
	k.queue = append(k.queue, j)
	var unsealed []int
	for i := 1; i < len(k.queue); i++ { // never the first, which is being written
		if !k.queue[i].sealed {
			unsealed = append(unsealed, i)
		}
	}
	if len(k.queue) > maxQueued || len(unsealed) > maxUnsealed {
		drop := 1
		if len(unsealed) > 0 {
			drop = unsealed[0]
		}
		k.queue = slices.Delete(k.queue, drop, drop+1)
	}
	k.mu.Unlock()
	k.nudge()
}

// backlog estimates how long the queued snapshots take to write.
func (k *keeper) backlog() (cost time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, waiting := range k.queue {
		cost += snapshotCost(waiting.State)
	}
	return cost
}

// flush writes the snapshots that are queued by now. One that fails stays for the next call.
func (k *keeper) flush() error {
	k.mu.Lock()
	n := len(k.queue)
	k.mu.Unlock()
	for range n {
		k.mu.Lock()
		next := k.queue[0]
		k.mu.Unlock()
		if err := k.write(next); err != nil {
			return fmt.Errorf("cannot write a snapshot: %w", err)
		}
		k.mu.Lock()
		k.queue = slices.Delete(k.queue, 0, 1)
		k.mu.Unlock()
	}
	return nil
}

func (k *keeper) write(j job) error {
	dir := k.st.dir.snapshots()
	seq := j.Position.Seq
	if j.work == 0 {
		k.thinner.restart(k.st.log)
	}
	if seq <= k.st.start() || dir.has(seq) {
		return nil
	}
	if err := dir.plain(seq).write(k.st.log, j.Image); err != nil {
		return err
	}
	if j.work > 0 && k.st.reading.TryLock() { // a verify needs every snapshot that it has listed
		defer k.st.reading.Unlock()
		k.thinner.written(dir.plain(seq), j.Image, j.work, k.st.log)
	}
	return nil
}

// report logs trouble when it begins and when it ends.
func (k *keeper) report(err error) {
	k.mu.Lock()
	was := k.trouble
	k.trouble = err
	k.mu.Unlock()
	switch {
	case err != nil && was == nil && k.ctx.Err() == nil:
		k.st.opts.Logger.Warn("snapshots or retention are failing; will keep trying", "cause", err)
	case err == nil && was != nil:
		k.st.opts.Logger.Info("snapshots and retention work again")
	}
}

// stop ends the keeper with a snapshot of head. The log holds everything, so a failure loses nothing.
func (k *keeper) stop(head Image) {
	k.cancel()
	k.running.Wait()
	if !k.started.Load() {
		return
	}
	k.save(head, false)
	if err := k.flush(); err != nil {
		k.st.opts.Logger.Warn("the next start will replay more of the event log", "cause", err)
	}
}
