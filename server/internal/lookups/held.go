package lookups

import (
	"iter"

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

// Held returns the answers that the connection got within the last Lapse.
func (c *Conn) Held() []Held {
	client := c.current()
	if client == nil {
		return nil
	}
	client.mu.Lock()
	defer client.mu.Unlock()

	held := make([]Held, 0, len(client.polls))
	for i := range client.polls {
		p := &client.polls[i]
		if marks := client.marks[i]; !marks.inherited {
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

// TopicSet is a set of topics, for AskedAny.
type TopicSet map[topicHash]struct{}

// NewTopicSet returns the set of some topics.
func NewTopicSet(topics iter.Seq[string]) TopicSet {
	set := TopicSet{}
	for topic := range topics {
		set[hashOf(topic)] = struct{}{}
	}
	return set
}

// AskedAny reports whether the connection may hold an answer for one of the topics. It costs far less than Held.
func (c *Conn) AskedAny(topics TopicSet) bool {
	client := c.current()
	if client == nil {
		return false
	}
	client.mu.Lock()
	defer client.mu.Unlock()
	for i := range client.polls {
		if _, found := topics[client.polls[i].hash]; found {
			return true
		}
	}
	return false
}

func (c *Conn) current() *client {
	if c == nil {
		return nil
	}
	return c.client.Load()
}
