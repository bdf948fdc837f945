// Package server runs a routelog node inside a program or a test.
//
// A node keeps routing when its disk or NATS fails, so Start fails only for a bad Config, a port in
// use, or a data directory that is locked, forbidden or of a newer format. Close removes no broker:
// the next Start on the same directory serves the same routes.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/clock"
	"github.com/routelog/routelog/server/internal/logqueue"
	"github.com/routelog/routelog/server/internal/metrics"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/server/internal/namesrv"
	"github.com/routelog/routelog/server/internal/peers"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/internal/transport"
	"github.com/routelog/routelog/snapshots"
)

// Server is a running node.
type Server struct {
	cfg  Config
	info Info
	log  *slog.Logger

	clock   *clock.Clock
	policy  *access.Policy
	metrics *metrics.Metrics
	store   *snapshots.Store
	feed    *publisher.Publisher // nil without NATS
	history history.History
	health  *monitor.Monitor
	// Each of these is nil until Start gets to it, and is read by goroutines that start sooner.
	registry atomic.Pointer[registry.Registry]
	listener atomic.Pointer[transport.Listener]
	peers    atomic.Pointer[peers.Monitor]
	ready    atomic.Bool

	stops []func() error // what Close runs, last first
	close func() error
}

// Info says where a node listens and what it started with. What it does not have is empty.
type Info struct {
	Node       string `json:"node"`
	Addr       string `json:"addr"` // for brokers and clients
	HTTPURL    string `json:"http,omitempty"`
	MetricsURL string `json:"metrics,omitempty"`
	NATSURL    string `json:"nats,omitempty"` // without credentials

	Seq     uint64 `json:"seq"`     // the last event that the event log held
	Brokers int    `json:"brokers"` // served from the start
	Topics  int    `json:"topics"`
	Expired int    `json:"expired"`        // brokers that were recovered, but last heard too long ago
	Peer    string `json:"peer,omitempty"` // whose routes it took, having none of its own
}

// Start recovers a node and returns once it answers. The context bounds only the starting.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	if err := cfg.complete(); err != nil {
		return nil, configError{err}
	}
	s := &Server{cfg: cfg, clock: clock.New()}
	s.close = sync.OnceValue(s.stop)
	if err := s.start(ctx); err != nil {
		_ = s.Close() // the cause matters, not what unwinding says
		return nil, err
	}
	return s, nil
}

// Info returns what was so when Start returned.
func (s *Server) Info() Info { return s.info }

// TopicCount returns how many topics have a route now.
func (s *Server) TopicCount() int { return s.registry.Load().State().TopicCount() }

// Close closes every connection, so that callers move on, and writes a snapshot. It returns an error
// if some events never reached the disk. Calls after the first do nothing.
func (s *Server) Close() error { return s.close() }

func (s *Server) stop() error {
	s.ready.Store(false)
	var errs []error
	for _, stop := range slices.Backward(s.stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}

func (s *Server) onClose(stop func()) {
	s.stops = append(s.stops, func() error {
		stop()
		return nil
	})
}

// run keeps a goroutine until Close has stopped whatever starts after it.
func (s *Server) run(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { work(ctx) })
	s.onClose(func() {
		cancel()
		wg.Wait()
	})
}

// start does all that can be refused before it records an event.
func (s *Server) start(ctx context.Context) (err error) {
	queue := logqueue.New(s.cfg.Logger.Handler())
	s.log = slog.New(queue)
	s.onClose(queue.Close)
	s.run(s.clock.Run)
	s.metrics = metrics.New(s.observe)

	s.policy, err = s.cfg.policy()
	if err != nil {
		return configError{err}
	}
	if err := s.openStore(); err != nil {
		return err
	}
	if err := s.listen(s.cfg.Listen); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = s.listener.Load().Close() // nobody has connected
		}
	}()
	if err := s.startFeed(); err != nil {
		return err
	}
	s.startHealth()
	if err := s.startHTTP(); err != nil {
		return err
	}
	if err := s.startRegistry(ctx); err != nil {
		return err
	}
	if err := s.joinPeers(ctx); err != nil {
		return err
	}
	s.serve()
	s.run(s.health.Run)
	return nil
}

