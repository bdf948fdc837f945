package projections

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// Promotes reports whether a topic's route shows the group's lowest id as the master, which lets
// consumers go on reading while the real one is away.
func (s *State) Promotes(topic string, g *Group, perm int32) bool {
	if !s.switches.SupportActingMaster || !g.ActingMaster || perm&event.PermWrite != 0 {
		return false
	}
	return !g.HasMaster() && !strings.HasPrefix(topic, MemberPrefix)
}

// SharesRoute reports whether a topic's route holds nothing of its own, and so equals that of every
// other such topic with the same entries.
func (s *State) SharesRoute(topic string) bool {
	_, ordered := s.OrderConf(topic)
	return !ordered && len(s.Mappings(topic)) == 0 && !strings.HasPrefix(topic, MemberPrefix)
}

// OrderConf returns the orderTopicConf of a topic's route, if it has one.
func (s *State) OrderConf(topic string) (string, bool) {
	if !s.switches.OrderMessageEnable {
		return "", false
	}
	return s.Value(OrderNamespace, topic)
}

// HasFilterServers reports whether any broker has filter servers. Few do.
func (s *State) HasFilterServers() bool { return s.filtering > 0 }

// FilterServers returns the filter servers that routes show for a member of the group.
func (s *State) FilterServers(g *Group, addr string) []string {
	if !s.HasFilterServers() {
		return nil
	}
	live, _ := s.BrokerNamed(g.Cluster, addr, g.Name)
	return live.FilterServers
}

// sameBrokers reports whether a group looks the same in the routes of both states.
func sameBrokers(a, b *State, name string) bool {
	x := a.Group(name)
	y := b.Group(name)
	if x == nil || y == nil {
		return x == y
	}
	return x.Cluster == y.Cluster && x.Zone == y.Zone && x.ActingMaster == y.ActingMaster &&
		slices.EqualFunc(x.Members, y.Members, func(m, n event.Broker) bool {
			return m.ID == n.ID && m.Addr == n.Addr &&
				slices.Equal(a.FilterServers(x, m.Addr), b.FilterServers(y, n.Addr))
		})
}
