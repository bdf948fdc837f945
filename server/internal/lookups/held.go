package lookups

import (
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/routes"
)

// This file tells what an open connection holds. Its functions may be called from any goroutine, and a nil *Conn holds
// nothing. A connection may have taken over the record of an earlier one, whose topics do not count.

// Held is the last answer that a connection got for a topic.
type Held struct {
	Topic       string
	Route       Fingerprint
	NeverRouted bool // every answer was NoRoute
	options     routes.Options
}

// TopicSet is a set of topics, for Doubt. The nil set stands for every topic.
type TopicSet map[topicHash]struct{}

// NewTopicSet returns the set of some topics.
func NewTopicSet(topics ...string) TopicSet {
	set := make(TopicSet, len(topics))
	for _, topic := range topics {
		set[hashOf(topic)] = struct{}{}
	}
	return set
}

// Doubt marks the connection's answers for some topics as perhaps old. It reports whether there were any.
func (c *Conn) Doubt(topics TopicSet) (found bool) {
	client := c.current()
	if client == nil {
		return false
	}
	client.mu.Lock()
	defer client.mu.Unlock()

	for i := range client.polls {
		if _, named := topics[client.polls[i].hash]; (named || topics == nil) && !client.marks[i].inherited {
			client.marks[i].doubted = true
			found = true
		}
	}
	return found
}

// TakeDoubted returns the answers that Doubt has marked, and clears the marks.
func (c *Conn) TakeDoubted() []Held {
	client := c.current()
	if client == nil {
		return nil
	}
	client.mu.Lock()
	defer client.mu.Unlock()

	var held []Held
	for i, p := range client.polls {
		if marks := &client.marks[i]; marks.doubted {
			marks.doubted = false
			held = append(held, Held{
				Topic:       c.recorder.topics.of(p.hash),
				Route:       p.route,
				NeverRouted: !marks.routed,
				options:     client.key.options,
			})
		}
	}
	return held
}

// RouteIn returns the answer that some tables would give to the same lookup.
func (r *Recorder) RouteIn(state *projections.State, held Held) Fingerprint {
	if state.Entries(held.Topic).Len() == 0 {
		return NoRoute
	}
	return r.fingerprints.find(state, held.Topic, held.options, nil)
}

func (c *Conn) current() *client {
	if c == nil {
		return nil
	}
	return c.client.Load()
}
