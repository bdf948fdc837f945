//go:build unix

package lookups

import (
	"context"
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

// hang makes the next write block until thaw is called. Opening a pipe that nobody reads does that.
func (r *rig) hang() (thaw func()) {
	j := r.useJournal
	check(r.t, os.Remove(j.current.path))
	check(r.t, syscall.Mkfifo(j.current.path, 0o600))
	j.current.size = 0
	path := j.current.path
	r.save(changes)

	return func() {
		pipe, err := os.Open(path)
		check(r.t, err)
		defer pipe.Close()
		_, err = io.Copy(io.Discard, pipe)
		check(r.t, err)
		<-r.lastWrite()
		check(r.t, os.Remove(path))
	}
}

func TestAHungDiskStopsNoLookupAndNoQuestion(t *testing.T) {
	r, c := rigWithHistory(t)
	thaw := r.hang()
	r.set("orders", "new")
	for range 5 {
		r.wait(time.Minute)
		r.ask(c, "orders")
		r.save(changes)
	}

	since, reason := r.Trouble()
	equal(t, since, epoch.Add(3*time.Minute))
	equal(t, reason, errHung.Error())
	equal(t, r.polls.Load(), 1) // what lapses is still dropped
	equal(t, sketch(r.read(r, Period{})), []string{"orders 10.0.0.1 4m0s last=8m0s until=-"})
	equal(t, r.read(r, Period{From: after(time.Minute)}).Gaps[0].Reason, gapHung)

	thaw()
	r.Save()
	_, reason = r.Trouble()
	equal(t, reason, "")
	now := MillisOf(r.time())
	equal(t, sketch(r.read(r.dir(), Period{From: now, To: now})), []string{"orders 10.0.0.1 4m0s last=? until=-"})
}

func TestAHungDiskDoesNotStopAShutdown(t *testing.T) {
	t.Parallel()
	r, _ := rigWithHistory(t)
	thaw := r.hang()
	defer thaw()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r.Run(ctx)

	select {
	case <-r.lastWrite():
		t.Error("the write did not hang")
	default:
	}
}
