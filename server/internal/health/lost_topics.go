package health

import (
	"iter"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// LostTopics is the topics that a group had when it left the tables. No event lists them.
type LostTopics struct {
	group      event.Group
	topics     iter.Seq[string]
	topicCount int
	// The topics to which producers could not send there anyway: all of them, or these.
	noneWritable bool
	unwritable   map[string]bool
}

// LostTopicsOf reads a group's topics from the tables just before the group left them.
func LostTopicsOf(before *projections.State, group string) *LostTopics {
	g := before.Group(group)
	h := &LostTopics{
		group:      g.Group,
		topics:     lastingTopics(g),
		topicCount: g.TopicCount(),
		unwritable: map[string]bool{},
	}
	// Most groups have all their topics writable, or none. Their distinct entries show that at no cost.
	some := false
	all := true
	for e := range g.Entries() {
		if e.Reported.Numbers() != memberTopicQueues {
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
			h.unwritable[strings.Clone(topic)] = true
		}
	}
	return h
}

// A group keeps every name of its tables in memory. For so few topics, a copy of its own takes less.
const mostCopiedTopics = 1000

func lastingTopics(g *projections.Group) iter.Seq[string] {
	if g.TopicCount() > mostCopiedTopics {
		return g.Topics()
	}
	topics := make([]string, 0, g.TopicCount())
	for topic := range g.Topics() {
		topics = append(topics, strings.Clone(topic))
	}
	return slices.Values(topics)
}

func (h *LostTopics) wasWritable(topic string) bool { return !h.noneWritable && !h.unwritable[topic] }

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

// groupAbsence is a group having left the tables.
type groupAbsence struct {
	seq    uint64      // of the event that took it out
	topics *LostTopics // nil until KeepLostTopics is called
}

func (g *groupMemory) lostTopics() *LostTopics {
	if g.absence == nil {
		return nil
	}
	return g.absence.topics
}

// WantedLostTopics returns the groups whose LostTopics the rules need, by the number of the event that took
// them out of the tables.
func (m *Memory) WantedLostTopics() map[uint64][]string {
	wanted := map[uint64][]string{}
	for _, name := range sortedKeys(m.groups) {
		if v := m.groups[name].absence; v != nil && v.topics == nil {
			wanted[v.seq] = append(wanted[v.seq], name)
		}
	}
	return wanted
}

// KeepLostTopics remembers what a group had when it last left the tables, if the rules need that and there is room.
func (m *Memory) KeepLostTopics(group string, h *LostTopics) {
	v := m.peek(group).absence
	if v == nil || v.topics != nil {
		return
	}
	if m.heldAtMost+h.topicCount > maxHeldTopics {
		m.heldAtMost = 0
		for _, g := range m.groups {
			if other := g.lostTopics(); other != nil {
				m.heldAtMost += other.topicCount
			}
		}
	}
	if m.heldAtMost+h.topicCount <= maxHeldTopics {
		v.topics = h
		m.heldAtMost += h.topicCount
	}
}

// offersWrites reports whether producers would send to the entry if its group had a master.
func offersWrites(e event.Entry) bool {
	return e.Reported.Perm&event.PermWrite != 0 && e.Reported.Write > 0 && !e.Wiped
}
