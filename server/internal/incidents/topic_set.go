package incidents

import (
	"iter"
	"slices"
)

// topicSet is a set that is filled in the order of its names, and then only shrinks. It takes a third of
// a map's memory. The zero value is empty.
type topicSet struct {
	Names   []string
	Removed []bool
	Size    int
}

// add takes a name that sorts after all that were added before.
func (s *topicSet) add(topic string) {
	s.Names = append(s.Names, topic)
	s.Removed = append(s.Removed, false)
	s.Size++
}

func (s *topicSet) has(topic string) bool {
	i, found := slices.BinarySearch(s.Names, topic)
	return found && !s.Removed[i]
}

func (s *topicSet) remove(topic string) {
	i, found := slices.BinarySearch(s.Names, topic)
	if !found || s.Removed[i] {
		return
	}
	s.Removed[i] = true
	s.Size--
	if s.Size == 0 {
		*s = topicSet{}
	}
}

// all walks the names in order. They may be removed meanwhile.
func (s *topicSet) all() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(s.Names); i++ {
			if !s.Removed[i] && !yield(s.Names[i]) {
				return
			}
		}
	}
}
