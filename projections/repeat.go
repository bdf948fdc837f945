package projections

import "github.com/routelog/routelog/eventlog/event"

// Listing is a checksum of a registration's topics, as that broker would write them. Listings are == if
// the topics are the same in any order, and mean nothing outside the process.
type Listing struct {
	sample event.Entry // what the broker writes for a writable topic
	sum    uint64
	topics int
}

// Listing returns the checksum of the registration's topics.
func (c Register) Listing(s *State) Listing {
	if c.Repeat != nil {
		return c.Repeat.listing
	}
	sums := c.sums(s, nil)
	return Listing{sample: c.sample(s), sum: sums.total(), topics: len(c.Topics)}
}

func (c Register) sample(s *State) event.Entry {
	return c.entry(s, event.Queues{Perm: event.PermWrite})
}

// Repeat stands for the topics of a registration that says again just what its group holds. Most do, and
// then nobody needs to read the topics.
type Repeat struct {
	listing Listing
	holder  *State // has the topics, should the tables have moved on
}

// AsRepeat returns what can stand for the topics of an earlier registration by this broker. It returns
// nil unless the group holds just those topics.
func (c Register) AsRepeat(earlier Listing, s *State) *Repeat {
	if !c.holds(s, earlier) {
		return nil
	}
	return &Repeat{listing: earlier, holder: s}
}

func (c Register) holds(s *State, l Listing) bool {
	g := s.Group(c.Broker.Name)
	return g != nil && len(g.topics) == l.topics && g.sums.total() == l.sum && c.sample(s) == l.sample
}

// TopicCount returns how many topics the body names.
func (c Register) TopicCount() int {
	if c.Repeat != nil {
		return c.Repeat.listing.topics
	}
	return len(c.Topics)
}

// AllTopics returns the body's topics, also if a Repeat stands for them.
func (c Register) AllTopics() []TopicConfig {
	if c.Repeat == nil {
		return c.Topics
	}
	topics := make([]TopicConfig, 0, c.TopicCount())
	for name, entry := range c.Repeat.holder.EntriesOf(c.Broker.Name) {
		topics = append(topics, TopicConfig{Name: name, Queues: entry.Reported})
	}
	return topics
}

// against returns the registration with its topics written out, unless s holds just those.
func (c Register) against(s *State) Register {
	if c.Repeat != nil && !c.holds(s, c.Repeat.listing) {
		c.Topics = c.AllTopics()
		c.Repeat = nil
	}
	return c
}
