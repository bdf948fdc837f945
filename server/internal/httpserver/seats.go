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

// seats holds a port to a number of connections. When all seats are taken, a new connection takes that
// of the caller that has been idle longest. If nobody is idle and most requests are slow, it takes that
// of the latest slow request, so that a backup or a stream outlasts a flood. Otherwise it waits.
type seats struct {
	limit    int
	stopping <-chan struct{}

	mu    sync.Mutex // guards taken
	taken map[net.Conn]seat
}

type seat struct {
	busy  bool // a request is in hand
	since time.Time
}

// track is the server's ConnState. For a new connection it runs in the loop that accepts, so while it
// waits, further callers stay in the kernel's queue and hold none of our open files.
func (s *seats) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		s.waitForSeat(conn)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, seated := s.taken[conn]; !seated {
		return
	}
	if state == http.StateActive || state == http.StateIdle {
		s.taken[conn] = seat{busy: state == http.StateActive, since: time.Now()}
	} else {
		delete(s.taken, conn)
	}
}

func (s *seats) waitForSeat(conn net.Conn) {
	for !s.take(conn) {
		select {
		case <-time.After(timeToAsk / 5):
		case <-s.stopping:
			return
		}
	}
}

// take seats the connection, and reports whether it could.
func (s *seats) take(conn net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.taken) >= s.limit {
		leaver := s.leaver()
		if leaver == nil {
			return false
		}
		_ = socketOf(leaver).Close() // its own goroutine sees that, and ends the request
		delete(s.taken, leaver)
	}
	s.taken[conn] = seat{since: time.Now()}
	return true
}

// socketOf looks beneath TLS, whose goodbye would wait for a caller that is not reading.
func socketOf(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

// leaver returns the connection to close, or nil if it is too early to close any.
func (s *seats) leaver() net.Conn {
	var longestIdle, latestSlow net.Conn
	slow := 0
	for conn, seat := range s.taken {
		switch {
		case !seat.busy:
			if longestIdle == nil || seat.since.Before(s.taken[longestIdle].since) {
				longestIdle = conn
			}
		case time.Since(seat.since) >= timeToAnswer:
			slow++
			if latestSlow == nil || seat.since.After(s.taken[latestSlow].since) {
				latestSlow = conn
			}
		}
	}
	switch {
	case longestIdle != nil && time.Since(s.taken[longestIdle].since) >= timeToAsk:
		return longestIdle
	case longestIdle == nil && slow > s.limit/2:
		return latestSlow
	}
	return nil
}
