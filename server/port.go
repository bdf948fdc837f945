package server

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/namesrv"
	"github.com/routelog/routelog/server/internal/transport"
)

func (c *Config) policy() (*access.Policy, error) {
	policy, err := access.New(access.Config(c.Access))
	if err == nil && policy.UsesCerts() && c.TLS.ClientCAFile == "" {
		return nil, errors.New("an access list names a certificate, which takes --tls-client-ca to verify")
	}
	return policy, err
}

// listen binds the NameServer's port. Callers queue until serve.
func (s *Server) listen(addr string) error {
	l, err := transport.Listen(addr, transport.Config{
		TLS:            transport.TLSConfig(s.cfg.TLS),
		TrustedProxies: s.cfg.TrustedProxies,
		MaxFrame:       s.cfg.MaxFrame,
		MaxConnections: s.cfg.MaxConnections,
		IdleTimeout:    s.cfg.IdleTimeout,
		FrameTimeout:   s.cfg.FrameTimeout,
		Now:            s.clock.Now,
		Logger:         s.log,
	})
	if err != nil {
		return listenError(err, "--listen", addr)
	}
	s.listener.Store(l)
	s.info.Addr = l.Addr().String()
	return nil
}

func listenError(err error, flag, addr string) error {
	var op *net.OpError
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("cannot listen on %s: %w; stop what is using it, or choose another address with %s", addr, syscall.EADDRINUSE, flag)
	case errors.As(err, &op):
		return fmt.Errorf("cannot listen on %s: %w; choose another address with %s", addr, op.Err, flag)
	}
	return configError{err}
}

func (s *Server) serve() {
	r := s.registry.Load()
	l := s.listener.Load()
	s.info.Brokers = r.State().BrokerCount()
	s.info.Topics = r.State().TopicCount()
	if s.policy.Open() {
		s.log.Warn("anyone who can reach this port can change routes, as with Apache's NameServer; see --allow-brokers and --allow-admin", "addr", s.info.Addr)
	}
	l.Serve(namesrv.New(namesrv.Config{
		State:      r.State,
		Registry:   r,
		Access:     s.policy,
		StickyWipe: s.cfg.StickyWipe,
		MaxFrame:   s.cfg.MaxFrame,
		Settings:   s.settings(),
		Locked:     s.cfg.LockedSwitches,
		Observe:    s.metrics.Request,
	}).Open)
	s.stops = append(s.stops, func() error {
		r.Detach()
		return l.Close()
	})
	s.ready.Store(true)
}

// settings are what mqadmin getNamesrvConfig shows beside the switches: no path, and no secret.
func (s *Server) settings() []event.Pair {
	_, port, _ := net.SplitHostPort(s.info.Addr) // it came from a listener
	return []event.Pair{
		{Key: "listenPort", Value: port},
		{Key: "scanNotActiveBrokerInterval", Value: strconv.FormatInt(s.cfg.ScanInterval.Milliseconds(), 10)},
	}
}
