package health

import (
	"github.com/routelog/routelog/projections"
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
		c.add(d.since(r.first), "The registration of %s is refused: %s.", r.who(), r.reason)
	}
}
