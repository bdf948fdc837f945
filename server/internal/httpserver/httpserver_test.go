package httpserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
)

const (
	maxConnections = 8
	request        = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
)

// port is a server whose every reply is a stream that lasts until the request ends.
type port struct {
	net.Listener
	t    *testing.T
	stop context.CancelFunc

	mu         sync.Mutex // guards the rest
	open, peak int
}

func newPort(t *testing.T) *port {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	p := &port{Listener: l, t: t, stop: stop}
	var serving sync.WaitGroup
	serving.Go(func() {
		serve(ctx, p, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			fmt.Fprint(w, "goodbye")
		}), slog.New(slog.DiscardHandler), maxConnections)
	})
	t.Cleanup(func() {
		serving.Wait()
		if p.peak != maxConnections {
			t.Errorf("%d connections were open at once, not %d", p.peak, maxConnections)
		}
	})
	return p
}

func (p *port) count(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open += change
	p.peak = max(p.peak, p.open)
}

type counted struct {
	net.Conn
	close func() error
}

func (c *counted) Close() error { return c.close() }

func (p *port) Accept() (net.Conn, error) {
	conn, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	p.count(1)
	return &counted{Conn: conn, close: sync.OnceValue(func() error {
		defer p.count(-1)
		return conn.Close()
	})}, nil
}

func (p *port) dial(text string) net.Conn {
	conn, err := net.Dial("tcp", p.Addr().String())
	if err == nil {
		_, err = io.WriteString(conn, text)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { conn.Close() })
	return conn
}

func (p *port) get() *http.Response {
	reply, err := http.ReadResponse(bufio.NewReader(p.dial(request)), nil)
	if err != nil {
		p.t.Fatal(err)
	}
	return reply
}

// wantWhole stops the server, and checks that the stream had lasted until then.
func (p *port) wantWhole(stream *http.Response) {
	p.stop()
	if body, err := io.ReadAll(stream.Body); string(body) != "goodbye" {
		p.t.Errorf("the stream ended with %q, %v", body, err)
	}
}

func TestIdleCallersMakeRoomButAStreamStays(t *testing.T) {
	p := newPort(t)
	stream, oldest := p.get(), p.dial("")
	for range 3 * maxConnections {
		p.dial("")
	}
	p.get()
	_, _ = io.WriteString(oldest, request)
	if n, _ := oldest.Read(make([]byte, 1)); n > 0 {
		t.Error("the connection that waited longest is still served")
	}
	p.wantWhole(stream)
}

func TestRequestsThatNeverEndDoNotFillThePort(t *testing.T) {
	p := newPort(t)
	oldest := p.get()
	for range maxConnections {
		p.get()
	}
	p.wantWhole(oldest)
}