func (s *Server) openStore() (err error) {
	s.store, err = snapshots.Open(s.cfg.DataDir, snapshots.Options{
		Node:       s.cfg.Node,
		RetainAge:  s.cfg.RetainAge,
		RetainSize: s.cfg.RetainSize,
		ArchiveDir: s.cfg.ArchiveDir,
		Logger:     s.log,
	})
	if errors.Is(err, snapshots.ErrInUse) {
		return fmt.Errorf("data directory %s is %w; stop that one, or choose another directory with --data-dir", s.cfg.DataDir, snapshots.ErrInUse)
	}
	if err != nil {
		return err
	}
	s.stops = append(s.stops, s.store.Close)
	s.info.Node = s.store.Node()
	s.info.Seq = s.store.Head().Position.Seq
	return nil
}

func (s *Server) startFeed() (err error) {
	c := s.cfg.NATS
	if c.Off {
		return nil
	}
	s.feed, err = publisher.Start(publisher.Config{
		Store:         s.store,
		Dir:           filepath.Join(s.cfg.DataDir, "nats"),
		Listen:        c.Listen,
		URL:           c.URL,
		Credentials:   c.Credentials,
		StreamSize:    c.StreamSize,
		Replicas:      c.Replicas,
		PublishEvents: c.PublishEvents,
		Recording:     func() bool { return s.outage() == nil },
		Logger:        s.log,
	})
	if err != nil {
		return err
	}
	s.onClose(s.feed.Close)
	s.info.NATSURL = s.feed.URL()
	return nil
}

func (s *Server) startHealth() {
	s.history, s.health = history.NewMonitored(s.live, monitor.Config{
		Store:       s.store,
		State:       s.state,
		Running:     s.clock.Now,
		Timeout:     s.cfg.BrokerTimeout,
		ForgetAfter: s.cfg.ForgetLostAfter,
		Logger:      s.log,
	})
	s.onClose(s.health.Close)
}

func (s *Server) startRegistry(ctx context.Context) error {
	notifier := namesrv.NewNotifier(s.log)
	journal := namesrv.NewJournal(s.log)
	s.onClose(notifier.Close)
	recovered := s.store.Head().State
	r := registry.Start(registry.Config{
		Store:         s.store,
		State:         recovered,
		Clock:         s.clock,
		Logger:        s.log,
		BrokerTimeout: s.cfg.BrokerTimeout,
		ScanInterval:  s.cfg.ScanInterval,
		SweepAfter:    s.cfg.SweepAfter,
		OnCommit:      s.metrics.Commit,
		OnChange: func(c registry.Change) {
			s.health.Observe(c.Event)
			s.metrics.Change(c)
			notifier.Observe(c)
			journal.Observe(c)
		},
	})
	s.registry.Store(r)
	s.stops = append(s.stops, r.Close)
	err := r.Do(ctx, projections.Start{
		Node:       s.info.Node,
		Configured: *s.cfg.Switches,
		StickyWipe: s.cfg.StickyWipe,
		Timeout:    s.cfg.BrokerTimeout,
		Now:        time.Now(),
		MaxAge:     s.cfg.RecoveryMaxAge,
	})
	s.info.Expired = recovered.BrokerCount() - r.State().BrokerCount()
	return err
}

// joinPeers gives an empty node a peer's routes, and then keeps comparing.
func (s *Server) joinPeers(ctx context.Context) error {
	c := s.cfg.Peers
	if len(c.Addrs) == 0 {
		return nil
	}
	fleet := peers.Config{Addrs: c.Addrs, Self: s.info.Addr, Client: c.Client, Period: c.Period, Logger: s.log}
	if s.state().BrokerCount() == 0 {
		// Meanwhile callers are refused, and so move on at once. That includes peers that start with us.
		_ = s.listener.Load().Close()
		s.adoptPeer(ctx, fleet)
		if err := errors.Join(ctx.Err(), s.listen(s.info.Addr)); err != nil {
			return err
		}
	}
	comparer := peers.NewMonitor(fleet, s.state)
	s.peers.Store(comparer)
	s.run(comparer.Run)
	return nil
}

// adoptPeer takes the routes of a peer. If none gives them, the node stays empty.
func (s *Server) adoptPeer(ctx context.Context, fleet peers.Config) {
	tables, peer, err := peers.Bootstrap(ctx, fleet)
	if err != nil {
		s.log.Warn("starting empty: no peer gave its routes", "error", err)
		return
	}
	err = s.registry.Load().Do(ctx, projections.Adopt{Peer: peer, Tables: tables, Now: time.Now()})
	if err == nil {
		s.info.Peer = peer
	}
}
