package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/snapshots"
)

// recordShortOutage writes a directory in which a broker is away from 03:12:20 to 03:12:40, and is then drained twice.
func recordShortOutage(t *testing.T, dir string) {
	master := event.Broker{Cluster: "prod", Name: "broker-a", Addr: "127.0.1.1:10911"}
	queues := event.Queues{Read: 4, Write: 4, Perm: 6}
	topics := []projections.TopicConfig{{Name: "orders", Queues: queues}, {Name: "refunds", Queues: queues}}
	second := func(n int) time.Time { return time.Date(2026, 1, 1, 3, 12, n, 0, time.UTC) }

	store, err := snapshots.Open(dir, snapshots.Options{Node: "n1"})
	noError(t, err)
	state := projections.Empty()
	do := func(n int, command projections.Command) {
		e := event.Event{Time: second(n), Data: projections.Outcome(projections.Decide(state, command))}
		state = projections.Apply(state, e)
		noError(t, store.Append([]event.Event{e}, state))
	}
	do(-10, projections.Start{Node: "n1", Configured: event.DefaultSwitches(), Now: second(-10)})
	do(-5, projections.Register{Broker: master, Topics: topics})
	do(20, projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{master}})
	do(40, projections.Register{Broker: master, Topics: topics})
	do(60, projections.Drain{Group: master.Name, By: "ann", Reason: "new disk", Force: true, Now: second(60)})
	do(70, projections.Drain{Group: master.Name, By: "bob", Now: second(70)})
	do(80, projections.Drain{Group: master.Name, By: "bob", Now: second(80)})
	noError(t, store.Close())
}

func TestCommandsShowAShortOutage(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/outage",
		Setup: func(env *testscript.Env) error {
			recordShortOutage(t, filepath.Join(env.WorkDir, "n1"))
			return setUpScript(env)
		},
	})
}
