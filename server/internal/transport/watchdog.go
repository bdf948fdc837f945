package transport

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/server/wait"
)

// waitTimer times one kind of wait for the peer. The connection only counts when a wait begins and ends, and
// the watchdog notes when it first saw each count, so a limit is never judged early.
type waitTimer struct {
	counter atomic.Uint64 // odd during a wait, and new for each; one writer at a time

	seen  uint64
	since time.Duration
}

func (w *waitTimer) begin() {
	next := (w.counter.Load() | 1) + 2 // the next odd value
	w.counter.Store(next)
}

func (w *waitTimer) waiting() bool { return w.counter.Load()&1 == 1 }

func (w *waitTimer) end() {
	if count := w.counter.Load(); count&1 == 1 {
		w.counter.Store(count + 1)
	}
}

// stalled returns how long the current wait is known to have lasted.
func (w *waitTimer) stalled(now time.Duration) time.Duration {
	if count := w.counter.Load(); count != w.seen || count&1 == 0 {
		w.seen = count
		w.since = now
	}
	return now - w.since
}

var errIdle = errors.New("idle")

func (l *Listener) watchdog() {
	step := min(250*time.Millisecond, l.config.IdleTimeout/4+1, l.config.FrameTimeout/4+1)
	for {
		select {
		case <-l.closing:
			return
		case <-time.After(wait.ToBeat(step)):
			l.inspect()
		}
	}
}

// shortage says what some connection is waiting for.
type shortage struct {
	frames     bool
	handshakes bool
	replies    bool
}

func (l *Listener) inspect() {
	short := shortage{
		frames:     l.frames.contended(),
		handshakes: l.handshakes.contended(),
		replies:    l.unread.Load() > maxUnread,
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.config.Now()
	for c := range l.conns {
		if err := c.overdue(now, short); err != nil {
			c.abort(err)
		} else if c.unpolled.CompareAndSwap(true, false) {
			c.interruptRead()
		}
	}
	l.round.Add(1)
}

// overdue returns the limit that the connection has broken, if any. A busy node can use up a short grace period
// itself, so before it blames the peer it asks the socket who is waiting for whom.
func (c *Conn) overdue(now time.Duration, short shortage) error {
	idle := c.idle.stalled(now)
	frame := c.frame.stalled(now)
	part := c.part.stalled(now)
	handshake := c.handshake.stalled(now)
	write := c.write.stalled(now)

	grace := strangersGrace
	var writeGrace time.Duration
	if c.trusted.Load() {
		grace = brokersGrace
		writeGrace = brokersGrace
	}

	limit := c.l.config.FrameTimeout
	switch {
	case frame >= limit:
		return refuse(CauseFrameTime, "did not finish a frame within the time limit of %s (--frame-timeout)", limit)
	case handshake >= limit:
		return refuse(CauseTLS, "did not finish the TLS handshake within the time limit of %s (--frame-timeout)", limit)
	case write >= limit:
		return refuse(CauseUnreadReplies, "left its replies unread for the time limit of %s (--frame-timeout)", limit)
	case short.frames && part >= grace && !hasUnread(c.tcp):
		return refuse(CauseBuffered, "was slow to send a large frame while others waited at the limit of %d MiB of "+
			"buffered bytes", c.l.frames.limit>>20)
	case short.handshakes && handshake >= handshakeGrace && !hasUnread(c.tcp):
		return refuse(CauseTLS, "was slow in the TLS handshake while others waited at the limit of %d handshakes",
			maxHandshakes)
	case short.replies && write > writeGrace && hasUnsent(c.tcp):
		return refuse(CauseUnreadReplies, "left its replies unread at the limit of %d MiB of unread replies",
			maxUnread>>20)
	case idle >= c.l.config.IdleTimeout:
		return errIdle
	}
	return nil
}
