// Package logqueue keeps a slow process log from stopping the node. The process log often lies on the
// very disk that has stalled, or behind a pipe that nobody reads.
package logqueue

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	capacity  = 1024
	closeWait = time.Second
)

// Handler passes records on from a goroutine of its own, and drops those that do not fit its queue.
type Handler struct {
	next slog.Handler
	*queue
}

type queue struct {
	lines         chan line
	dropped       atomic.Int64
	closing, done chan struct{}
}

type line struct {
	to     slog.Handler
	record slog.Record
}

// New starts a Handler.
func New(next slog.Handler) Handler {
	q := &queue{
		lines:   make(chan line, capacity),
		closing: make(chan struct{}),
		done:    make(chan struct{}),
	}
	h := Handler{next: next, queue: q}
	go h.drain()
	return h
}

func (h Handler) drain() {
	defer close(h.done)
	for {
		select {
		case l := <-h.lines:
			h.write(l)
		case <-h.closing:
			for range len(h.lines) {
				h.write(<-h.lines)
			}
			return
		}
	}
}

func (h Handler) write(l line) {
	_ = l.to.Handle(context.Background(), l.record) // there is nowhere to report a failing log
	if n := h.dropped.Swap(0); n > 0 {
		slog.New(h.next).Warn("the log was too slow, and lines were dropped", "lines", n)
	}
}

// Close writes what is queued, if the process log takes it within a second.
func (h Handler) Close() {
	close(h.closing)
	select {
	case <-h.done:
	case <-time.After(closeWait):
	}
}

// Handle never waits.
func (h Handler) Handle(_ context.Context, r slog.Record) error {
	select {
	case h.lines <- line{to: h.next, record: r.Clone()}:
	default:
		h.dropped.Add(1)
	}
	return nil
}

// Enabled asks the handler behind the queue.
func (h Handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

// WithAttrs returns a Handler on the same queue.
func (h Handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return Handler{next: h.next.WithAttrs(attrs), queue: h.queue}
}

// WithGroup returns a Handler on the same queue.
func (h Handler) WithGroup(name string) slog.Handler {
	return Handler{next: h.next.WithGroup(name), queue: h.queue}
}
