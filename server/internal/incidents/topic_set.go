package incidents

import (
	"iter"
	"slices"
)

// topicSet is a set that is filled in the order of its names, and then only shrinks. It takes a third of
// a map's memory. The zero value is empty.
type topicSet struct {
	names   []string
	removed []bool
	size    int
}

// add takes a name that sorts after all that were added before.
func (s *topicSet) add(topic string) {
	s.names = append(s.names, topic)
	s.removed = append(s.removed, false)
	s.size++
}

func (s *topicSet) has(topic string) bool {
	i, found := slices.BinarySearch(s.names, topic)
	return found && !s.removed[i]
}

func (s *topicSet) remove(topic string) {
	i, found := slices.BinarySearch(s.names, topic)
	if !found || s.removed[i] {
		return
	}
	s.removed[i] = true
	s.size--
	if s.size == 0 {
		*s = topicSet{}
	}
}

// all walks the names in order. They may be removed meanwhile.
func (s *topicSet) all() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(s.names); i++ {
			if !s.removed[i] && !yield(s.names[i]) {
				return
			}
		}
	}
}
