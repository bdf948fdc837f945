package server

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/routelog/routelog/server/internal/transport"
	"github.com/routelog/routelog/snapshots"
)

// releaseTime is how long a node waits for ports that are in use. A port that this process has just closed stays
// open in each child process that it was starting at that moment, until the child runs its own program.
const releaseTime = time.Second

// Sockets are ports that are already open, such as those of systemd's socket activation. Each takes the place of
// the address of the same name. The node closes them when it stops, or if its start fails.
type Sockets struct {
	Listen, OutsideListen, HTTP, MetricsListen *net.TCPListener
}

// port is one place where a node may listen.
type port struct {
	flag   string
	addr   *string
	socket **net.TCPListener
}

// ports lists the addresses of a Config, each with its place in sockets.
func (c *Config) ports(sockets *Sockets) []port {
	return []port{
		{flag: "--listen", addr: &c.Listen, socket: &sockets.Listen},
		{flag: "--outside-listen", addr: &c.Outside.Listen, socket: &sockets.OutsideListen},
		{flag: "--http", addr: &c.HTTP, socket: &sockets.HTTP},
		{flag: "--metrics-listen", addr: &c.MetricsListen, socket: &sockets.MetricsListen},
	}
}

func (s *Sockets) close() {
	for _, socket := range []*net.TCPListener{s.Listen, s.OutsideListen, s.HTTP, s.MetricsListen} {
		if socket != nil {
			_ = socket.Close() // what served it may have closed it
		}
	}
}

// claim takes the data directory and every port. Its error names each that it cannot have, a line for each.
func (s *Server) claim() error {
	storeErr := s.openStore()
	if storeErr != nil && !errors.Is(storeErr, snapshots.ErrInUse) {
		return storeErr
	}
	deadline := time.Now().Add(releaseTime)
	return errors.Join(storeErr, s.bind(deadline), s.tryNATSPort(deadline))
}

// bind opens each port that has an address and no socket.
func (s *Server) bind(deadline time.Time) error {
	var errs []error
	for _, p := range s.cfg.ports(&s.sockets) {
		if *p.addr == "" || *p.socket != nil {
			continue
		}
		socket, err := bindWhenFree(*p.addr, deadline)
		if err != nil {
			errs = append(errs, listenError(err, p.flag, *p.addr))
		}
		*p.socket = socket
	}
	return errors.Join(errs...)
}

func bindWhenFree(addr string, deadline time.Time) (*net.TCPListener, error) {
	for {
		socket, err := transport.Bind(addr)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return socket, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// tryNATSPort is needed because the embedded server binds its own port, and only once it has the data directory.
func (s *Server) tryNATSPort(deadline time.Time) error {
	addr := s.cfg.NATS.Listen
	if addr == "" {
		return nil
	}
	socket, err := bindWhenFree(addr, deadline)
	switch {
	case err == nil:
		return socket.Close()
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("cannot serve NATS on %s: %w; choose another address with --nats-listen, "+
			"use a running server with --nats-url, or pass --no-nats", addr, syscall.EADDRINUSE)
	}
	return nil // the feed says what else is wrong with the address
}

// withPortsClosed keeps callers away from a node that has nothing to tell them yet. They are refused, and so
// move on at once. A socket that the node was given stays open elsewhere, so its callers queue instead.
func (s *Server) withPortsClosed(work func()) error {
	if s.cfg.Sockets.Listen == nil {
		s.cfg.Listen = s.info.Addr // port 0 has become a number
		_ = s.sockets.Listen.Close()
		s.sockets.Listen = nil
	}
	if s.cfg.Sockets.OutsideListen == nil && s.sockets.OutsideListen != nil {
		_ = s.sockets.OutsideListen.Close()
		s.sockets.OutsideListen = nil
	}
	work()
	return s.bind(time.Now().Add(releaseTime))
}

func listenError(err error, flag, addr string) error {
	var op *net.OpError
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("cannot listen on %s: %w; stop what is using it, or choose another address with %s",
			addr, syscall.EADDRINUSE, flag)
	case errors.As(err, &op):
		return fmt.Errorf("cannot listen on %s: %w; choose another address with %s", addr, op.Err, flag)
	}
	return configError{err}
}
