package projections

import "github.com/routelog/routelog/eventlog/event"

// Listing is a checksum of a registration's topics, as that broker would write them. Listings are == if
// the topics are the same in any order, and mean nothing outside the process.
type Listing struct {
	sample entryHash // of what the broker writes for a writable topic
	sum    uint64
	topics int
}

// Listing returns the checksum of the registration's topics.
func (c Register) Listing(s *State) Listing {
	c = c.against(s)
	sums := c.sums(s)
	listing := Listing{sample: c.sample(s), sum: sums.total(), topics: c.TopicsRead()}
	if c.Repeat != nil {
		listing.add(c.Repeat.listing)
	}
	return listing
}

func (l *Listing) add(other Listing) {
	l.sum += other.sum
	l.topics += other.topics
}

func (c Register) sample(s *State) entryHash {
	return hashEntry(c.entry(s, event.Queues{Perm: event.PermWrite}))
}

// Repeat stands for the topics that a registration has beside those that were read: all others of its group, just as the group
// holds them. Nearly all topics of most registrations are such, and then nobody needs to read them.
type Repeat struct {
	listing Listing
	holder  *State // has the topics, should the tables have moved on
}

// AsRepeat returns what can stand for some parts of this broker's earlier registrations. It returns nil unless the
// group holds just those parts, apart from the topics that c names.
func (c Register) AsRepeat(parts []Listing, s *State) *Repeat {
	all := Listing{sample: c.sample(s)}
	for _, part := range parts {
		if part.sample != all.sample {
			return nil
		}
		all.add(part)
	}
	if !c.holds(s, all) {
		return nil
	}
	return &Repeat{listing: all, holder: s}
}

// holds reports whether a listing is all that the group holds beside the topics that were read.
func (c Register) holds(s *State, l Listing) bool {
	g := s.Group(c.Broker.Name)
	if g == nil || c.sample(s) != l.sample {
		return false
	}
	held := s.heldEntries(g.Name, false)
	for t := range c.readTopics(s) {
		if id := held.find(t.id); id != noEntry {
			l.add(Listing{sum: t.hash(s.symbols).with(held.finder.symbols[id].hash), topics: 1})
		}
	}
	return len(g.topics) == l.topics && g.sums.total() == l.sum
}

// TopicCount returns how many topics the body names.
func (c Register) TopicCount() int {
	if c.Repeat != nil {
		return c.TopicsRead() + c.Repeat.listing.topics
	}
	return c.TopicsRead()
}

// AllTopics returns the body's topics, also those that a Repeat stands for.
func (c Register) AllTopics() []TopicConfig {
	read := append(c.numbered.configs(), c.Topics...)
	if c.Repeat == nil {
		return read
	}
	named := make(map[string]bool, len(read))
	for _, t := range read {
		named[t.Name] = true
	}
	topics := make([]TopicConfig, 0, c.TopicCount())
	for name, entry := range c.Repeat.holder.EntriesOf(c.Broker.Name) {
		if !named[name] {
			topics = append(topics, TopicConfig{Name: name, Queues: entry.Reported})
		}
	}
	return append(topics, read...)
}

// against returns the registration with its topics written out, unless s holds those of its Repeat.
func (c Register) against(s *State) Register {
	if c.Repeat != nil && !c.holds(s, c.Repeat.listing) {
		all := c.AllTopics()
		c = c.WithoutTopics()
		c.Topics = all
	}
	return c
}
