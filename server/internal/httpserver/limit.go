package httpserver

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// How long a connection is safe from being closed for another's sake.
const (
	timeToAsk    = 50 * time.Millisecond // without a request in hand
	timeToAnswer = 2 * time.Second       // with one
)

// connLimit holds a port to a number of connections. At the limit, a new connection replaces the one that has
// been idle longest. If none is idle and most requests are slow, it replaces the one with the latest slow
// request, so that a backup or a stream outlasts a flood. Otherwise it waits.
type connLimit struct {
	limit    int
	stopping <-chan struct{}

	mu   sync.Mutex // guards open
	open map[net.Conn]connUse
}

type connUse struct {
	busy  bool // a request is in hand
	since time.Time
}

// track is the server's ConnState. For a new connection it runs in the loop that accepts, so while it
// waits, further callers stay in the kernel's queue and hold none of our open files.
func (s *connLimit) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		s.waitForRoom(conn)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.open[conn]; !known {
		return
	}
	if state == http.StateActive || state == http.StateIdle {
		s.open[conn] = connUse{busy: state == http.StateActive, since: time.Now()}
	} else {
		delete(s.open, conn)
	}
}

func (s *connLimit) waitForRoom(conn net.Conn) {
	for !s.take(conn) {
		select {
		case <-time.After(timeToAsk / 5):
		case <-s.stopping:
			return
		}
	}
}

// take admits the connection, and reports whether it could.
func (s *connLimit) take(conn net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) >= s.limit {
		victim := s.toClose()
		if victim == nil {
			return false
		}
		_ = socketOf(victim).Close() // its own goroutine sees that, and ends the request
		delete(s.open, victim)
	}
	s.open[conn] = connUse{since: time.Now()}
	return true
}

// socketOf looks beneath TLS, whose closing message would wait for a caller that is not reading.
func socketOf(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

// toClose returns the connection to close, or nil if it is too early to close any.
func (s *connLimit) toClose() net.Conn {
	var longestIdle, latestSlow net.Conn
	slow := 0
	for conn, use := range s.open {
		switch {
		case !use.busy:
			if longestIdle == nil || use.since.Before(s.open[longestIdle].since) {
				longestIdle = conn
			}
		case time.Since(use.since) >= timeToAnswer:
			slow++
			if latestSlow == nil || use.since.After(s.open[latestSlow].since) {
				latestSlow = conn
			}
		}
	}
	switch {
	case longestIdle != nil && time.Since(s.open[longestIdle].since) >= timeToAsk:
		return longestIdle
	case longestIdle == nil && slow > s.limit/2:
		return latestSlow
	}
	return nil
}
