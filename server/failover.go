package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/openfiles"
	"github.com/routelog/routelog/server/internal/probe"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/usertext"
)

// DefaultSuspectAfter is what an empty FailoverConfig.SuspectAfter means.
const DefaultSuspectAfter = 6 * time.Second

const (
	minSuspectAfter = 500 * time.Millisecond
	maxSuspectAfter = time.Hour
	maxExempt       = 100 // every suspicion's event holds them
)

// FailoverMode says what a node does about a master that has stopped answering.
type FailoverMode string

// The modes of failover.
const (
	FailoverOff     FailoverMode = "off"     // dial nobody
	FailoverObserve FailoverMode = "observe" // probe masters and record suspicion, but change no route
	FailoverOn      FailoverMode = "on"      // also take a suspect master out of writes
)

// FailoverConfig says whether and how a node probes masters.
type FailoverConfig struct {
	Mode         FailoverMode  // empty: FailoverObserve
	SuspectAfter time.Duration // how long a master may give no good answer
	// Sends makes each probe a real one-byte send to the topic named after the broker. FailoverOn implies it.
	Sends bool
	// Exempt lists the topics whose routes suspicion never changes, as patterns of path.Match.
	Exempt []string
	// Networks may be dialled even if a master's registration came from another host.
	Networks []string
	Client   remoting.Options // TLS and signing
}

func (c *FailoverConfig) complete() error {
	c.Mode = cmp.Or(FailoverMode(strings.ToLower(usertext.Trim(string(c.Mode)))), FailoverObserve)
	c.SuspectAfter = cmp.Or(c.SuspectAfter, DefaultSuspectAfter)
	c.Exempt = usertext.Fields(c.Exempt...)

	switch {
	case c.Mode != FailoverOff && !c.probes():
		return fmt.Errorf("--failover is off, observe or on, not %q", c.Mode)
	case c.Mode == FailoverOff && c.Sends:
		return errors.New("--probe-sends needs --failover observe or on")
	case c.SuspectAfter < minSuspectAfter || c.SuspectAfter > maxSuspectAfter:
		return fmt.Errorf("--suspect-after must be between 500ms and 1h, not %v", c.SuspectAfter)
	case len(c.Exempt) > maxExempt:
		return fmt.Errorf("--failover-exempt has %d patterns, and the limit is %d; use * to cover several topics",
			len(c.Exempt), maxExempt)
	case (c.Client.AccessKey == "") != (c.Client.Secret == ""):
		return errors.New("--probe-access-key and ROUTELOG_PROBE_SECRET_KEY go together")
	}
	for _, pattern := range c.Exempt {
		// A pattern that no topic's name can match would leave ordered topics unguarded without a word.
		if _, err := path.Match(pattern, ""); err != nil || strings.ContainsAny(pattern, `"'、.`) {
			return fmt.Errorf("--failover-exempt: %q is not a topic or a pattern such as orders-*", pattern)
		}
	}
	if _, err := access.ParseNetworks(c.Networks); err != nil {
		return fmt.Errorf("--probe-networks: %w", err)
	}
	return nil
}

func (c *FailoverConfig) probes() bool { return c.Mode == FailoverObserve || c.Mode == FailoverOn }

// openFiles returns how many connections the probes may hold. They come out of the NameServer port's share.
func (c *FailoverConfig) openFiles() int {
	switch c.Mode {
	case FailoverOn:
		return openfiles.Current().Probes()
	case FailoverObserve:
		return openfiles.Current().Probes() / 4 // nobody has asked to give up clients for probes
	default:
		return 0
	}
}

type failoverPart struct {
	prober atomic.Pointer[probe.Prober] // nil until Start gets to it, and without failover
}

func (f *failoverPart) status() probe.Status {
	if p := f.prober.Load(); p != nil {
		return p.Status()
	}
	return probe.Status{}
}

// newProber returns nil without failover. The Prober hears the peers from now on, and probes from startFailover on.
func (s *Server) newProber() *probe.Prober {
	c := s.cfg.Failover
	if !c.probes() {
		return nil
	}
	networks, _ := access.ParseNetworks(c.Networks) // complete has checked them
	return probe.New(probe.Config{
		Settings: probe.Settings{
			Observe:      c.Mode == FailoverObserve,
			Sends:        c.Sends || c.Mode == FailoverOn,
			SuspectAfter: c.SuspectAfter,
			Exempt:       c.Exempt,
			MaxProbed:    c.openFiles() / probe.ConnectionsPerMaster,
		},
		Networks: networks,
		Client:   c.Client,
		File:     filepath.Join(s.cfg.DataDir, probe.AnsweredFile),
		Logger:   s.log,
		State:    s.state,
		Submit:   s.submitAll,
		Ping:     s.registry.Load().Ping,
		Clock:    s.clock.Read,
	})
}

// startFailover runs before the first lookup. Without failover it ends the suspicions that the node recovered.
func (s *Server) startFailover(ctx context.Context) error {
	prober := s.fleet.local.Prober
	if prober == nil {
		var commands []projections.Command
		for suspicion := range s.state().Suspicions() {
			commands = append(commands, projections.Clear{Broker: suspicion.Broker, Reason: event.ClearUnprobed})
		}
		s.submitAll(ctx, commands)
		return ctx.Err()
	}

	prober.Judge(ctx)
	s.failover.prober.Store(prober)
	s.runBriefly(prober.KeepSaving)
	s.run(prober.Run)
	return ctx.Err()
}

// submitAll lets the node's own commands share a commit, and waits for them.
func (s *Server) submitAll(ctx context.Context, commands []projections.Command) {
	done := make(chan struct{}, len(commands))
	for _, command := range commands {
		s.registry.Load().Submit(registry.Request{Command: command, Done: func(registry.Result) { done <- struct{}{} }})
	}
	for range commands {
		select {
		case <-done:
		case <-ctx.Done():
			return
		}
	}
}

// probeOnce asks a master whose place another broker claims. It does so in every mode.
func (c *FailoverConfig) probeOnce(ctx context.Context, master event.Live) probe.Liveness {
	networks, _ := access.ParseNetworks(c.Networks) // complete has checked them
	return probe.Ask(ctx, master, networks, c.Client)
}
