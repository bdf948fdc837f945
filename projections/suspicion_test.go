package projections_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// failoverCommand mostly names a group's real master, and brings more masters than randomCommand does.
func failoverCommand(r *rand.Rand, s *projections.State, groups int) projections.Command {
	name := fmt.Sprint("g", r.IntN(min(groups, 4)))
	master, ok := s.Group(name).Member(event.MasterID)
	if !ok {
		master = event.Broker{Cluster: "c0", Name: name, Addr: "m" + name}
	}
	switch r.IntN(12) {
	case 0, 1, 2:
		restraint := []event.Restraint{"", "", "", event.RestraintObserve, event.RestraintMajority}[r.IntN(5)]
		return projections.Suspect{Suspicion: event.Suspicion{Broker: master, Restraint: restraint, Exempt: []string{"t5"}[:r.IntN(2)]}}
	case 3, 4:
		return projections.Clear{Broker: master}
	case 5:
		return projections.Drain{Group: name, Force: r.IntN(2) == 0}
	case 6, 7:
		return projections.Undrain{Group: name}
	}
	c := projections.Register{Broker: master, Modern: true}
	c.Lease.DataVersion = event.DataVersion{Counter: r.Int64N(2), StateVersion: 1}
	for _, topic := range topicNames {
		queues := event.Queues{Read: 1, Write: 1, Perm: 6, Ordered: r.IntN(20) == 0}
		c.Topics = append(c.Topics, projections.TopicConfig{Name: topic, Queues: queues})
	}
	return c
}

func hasHealthyWriter(s *projections.State, topic string) bool {
	for e := range s.Entries(topic).All() {
		_, hasMaster := s.Group(e.Group).Member(event.MasterID)
		_, isSuspect := s.Suspicion(e.Group)
		if hasMaster && !isSuspect && e.Perm&event.PermWrite != 0 {
			return true
		}
	}
	return false
}

// harmOfSuspicion checks what must hold after every single event.
func harmOfSuspicion(s *projections.State) string {
	for suspicion := range s.Suspicions() {
		if master, _ := s.Group(suspicion.Broker.Name).Member(event.MasterID); master != suspicion.Broker {
			return who(suspicion.Broker) + " is suspect, and not a master"
		}
	}
	for topic, row := range s.Topics("") {
		for e := range row.All() {
			suspicion, isSuspect := s.Suspicion(e.Group)
			_, isDrained := s.Drain(e.Group)
			switch {
			case isDrained && (e.Perm&event.PermWrite != 0 || e.Withheld || !s.Group(e.Group).Wiped):
				return fmt.Sprintf("the drain of %s does not hold for %s", e.Group, topic)
			case e.Withheld && (!isSuspect || suspicion.Restraint != ""):
				return fmt.Sprintf("%s is withheld from %s without a cause", e.Group, topic)
			case e.Withheld && !hasHealthyWriter(s, topic):
				return fmt.Sprintf("%s is withheld from %s, which nobody else takes", e.Group, topic)
			}
		}
	}
	return ""
}

// unsettled checks that, after all of a command's events, just the right entries are withheld.
func unsettled(s *projections.State) string {
	for topic, row := range s.Topics("") {
		entries := slices.Collect(row.All())
		_, ordered := s.Value(projections.OrderNamespace, topic)
		ordered = ordered || len(s.Mappings(topic)) > 0 || slices.ContainsFunc(entries, func(e event.Entry) bool { return e.Reported.Ordered })
		for _, e := range entries {
			suspicion, isSuspect := s.Suspicion(e.Group)
			writable := e.Withheld || e.Perm&event.PermWrite != 0
			spared := ordered || slices.Contains(suspicion.Exempt, topic) || !hasHealthyWriter(s, topic)
			if want := isSuspect && suspicion.Restraint == "" && writable && !spared; e.Withheld != want {
				return fmt.Sprintf("%s of %s: withheld is %v", e.Group, topic, e.Withheld)
			}
		}
	}
	return ""
}
