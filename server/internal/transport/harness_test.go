package transport

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

const patience = time.Minute

// What the test server does for a request.
const (
	echo     remoting.Code = iota + 1 // reply with the body's checksum, and with the caller as fields
	hold                              // defer the reply until the test gives it
	trust                             // mark the connection as a broker's
	generate                          // reply with a body of the size in the remark
	hangUp
	crash
)

// zeros is the body of every generated reply.
var zeros = make([]byte, 2*maxUnread+1)

// fixture is a Listener whose clock moves only when the test says so.
type fixture struct {
	*Listener
	t          testing.TB
	clock      atomic.Int64
	handled    atomic.Int64
	held       chan func()
	paused     atomic.Int64
	closedByUs atomic.Bool // of the last close
	closes     chan event.CloseReason

	logMu sync.Mutex
	log   bytes.Buffer
}

func start(t testing.TB, config Config) *fixture {
	f := &fixture{t: t, held: make(chan func(), 4096), closes: make(chan event.CloseReason, 4096)}
	config.Now = func() time.Duration { return time.Duration(f.clock.Load()) }
	config.Logger = slog.New(slog.NewTextHandler(f, &slog.HandlerOptions{Level: slog.LevelWarn}))
	f.Listener = must(Listen("127.0.0.1:0", config))
	f.Serve(func(c *Conn) Session { return session{f, c} })
	t.Cleanup(func() {
		_ = f.Close()
		for len(f.held) > 0 {
			(<-f.held)()
		}
		if s := f.Stats(); s.Connections != 0 || s.BufferedBytes != 0 || f.load != 0 || len(f.hosts)+len(f.frames.accounts) != 0 {
			t.Errorf("left behind: %+v, load %d, hosts %v, accounts %v", s, f.load, f.hosts, f.frames.accounts)
		}
	})
	return f
}

type session struct {
	f *fixture
	c *Conn
}

func (s session) Handle(req *remoting.Frame) {
	defer s.f.handled.Add(1)
	reply := req.Reply(remoting.Success)
	switch req.Code {
	case echo:
		reply.Remark = checksum(req.Body)
		reply.Fields = remoting.Fields{{Key: "remote", Value: s.c.Remote()}, {Key: "certs", Value: strings.Join(s.c.CertNames(), " ")}}
	case hold:
		cost, _ := strconv.Atoi(req.Remark)
		answer := s.c.Defer(cost)
		later := reply
		s.f.held <- func() { answer(&later) }
		return
	case trust:
		s.c.Trust()
	case generate:
		reply.Body = zeros[:must(strconv.Atoi(req.Remark))]
	case hangUp:
		s.c.Close()
	case crash:
		panic("on purpose")
	}
	s.c.Reply(&reply)
}

func (session) Replied() {}

func (s session) Paused(*remoting.Frame) func() {
	s.f.paused.Add(1)
	return func() { s.f.paused.Add(-1) }
}

func (s session) Closed(reason event.CloseReason, byUs bool) {
	s.f.closedByUs.Store(byUs)
	select {
	case s.f.closes <- reason:
	default:
	}
}

func checksum(body []byte) string { return strconv.Itoa(int(remoting.Checksum(body))) }

func (f *fixture) Write(p []byte) (int, error) {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	return f.log.Write(p)
}

func (f *fixture) logged() string {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	return f.log.String()
}

// wantLog waits for a line that has all the parts.
func (f *fixture) wantLog(parts ...string) {
	f.t.Helper()
	f.eventually("a log line with "+strings.Join(parts, ", "), func() bool {
		for line := range strings.Lines(f.logged()) {
			found := 0
			for _, part := range parts {
				found += min(1, strings.Count(line, part))
			}
			if found == len(parts) {
				return true
			}
		}
		return false
	})
}

func (f *fixture) eventually(what string, ok func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("waited in vain for %s; the log:\n%s", what, f.logged())
		}
	}
}

// pass lets d go by between two rounds of the watchdog.
func (f *fixture) pass(d time.Duration) {
	f.inspect()
	f.clock.Add(int64(d))
	f.inspect()
}

// await waits until n connections meet a condition.
func (f *fixture) await(n int, what string, ok func(*Conn) bool) {
	f.t.Helper()
	f.eventually(what, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		found := 0
		for c := range f.conns {
			if ok(c) {
				found++
			}
		}
		return found == n
	})
}

func (f *fixture) wantClosed(want event.CloseReason) {
	f.t.Helper()
	f.eventually("a close", func() bool { return len(f.closes) > 0 })
	equal(f.t, <-f.closes, want)
}

// peer is a test's end of a connection.
type peer struct {
	net.Conn
	t testing.TB
}

func (f *fixture) dial() peer {
	conn := must(net.Dial("tcp", f.Addr().String()))
	f.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * patience))
	return peer{conn, f.t}
}

// dialAs connects through a PROXY header, which a fixture that trusts 127.0.0.1 believes.
func (f *fixture) dialAs(host string) peer {
	p := f.dial()
	p.write([]byte("PROXY TCP4 " + host + " 127.0.0.1 1000 9876\r\n"))
	return p
}

func (p peer) tcp() *net.TCPConn { return p.Conn.(*net.TCPConn) }

func (p peer) write(b []byte) {
	p.t.Helper()
	if _, err := p.Write(b); err != nil {
		p.t.Fatal(err)
	}
}

func (p peer) read() *remoting.Frame {
	p.t.Helper()
	f, err := remoting.ReadFrame(p, 1<<30)
	if err != nil {
		p.t.Fatal(err)
	}
	return f
}

func (p peer) call(code remoting.Code) *remoting.Frame {
	p.t.Helper()
	p.write(request(code, 0))
	return p.read()
}

func (p peer) reset() {
	_ = p.tcp().SetLinger(0)
	_ = p.Close()
}

// wantEnd reads until the server has closed the connection.
func (p peer) wantEnd() {
	p.t.Helper()
	if _, err := io.Copy(io.Discard, p); errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatal("the connection stayed open")
	}
}

func request(code remoting.Code, n int) []byte {
	return (&remoting.Frame{Code: code, Remark: strconv.Itoa(n), Opaque: int32(n)}).Append(nil)
}

// sized returns an echo request of exactly size bytes.
func sized(size int) []byte {
	f := remoting.Frame{Code: echo}
	f.Body = make([]byte, size-len(f.Append(nil)))
	return f.Append(nil)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
