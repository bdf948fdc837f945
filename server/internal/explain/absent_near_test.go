package explain

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

func TestNearNamesAreThoseThatComparingEachGives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	word := func() string {
		letters := []rune("aab订B\ufffd")
		word := []string{"", "orders-", "Orders-eu-\xff"}[random.IntN(3)]
		for range random.IntN(9) {
			word += string(letters[random.IntN(len(letters))])
		}
		return word
	}
	for range 300 {
		topics := make([]string, random.IntN(60))
		for i := range topics {
			topics[i] = word()
		}
		slices.Sort(topics)
		topics = slices.Compact(topics)
		var list nameList
		for _, topic := range topics {
			list.add(topic)
		}
		for range 10 {
			name := word()
			if got, want := list.near(name), nearByComparingEach(topics, name); !slices.Equal(got, want) {
				t.Fatalf("near %q in %q: got %q, want %q", name, topics, got, want)
			}
		}
	}
}

func nearByComparingEach(topics []string, name string) []string {
	name = strings.ToLower(name)
	limit := min(1+utf8.RuneCountInString(name)/3, mostEdits)
	byDistance := make([][]string, limit+2)
	for _, topic := range topics {
		lower := strings.ToLower(topic)
		distance := min(limit+1, levenshtein.ComputeDistance(name, lower))
		if distance <= limit || strings.Contains(lower, name) {
			byDistance[distance] = append(byDistance[distance], topic)
		}
	}
	near := slices.Concat(byDistance...)
	return near[:min(mostNearNames, len(near))]
}
