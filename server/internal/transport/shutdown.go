package transport

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"time"
)

// A Java client moves to another node without a failure if we hang up between its calls. A hang-up during
// a call fails that call. So a shutdown waits for a pause in each connection's calls.
const (
	// quietGap is a pause long enough to show that a caller's round of calls has ended.
	quietGap = 100 * time.Millisecond
	// settleTime is how long a caller has to pause, or to make the call for which it connected. It is short
	// because new callers wait meanwhile, on a socket that systemd holds.
	settleTime = 500 * time.Millisecond
	// shutdownLimit ends the wait for a request's last bytes, for its answer, and for the caller to take that.
	shutdownLimit = 2 * time.Second

	shutdownPoll = 10 * time.Millisecond
)

// How a shutdown ends a connection.
var (
	errQuiet   = fmt.Errorf("shutting down in a pause: %w", net.ErrClosed)
	errHurried = fmt.Errorf("shutting down without a pause: %w", net.ErrClosed)
)

// Shutdown stops accepting, answers the calls in flight, and closes each connection between two calls.
// After shutdownLimit it is Close. It returns how many connections it had to cut then.
func (l *Listener) Shutdown() (cut int) {
	l.closeSockets()
	start := l.config.Now()
	for {
		elapsed := l.config.Now() - start
		l.hurrying.Store(elapsed >= settleTime)
		open := l.closeQuiet()
		if open == 0 || elapsed >= shutdownLimit {
			_ = l.Close()
			return open
		}
		time.Sleep(shutdownPoll)
	}
}

// closeQuiet closes the connections that have no call in flight, and returns how many are still open.
func (l *Listener) closeQuiet() (open int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.config.Now()
	for c := range l.conns {
		if c.stopCause() == nil && c.isQuiet(now) {
			c.stop(errQuiet)
		}
	}
	return len(l.conns)
}

// isQuiet needs l.mu.
func (c *Conn) isQuiet(now time.Duration) bool {
	if c.pending.Load() > 0 || c.frame.waiting() || c.handshake.waiting() || c.write.waiting() {
		c.busyAt = now
		return false
	}
	gap := quietGap
	if !c.spoke.Load() {
		gap = settleTime
	}
	return !hasUnread(c.tcp) && c.idle.stalled(now) >= gap && now-c.busyAt >= quietGap
}

// betweenCalls ends the connection if a shutdown is in a hurry, and every request that has arrived is handled.
func (c *Conn) betweenCalls() error {
	if c.l.hurrying.Load() && !hasUnread(c.tcp) {
		return errHurried
	}
	return nil
}

// linger lets a caller that is still sending take its last replies. Closing a socket that has unread
// bytes resets the connection, and drops what was not sent yet.
func (c *Conn) linger() {
	if secure, ok := c.stream.(*tls.Conn); ok && !c.aborted.Load() {
		_ = secure.CloseWrite()
	}
	_ = c.tcp.CloseWrite()  // if the caller has gone, the read ends at once
	c.unpolled.Store(false) // or the watchdog would interrupt the read
	_ = c.tcp.SetReadDeadline(time.Now().Add(settleTime))
	if !c.aborted.Load() {
		_, _ = io.Copy(io.Discard, c.tcp) // until the caller closes too
	}
}
