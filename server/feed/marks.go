package feed

import (
	"maps"
	"reflect"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// Mark replaces what the node says about a group beyond its routes. A group may have a Mark while it is away.
type Mark struct {
	Broker    string           `json:"brokerName"`          // the group's name
	Suspicion *event.Suspicion `json:"suspicion,omitempty"` // its master has stopped answering probes
	Drain     *event.Drain     `json:"drain,omitempty"`     // an operator keeps it out of writes

	// Lenders names the peer from which each borrowed broker comes, by the broker's address.
	Lenders map[string]string `json:"lenders,omitempty"`
}

// Empty reports whether the Mark says nothing, and so ends the group's earlier Mark.
func (m Mark) Empty() bool { return m.Suspicion == nil && m.Drain == nil && len(m.Lenders) == 0 }

// marks holds the Marks that are not empty, by group.
type marks map[string]Mark

func (held marks) apply(list []Mark) {
	for _, m := range list {
		held[m.Broker] = m
		if m.Empty() {
			delete(held, m.Broker)
		}
	}
}

// changesTo returns the Marks that lead to another set, sorted by group.
func (held marks) changesTo(fresh marks) []Mark {
	names := slices.Concat(slices.Collect(maps.Keys(held)), slices.Collect(maps.Keys(fresh)))
	slices.Sort(names)

	var changes []Mark
	for _, name := range slices.Compact(names) {
		if now := fresh[name]; !reflect.DeepEqual(held[name], now) {
			now.Broker = name
			changes = append(changes, now)
		}
	}
	return changes
}
