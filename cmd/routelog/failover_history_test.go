package main

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/snapshots"
)

// recordFailover writes a data directory with an event for each second from 2026-01-01T00:00:01Z.
func recordFailover(t *testing.T, dir string) {
	masterA := event.Broker{Cluster: "prod", Name: "broker-a", Addr: "127.0.1.1:10911"}
	masterB := event.Broker{Cluster: "prod", Name: "broker-b", Addr: "127.0.2.1:10911"}
	queues := event.Queues{Read: 4, Write: 4, Perm: 6}
	orders := projections.TopicConfig{Name: "orders", Queues: queues}
	refunds := projections.TopicConfig{Name: "refunds", Queues: queues}
	second := func(n int) time.Time { return time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC) }

	store, err := snapshots.Open(dir, snapshots.Options{Node: "n1"})
	noError(t, err)
	state := projections.Empty()
	for i, command := range []projections.Command{
		projections.Start{Node: "n1", Configured: event.DefaultSwitches(), Now: second(1)},
		projections.Register{Broker: masterA, Topics: []projections.TopicConfig{orders, refunds}},
		projections.Register{Broker: masterB, Topics: []projections.TopicConfig{orders}, Lease: event.Lease{Lender: "127.0.0.2:9876"}},
		projections.Suspect{Suspicion: event.Suspicion{Broker: masterA, Since: second(4), Cause: "no answer"}, Silent: 6 * time.Second},
		projections.Drain{Group: "broker-c", By: "deploy@ci", Reason: "new \x1b[2Jdisk", Force: true, Now: second(5)},
		projections.Clear{Broker: masterA, Reason: event.ClearAnswered},
		projections.Drain{Group: "broker-b", By: "deploy@ci", Reason: "upgrade", Now: second(7)},
	} {
		e := event.Event{Time: second(i + 1), Data: projections.Outcome(projections.Decide(state, command))}
		if e.Kind() == event.BrokerDrained {
			e.Caller.Addr = "127.0.9.9:50000"
		}
		state = projections.Apply(state, e)
		noError(t, store.Append([]event.Event{e}, state))
	}
	noError(t, store.Close())
}

func TestCommandsShowARecordedFailover(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/recorded",
		UpdateScripts: *update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"exits": exitsCmd},
		Setup: func(env *testscript.Env) error {
			recordFailover(t, filepath.Join(env.WorkDir, "n1"))
			return setUpScript(env)
		},
	})
}

func TestReplayServesASuspicion(t *testing.T) {
	dir := t.TempDir()
	recordFailover(t, dir)
	cmd := exec.CommandContext(t.Context(), "routelog", "replay", "--at", "4", "--data-dir", dir, "--listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	noError(t, err)
	noError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it

	lines := bufio.NewScanner(stdout)
	lines.Scan()
	_, addr, _ := strings.Cut(lines.Text(), "read-only, on ")
	client, err := remoting.Dial(t.Context(), addr, remoting.Options{})
	noError(t, err)
	defer client.Close()
	route, err := client.Route(t.Context(), "orders")
	noError(t, err)
	perms := map[string]int32{}
	for _, q := range route.QueueDatas {
		perms[q.BrokerName] = q.Perm
	}
	if perms["broker-a"] != 4 || perms["broker-b"] != 6 {
		t.Errorf("got the perms %v, and want only broker-a out of writes", perms)
	}

	lines.Scan()
	if !strings.HasPrefix(lines.Text(), "broker-a is suspect since ") {
		t.Errorf("the second line is %q", lines.Text())
	}
}
