package server

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/agents"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/registry"
)

// Defaults for ClientsConfig.
const (
	DefaultRetainClients     = 7 * 24 * time.Hour
	DefaultRetainClientsSize = 1 << 30
)

// ClientsConfig says what is kept about the callers that look up routes, in the folder "clients" of the data directory.
type ClientsConfig struct {
	Off        bool
	RetainAge  time.Duration // 0: DefaultRetainClients. NoLimit lifts it
	RetainSize int64         // 0: DefaultRetainClientsSize. NoLimit lifts it
	// NamesFile has lines of NETWORK NAME, which name the applications. Empty: none.
	NamesFile string
}

func (c *ClientsConfig) complete() error {
	c.RetainAge = max(0, cmp.Or(c.RetainAge, DefaultRetainClients))
	c.RetainSize = max(0, cmp.Or(c.RetainSize, DefaultRetainClientsSize))
	switch {
	case c.RetainAge > 0 && c.RetainAge < time.Minute:
		return fmt.Errorf("--retain-clients is %s: give at least 1m, or use --no-clients", c.RetainAge)
	case c.RetainSize > 0 && c.RetainSize < 1<<20:
		return fmt.Errorf("--retain-clients-size is %d bytes: give at least 1MiB, or use --no-clients", c.RetainSize)
	case c.Off && c.NamesFile != "":
		return errors.New("--client-names has no use with --no-clients: leave one of them out")
	}
	return nil
}

// clientsPart is empty with --no-clients.
type clientsPart struct {
	recorder *lookups.Recorder
	agents   *agents.Hub
}

func (s *Server) startClients() error {
	c := s.cfg.Clients
	if c.Off {
		return nil
	}
	s.clients.recorder = lookups.New(lookups.Config{
		Dir:        filepath.Join(s.cfg.DataDir, lookups.Folder),
		RetainAge:  c.RetainAge,
		RetainSize: c.RetainSize,
		SeqOf:      s.seqOf,
		Serving:    s.ready.Load,
		Logger:     s.log,
	})
	if err := s.reloadClientNames(); err != nil {
		return configError{err}
	}
	s.run(s.clients.recorder.Run)
	return nil
}

// startAgents starts to tell Java agents of route changes. It returns the registry's OnVisible.
func (s *Server) startAgents(recovered *projections.State) func([]registry.Change, *projections.State) {
	if s.cfg.Clients.Off {
		return nil
	}
	config := agents.Config{
		Lookups:     s.clients.recorder,
		State:       func() *projections.State { return s.registry.Load().State() },
		IdleTimeout: cmp.Or(s.cfg.IdleTimeout, DefaultIdleTimeout),
	}
	s.clients.agents = agents.New(config, recovered)
	s.run(s.clients.agents.Run)
	return s.clients.agents.Observe
}

// seqOf returns the last event, if the tables after it have this revision, or else 0.
func (s *Server) seqOf(revision uint64) uint64 {
	if head := s.store.Head(); head.State.Revision() == revision {
		return head.Position.Seq
	}
	return 0
}

// reloadClientNames reads the file of names, if there is one. After an error, the old names stay.
func (s *Server) reloadClientNames() error {
	if s.cfg.Clients.NamesFile == "" {
		return nil
	}
	names, err := access.ReadNames(s.cfg.Clients.NamesFile)
	if err != nil {
		return fmt.Errorf("--client-names: %w", err)
	}
	s.clients.recorder.SetNames(names)
	return nil
}
