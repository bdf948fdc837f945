package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// The rules in this file are about brokers that are silent, gone or turned away.

func (c *checker) checkSilence(g *projections.Group) {
	heardUntil := c.Now
	if c.Node.Absence != nil {
		heardUntil = c.Node.Absence.From
	}
	for _, member := range g.Members {
		live := c.lease(member)
		lease := projections.LeaseLength(live.Lease, c.Node.Timeout)
		b := Broker{
			Broker:    member,
			LastSeen:  live.LastSeen,
			Silence:   max(0, c.Now.Sub(live.LastSeen)),
			Unheard:   max(0, min(heardUntil.Sub(live.LastSeen), heardUntil.Sub(c.Node.Listening))),
			Recovered: live.Recovered,
			Borrowed:  live.Lender != "",
		}
		b.Silent = b.Unheard > lifecycle.SilentAfter(lease)
		c.brokers = append(c.brokers, b)

		switch {
		case b.Silent:
			d := c.offerDrain(aboutBroker(Silent, Warning, member).since(live.LastSeen))
			if c.isDrained(g.Name) {
				d.Cost = "If the broker is frozen or cut off, consumers cannot read its messages."
			} else if g.WithheldTopics() > 0 {
				d.Cost = "If the broker is frozen or cut off, its messages cannot be read, " +
					"and sends fail where it is still writable."
			}
			c.add(d, "%s has been silent for %s. %s are sent to it until that reaches %s.",
				words.Broker(member), words.Lasting(b.Unheard), lifecycle.StillSent(c.State, member,
					c.Topic), words.Lasting(lease))
		case b.Recovered:
			c.add(aboutBroker(Recovered, Info, member).since(c.Node.Started),
				"%s was recovered and has not been heard from yet.", words.Broker(member))
		}
	}
}

func (c *checker) checkMaster(g *projections.Group) {
	if g.HasMaster() {
		return
	}
	master, known := c.awayMaster(g.Name)
	if !known {
		c.addNeverHadMaster(g)
		return
	}
	c.add(aboutGroup(Masterless, c.severityOf(master), g.Name).since(master.At),
		"%s has no master: %s %s.", g.Name, words.Broker(master.Broker), master.Describe())
}

// stillAway returns the departures to report, by group.
func (c *checker) stillAway() map[string][]departure {
	away := map[string][]departure{}
	for name, g := range c.Memory.groups {
		for _, gone := range g.departures {
			_, back := c.State.BrokerNamed(gone.Broker.Cluster, gone.Broker.Addr, name)
			if !back && c.within(c.Node.ForgetAfter, gone.At) && !gone.Retired(c.State) {
				away[name] = append(away[name], gone)
			}
		}
	}
	return away
}

// awayMaster returns the latest departure of a group's master.
func (c *checker) awayMaster(group string) (departure, bool) {
	for _, gone := range slices.Backward(c.away[group]) {
		if gone.Broker.ID == event.MasterID {
			return gone, true
		}
	}
	return departure{}, false
}

// severityOf returns Warning for a broker that is lost, and Info for one that is expected to be away.
func (c *checker) severityOf(gone departure) Severity {
	if gone.clean() || c.Now.Before(gone.due()) {
		return Info
	}
	return Warning
}

func (c *checker) checkDepartures() {
	for _, name := range sortedKeys(c.away) {
		departures := slices.SortedFunc(slices.Values(c.away[name]), func(a, b departure) int {
			return compareBrokers(a.Broker, b.Broker)
		})
		for _, gone := range departures {
			b := gone.Broker
			if gone.clean() {
				c.add(aboutBroker(BrokerStopped, Info, b).since(gone.At),
					"%s unregistered, as at a clean shutdown.%s", words.Broker(b), c.describeGroupLeft(gone))
				continue
			}
			d := aboutBroker(BrokerLost, c.severityOf(gone), b).since(gone.At)
			if _, masterAway := c.awayMaster(name); masterAway && b.ID != event.MasterID {
				d = d.with("NAME", "") // retire goes by name, and would excuse the master too
			}
			c.add(d, "%s is gone, and did not unregister: it %s.%s",
				words.Broker(b), gone.Describe(), c.describeGroupLeft(gone))
			if d.Severity != Info {
				c.listLost(gone)
			}
		}
	}
}

// describeGroupLeft says what became of the group's topics, if the broker was its last.
func (c *checker) describeGroupLeft(gone departure) string {
	name := gone.Broker.Name
	if !gone.Last || gone.Topics == 0 || c.State.Group(name) != nil {
		return ""
	}
	text := fmt.Sprintf(" Its group left the routes of %s.", words.Count(gone.Topics, "topic"))
	if !gone.clean() && !c.Memory.losses.KnowsTopicsOf(name) {
		text += " This node no longer knows which topics those were."
	}
	return text
}

func (c *checker) listLost(gone departure) {
	silence := max(0, c.Now.Sub(gone.LastHeard))
	c.brokers = append(c.brokers, Broker{
		Broker:   gone.Broker,
		LastSeen: gone.LastHeard,
		Silence:  silence,
		Unheard:  silence,
		Loss:     &Loss{At: gone.At, Cause: gone.Describe(), Topics: int(gone.Topics)},
	})
}

// stillRefused returns the refusals of brokers that have not been accepted since.
func (c *checker) stillRefused() []refusal {
	var refused []refusal
	for _, r := range c.Memory.refusals {
		live := c.lease(r.broker)
		accepted := live.Lender == "" && live.LastSeen.After(r.last) && !c.speaksFromElsewhere(r)
		if c.within(RecentFor, r.last) && !accepted {
			refused = append(refused, r)
		}
	}
	slices.SortFunc(refused, func(a, b refusal) int {
		return cmp.Or(compareBrokers(a.broker, b.broker), cmp.Compare(a.host, b.host))
	})
	return refused
}

func (r refusal) who() string {
	if r.broker.Name == "" {
		return "a broker at " + r.host
	}
	return words.Broker(r.broker)
}

func (c *checker) checkNoBrokers() {
	if c.State.BrokerCount() > 0 {
		return
	}
	since := c.Memory.lastDeparture
	if since.IsZero() && c.within(c.Node.ForgetAfter, c.Node.Started) {
		since = c.Node.Started // no broker has come since
	}
	var refused []string
	for _, r := range c.stillRefused() {
		refused = append(refused, fmt.Sprintf("%s is refused (%s)", r.who(), r.reason))
	}
	d := aboutNode(NoBrokers, Critical).since(since)
	if len(refused) > 0 {
		c.add(d, "No broker is registered: %s.", words.Some(refused))
	} else {
		c.add(d, "No broker is registered, and no registration has been refused lately.")
	}
}
