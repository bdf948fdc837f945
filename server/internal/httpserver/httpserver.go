// Package httpserver runs an HTTP port that idle or slow callers cannot fill. A liveness probe that found
// the port full would have a healthy node killed.
package httpserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// maxWaiting bounds the connections that have no request in hand.
const maxWaiting = 64

// Serve serves l until ctx ends, which also ends the requests in hand.
func Serve(ctx context.Context, l net.Listener, handler http.Handler, log *slog.Logger) {
	server := &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState:   new(lobby).track,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	stopped := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(stopped)
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // some caller is not reading
		}
	})
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		log.Error("HTTP stopped", "addr", l.Addr().String(), "error", err)
	}
	<-stopped
}

// lobby makes room for a new connection by closing the one that has waited longest.
type lobby struct {
	mu      sync.Mutex // guards waiting
	waiting []net.Conn
}

func (l *lobby) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(c net.Conn) bool { return c == conn })
	if state != http.StateNew && state != http.StateIdle {
		return
	}
	if l.waiting = append(l.waiting, conn); len(l.waiting) > maxWaiting {
		_ = l.waiting[0].Close() // it has nothing in hand
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
}
