package health

import "time"

const (
	// A walk over more topics than this is costly.
	costlyWalk = 200_000
	// While the tables keep changing, a costly walk is repeated only this often, unless a broker comes, goes
	// or becomes suspect.
	costlyWalkEvery = 5 * time.Second
)

// topicWalk is the outcome of the rules that walk many topics. A Memory keeps the last one.
type topicWalk struct {
	revision uint64
	brokers  brokerCounts
	at       time.Time
	work     int

	findings []Finding
	counts   map[class]int

	unserved, missing []lackingTopics // these are judged each time, since applications come and go
	names             map[string]bool // of the unserved
}

// brokerCounts is what those rules depend on, and the revision of the tables does not show.
type brokerCounts struct {
	routed, away, lost, losses int
	suspects, majorities       int
}

// walkTopics applies the rules that walk many topics, or repeats their last outcome if that still holds.
func (c *checker) walkTopics() {
	brokers := c.countBrokers()
	walk := c.Memory.lastWalk
	if c.Topic != "" || !c.stillHolds(walk, brokers) {
		walker := &checker{
			View:       c.View,
			groups:     c.groups,
			away:       c.away,
			majorities: c.majorities,
			counts:     map[class]int{},
		}
		var unserved, missing []lackingTopics
		if c.Topic == "" {
			unserved, missing = walker.findUnserved()
		}
		walker.unserved = namesIn(unserved)
		walker.checkEntries()
		walker.checkSuspects()
		walker.checkTopicNames()
		walker.checkSharedTopics()
		walker.checkIdleMasters()
		walk = &topicWalk{
			revision: c.State.Revision(),
			brokers:  brokers,
			at:       c.Now,
			work:     walker.work,
			findings: walker.findings,
			counts:   walker.counts,
			unserved: unserved,
			missing:  missing,
			names:    walker.unserved,
		}
	}
	if c.Topic == "" {
		c.Memory.lastWalk = walk
	}

	c.findings = append(c.findings, walk.findings...)
	for key, count := range walk.counts {
		c.counts[key] += count
	}

	c.unserved = walk.names
	c.checkUnserved(walk.unserved)
	c.checkMissing(walk.missing)
}

func (c *checker) stillHolds(walk *topicWalk, brokers brokerCounts) bool {
	if walk == nil || walk.brokers != brokers || walk.at.After(c.Now) {
		return false
	}
	return walk.revision == c.State.Revision() || walk.work > costlyWalk && c.within(costlyWalkEvery, walk.at)
}

func (c *checker) countBrokers() brokerCounts {
	counts := brokerCounts{routed: c.State.BrokerCount(), majorities: len(c.majorities)}
	counts.losses = c.Memory.losses.CountSince(c.Now.Add(-c.Node.ForgetAfter))
	for range c.State.Suspicions() {
		counts.suspects++
	}
	for _, departures := range c.away {
		for _, gone := range departures {
			counts.away++
			if c.severityOf(gone) != Info {
				counts.lost++
			}
		}
	}
	return counts
}
