// Package transport carries remoting frames over TCP, with TLS and the PROXY protocol on the same port,
// and keeps any one caller from taking the memory or the time that the others need.
//
// Each connection has one goroutine, which reads, handles and answers. An idle one holds no buffer. All
// time limits are judged by one watchdog, so serving a request sets no timer and reads no clock.
package transport

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// Defaults for Config.
const (
	DefaultMaxConnections = 16384
	DefaultIdleTimeout    = 120 * time.Second
	DefaultFrameTimeout   = 30 * time.Second
)

// The limits that have no setting.
const (
	smallFrame = 4 << 10 // a frame up to this size never waits for memory

	// Larger frames share the room for one of the largest size, plus this much.
	strangersExtra = 8 << 20
	brokersExtra   = 32 << 20

	flushAt        = 64 << 10 // replies gathered on a connection before it must take them
	maxUnread      = 16 << 20 // replies that all connections together have yet to take
	maxPending     = 256      // writes that wait for their answer on one connection
	maxPendingCost = 16 << 20 // what those hold, on all connections
	maxHandshakes  = 128
	builtInTLSCost = 8 // connections that one counts as if it uses TLS although no certificate was set

	// While others wait for memory, its holder must deliver each part of its frame within a grace period.
	frameParts     = 8
	strangersGrace = time.Second
	brokersGrace   = 5 * time.Second
	handshakeGrace = 2 * time.Second

	waitedExcuse = 5 * time.Second // see Config.CallersWaited
)

// Config is how a Listener behaves. The zero value has the defaults.
type Config struct {
	TLS            TLSConfig
	TrustedProxies []string // networks whose PROXY headers are believed; anyone else's are skipped

	MaxFrame       int           // 0: remoting.DefaultMaxFrame
	MaxConnections int           // 0: DefaultMaxConnections. Lowered to fit the limit on open files
	FilesLent      int           // how many of the port's share of open files another part uses
	IdleTimeout    time.Duration // 0: DefaultIdleTimeout
	FrameTimeout   time.Duration // to finish a frame or a handshake, or to take a reply; 0: DefaultFrameTimeout

	// CallersWaited says that a socket was open while no node ran. A Java broker hangs up on a server that does
	// not answer, so for the first seconds every close counts as ours, and removes no broker.
	CallersWaited bool

	Now    func() time.Duration // the clock of the time limits; nil: the monotonic one
	Logger *slog.Logger         // nil: log nothing

	// Benchmarks set these, to show what Listener.yield and Conn.unpolled are worth.
	neverYield, alwaysPoll bool
}

func (c Config) withDefaults() (Config, error) {
	c.MaxFrame = cmp.Or(c.MaxFrame, remoting.DefaultMaxFrame)
	c.MaxConnections = cmp.Or(c.MaxConnections, DefaultMaxConnections)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, DefaultIdleTimeout)
	c.FrameTimeout = cmp.Or(c.FrameTimeout, DefaultFrameTimeout)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Now == nil {
		start := time.Now()
		c.Now = func() time.Duration { return time.Since(start) }
	}
	switch {
	case c.MaxFrame < 1<<10 || c.MaxFrame > 1<<30:
		return c, fmt.Errorf("--max-frame is %d bytes: give a size from 1KiB to 1GiB", c.MaxFrame)
	case c.MaxConnections < 0:
		return c, fmt.Errorf("--max-connections is %d: give a positive number", c.MaxConnections)
	case c.IdleTimeout < 0 || c.FrameTimeout < 0:
		return c, fmt.Errorf("the idle timeout (%s) and the frame timeout (%s) must be positive",
			c.IdleTimeout, c.FrameTimeout)
	}
	return c, nil
}

// Session handles one connection's requests. It is made when the first arrives, and its methods
// run on the connection's goroutine.
type Session interface {
	// Handle must not wait for long. The request, its list of fields and its body are reused or unmapped
	// when it returns; its strings may be kept.
	Handle(req *remoting.Frame)
	// Replied says that the caller has sent a reply, as it does to what Conn.Send sends.
	Replied()
	// Paused says that we have stopped reading, for memory, for a turn or for earlier answers. waiting is the
	// request that has to wait, perhaps without its body, or nil. resume is called when the wait ends.
	Paused(waiting *remoting.Frame) (resume func())
	// Closed comes last. byUs says that this side closed the connection, so the peer may be alive. Closed is
	// left out when the Listener itself closes.
	Closed(reason event.CloseReason, byUs bool)
}
