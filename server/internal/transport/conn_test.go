package transport

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

func TestFramesSurviveAnyCutting(t *testing.T) {
	f := start(t, Config{})
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for _, secure := range []bool{false, true} {
		p := f.dial()
		if secure {
			p.Conn = tls.Client(p.Conn, &tls.Config{InsecureSkipVerify: true})
		}
		var stream []byte
		var want []string
		for i := range 400 {
			size := []int{0, 0, 100, smallFrame - 110, smallFrame - 40, 70_000}[random.IntN(6)] + random.IntN(30)
			if i%150 == 149 {
				size = maxKeptRegion + i
			}
			req := remoting.Frame{Code: echo, Binary: random.IntN(2) == 0, Flag: []int32{0, 0, 0, 1, 2}[random.IntN(5)], Body: make([]byte, size)}
			must(source.Read(req.Body))
			if stream = req.Append(stream); req.Flag == 0 {
				want = append(want, checksum(req.Body))
			}
		}
		got := make(chan []string)
		go func() {
			var sums []string
			for reply, err := remoting.ReadFrame(p, 1<<20); err == nil; reply, err = remoting.ReadFrame(p, 1<<20) {
				sums = append(sums, reply.Remark)
			}
			got <- sums
		}()
		for len(stream) > 0 {
			n := min(len(stream), 1+random.IntN(1<<random.IntN(17)))
			p.write(stream[:n])
			stream = stream[n:]
		}
		_ = p.Conn.(interface{ CloseWrite() error }).CloseWrite()
		equal(t, slices.Equal(<-got, want), true)
		f.wantClosed(event.ReasonClosed)
	}
}

func TestCloseReasons(t *testing.T) {
	f := start(t, Config{})
	for _, test := range []struct {
		end  func(peer)
		want event.CloseReason
		byUs bool
	}{
		{func(p peer) { _ = p.Close() }, event.ReasonClosed, false},
		{func(p peer) { p.call(hangUp); p.wantEnd() }, event.ReasonClosed, true},
		{peer.reset, event.ReasonError, false},
		{func(p peer) { p.write([]byte{0, 0}); _ = p.Close() }, event.ReasonError, false},
		{func(p peer) { p.write(request(crash, 0)); p.wantEnd() }, event.ReasonError, true},
		{func(p peer) { p.write(make([]byte, 4)); p.wantEnd() }, event.ReasonError, true},
	} {
		p := f.dial()
		p.call(echo)
		test.end(p)
		f.wantClosed(test.want)
		equal(t, f.closedByUs.Load(), test.byUs)
	}
	f.wantLog("cause=panic", "on purpose")
}

func TestIdleConnectionClosesOnTime(t *testing.T) {
	f := start(t, Config{})
	silent, talking := f.dial(), f.dial()
	silent.call(echo)
	for _, step := range []time.Duration{DefaultIdleTimeout - time.Second, time.Second} {
		equal(t, len(f.closes), 0)
		talking.call(echo)
		f.await(2, "both to be idle", func(c *Conn) bool { return c.idle.waiting() && !c.aborted.Load() })
		f.pass(step)
	}
	silent.wantEnd()
	f.wantClosed(event.ReasonIdle)
	equal(t, f.closedByUs.Load(), true)
	talking.call(echo)
	equal(t, f.logged(), "")
}

func TestShutdownReportsNoClose(t *testing.T) {
	f := start(t, Config{})
	p := f.dial()
	p.call(trust)
	p.write(request(hold, 1))
	f.eventually("the request", func() bool { return len(f.held) == 1 })
	equal(t, f.Close(), nil)
	p.wantEnd()
	equal(t, len(f.closes), 0)
}

func TestHalfClosedCallerGetsItsDeferredReplies(t *testing.T) {
	f := start(t, Config{})
	p := f.dial()
	p.write(slices.Concat(request(hold, 1), request(echo, 2), request(hold, 3)))
	_ = p.tcp().CloseWrite()
	equal(t, p.read().Opaque, 2)
	f.wantClosed(event.ReasonClosed)
	first, second := <-f.held, <-f.held
	second()
	equal(t, p.read().Opaque, 3)
	first()
	equal(t, p.read().Opaque, 1)
	p.wantEnd()
}

func TestRequestsOutliveAFailedWrite(t *testing.T) {
	f := start(t, Config{})
	p := f.dial()
	// The first part stops the reading, so that the rest is still in the socket when writes start to fail.
	p.write(slices.Concat(bytes.Repeat(request(hold, 0), maxPending), bytes.Repeat(request(echo, 0), 100)))
	f.eventually("the first part", func() bool { return len(f.held) == maxPending })
	p.reset()
	for range maxPending {
		(<-f.held)()
	}
	f.eventually("the close", func() bool { return len(f.closes) == 1 })
	equal(t, f.handled.Load(), maxPending+100)
}

// A busy client's connection does not look for a close after each request.
func TestCloseRightBehindARequestIsSeen(t *testing.T) {
	f := start(t, Config{})
	const callers = 50
	for range callers {
		p := f.dial()
		p.call(echo)
		p.write(request(echo, 0))
		_ = p.tcp().CloseWrite()
	}
	f.eventually("every close", func() bool { return len(f.closes) == callers })
}

// BenchmarkRoundTrip includes the caller's side, which runs in the same process.
func BenchmarkRoundTrip(b *testing.B) {
	for _, batch := range []int{1, 16} {
		b.Run(fmt.Sprint("batch=", batch), func(b *testing.B) {
			p := start(b, Config{}).dial()
			replies := bytes.Repeat(p.call(0).Append(nil), batch)
			requests := bytes.Repeat(request(0, 0), batch)
			b.ReportAllocs()
			for b.Loop() {
				must(p.Write(requests))
				must(io.ReadFull(p, replies))
			}
		})
	}
}

func BenchmarkLargeFrame(b *testing.B) {
	p := start(b, Config{}).dial()
	frame := sized(2_300_000)
	b.SetBytes(int64(len(frame)))
	b.ReportAllocs()
	for b.Loop() {
		p.write(frame)
		p.read()
	}
}
