package remoting

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// pieceReader reads bodies as a caller of DecodeNews does, and puts the topics of known pieces back.
type pieceReader map[Piece][]TopicConfig

// read returns all topics of a body, and what was parsed of it.
func (known pieceReader) read(t *testing.T, body []byte) (all []TopicConfig, r *Registration) {
	t.Helper()
	var pieces []Piece
	for piece := range known {
		pieces = append(pieces, piece)
	}
	r = new(Registration)
	found, err := r.DecodeNews(body, 0, 1<<20, pieces)
	equal(t, err, nil)

	all = slices.Clone(r.Topics)
	next := pieceReader{}
	for _, piece := range found {
		next[piece.Piece] = r.Topics[piece.From:piece.To]
		if piece.From == piece.To {
			next[piece.Piece] = known[piece.Piece]
			all = append(all, known[piece.Piece]...)
		}
	}
	clear(known)
	maps.Copy(known, next)
	return comparableTopics(all), r
}

// comparableTopics sorts topics, and leaves out what depends on the other topics of their body.
func comparableTopics(topics []TopicConfig) []TopicConfig {
	for i := range topics {
		topics[i].AttributeSet = min(topics[i].AttributeSet, 1)
	}
	slices.SortFunc(topics, func(a, b TopicConfig) int {
		if a.Name != b.Name {
			return strings.Compare(a.Name, b.Name)
		}
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
	})
	return topics
}

func TestOnlyThePiecesThatChangedAreRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	member := func(n int) string {
		return fmt.Sprintf(`"t%d":{"order":false,"topicFilterType":"%0150d","perm":%d,"topicName":"t%[1]d"}`, n, 0, 4+random.IntN(3))
	}
	var members []string
	for n := range 500 {
		members = append(members, member(n))
	}

	known := pieceReader{}
	for step := range 60 {
		at := random.IntN(len(members))
		switch step % 6 {
		case 1:
			members = slices.Insert(members, at, member(1000+step))
		case 2:
			members = slices.Delete(members, at, at+1)
		case 3:
			members[at] = strings.Replace(members[at], "false", " true", 1)
		case 4:
			members = slices.Insert(members, at, `"":{"topicName":""}`)
		}

		body := withTopics(strings.Join(members, ","))
		got, r := known.read(t, body)
		want := must(parse(body))
		equal(t, got, comparableTopics(want.Topics))
		equal(t, r.Unusable, want.Unusable)
		if step > 0 && len(r.Topics) > 130 {
			t.Fatalf("step %d read %d topics", step, len(r.Topics))
		}
	}
}
