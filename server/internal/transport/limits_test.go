package transport

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

var behindProxy = []string{"127.0.0.1"}

func TestFrameSizeLimit(t *testing.T) {
	f := start(t, Config{MaxFrame: 10_000})
	p := f.dial()
	p.write(sized(10_000))
	equal(t, p.read().Code, remoting.Success)
	p.write(sized(10_001)[:4])
	p.wantEnd()
	f.wantLog(p.LocalAddr().String(), "10001 bytes", "--max-frame")
}

func TestTricklingDoesNotExtendTheTimeForAFrame(t *testing.T) {
	f := start(t, Config{})
	p := f.dial()
	p.call(echo)
	for _, b := range request(echo, 0)[:3] {
		p.write([]byte{b})
		f.await(1, "a frame in progress", func(c *Conn) bool { return c.frame.waiting() && !c.aborted.Load() })
		f.pass(DefaultFrameTimeout / 3)
	}
	p.wantEnd()
	f.wantLog("finish a frame", "30s")
	f.wantClosed(event.ReasonError)
}

// stallLargeFrames opens connections that each claim the largest frame and then send no more of it.
func (f *fixture) stallLargeFrames(n int) {
	start := append([]byte{0x03, 0xff, 0xff, 0xfc, 0, 0, 0, 2}, make([]byte, smallFrame)...)
	for range n {
		f.dial().write(start)
	}
	f.awaitClaims(n - 1)
	f.await(1, "a holder", func(c *Conn) bool { return c.part.waiting() })
}

func (f *fixture) awaitClaims(n int) {
	f.eventually("claims on memory", func() bool { return f.claims() == n })
}

func (f *fixture) claims() int {
	f.frames.mu.Lock()
	defer f.frames.mu.Unlock()
	return f.frames.waiting
}

func TestStalledFramesStarveNobody(t *testing.T) {
	f := start(t, Config{})
	broker := f.dial()
	broker.call(trust)
	f.stallLargeFrames(50)
	equal(t, f.Stats().BufferedBytes, remoting.DefaultMaxFrame)

	// No time passes for a lookup, a known broker's large frame, or a newcomer's of a usual size.
	f.dial().call(echo)
	broker.write(sized(20 << 20))
	broker.read()
	newcomer := f.dial()
	newcomer.write(sized(3 << 20))
	newcomer.read()

	// A newcomer that needs the holder's memory waits for it and for the oldest claim, not for all.
	go func() { _, _ = newcomer.Write(sized(20 << 20)) }()
	f.awaitClaims(50)
	for waiting := 49; waiting >= 48; waiting-- {
		f.await(1, "a holder", func(c *Conn) bool { return c.part.waiting() && !c.aborted.Load() })
		f.pass(strangersGrace)
		f.eventually("the next holder", func() bool { return f.claims() <= waiting })
	}
	newcomer.read()
	f.wantLog("cause=buffered_bytes", "limit of 96 MiB")
}

func TestSlowFrameIsLeftAloneWhileNobodyWaits(t *testing.T) {
	f := start(t, Config{})
	p, frame := f.dial(), sized(1<<20)
	p.write(frame[:10_000])
	f.await(1, "a holder", func(c *Conn) bool { return c.part.waiting() })
	f.pass(DefaultFrameTimeout - time.Second)
	p.write(frame[10_000:])
	equal(t, p.read().Code, remoting.Success)
}

func TestOurOwnDelayIsNotHeldAgainstAPeer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux is asked what a socket holds")
	}
	l := must(Listen("127.0.0.1:0", Config{}))
	defer l.Close()
	client := must(net.Dial("tcp", l.Addr().String()))
	defer client.Close()
	c := &Conn{l: l, tcp: must(l.tcp.AcceptTCP())} // with no goroutine, as if that got no processor
	defer c.tcp.Close()
	c.part.begin()
	c.write.begin()
	equal(t, c.overdue(0, shortage{}), nil)
	equal(t, c.overdue(strangersGrace, shortage{replies: true}), nil)
	equal(t, c.overdue(strangersGrace, shortage{frames: true}) != nil, true)

	must(client.Write([]byte("ab")))
	must(c.tcp.Read(make([]byte, 1)))
	equal(t, c.overdue(strangersGrace, shortage{frames: true}), nil)
}

func TestCallerThatReadsNothingIsNotReadFrom(t *testing.T) {
	f := start(t, Config{IdleTimeout: 1000 * time.Hour})
	p := f.dial()
	p.write(bytes.Repeat(request(generate, 1<<20), 200))
	f.eventually("a request", func() bool { return f.handled.Load() > 0 })
	f.eventually("the close", func() bool {
		if held := f.Stats().BufferedBytes; held > 2<<20 {
			t.Fatalf("holds %d bytes", held)
		}
		f.pass(DefaultFrameTimeout)
		return f.Stats().Connections == 0
	})
	if n := f.handled.Load(); n == 200 {
		t.Errorf("handled all %d requests", n)
	}
	f.wantLog("replies unread", "30s")
}

