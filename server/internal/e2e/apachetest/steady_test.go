//go:build apache && unix

package apachetest

import (
	"fmt"
	"strings"
	"testing"
)

// steady is a producer of "orders" that never retries: see testdata/Steady.java.
type steady struct {
	*process
	warmUp int // the sends of a JVM that is loading its classes, which can run into its own timeouts
}

func startSteady(t *testing.T, nodes []string) *steady {
	s := &steady{process: start(t, java(t, v5, t.TempDir(), "tools", "testdata/Steady.java", strings.Join(nodes, ";"), "orders"))}
	s.awaitSends()
	s.warmUp = s.sends()
	return s
}

func (s *steady) sends() int { return strings.Count(s.printed(), "send: ") }

// awaitSends waits for at least a second of sends, and so for several polls.
func (s *steady) awaitSends() {
	enough := s.sends() + 50
	s.await(func() error {
		if s.sends() < enough {
			return fmt.Errorf("%d of %d sends", s.sends(), enough)
		}
		return nil
	})
}

// wantNoFailure ends the producer.
func (s *steady) wantNoFailure() {
	s.Kill()
	for i, outcome := range strings.Split(s.printed(), "send: ")[1+s.warmUp:] {
		if !strings.HasPrefix(outcome, "SEND_OK") {
			s.t.Errorf("send %d failed: %s", i, outcome)
		}
	}
	s.t.Logf("%d sends", s.sends()-s.warmUp)
}
