package routes

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// In standard JSON Apache's NameServer sorts the keys of every map. With bare keys it writes them as its
// hash tables hold them: by slot, and within a slot in the order that they were put in. Where that is the
// order of arrival, we take rising order.

// defaultSlots is the size of a new table. It doubles when it is over three quarters full.
const defaultSlots = 16

// slotsFor returns the size of a table that is made for n keys, as a copy is.
func slotsFor(n int) int { return 1 << bits.Len(uint(n*4/3)) }

// hashIDs reorders items as a table of that size would.
func hashIDs[T any](items []T, slots int, id func(T) int64) {
	slot := func(item T) uint32 {
		h := uint32(id(item)) ^ uint32(id(item)>>32)
		return (h ^ h>>16) & uint32(slots-1)
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(slot(a), slot(b)) })
}

// hashNames reorders names as a table would that they are put in one by one.
func hashNames(names []string) {
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Compare(projections.Slot(a, len(names)), projections.Slot(b, len(names)))
	})
}

func memberID(m event.Broker) int64 { return m.ID }

// copied returns a group's members in the order of the copy that Apache makes for a route.
func copied(g *projections.Group) []event.Broker {
	members := slices.Clone(g.Members)
	hashIDs(members, defaultSlots, memberID)
	hashIDs(members, slotsFor(len(members)), memberID)
	return members
}

// shownMembers returns a group's members as a route shows them. With promote, the lowest id shows as the master.
func shownMembers(g *projections.Group, promote bool, o Options) []event.Broker {
	lowest := g.Members[0]
	highest := g.Members[len(g.Members)-1]
	if !promote && (!o.BareKeys || lowest.ID >= 0 && highest.ID < 4) {
		return g.Members // nearly every group: these ids rise in a table of any size
	}
	members := copied(g)
	if promote {
		members = slices.DeleteFunc(members, func(m event.Broker) bool { return m == lowest })
		lowest.ID = event.MasterID
		members = append(members, lowest)
		hashIDs(members, slotsFor(len(members)), memberID)
	}
	if !o.BareKeys {
		slices.SortFunc(members, func(a, b event.Broker) int { return cmp.Compare(a.ID, b.ID) })
	} else if o.Zone != "" { // the zone filter reads the finished route into new tables
		hashIDs(members, defaultSlots, memberID)
	}
	return members
}

// queues returns a static topic's queues as the route shows them.
func (r *route) queues(m event.Mapping) []event.QueuePair {
	if !r.BareKeys {
		return m.Queues
	}
	queues := slices.Clone(m.Queues)
	hashIDs(queues, max(defaultSlots, slotsFor(len(queues))), func(q event.QueuePair) int64 { return int64(q.Logical) })
	return queues
}