func TestUnreadRepliesAreBoundedInAll(t *testing.T) {
	f := start(t, Config{})
	f.dial().write(request(generate, maxUnread+1))
	f.await(1, "a write", func(c *Conn) bool { return c.write.waiting() })

	p := f.dial()
	equal(t, p.call(echo).Code, remoting.Success)
	p.write(request(generate, 1<<20))
	refused := p.read()
	equal(t, refused.Code, remoting.Busy)
	equal(t, strings.Contains(refused.Remark, "16 MiB of unread replies"), true)

	// A route's worth still goes to a caller that reads, but not for long to one that has stopped reading.
	if runtime.GOOS == "linux" {
		p.write(request(generate, 30<<10))
		equal(t, len(p.read().Body), 30<<10)
	}
	deaf := f.dial()
	deaf.write(bytes.Repeat(request(generate, 30<<10), 300))
	f.eventually("a withheld reply", func() bool { return f.Stats().Refused[CauseUnreadReplies] > 1 })
	deaf.reset()

	f.await(1, "one write", func(c *Conn) bool { return c.write.waiting() })
	f.eventually("room", func() bool { f.pass(time.Millisecond); return f.Stats().BufferedBytes == 0 })
	p.write(request(generate, 1<<20))
	equal(t, len(p.read().Body), 1<<20)
}

func TestFarPastTheLimitOnlySmallRepliesGoOut(t *testing.T) {
	f := start(t, Config{})
	f.dial().write(request(generate, 2*maxUnread+1))
	f.await(1, "a write", func(c *Conn) bool { return c.write.waiting() })
	p := f.dial()
	for size, want := range map[int]remoting.Code{smallFrame: remoting.Success, 30 << 10: remoting.Busy} {
		p.write(request(generate, size))
		equal(t, p.read().Code, want)
	}
}

func TestListsTakeTurnsAndHoldUpNoEarlierReply(t *testing.T) {
	f := start(t, Config{})
	turn := f.strangerTurns.take(netip.Addr{}, false, 1, nil, patience)
	large, list := f.dial(), f.dial()
	large.write(append(request(echo, 1), sized(1 << 20)[:smallFrame]...))
	equal(t, large.read().Opaque, 1)
	list.write(append(request(echo, 1), request(remoting.GetAllTopics, 2)...))
	equal(t, list.read().Opaque, 1)
	f.eventually("the list to wait", func() bool { return f.paused.Load() == 1 })
	turn.release()
	equal(t, list.read().Opaque, 2)
	equal(t, f.paused.Load(), 0)
}

func TestUnansweredWritesStopTheReading(t *testing.T) {
	for cost, want := range map[int]int{1: maxPending, maxPendingCost / 4: 5} {
		f := start(t, Config{})
		p := f.dial()
		p.write(bytes.Repeat(request(hold, cost), want+1))
		f.eventually("the limit", func() bool { return len(f.held) >= want && f.paused.Load() == 1 })
		f.dial().call(echo)
		equal(t, len(f.held), want)
		for range want + 1 {
			(<-f.held)()
			p.read()
		}
	}
}

func TestLargeRequestsWaitWhileUnansweredWritesHoldTooMuch(t *testing.T) {
	f := start(t, Config{})
	f.dial().write(request(hold, overfullCost+1))
	f.eventually("the writer to wait", func() bool { return f.paused.Load() == 1 })
	p := f.dial()
	p.write(sized(2 * smallFrame))
	f.eventually("the large request to wait", func() bool { return f.paused.Load() == 2 })
	(<-f.held)()
	equal(t, p.read().Code, remoting.Success)
}

func TestConnectionLimitFallsOnTheGreediestHost(t *testing.T) {
	f := start(t, Config{MaxConnections: 6, TrustedProxies: behindProxy})
	broker, client := f.dialAs("127.0.0.2"), f.dialAs("127.0.0.3")
	broker.call(trust)
	client.call(echo)
	for range 20 {
		f.pass(time.Second)
		f.dialAs("127.0.0.2").call(echo)
	}
	equal(t, f.Stats().Connections, 6)
	broker.call(echo)
	client.call(echo)
	f.wantLog("127.0.0.2", "6 connections", "--max-connections")
}

func TestBrokersAreNeverClosedForRoom(t *testing.T) {
	f := start(t, Config{MaxConnections: 1})
	broker := f.dial()
	broker.call(trust)
	f.dial().wantEnd()
	broker.call(echo)
}

func TestTLSWithoutACertificateCountsForMore(t *testing.T) {
	f := start(t, Config{MaxConnections: 2 * builtInTLSCost})
	for range 4 {
		peer{tls.Client(f.dial(), &tls.Config{InsecureSkipVerify: true}), t}.call(echo)
	}
	equal(t, f.Stats().Connections, 2)
}

func TestStalledHandshakesMakeWay(t *testing.T) {
	f := start(t, Config{})
	for range maxHandshakes {
		f.dial().write([]byte{startsTLS})
	}
	f.await(maxHandshakes, "handshakes", func(c *Conn) bool { return c.handshake.waiting() })
	conn := tls.Client(f.dial(), &tls.Config{InsecureSkipVerify: true})
	done := make(chan error)
	go func() { done <- conn.Handshake() }()
	f.eventually("a waiting handshake", f.handshakes.contended)
	f.pass(handshakeGrace)
	equal(t, <-done, nil)
	f.wantLog("128 handshakes")
}

func TestRepeatedRefusalsAreCountedNotLogged(t *testing.T) {
	f := start(t, Config{TrustedProxies: behindProxy})
	garble := func(host string) {
		p := f.dialAs(host)
		p.write(make([]byte, 4))
		p.wantEnd()
	}
	began := time.Now()
	for range 100 {
		garble("127.0.0.2")
	}
	equal(t, strings.Count(f.logged(), "\n"), 3+int(time.Since(began)/time.Minute))
	for i := range 200 {
		garble(fmt.Sprint("127.0.1.", i))
	}
	if n := strings.Count(f.logged(), "\n"); n > 31+int(time.Since(began)/time.Second) {
		t.Errorf("logged %d lines", n)
	}
	equal(t, f.Stats().Refused[CauseMalformed], 300)
}
