//go:build browser

package console_test

import (
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

// past builds an event log with times that the test chooses, so that no test waits for time to pass.
type past struct {
	t      *testing.T
	caller event.Caller // of the commands that follow
	state  *projections.State
	events []event.Event
}

func newPast(t *testing.T, began time.Time) *past {
	p := &past{t: t, state: projections.Empty()}
	p.do(began, projections.Start{Node: "n1", Configured: event.DefaultSwitches(), Now: began, Timeout: time.Hour})
	return p
}

// do carries out commands in one millisecond, and returns the number of the last event.
func (p *past) do(when time.Time, commands ...projections.Command) int {
	for _, command := range commands {
		for _, payload := range projections.Decide(p.state, command) {
			e := event.Event{Time: when, Caller: p.caller, Data: payload}
			p.events = append(p.events, e)
			p.state = projections.Apply(p.state, e)
		}
	}
	return len(p.events)
}

// start starts a node on the event log.
func (p *past) start(edits ...func(*server.Config)) *servertest.Node {
	p.t.Helper()
	dir := p.t.TempDir()
	store, err := snapshots.Open(dir, snapshots.Options{Node: "n1"})
	servertest.Check(p.t, err)
	servertest.Check(p.t, store.Append(p.events, p.state))
	servertest.Check(p.t, store.Close())
	return servertest.Start(p.t, append(edits, func(c *server.Config) {
		c.DataDir = dir
		c.Node = "n1"
	})...)
}

// startAfter starts a node on an event log in which all the commands were carried out in one millisecond.
func startAfter(t *testing.T, when time.Time, commands ...projections.Command) *servertest.Node {
	t.Helper()
	p := newPast(t, when)
	p.do(when, commands...)
	return p.start()
}
