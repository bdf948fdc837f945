package projections

import "slices"

// SameRoute reports whether clients are told the same about a topic in both states.
func SameRoute(a, b *State, topic string) bool {
	rowA, rowB := a.Entries(topic), b.Entries(topic)
	if rowA.Len() != rowB.Len() {
		return false
	}
	if rowA.Len() == 0 {
		return true
	}
	for i := range rowA.Len() {
		x, y := rowA.At(i), rowB.At(i)
		x.Reported.Perm, y.Reported.Perm = x.Perm, y.Perm
		if x.Group != y.Group || x.Reported != y.Reported || !sameBrokers(a, b, x.Group) ||
			a.Promotes(topic, a.Group(x.Group), x.Perm) != b.Promotes(topic, b.Group(y.Group), y.Perm) {
			return false
		}
	}
	confA, okA := a.OrderConf(topic)
	confB, okB := b.OrderConf(topic)
	return confA == confB && okA == okB && slices.EqualFunc(a.Mappings(topic), b.Mappings(topic), sameMapping)
}

// WithoutSums returns the same tables with every checksum spoilt, so that Decide looks up each topic.
func WithoutSums(s *State) *State {
	s = Restore(s.Tables())
	for g := range s.Groups() {
		for i := range g.sums {
			g.sums[i]++
		}
	}
	return s
}

// SumsAreRight holds a group's running checksums against ones made afresh.
func SumsAreRight(s *State, g *Group) bool {
	if g.TopicCount() == 0 {
		return g.checksum == 0
	}
	fresh := Restore(s.Tables()).Group(g.Name)
	return *g.sums == *fresh.sums && g.checksum == fresh.checksum
}

// SymbolCount returns how many names and entries the tables keep a number for.
func SymbolCount(s *State) int { return s.symbols.count() }
