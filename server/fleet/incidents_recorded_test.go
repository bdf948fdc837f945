package fleet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

// recordThreeFaults gives a node on which one broker is lost three times, five minutes apart. It returns from the
// first fault without refunds, so that incident is still open during the other two.
func recordThreeFaults(t *testing.T, name string, start time.Time) *fleet.Member {
	master := event.Broker{Cluster: "prod", Name: "broker-a", Addr: "127.0.1.1:10911"}
	queues := event.Queues{Read: 4, Write: 4, Perm: 6}
	topics := []projections.TopicConfig{
		{Name: "orders", Queues: queues},
		{Name: "audit", Queues: queues},
		{Name: "refunds", Queues: queues},
	}
	lost := projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{master}}
	back := projections.Register{Broker: master, Topics: topics[:2]}

	dir := t.TempDir()
	store, err := snapshots.Open(dir, snapshots.Options{Node: name})
	servertest.Check(t, err)
	state := projections.Empty()
	record := func(second time.Duration, command projections.Command) {
		e := event.Event{Time: start.Add(second * time.Second), Data: projections.Outcome(projections.Decide(state, command))}
		state = projections.Apply(state, e)
		servertest.Check(t, store.Append([]event.Event{e}, state))
	}
	record(0, projections.Start{Node: name, Configured: event.DefaultSwitches(), Now: start})
	record(1, projections.Register{Broker: master, Topics: topics})
	for _, second := range []time.Duration{60, 360, 660} {
		record(second, lost)
		record(second+30, back)
	}
	servertest.Check(t, store.Close())

	h, err := history.Open(dir)
	servertest.Check(t, err)
	return &fleet.Member{Name: name, History: h}
}

func TestThreeFaultsOfOneBrokerAreThreeIncidentsOnOneNodeAndOnSeveral(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	nodes := fleet.Fleet{recordThreeFaults(t, "n1", start), recordThreeFaults(t, "n2", start.Add(300*time.Millisecond))}
	defer nodes.Close()

	one, err := nodes[0].History.Incidents(t.Context(), history.IncidentQuery{})
	servertest.Check(t, err)
	several, err := nodes.Incidents(t.Context(), history.IncidentQuery{})
	servertest.Check(t, err)
	if len(one.Incidents) != 3 || len(several.Incidents) != 3 || !one.Incidents[2].End.IsZero() {
		t.Fatalf("one node says %+v, and several say %+v", one.Incidents, several.Labelled().Incidents)
	}
	for i, merged := range several.Incidents {
		own := one.Incidents[i]
		if merged.ID != own.ID || !slices.Equal(merged.Topics, own.Topics) || len(merged.Nodes) != 2 {
			t.Errorf("one node says %+v, and several say %+v", own, merged)
		}
		report, err := nodes.Incident(t.Context(), own.ID, 0)
		servertest.Check(t, err)
		if report.Node != "n1, n2" || !report.Start.Equal(own.Start) {
			t.Errorf("the report on %+v is %+v", own, report)
		}
	}
}
