package projections

import (
	"slices"
	"strings"
)

// Union returns the names of some lists, sorted and each once. It is quick for lists that are sorted already, as those
// of events and groups are. It changes no list, and may return one of them.
func Union(lists ...[]string) []string {
	switch {
	case len(lists) > 1:
		half := len(lists) / 2
		return mergeSets(Union(lists[:half]...), Union(lists[half:]...))
	case len(lists) == 0 || len(lists[0]) == 0:
		return nil
	case isSortedSet(lists[0]):
		return slices.Clip(lists[0])
	}
	return sortedSet(slices.Clone(lists[0]))
}

func isSortedSet(names []string) bool {
	for i := 1; i < len(names); i++ {
		if names[i-1] >= names[i] {
			return false
		}
	}
	return true
}

func mergeSets(a, b []string) []string {
	switch {
	case len(a) == 0:
		return b
	case len(b) == 0 || slices.Equal(a, b):
		return a
	}
	merged := make([]string, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		order := strings.Compare(a[0], b[0])
		if order > 0 {
			merged = append(merged, b[0])
		} else {
			merged = append(merged, a[0])
			a = a[1:]
		}
		if order >= 0 {
			b = b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
