package health

import (
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Holding is the topics that a group had when it left the tables. No event lists them.
type Holding struct {
	group *projections.Group
	// The topics to which producers could not send there anyway: all of them, or these.
	noneWritable bool
	unwritable   map[string]bool
}

// HoldingOf reads a group's topics from the tables just before the group left them.
func HoldingOf(before *projections.State, group string) *Holding {
	h := &Holding{group: before.Group(group), unwritable: map[string]bool{}}
	// Most groups have all their topics writable, or none. Their distinct entries show that at no cost.
	some := false
	all := true
	for e := range h.group.Entries() {
		if e.Reported != memberTopicQueues {
			some = some || offersWrites(e)
			all = all && offersWrites(e)
		}
	}
	h.noneWritable = !some
	if all || !some {
		return h
	}
	for topic, e := range before.EntriesOf(group) {
		if !offersWrites(e) {
			h.unwritable[topic] = true
		}
	}
	return h
}

func (h *Holding) wasWritable(topic string) bool { return !h.noneWritable && !h.unwritable[topic] }

// Emptied returns the groups that an event took out of the tables, together with their topics.
func Emptied(e event.Event) []string {
	var groups []string
	for _, r := range e.Removals() {
		if r.Last && r.Topics > 0 {
			groups = append(groups, r.Broker.Name)
		}
	}
	return groups
}

// NeedsHolding reports whether a rule will read the group's Holding: it has a lost broker, and no master.
func (m *Memory) NeedsHolding(s *projections.State, group string) bool {
	return m.peek(group).hasLost() && !hasMaster(s.Group(group))
}

// Hold remembers what a group had when it last left the tables, if that is needed and there is room.
func (m *Memory) Hold(group string, h *Holding) {
	if !m.peek(group).hasLost() {
		return
	}
	held := h.group.TopicCount()
	for _, g := range m.groups {
		if g.holding != nil {
			held += g.holding.group.TopicCount()
		}
	}
	if held <= maxHeldTopics {
		m.group(group).holding = h
	}
}

// offersWrites reports whether producers would send to the entry if its group had a master.
func offersWrites(e event.Entry) bool {
	return e.Reported.Perm&event.PermWrite != 0 && e.Reported.Write > 0 && !e.Wiped
}
