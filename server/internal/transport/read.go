package transport

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/routelog/routelog/server/remoting"
)

// serveStream reads and handles requests until the connection ends.
func (c *Conn) serveStream() error {
	for {
		space, err := c.space()
		if err != nil {
			return err
		}
		n, err := c.stream.Read(space)
		if n > 0 {
			if err := c.received(n); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// space returns where the next bytes go.
func (c *Conn) space() ([]byte, error) {
	if err := c.stopCause(); err != nil {
		return nil, err
	}
	c.in.ensureBuffer()
	return c.in.data[len(c.in.data):cap(c.in.data)], nil
}

// received takes n more bytes, handles each frame that is now whole, and sends the replies.
func (c *Conn) received(n int) error {
	c.idle.end()
	defer c.idle.begin()
	c.in.data = c.in.data[:len(c.in.data)+n]
	if c.in.region != nil {
		return c.receivedLarge()
	}
	full := len(c.in.data) == smallFrame
	buffer := c.in.data
	for {
		size, err := remoting.FrameSize(c.in.data, c.l.config.MaxFrame)
		if err != nil {
			return c.badPrefix(err)
		}
		if size > smallFrame && len(c.in.data) == smallFrame {
			return c.moveToRegion(size)
		}
		if size == 0 || size > len(c.in.data) {
			break
		}
		if err := c.handle(c.in.data[:size]); err != nil {
			return err
		}
		c.in.data = c.in.data[size:]
		c.pushBack()
	}
	c.in.data = append(buffer[:0], c.in.data...)

	c.flush()
	if len(c.in.data) > 0 && !c.frame.waiting() {
		c.frame.begin()
	}
	if full && !c.l.config.neverYield {
		c.l.yield()
	}
	if len(c.in.data) == 0 {
		return c.betweenCalls()
	}
	return nil
}

// yield is for a caller that never pauses. Such callers rejoin the scheduler's queue one at a time, so that
// anyone else's request waits behind one of them, however many there are.
func (l *Listener) yield() {
	l.turnstile <- struct{}{}
	runtime.Gosched()
	<-l.turnstile
}

// badPrefix is the error for bytes that do not start a frame.
func (c *Conn) badPrefix(err error) error {
	if c.session == nil {
		if misdirected := c.misdirected(c.in.data); misdirected != nil {
			return misdirected
		}
	}
	return malformed(err)
}

func malformed(err error) error {
	if _, ok := errors.AsType[*remoting.FrameSizeError](err); ok {
		return refuse(CauseFrameSize, "%v (--max-frame)", err)
	}
	return refuse(CauseMalformed, "%v", err)
}

// moveToRegion makes room for a frame that has filled the small buffer.
func (c *Conn) moveToRegion(size int) (err error) {
	c.frame.end()
	c.flush()
	in := &c.in
	in.claim = c.take(c.l.frames, regionSize(size))
	if in.claim == nil {
		return c.waitFailed(fmt.Sprintf("%d MiB of buffered bytes", c.l.frames.limit>>20))
	}
	in.region, err = c.l.regions.get(regionSize(size))
	if err != nil {
		return refuse(CauseBuffered, "no memory for a frame of %d bytes: %v", size, err)
	}
	in.data = append(in.region[:0:size], in.data...)
	c.frame.begin()
	c.part.begin()
	return nil
}

func (c *Conn) receivedLarge() error {
	in := &c.in
	if len(in.data) < cap(in.data) {
		parts := len(in.data) / (cap(in.data) / frameParts)
		if parts > in.parts {
			in.parts = parts
			c.part.begin()
		}
		return nil
	}

	c.frame.end()
	c.part.end()
	if err := c.inTurn(func() error { return c.handle(in.data) }); err != nil {
		return err
	}
	in.discard(c.l) // first, because the rest may block
	c.pushBack()
	c.flush()
	return c.betweenCalls()
}

func (c *Conn) handle(frame []byte) error {
	c.frame.end()
	// A request may have been read at the very moment when the connection looked quiet.
	if err := c.stopCause(); err != nil && !errors.Is(err, errQuiet) {
		return err
	}
	req := &c.in.small.req
	if err := req.Decode(frame); err != nil {
		return malformed(err)
	}
	if req.IsReply() {
		if c.session != nil {
			c.session.Replied()
		}
		return nil
	}
	c.startSession()
	c.oneWay = req.OneWay()
	if len(frame) <= smallFrame && heavy(req) {
		c.flush()
		return c.inTurn(func() error {
			c.session.Handle(req)
			return nil
		})
	}
	c.session.Handle(req)
	return nil
}

// heavy reports whether a request can cost much although it is small: it inflates, or it lists a whole table.
func heavy(req *remoting.Frame) bool {
	switch req.Code {
	case remoting.RegisterBroker:
		return remoting.Compressed(req.Body)
	case remoting.GetAllTopics, remoting.GetClusterTopics, remoting.GetKVList,
		remoting.GetUnitTopics, remoting.GetUnitSubTopics, remoting.GetUnitSubOnly:
		return true
	}
	return false
}

// inTurn handles a request that may turn into much memory. Such requests take turns, which bounds that
// memory and leaves processors for lookups. Brokers have a queue of their own.
func (c *Conn) inTurn(handle func() error) error {
	queue := c.l.strangerTurns
	if c.trusted.Load() {
		queue = c.l.brokerTurns
	}
	turn := c.take(queue, 1)
	if turn == nil {
		return c.waitFailed("one large request or list at a time")
	}
	defer turn.release()

	if c.l.pending.overfull() {
		resume := c.pause(c.in.header())
		c.l.pending.awaitRoom(c.stopped)
		resume()
	}
	if err := c.stopCause(); err != nil {
		return err
	}
	return handle()
}
