package health

import (
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

// checkStaticTopics judges mappings. Clients of a static topic see only its logical queues, each of which
// must belong to one group.
func (c *checker) checkStaticTopics() {
	topics := []string{c.Topic}
	if c.Topic == "" {
		topics = nil
		for m := range c.State.AllMappings() {
			topics = append(topics, m.Topic)
		}
	}
	someGroupIsRestarting := slices.ContainsFunc(sortedKeys(c.away), func(group string) bool {
		return c.State.Group(group) == nil && c.restarting(group)
	})

	for _, topic := range slices.Compact(topics) {
		mappings := c.State.Mappings(topic)
		if len(mappings) == 0 || c.State.Entries(topic).Len() == 0 {
			continue
		}
		if fault := c.mappingFault(topic, mappings); fault != "" {
			c.add(aboutTopic(BadStaticTopic, Warning, topic), "The static topic %s %s.", topic, fault)
			continue
		}
		missing, first := unmappedQueues(mappings)
		if missing == 0 {
			continue
		}
		severity := Critical
		if someGroupIsRestarting {
			severity = Info
		}
		c.add(aboutTopic(BadStaticTopic, severity, topic),
			"The static topic %s has no broker for %d of its %s, such as queue %d.",
			topic, missing, words.Count(mappings[0].TotalQueues, "queue"), first)
	}
}

// mappingFault says how the mappings contradict each other or the route, or returns "".
func (c *checker) mappingFault(topic string, mappings []event.Mapping) string {
	row := c.State.Entries(topic)
	first := mappings[0]
	owners := map[int32]string{}
	mapped := map[string]bool{}
	for _, m := range mappings {
		e, held := row.Find(m.BName)
		switch {
		case m.BName != m.Group:
			return fmt.Sprintf("has a mapping from %s that names the broker %q", m.Group, m.BName)
		case m.Epoch != first.Epoch:
			return fmt.Sprintf("has epoch %d on %s, but %d on %s", first.Epoch, first.Group, m.Epoch, m.Group)
		case m.TotalQueues != first.TotalQueues:
			return fmt.Sprintf("has %s in all on %s, but %d on %s",
				words.Count(first.TotalQueues, "queue"), first.Group, m.TotalQueues, m.Group)
		case m.Scope != first.Scope:
			return fmt.Sprintf("has scope %q on %s, but %q on %s",
				words.Clip(first.Scope), first.Group, words.Clip(m.Scope), m.Group)
		case m.Dirty:
			return "has a mapping on " + m.Group + " that the broker has marked dirty"
		}
		for _, q := range m.Queues {
			switch {
			case owners[q.Logical] != "":
				return fmt.Sprintf("has queue %d on both %s and %s", q.Logical, owners[q.Logical], m.Group)
			case q.Logical < 0 || q.Logical >= m.TotalQueues:
				return fmt.Sprintf("has queue %d on %s, though it has only %d in all",
					q.Logical, m.Group, m.TotalQueues)
			case !held || q.Physical < 0 || q.Physical >= max(e.Reported.Read, e.Reported.Write):
				return fmt.Sprintf("maps queue %d to queue %d of %s, which does not exist",
					q.Logical, q.Physical, m.Group)
			}
			owners[q.Logical] = m.Group
		}
		mapped[m.Group] = true
	}
	for e := range row.All() {
		if !mapped[e.Group] {
			return "is an ordinary topic on " + e.Group + ", so clients do not see the queues there"
		}
	}
	return ""
}

// unmappedQueues counts the logical queues that no group has, and returns the lowest. The mappings must
// have no fault.
func unmappedQueues(mappings []event.Mapping) (missing int, first int32) {
	mapped := map[int32]bool{}
	for _, m := range mappings {
		for _, q := range m.Queues {
			mapped[q.Logical] = true
		}
	}
	for mapped[first] {
		first++
	}
	return max(0, int(mappings[0].TotalQueues)-len(mapped)), first
}
