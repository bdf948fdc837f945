package explain

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/routelog/routelog/projections"
)

const mostNearNames = 3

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

// inOtherNamespaces returns the first few topics that differ from name only in their namespace. The
// topic with no namespace comes first.
func inOtherNamespaces(s *projections.State, name string) []string {
	prefix, namespace, bare := splitNamespace(name)
	var found []string
	if namespace != "" && s.Entries(prefix+bare).Len() > 0 {
		found = append(found, prefix+bare)
	}
	for topic := range s.Topics(prefix) {
		if len(found) == mostNearNames || !strings.HasPrefix(topic, prefix) {
			break
		}
		itsPrefix, itsNamespace, itsBare := splitNamespace(topic)
		if itsPrefix == prefix && itsNamespace != "" && itsBare == bare {
			found = append(found, topic)
		}
	}
	return found
}

// nearNames returns the few topics that someone who typed this name most likely meant.
func nearNames(s *projections.State, name string) []string {
	name = strings.ToLower(strings.TrimSpace(name))
	limit := min(1+utf8.RuneCountInString(name)/3, 4)
	letters := countLetters(name)
	byDistance := make([][]string, limit+2) // the last is for longer names that hold this one
	for topic := range s.Topics("") {
		lower := strings.ToLower(topic)
		distance := limit + 1
		if letters.leastEdits(lower) <= limit {
			distance = min(distance, levenshtein.ComputeDistance(name, lower))
		}
		if len(byDistance[distance]) < mostNearNames && (distance <= limit || strings.Contains(lower, name)) {
			byDistance[distance] = append(byDistance[distance], topic)
		}
	}
	near := slices.Concat(byDistance...)
	return near[:min(mostNearNames, len(near))]
}

// letterCounts says how often a name has each character. Characters beyond ASCII share the counters.
type letterCounts struct {
	total int
	of    [128]int32
}

func countLetters(name string) *letterCounts {
	counts := new(letterCounts)
	for _, char := range name {
		counts.of[char%128]++
		counts.total++
	}
	return counts
}

// leastEdits is never above the edit distance to other, and costs far less for long names.
func (c *letterCounts) leastEdits(other string) int {
	unmatched := c.of
	length := 0
	matched := 0
	for _, char := range other {
		length++
		if unmatched[char%128] > 0 {
			unmatched[char%128]--
			matched++
		}
	}
	return max(c.total, length) - matched
}
