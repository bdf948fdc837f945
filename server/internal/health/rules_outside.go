package health

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

// checkSharedOutsideAddresses finds brokers that the outside port gives out under one address. The rules alone cannot
// show that: whether a rule for a host meets a rule for a port depends on the ports that brokers have.
func (c *checker) checkSharedOutsideAddresses() {
	if c.Node.OutsideAddress == nil {
		return
	}
	sharers := map[string][]event.Broker{}
	for live := range c.State.Brokers() {
		outside, _ := c.Node.OutsideAddress(live.Addr)
		sharers[outside] = append(sharers[outside], live.Broker)
	}

	for _, g := range c.groups {
		for _, member := range g.Members {
			outside, _ := c.Node.OutsideAddress(member.Addr)
			brokers := sharers[outside]
			delete(sharers, outside)
			// Brokers that share their inside address have a finding for that.
			if !slices.ContainsFunc(brokers, func(b event.Broker) bool { return b.Addr != member.Addr }) {
				continue
			}
			var names []string
			for _, b := range slices.SortedFunc(slices.Values(brokers), compareBrokers) {
				names = append(names, words.Broker(b))
			}
			c.add(about(OutsideShared, Critical, outside), "Outside clients are given %s for each of %s.",
				outside, words.Some(names))
		}
	}
}
