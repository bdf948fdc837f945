package incidents

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

// mostDepartures bounds what is kept of one group, whose brokers may come and go without end.
const mostDepartures = 16

// absence is the brokers that have left a group since it last had a master.
type absence struct {
	Departures []lifecycle.Departure // oldest first
	Empty      bool                  // the group has left the tables
}

func (a absence) since() time.Time { return a.Departures[len(a.Departures)-1].At }

// followAbsences keeps Away up to date, and stops waiting for the groups that an operator has retired.
func (t *tracker) followAbsences(s *step) {
	for _, gone := range s.Departures {
		departures := append(t.Away[gone.Broker.Name].Departures, gone)
		t.Away[gone.Broker.Name] = absence{Departures: departures[max(0, len(departures)-mostDepartures):]}
	}
	for _, group := range s.Groups {
		away, isAway := t.Away[group]
		away.Empty = s.After.Group(group) == nil
		if s.After.Group(group).HasMaster() {
			delete(t.Away, group)
		} else if isAway {
			t.Away[group] = away
		}
	}
	// A broker that failed, and then unregisters, is no longer expected back.
	if stopped, ok := s.Data.(*event.Unregistered); ok {
		b := stopped.Broker
		if f := t.faulty[b.Name]; f != nil && f.keepsOpen() && f.Fault.Broker.Addr == b.Addr {
			f.incident.addStep(s.Event)
			t.end(f)
		}
	}

	if len(s.Departures) == 0 && s.Kind() != event.KVPut {
		return
	}
	retired := func(gone lifecycle.Departure) bool { return gone.Retired(s.After) }
	expected := func(gone lifecycle.Departure) bool {
		return !retired(gone) && (gone.Cause != lifecycle.Stopped || gone.Broker.ID == event.MasterID)
	}
	for _, group := range slices.Sorted(maps.Keys(t.Away)) {
		away := t.Away[group]
		anyRetired := slices.ContainsFunc(away.Departures, retired)
		if away.Empty && anyRetired && !slices.ContainsFunc(away.Departures, expected) {
			for _, in := range t.abandonGroup(group) {
				in.addStep(s.Event)
			}
		}
	}
}

// forgetAbsences stops waiting for the groups that health no longer reports.
func (t *tracker) forgetAbsences(now time.Time) {
	var overdue []string
	for group, away := range t.Away {
		if away.Empty && now.Sub(away.since()) > t.ForgetAfter {
			overdue = append(overdue, group)
		}
	}
	slices.SortFunc(overdue, func(a, b string) int {
		return cmp.Or(t.Away[a].since().Compare(t.Away[b].since()), cmp.Compare(a, b))
	})
	for _, group := range overdue {
		end := t.Away[group].since().UTC().Add(t.ForgetAfter)
		for _, in := range t.abandonGroup(group) {
			if in.Unresolved == 0 {
				t.finish(in, query.EarlierOf(end, in.deadline()), true)
			}
		}
	}
}

// abandonGroup stops waiting for a group that is away. It returns the incidents that had a fault of the group.
func (t *tracker) abandonGroup(group string) []*openIncident {
	delete(t.Away, group)
	var incidents []*openIncident
	for _, in := range t.Open {
		for _, f := range in.Faults {
			if f.Fault.Broker.Name == group && !standsAlone(f.Fault.Cause) && !f.Abandoned {
				t.handOver(f)
				t.abandon(f)
				incidents = append(incidents, in)
			}
		}
	}
	return slices.Compact(incidents)
}
