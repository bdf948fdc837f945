package explain

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/routelog/routelog/projections"
)

const (
	mostNearNames = 3
	mostEdits     = 4
)

// splitNamespace undoes what a client with a namespace does to a name: orders becomes tenant%orders,
// and %RETRY%billing becomes %RETRY%tenant%billing.
func splitNamespace(topic string) (prefix, namespace, bare string) {
	for _, own := range []string{projections.RetryPrefix, projections.DeadLetterPrefix} {
		if strings.HasPrefix(topic, own) {
			prefix = own
		}
	}
	rest := topic[len(prefix):]
	if i := strings.IndexByte(rest, '%'); i > 0 {
		return prefix, rest[:i], rest[i+1:]
	}
	return prefix, "", rest
}

// nameList is the topics of some tables, ready to be compared with many names.
type nameList struct {
	state      *projections.State
	names      []string // sorted
	lower      []string // the same, in lower case
	namespaced []string // those that have a namespace
}

// namesIn keeps the list of the tables that were last asked about.
func (c *reader) namesIn(state *projections.State) *nameList {
	if c.names == nil || c.names.state != state {
		c.names = &nameList{state: state}
		for topic := range state.Topics("") {
			c.names.add(topic)
		}
	}
	return c.names
}

func (l *nameList) add(topic string) {
	l.names = append(l.names, topic)
	l.lower = append(l.lower, strings.ToLower(topic))
	if _, namespace, _ := splitNamespace(topic); namespace != "" {
		l.namespaced = append(l.namespaced, topic)
	}
}

// inOtherNamespaces returns the first few topics that differ from name only in their namespace. The
// topic with no namespace comes first.
func (l *nameList) inOtherNamespaces(name string) []string {
	prefix, namespace, bare := splitNamespace(name)
	var found []string
	if namespace != "" && l.state.Entries(prefix+bare).Len() > 0 {
		found = append(found, prefix+bare)
	}
	for _, topic := range l.namespaced {
		if len(found) == mostNearNames {
			break
		}
		if itsPrefix, _, itsBare := splitNamespace(topic); itsPrefix == prefix && itsBare == bare {
			found = append(found, topic)
		}
	}
	return found
}

// near returns the few topics that someone who typed this name most likely meant: those that the fewest edits
// lead to, and then longer names that hold this one.
func (l *nameList) near(name string) []string {
	name = strings.ToLower(strings.TrimSpace(name))
	limit := min(1+utf8.RuneCountInString(name)/3, mostEdits)
	edits := newEditCounter(name)
	var near []string
	var distances []int // of near, rising
	for i := 0; i < len(l.names) && limit >= 0; i++ {
		distance := edits.to(l.lower[i], limit)
		if distance > limit {
			continue
		}
		place, _ := slices.BinarySearch(distances, distance+1)
		near = slices.Insert(near, place, l.names[i])
		distances = slices.Insert(distances, place, distance)
		if len(near) >= mostNearNames {
			limit = distances[mostNearNames-1] - 1 // only a nearer name can still get a place
		}
	}

	for i := 0; i < len(l.names) && len(near) < mostNearNames; i++ {
		if strings.Contains(l.lower[i], name) && !slices.Contains(near, l.names[i]) {
			near = append(near, l.names[i])
		}
	}
	return near[:min(mostNearNames, len(near))]
}
