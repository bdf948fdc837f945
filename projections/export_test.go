package projections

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
	return g.TopicCount() == 0 || *g.sums == *Restore(s.Tables()).Group(g.Name).sums
}
