package health

import (
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

var refusedCodes = []description{
	{
		Code:       Refused,
		Severities: []Severity{Warning, Info},
		Meaning:    "A broker's latest registration, in the last 75 s, was refused.",
		Cost:       "The broker's topics are missing from this node's routes, or will be when its lease ends.",
		Remedy: "Correct what the reason names. If it is an access list, and the broker belongs here, add it to " +
			"--allow-brokers. If it is stateVersion, this broker is a former master and must rejoin as a slave.",
		Commands: []string{"routelog events --last 10 --kind request.refused"},
	},
}

func (c *checker) checkRefusals() {
	for _, r := range c.stillRefused() {
		severity := Warning
		if r.reason == projections.ReasonOneTopic && r.last.Sub(r.first) < RecentFor {
			severity = Info // a healthy broker's whole table follows within 30 s
		}
		d := aboutBroker(Refused, severity, r.broker)
		if r.broker.Name == "" {
			d = about(Refused, severity, r.host)
		}
		d = d.since(r.first)
		holder, taken := c.holderOfName(r)
		if !taken {
			c.add(d, "The registration of %s is refused: %s.", r.who(), r.reason)
			continue
		}
		// The reason is left out, because it may say how to admit the caller.
		d.Remedy = "Do not let it in: the name belongs to the broker at " + holder.Addr + ". Find out what runs on " +
			r.host + ", and stop it or give it another brokerName."
		c.add(d, "The registration of %s is refused: %s is not in --allow-brokers. "+
			"That name belongs to %s.", r.who(), r.host, words.Broker(holder))
	}
}

// holderOfName returns the routed broker whose place a caller that the access list keeps out would take.
func (c *checker) holderOfName(r refusal) (event.Broker, bool) {
	if !strings.Contains(r.reason, "--allow-brokers") {
		return event.Broker{}, false
	}
	holder, found := c.State.Group(r.broker.Name).Member(r.broker.ID)
	if rival, isRival := c.State.Rival(r.broker); isRival {
		holder = rival.Broker
		found = true
	}
	if !found {
		return event.Broker{}, false
	}
	return holder, holder.Addr != r.broker.Addr || c.speaksFromElsewhere(r)
}

// speaksFromElsewhere reports whether the broker that a refused caller claims to be registers from another host.
func (c *checker) speaksFromElsewhere(r refusal) bool {
	host := c.Memory.arrivals[r.broker].host
	return host != "" && r.host != "" && host != r.host
}
