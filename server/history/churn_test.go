package history_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

var someTopics = []string{"t0", "t1", "t2", "t3", "t4"}

// churn records one random thing that can change a route, with the revisions of suspicions that it causes.
func churn(w *world, r *rand.Rand) {
	if r.IntN(3) == 0 {
		w.do(failoverCommand(w.state, r))
		return
	}
	group, id, topic := r.IntN(3), r.Int64N(2), someTopics[r.IntN(len(someTopics))]
	b := event.Broker{Cluster: "prod", Name: fmt.Sprint("g", group), ID: id, Addr: fmt.Sprintf("127.0.%d.%d:1", (group+r.IntN(8)/7)%3, r.IntN(2))}
	switch n := r.IntN(20); n {
	case 0, 1:
		w.close(b)
	case 2:
		w.do(projections.Expire{Holder: projections.HolderOf(b)})
	case 3:
		w.do(projections.Unregister{Broker: b})
	case 4:
		w.do(projections.WipeWrite{Group: b.Name})
	case 5:
		w.do(projections.AddWrite{Group: b.Name})
	case 6:
		w.do(projections.DeleteTopic{Topic: topic})
	case 7:
		w.do(projections.RegisterTopic{Topic: topic, Queues: []projections.GroupQueues{{Group: b.Name, Queues: event.Queues{Read: 1, Perm: 6}}}})
	case 8:
		w.do(projections.Retract{Broker: b, Topics: []string{topic}})
	case 9:
		w.do(projections.PutKV{Namespace: projections.OrderNamespace, Key: topic, Value: b.Name})
	case 10:
		key := []string{"orderMessageEnable", "supportActingMaster", "deleteTopicWithBrokerRegistration"}[group]
		w.do(projections.UpdateConfig{Set: []event.Pair{{Key: key, Value: fmt.Sprint(id == 0)}}})
	case 11:
		earlier := must(w.store.At(context.Background(), 1+r.Uint64N(w.head())))(w.tb)
		w.record(&event.Rebased{Reason: event.RebaseGap, Tables: *earlier.State.Tables()})
	default:
		c := registration(b, r.Int64N(2), topic, someTopics[r.IntN(len(someTopics))])
		c.Modern, c.ActingMaster, c.Zone = true, n > 15, []string{"", "east"}[n/19]
		if r.IntN(6) == 0 {
			c.Lease.FilterServers = []string{"127.0.0.1:2"}[:r.IntN(2)]
		}
		if r.IntN(8) == 0 {
			c.Mappings = []event.Mapping{{Topic: someTopics[0], BName: b.Name, Epoch: r.Int64N(3)}}
		}
		w.do(c)
	}
}

// failoverCommand suspects, clears, drains or undrains a group, or brings a master with enough topics for that to matter.
func failoverCommand(s *projections.State, r *rand.Rand) projections.Command {
	group := r.IntN(3)
	name := fmt.Sprint("g", group)
	master, hasMaster := s.Group(name).Member(event.MasterID)
	if !hasMaster {
		master = event.Broker{Cluster: "prod", Name: name, Addr: fmt.Sprintf("127.0.%d.0:1", group)}
	}
	_, isSuspect := s.Suspicion(name)
	switch n := r.IntN(12); {
	case n > 1 && n < 5 && isSuspect:
		return projections.Clear{Broker: master, Reason: event.ClearAnswered}
	case n < 5 && hasMaster:
		restraint := []event.Restraint{"", "", "", event.RestraintObserve, event.RestraintMajority}[r.IntN(5)]
		exempt := []string{"t4"}[:r.IntN(2)]
		return projections.Suspect{Suspicion: event.Suspicion{Broker: master, Cause: "no answer", Restraint: restraint, Exempt: exempt}}
	case n == 5:
		return projections.Drain{Group: name, Reason: []string{"", "upgrade"}[r.IntN(2)], Force: r.IntN(2) == 0}
	case n == 6 || n == 7:
		return projections.Undrain{Group: name}
	}
	c := registration(master, r.Int64N(2), someTopics...)
	c.Modern = true
	c.Topics[3].Ordered = r.IntN(4) == 0
	c.Lease.Lender = []string{"", "", "127.0.0.2:9876"}[r.IntN(3)]
	return c
}

// replayed returns every event, and the tables after each, by plain application of the whole event log.
// Both are indexed by sequence number.
func replayed(w *world) ([]event.Event, []*projections.State) {
	events := []event.Event{{}}
	states := []*projections.State{projections.Empty()}
	for e, err := range w.store.Log().Events(1, w.head()) {
		events = append(events, must(e, err)(w.tb))
		states = append(states, projections.Apply(states[len(states)-1], e))
	}
	return events, states
}
