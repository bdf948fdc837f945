package server

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

type reloadPart struct {
	running sync.Mutex                   // held during a reload
	failure atomic.Pointer[failedReload] // nil unless the last reload failed
}

type failedReload struct {
	since  time.Time // of the first failure in a row
	reason string
}

// Reload reads the files of the access lists, the access keys and the client names again. Open connections
// obey the new lists from their next request. If a file is bad, what it would replace stays in force. The lists
// and the keys are replaced together or not at all. The process log says what was reloaded and what was kept.
func (s *Server) Reload() error {
	s.reload.running.Lock()
	defer s.reload.running.Unlock()
	err := s.reloadOne("access lists and keys", s.reloadPolicy)
	if s.cfg.Clients.NamesFile != "" {
		err = errors.Join(err, s.reloadOne("client names", s.reloadClientNames))
	}
	s.audit.settings.Check()

	if err == nil {
		s.reload.failure.Store(nil)
		return nil
	}
	failure := &failedReload{since: time.Now(), reason: err.Error()}
	if earlier := s.reload.failure.Load(); earlier != nil {
		failure.since = earlier.since
	}
	s.reload.failure.Store(failure)
	return err
}

func (s *Server) reloadOne(what string, reload func() error) error {
	if err := reload(); err != nil {
		s.log.Error("kept the old "+what+", because a file is bad", "error", err)
		return fmt.Errorf("kept the old %s: %w", what, err)
	}
	s.log.Info("reloaded the " + what)
	return nil
}

func (s *Server) reloadPolicy() error {
	next, err := s.cfg.policy()
	if err != nil {
		return err
	}
	s.policy.Replace(next)
	return nil
}

// reloadFailure returns an empty reason unless the last reload failed.
func (s *Server) reloadFailure() (since time.Time, reason string) {
	if failure := s.reload.failure.Load(); failure != nil {
		return failure.since, failure.reason
	}
	return time.Time{}, ""
}
