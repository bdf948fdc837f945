// Package httpserver runs an HTTP port that idle or slow callers cannot fill. A liveness probe that found
// the port full would have a healthy node killed. The port keeps to its share of the open files, so that
// its callers cannot stop the recording or lock brokers out.
package httpserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/routelog/routelog/server/internal/openfiles"
)

// Serve serves l until ctx ends, which also ends the requests in hand.
func Serve(ctx context.Context, l net.Listener, handler http.Handler, log *slog.Logger) {
	serve(ctx, l, handler, log, openfiles.Current().HTTP)
}

func serve(ctx context.Context, l net.Listener, handler http.Handler, log *slog.Logger, maxConnections int) {
	// One connection is accepted before there is room for it.
	limit := &connLimit{limit: max(1, maxConnections-1), stopping: ctx.Done(), open: map[net.Conn]connUse{}}
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    10 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnState:      limit.track,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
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
