package incidents

import "github.com/routelog/routelog/projections"

// topicIndex numbers the topics of some incidents, for one question.
type topicIndex struct {
	names    []string // sorted
	places   map[string]int32
	ofAnswer map[*badAnswer][]int32
}

func newTopicIndex(records ...*record) *topicIndex {
	var lists [][]string
	for _, r := range records {
		lists = append(lists, r.topicsThat())
	}
	x := &topicIndex{names: projections.Union(lists...), ofAnswer: map[*badAnswer][]int32{}}
	x.places = make(map[string]int32, len(x.names))
	for i, name := range x.names {
		x.places[name] = int32(i)
	}
	return x
}

// has may be called on any goroutine.
func (x *topicIndex) has(topic string) bool {
	_, found := x.places[topic]
	return found
}

// placesOf returns the numbers of an answer's topics.
func (x *topicIndex) placesOf(answer *badAnswer) []int32 {
	places, known := x.ofAnswer[answer]
	if !known {
		places = make([]int32, len(answer.topics))
		for i, topic := range answer.topics {
			places[i] = x.places[topic]
		}
		x.ofAnswer[answer] = places
	}
	return places
}
