package transport

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/routelog/routelog/server/remoting"
)

// output gathers replies, so that a batch of them costs one write.
type output struct {
	writing sync.Mutex // held while a buffer is written, and taken before mu

	mu       sync.Mutex // guards the rest
	buffer   *[]byte    // nil if nothing is gathered; its capacity counts in Listener.unread
	flushing bool       // a goroutine is on its way to flush
	muted    bool       // the peer takes no more
	gathered atomic.Int64
}

// usualHeader is room enough for most replies' headers. A longer header makes its buffer grow.
const usualHeader = 256

// Reply answers the request being handled, unless that is one-way. The frame is copied, and is sent when
// no more requests are at hand.
func (c *Conn) Reply(f *remoting.Frame) {
	if !c.oneWay {
		c.gather(f)
	}
}

// Send sends a request of our own to the caller. It may be called from any goroutine, and never blocks.
func (c *Conn) Send(f *remoting.Frame) {
	c.gather(f)
	c.flushSoon()
}

// Defer is for a request that is answered later. The function that it returns must be called once, from
// any goroutine, with the reply or nil; it never blocks. Until then the request counts as cost bytes, and
// a connection that has too many such requests is not read from.
func (c *Conn) Defer(cost int) func(*remoting.Frame) {
	oneWay := c.oneWay
	c.hasDeferred = true
	c.pending.Add(1)
	c.l.pending.add(int64(cost))
	return func(f *remoting.Frame) {
		if f != nil && !oneWay {
			c.gather(f)
			c.flushSoon()
		}
		c.l.pending.remove(int64(cost))
		if c.pending.Add(-1) == 0 {
			select {
			case c.settled <- struct{}{}:
			default:
			}
		}
	}
}

// pushBack keeps the next request waiting while the connection has too much under way.
func (c *Conn) pushBack() {
	if c.out.gathered.Load() >= flushAt || c.l.unread.Load() > maxUnread {
		c.flush()
	}
	pending := c.pending.Load()
	if pending >= maxPending || pending > 0 && c.l.pending.full() {
		c.flush()
		resume := c.pause(nil)
		c.awaitPending(c.stopped)
		resume()
	}
}

func (c *Conn) awaitPending(stop <-chan struct{}) {
	for c.pending.Load() > 0 {
		select {
		case <-c.settled:
		case <-stop:
			return
		}
	}
}

func (c *Conn) gather(f *remoting.Frame) {
	if c.l.unread.Load() > maxUnread {
		f = c.limitReply(f)
	}
	out := &c.out
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.muted {
		return
	}
	c.makeRoom(usualHeader + len(f.Body))
	counted := cap(*out.buffer)
	*out.buffer = f.Append(*out.buffer)
	out.gathered.Store(int64(len(*out.buffer)))
	if grown := cap(*out.buffer) - counted; grown > 0 {
		c.l.unread.Add(int64(grown))
	}
}

// makeRoom makes sure that size more bytes can be gathered. The caller holds out.mu.
func (c *Conn) makeRoom(size int) {
	old := c.out.buffer
	var gathered []byte
	if old != nil {
		gathered = *old
	}
	if cap(gathered)-len(gathered) >= size {
		return
	}

	// A second reply means that the caller pipelines, so more will follow.
	buffer := getBuffer(max(len(gathered)+size, 4*min(len(gathered), flushAt/4)))
	*buffer = append(*buffer, gathered...)
	c.l.unread.Add(int64(cap(*buffer)))
	c.out.buffer = buffer
	c.recycle(old)
}

// limitReply is for when too many replies are unread. It lets a reply through if it is small, or if the socket
// should take it at once, and otherwise gives a refusal to send in its place. Sockets that look empty can
// block all the same, so that allowance ends at twice the limit.
func (c *Conn) limitReply(f *remoting.Frame) *remoting.Frame {
	size := len(f.Body)
	for _, field := range f.Fields {
		size += len(field.Value)
	}
	if size <= smallFrame {
		return f
	}
	if size <= flushAt && c.l.unread.Load() <= 2*maxUnread && !hasUnsent(c.tcp) {
		return f
	}

	busy := f.Reply(remoting.Busy)
	busy.Remark = fmt.Sprintf("a reply of %d bytes does not fit the limit of %d MiB of unread replies; try again",
		size, maxUnread>>20)
	c.l.refusals.report("refused to send a reply", c.peer, refuse(CauseUnreadReplies, "%s", busy.Remark))
	return &busy
}

func (c *Conn) flushSoon() {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	if !c.out.flushing && c.out.buffer != nil {
		c.out.flushing = true
		go c.flush()
	}
}

// flush writes what was gathered. If that fails the connection is still read to its end, because a broker
// that has gone may have sent its last requests first.
func (c *Conn) flush() {
	if c.out.gathered.Load() == 0 {
		return
	}
	c.out.writing.Lock()
	defer c.out.writing.Unlock()
	buffer := c.detach(false)
	if buffer == nil {
		return
	}
	defer c.recycle(buffer)
	defer c.write.end()
	for rest := *buffer; len(rest) > 0; {
		c.write.begin() // in pieces, so that a reader that makes progress is not taken for a stalled one
		n, err := c.stream.Write(rest[:min(len(rest), 4*flushAt)])
		if err != nil {
			c.recycle(c.detach(true))
			return
		}
		rest = rest[n:]
	}
}

// mute waits for a write that is under way, and drops all later replies.
func (c *Conn) mute() {
	c.out.writing.Lock()
	defer c.out.writing.Unlock()
	c.recycle(c.detach(true))
}

func (c *Conn) detach(mute bool) *[]byte {
	out := &c.out
	out.mu.Lock()
	defer out.mu.Unlock()
	buffer := out.buffer
	out.buffer = nil
	out.flushing = false
	out.muted = out.muted || mute
	out.gathered.Store(0)
	return buffer
}

func (c *Conn) recycle(buffer *[]byte) {
	if buffer == nil {
		return
	}
	c.l.unread.Add(-int64(cap(*buffer)))
	putBuffer(buffer)
}
