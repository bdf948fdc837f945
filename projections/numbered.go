package projections

import (
	"iter"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// numberedTopics is those of a registration's topics whose names the tables know. In a storm many registrations wait
// for the writer, and like this they take little memory, and no work of the collector.
type numberedTopics struct {
	symbols *symbols
	topics  []numberedTopic
	queues  []event.Queues
}

type numberedTopic struct {
	topic  topicID
	queues uint32 // an index
}

// SetTopics gives a registration its topics, in place of filling Topics. It keeps none of the names that it is given.
func (c *Register) SetTopics(s *State, count int, name func(i int) string, queues func(i int) event.Queues) {
	c.Topics = nil
	n := numberedTopics{symbols: s.symbols, topics: make([]numberedTopic, 0, count)}
	var recent [queuesSlots]uint32 // indexes in n.queues
	for i, topic := range s.symbols.findTopics(count, name) {
		q := queues(i)
		if topic == unknownTopic {
			c.Topics = append(c.Topics, TopicConfig{Name: strings.Clone(name(i)), Queues: q})
			continue
		}
		index := &recent[queuesSlot(&q)]
		if len(n.queues) == 0 || n.queues[*index] != q {
			*index = uint32(len(n.queues))
			n.queues = append(n.queues, q)
		}
		n.topics = append(n.topics, numberedTopic{topic: topic, queues: *index})
	}
	c.numbered = n
}

// WithoutTopics returns the registration with no topic.
func (c Register) WithoutTopics() Register {
	c.Topics = nil
	c.numbered = numberedTopics{}
	c.Repeat = nil
	return c
}

// TopicsRead counts the body's topics, apart from those that a Repeat stands for.
func (c Register) TopicsRead() int { return len(c.numbered.topics) + len(c.Topics) }

// readTopic is one of those.
type readTopic struct {
	id     topicID
	name   string // only if id is unknownTopic
	queues *event.Queues
}

func (t readTopic) hash(y *symbols) topicHash {
	if t.id == unknownTopic {
		return hashTopic(t.name)
	}
	return y.topics.all()[t.id].hash
}

// readTopics walks the topics that TopicsRead counts, with the numbers that they have in s.
func (c Register) readTopics(s *State) iter.Seq[readTopic] {
	return func(yield func(readTopic) bool) {
		n := c.numbered
		named := c.Topics
		if n.symbols != s.symbols { // the tables have been renumbered
			named = append(n.configs(), named...)
			n.topics = nil
		}
		for _, t := range n.topics {
			if !yield(readTopic{id: t.topic, queues: &n.queues[t.queues]}) {
				return
			}
		}
		for i, id := range s.symbols.findTopics(len(named), func(i int) string { return named[i].Name }) {
			if !yield(readTopic{id: id, name: named[i].Name, queues: &named[i].Queues}) {
				return
			}
		}
	}
}

func (n numberedTopics) configs() []TopicConfig {
	configs := make([]TopicConfig, len(n.topics))
	for i, t := range n.topics {
		configs[i] = TopicConfig{Name: n.symbols.topics.all()[t.topic].name, Queues: n.queues[t.queues]}
	}
	return configs
}
