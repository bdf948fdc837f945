package transport

import (
	"net"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// shutDown begins a Shutdown, and returns once that has read the clock. Its channel gives the result.
func (f *fixture) shutDown() <-chan int {
	f.hurrying.Store(true)
	cut := make(chan int, 1)
	go func() { cut <- f.Shutdown() }()
	f.eventually("the shutdown has begun", func() bool { return !f.hurrying.Load() })
	return cut
}

func TestAShutdownAnswersTheCallsInFlight(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	idle := f.dial()
	idle.call(echo)
	writer := f.dial()
	writer.write(request(hold, 0))
	answer := <-f.held
	slow := f.dial()
	frame := request(echo, 100)
	slow.write(frame[:20])
	f.await(1, "in a frame", func(c *Conn) bool { return c.frame.waiting() })
	newcomer := f.dial()
	f.await(4, "accepted", func(c *Conn) bool { return c.idle.waiting() })

	cut := f.shutDown()
	if conn, err := net.Dial("tcp", f.Addr().String()); err == nil {
		t.Errorf("it still accepts: %v", conn.Close())
	}
	f.pass(quietGap)
	idle.wantEnd()
	f.await(3, "open", func(*Conn) bool { return true })
	newcomer.call(echo)
	f.await(3, "waiting", func(c *Conn) bool { return c.idle.waiting() })

	f.pass(settleTime)
	newcomer.wantEnd()
	slow.write(frame[20:])
	equal(t, slow.read().Code, remoting.Success)
	f.await(0, "handling", func(c *Conn) bool { return !c.idle.waiting() })
	answer()
	equal(t, writer.read().Code, remoting.Success)
	f.await(0, "writing", func(c *Conn) bool { return c.write.waiting() })
	f.pass(2 * quietGap)
	writer.wantEnd()
	slow.wantEnd()
	_ = slow.Close()
	equal(t, <-cut, 0)
}

func TestAShutdownEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	stuck := f.dial()
	stuck.write(request(echo, 100)[:20])
	f.await(1, "in a frame", func(c *Conn) bool { return c.frame.waiting() })
	cut := f.shutDown()
	f.pass(shutdownLimit)
	equal(t, <-cut, 1)
	stuck.wantEnd()
}

func TestACallerThatWaitedForTheStartIsNotBlamedForItsClose(t *testing.T) {
	t.Parallel()
	f := start(t, Config{CallersWaited: true})
	for _, byUs := range []bool{true, false} {
		caller := f.dial()
		caller.call(echo)
		_ = caller.Close()
		f.wantClosed(event.ReasonClosed)
		equal(t, f.closedByUs.Load(), byUs)
		f.pass(waitedExcuse + time.Second)
	}
}
