package registry

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Change is a visible event that is not quiet. It has no sequence number. It holds no tables, because a
// batch of changes would then keep every State between its events in memory.
type Change struct {
	Event event.Event
	// Handovers is empty unless the switch notifyMinBrokerIdChanged is on.
	Handovers []Handover
}

// Handover says that a group has a new lowest id.
type Handover struct {
	Lowest event.Broker
	Tell   []event.Broker // the members that should hear of it

	OfflineAddr string // the address of the broker that left, if that was the cause
	HAAddr      string // where the broker that joined serves replication, if that was the cause
}

// Removals returns the brokers that the change took out of the tables.
func (c Change) Removals() []event.Removal {
	if goodbye, ok := c.Event.Data.(*event.Unregistered); ok && goodbye.Unknown {
		return nil
	}
	return c.Event.Removals()
}

func newChange(e event.Event, before, after *projections.State) Change {
	c := Change{Event: e}
	if !after.Switches().NotifyMinBrokerIDChanged {
		return c
	}

	var settled []string // groups that need no further handover
	if registered, ok := e.Data.(*event.Registered); ok {
		c.addJoin(registered.Broker, before, after)
		settled = append(settled, registered.Broker.Name)
	}
	for _, removal := range c.Removals() {
		left := removal.Broker
		group := after.Group(left.Name)
		if group == nil || !group.ActingMaster || slices.Contains(settled, left.Name) {
			continue
		}
		if before.Group(left.Name).Members[0] == left {
			settled = append(settled, left.Name)
			handover := Handover{Lowest: group.Members[0], Tell: group.Members, OfflineAddr: left.Addr}
			c.Handovers = append(c.Handovers, handover)
		}
	}
	return c
}

func (c *Change) addJoin(joined event.Broker, before, after *projections.State) {
	var lowestID int64 = event.MasterID
	if group := before.Group(joined.Name); group != nil {
		lowestID = group.Members[0].ID
	}
	if joined.ID >= lowestID {
		return
	}

	members := after.Group(joined.Name).Members
	live, _ := after.BrokerNamed(joined.Cluster, joined.Addr, joined.Name)
	handover := Handover{Lowest: members[0], Tell: members, HAAddr: live.HAServerAddr}
	if len(members) > 1 {
		handover.Tell = members[1:]
	}
	c.Handovers = append(c.Handovers, handover)
}
