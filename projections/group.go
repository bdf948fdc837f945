package projections

import (
	"iter"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// Group is the brokers that share a name: a master and its slaves.
type Group struct {
	event.Group
	Members []event.Broker // by rising id; never empty

	topics []*string // sorted, so that a removal costs what the group held
	wiped  int
	sums   *sums // nil only if it has no topics
}

// Topics walks the group's topics by name.
func (g *Group) Topics() iter.Seq[string] {
	return func(yield func(string) bool) {
		if g == nil {
			return
		}
		for _, name := range g.topics {
			if !yield(*name) {
				return
			}
		}
	}
}

// TopicCount returns how many topics have an entry for the group. A nil group has none.
func (g *Group) TopicCount() int {
	if g == nil {
		return 0
	}
	return len(g.topics)
}

// WipedTopics returns how many of its entries an operator has made read-only.
func (g *Group) WipedTopics() int { return g.wiped }

// Member returns the broker that holds an id. A nil group has none.
func (g *Group) Member(id int64) (event.Broker, bool) {
	members := g.members()
	if i := slices.IndexFunc(members, func(m event.Broker) bool { return m.ID == id }); i >= 0 {
		return members[i], true
	}
	return event.Broker{}, false
}

func (g *Group) members() []event.Broker {
	if g == nil {
		return nil
	}
	return g.Members
}
