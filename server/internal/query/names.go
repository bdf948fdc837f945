package query

import (
	"slices"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/usertext"
)

// topicMeant returns the name without the spaces round it, unless some topic had exactly that name.
func (c *Reader) topicMeant(typed string) (string, error) {
	clean := usertext.Trim(typed)
	if clean == typed {
		return typed, nil
	}
	known, err := c.everHad(typed, eventlog.TopicTag(typed),
		func(s *projections.State) bool { return s.Entries(typed).Len() > 0 },
		func(e event.Event) bool { return GivesRoute(e, typed) != "" })
	if known {
		return typed, nil
	}
	return clean, err
}

// RequiredTopic is topicMeant for a question that makes no sense without a topic.
func (c *Reader) RequiredTopic(typed string) (string, error) {
	topic, err := c.topicMeant(typed)
	if err == nil && topic == "" {
		return "", Invalid("name a topic")
	}
	return topic, err
}

// everHadGroup reports whether brokers of exactly this name are in the history that is kept.
func (c *Reader) everHadGroup(name string) (bool, error) {
	named := brokerSelector{name: name}
	return c.everHad("", eventlog.GroupTag(name),
		func(s *projections.State) bool { return s.Group(name) != nil },
		func(e event.Event) bool { return slices.ContainsFunc(e.Brokers(), named.is) })
}

// everHad reports whether something is in the tables now, was brought by an event with the tag or by a
// replacement of the tables, or was there when the history that is kept begins.
// The two tests may ask about no other topic than the given one.
func (c *Reader) everHad(
	topic string, tag eventlog.Tag, inTables func(*projections.State) bool, inEvent func(event.Event) bool,
) (bool, error) {
	if inTables(c.Head.State) {
		return true, nil
	}
	events := c.Log.Narrow(topic).TaggedBackward(c.First(), c.Head.Position.Seq, tag, eventlog.NodeTag)
	for e, err := range c.Paced(events) {
		if err != nil {
			return false, err
		}
		if inEvent(e) {
			return true, nil
		}
	}
	oldest, err := c.TopicStateAt(c.First()-1, topic)
	if err != nil {
		return false, err
	}
	return inTables(oldest), nil
}
