package transport

import (
	"context"
	"errors"
	"net"
	"time"
)

// Bind opens a socket for ServeOn. Callers queue on it until then.
func Bind(addr string) (*net.TCPListener, error) {
	var listen net.ListenConfig
	listen.SetMultipathTCP(false) // no RocketMQ caller uses it, and it ignores limitUnsent
	socket, err := listen.Listen(context.Background(), "tcp", addr)
	if err != nil {
		return nil, err
	}
	return socket.(*net.TCPListener), nil
}

// Listen is New with one socket, for Addr and Serve.
func Listen(addr string, config Config) (*Listener, error) {
	l, err := New(config)
	if err != nil {
		return nil, err
	}
	l.tcp, err = Bind(addr)
	if err != nil {
		return nil, err
	}
	l.sockets = append(l.sockets, l.tcp)
	return l, nil
}

// Addr returns the address that Listen bound.
func (l *Listener) Addr() net.Addr { return l.tcp.Addr() }

// Serve is ServeOn for the socket that Listen bound.
func (l *Listener) Serve(newSession func(*Conn) Session) { l.ServeOn(l.tcp, newSession) }

// ServeOn starts accepting on a socket, and returns at once. The Listener will close the socket.
// All of a Listener's sockets share its limits.
func (l *Listener) ServeOn(socket *net.TCPListener, newSession func(*Conn) Session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed() {
		_ = socket.Close()
		return
	}
	limitUnsent(socket)
	l.sockets = append(l.sockets, socket)
	l.accepting.Go(func() { l.accept(socket, newSession) })
	l.firstServe.Do(func() {
		if l.config.CallersWaited {
			l.excusedUntil = l.config.Now() + waitedExcuse
		}
		l.running.Go(l.watchdog)
	})
}

// closeSockets returns once every connection that was accepted is in l.conns.
func (l *Listener) closeSockets() {
	l.mu.Lock()
	sockets := l.sockets
	l.sockets = nil
	l.mu.Unlock()
	for _, socket := range sockets {
		_ = socket.Close() // fails only if it is closed
	}
	l.accepting.Wait()
}

func (l *Listener) accept(socket *net.TCPListener, newSession func(*Conn) Session) {
	failing := false
	for {
		tcp, err := socket.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			if !failing {
				l.config.Logger.Warn("cannot accept connections; retrying", "error", err)
			}
			failing = true
			time.Sleep(50 * time.Millisecond)
			continue
		case failing:
			l.config.Logger.Info("accepting connections again")
			failing = false
		}
		l.running.Go(l.admit(tcp, newSession).run)
	}
}
