package transport

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// Conn is a caller's connection. Reply and Defer belong inside Session.Handle; the other methods are safe
// from any goroutine.
type Conn struct {
	l         *Listener
	id        uint64
	tcp       *net.TCPConn
	stream    net.Conn       // tcp, or TLS over it
	peer      netip.AddrPort // changes only before the first request, under l.mu
	weight    int            // guarded by l.mu
	remote    string
	claimed   netip.Addr
	certNames []string
	trusted   atomic.Bool
	spoke     atomic.Bool   // it has a session
	busyAt    time.Duration // when a shutdown last saw a call in flight; guarded by l.mu

	excusedUntil time.Duration // a close before this counts as ours

	// The connection's goroutine owns these.
	newSession  func(*Conn) Session
	session     Session
	in          input
	oneWay      bool   // the request being handled wants no reply
	hasDeferred bool   // it has used Defer
	round       uint32 // the watchdog's, at the last read

	out     output
	pending atomic.Int32  // replies that were deferred and have not come
	settled chan struct{} // signalled when pending falls to 0

	// Each times one kind of wait for the peer.
	idle      waitTimer // for a request
	frame     waitTimer // for the rest of a frame
	part      waitTimer // for the next part of a large frame
	handshake waitTimer
	write     waitTimer // for the peer to take replies

	unpolled atomic.Bool // it waits for bytes without having looked for a close

	cause   atomic.Pointer[error] // why it was stopped
	stopped chan struct{}         // closed when cause is set
	aborted atomic.Bool
}

// ID rises in the order in which connections were accepted.
func (c *Conn) ID() uint64 { return c.id }

// Remote returns the caller's host and port: as a trusted proxy gives it, or else the socket's.
func (c *Conn) Remote() string { return c.remote }

// Claimed returns the source in a PROXY header that came from no trusted proxy, or the zero Addr.
func (c *Conn) Claimed() netip.Addr { return c.claimed }

// CertNames returns the common name and the alternative names of a verified client certificate.
func (c *Conn) CertNames() []string { return c.certNames }

// Trust marks the connection as one that carries a known broker. It is never closed to make room for
// another, and may use memory that strangers may not.
func (c *Conn) Trust() { c.trusted.Store(true) }

// Close stops reading requests, and closes the connection once those that were handled are answered. It
// does not wait.
func (c *Conn) Close() { c.stop(net.ErrClosed) }

func (c *Conn) stop(cause error) {
	if c.cause.CompareAndSwap(nil, &cause) {
		close(c.stopped)
	}
	c.interruptRead()
}

// abort is stop without the answers. Only the connection's own goroutine closes the socket.
func (c *Conn) abort(cause error) {
	c.aborted.Store(true)
	c.stop(cause)
	_ = c.tcp.SetWriteDeadline(longAgo) // fails only if the socket is closed
}

var longAgo = time.Unix(1, 0)

func (c *Conn) interruptRead() { _ = c.tcp.SetReadDeadline(longAgo) }

func (c *Conn) stopCause() error {
	if cause := c.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (c *Conn) run() {
	err := c.serve()
	if errors.Is(err, io.EOF) && c.in.buffered() > 0 {
		err = io.ErrUnexpectedEOF
	}
	c.stop(err)
	c.finish(c.stopCause())
}

func (c *Conn) serve() (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = refuse(CausePanic, "a bug in routelog: %v\n%s", p, debug.Stack())
		}
	}()
	secure, err := c.open()
	switch {
	case err != nil:
		return err
	case secure:
		return c.serveStream()
	}
	return c.servePlain()
}

func (c *Conn) finish(cause error) {
	c.in.discard(c.l)
	c.frame.end()
	c.part.end()
	if r, ok := errors.AsType[*refusal](cause); ok {
		c.l.refusals.report("closed a connection", c.peer, r)
	}
	if c.session != nil && !c.l.closed() {
		c.session.Closed(closeReason(cause), closedByUs(cause) || c.l.config.Now() < c.excusedUntil)
	}
	// A caller that has only shut its sending side still gets its answers.
	if !c.aborted.Load() {
		c.awaitPending(c.l.closing)
		c.flush()
	}
	c.mute()
	if errors.Is(cause, errHurried) {
		c.linger()
	}
	if !c.aborted.Load() {
		_ = c.stream.Close() // TLS sends its closing alert
	}
	_ = c.tcp.Close()
	c.l.mu.Lock()
	defer c.l.mu.Unlock()
	c.l.leave(c)
}

func closeReason(cause error) event.CloseReason {
	switch {
	case errors.Is(cause, io.EOF), errors.Is(cause, net.ErrClosed):
		return event.ReasonClosed
	case errors.Is(cause, errIdle):
		return event.ReasonIdle
	}
	return event.ReasonError
}

func closedByUs(cause error) bool {
	_, refused := errors.AsType[*refusal](cause)
	return refused || errors.Is(cause, errIdle) || errors.Is(cause, net.ErrClosed)
}

func (c *Conn) startSession() {
	if c.session == nil {
		c.remote = c.peer.String()
		c.session = c.newSession(c)
		c.spoke.Store(true)
	}
}

// pause tells the session that we have stopped reading. waiting may be nil.
func (c *Conn) pause(waiting *remoting.Frame) (resume func()) {
	if waiting != nil {
		c.startSession()
	}
	if c.session == nil {
		return func() {}
	}
	return c.session.Paused(waiting)
}

// take waits for a share of a budget. It returns nil if the connection stops or the time limit passes.
func (c *Conn) take(b *budget, amount int) *claim {
	claim := b.ask(claimant{host: c.peer.Addr(), trusted: c.trusted.Load()}, amount)
	if claim.isGranted() {
		return claim
	}

	// Reading the header would double this goroutine's stack, and thousands of connections may wait here.
	paused := make(chan func())
	go func() { paused <- c.pause(c.in.header()) }()
	resume := <-paused
	defer resume()
	if !claim.await(c.stopped, c.l.config.FrameTimeout) {
		return nil
	}
	return claim
}

// waitFailed is the error after take has failed.
func (c *Conn) waitFailed(limit string) error {
	return refuse(CauseBuffered, "waited for %s at the limit of %s", c.l.config.FrameTimeout, limit)
}
