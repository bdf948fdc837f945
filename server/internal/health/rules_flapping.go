package health

import (
	"cmp"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// flapCount is how many returns, or elections, make a finding. Two rolling restarts stay below it.
const flapCount = 3

// elected names the case of Flapping that is about a group's elections.
const elected = "elected"

var flappingCodes = []description{
	{
		Code:       Flapping,
		Severities: []Severity{Warning},
		Meaning: "A broker has gone and come back three times, also under a new address or name. It crashed, " +
			"stopped, expired, failed its probes or was borrowed. Or a group has had three elections that no clean " +
			"stop explains. Failures count if they are at most 30 min apart, and clean stops 10 min. " +
			"It ends after 10 steady minutes, or 30 if the failures were further apart than that.",
		Cost:     "Each time, sends to the broker can fail, routes can change, and consumers can rebalance.",
		Remedy:   "Find out from the broker's log why it keeps going.",
		Commands: []string{"routelog events --last 10 --broker NAME"},
		Cases: []remedyCase{
			{
				Name: string(lifecycle.Lost),
				Remedy: "If the broker's process restarts each time, look for a crash or an out-of-memory kill. " +
					"If it does not, a firewall or a load balancer cuts its connection: raise that one's timeouts.",
			},
			{
				Name: string(lifecycle.Stopped),
				Remedy: "Nothing, if you restarted it each time. Otherwise find what stops it, " +
					"such as a failing liveness probe or a service manager.",
			},
			{
				Name: string(lifecycle.Hung),
				Remedy: "Look for pauses of the broker or its network. Make the lease (brokerNotActiveTimeoutMillis, " +
					"or this node's --broker-timeout) several times as long as the time between heartbeats.",
			},
			{
				Name:   string(suspected),
				Clause: "failed its probes",
				Remedy: "Look for long garbage collections, a slow disk or overload on the broker, " +
					"and check the network from this node to it.",
			},
			{
				Name:   string(borrowed),
				Clause: "stopped reaching this node, and was borrowed from a peer",
				Remedy: "Check the network from the broker to this node, and any firewall on the way.",
			},
			{
				Name: elected,
				Remedy: "Look for pauses of the group's brokers, and check the network between them, " +
					"and to their controller if they have one.",
			},
		},
	},
}

func (c *checker) checkFlapping() {
	for _, name := range sortedKeys(c.Memory.groups) {
		g := c.Memory.groups[name]
		found := false
		for _, r := range g.flaps.runs {
			if c.stillFlaps(r) {
				found = true
				c.addFlapping(r)
			}
		}
		if !found { // otherwise that broker explains them
			c.checkElections(name, g.flaps.elections)
		}
	}
}

// steadyAfter returns how long a broker must stay before its flapping is over.
func steadyAfter(slow bool) time.Duration {
	if slow {
		return failureGap
	}
	return stopGap
}

func (c *checker) stillFlaps(r *flapRun) bool {
	if r.returns < flapCount || !c.within(steadyAfter(r.slow), r.returned) && !c.within(stopGap, r.last.At) {
		return false
	}
	live, routed := c.State.BrokerNamed(r.broker.Cluster, r.broker.Addr, r.broker.Name)
	if !routed {
		return !r.last.Retired(c.State)
	}
	lengthened := projections.LeaseLength(live.Lease, c.Node.Timeout) > r.last.Silence()+time.Millisecond
	return !r.last.Expired() || !lengthened
}

func (c *checker) addFlapping(r *flapRun) {
	why := caseOf(Flapping, string(r.last.Cause))
	d := aboutBroker(Flapping, Warning, r.broker).since(r.began)
	d.Remedy = why.Remedy
	renamed := ""
	if r.formerName != "" {
		renamed = " It returns under new names: the one before was " + r.formerName + "."
		d.Remedy = fixedNameAdvice + " " + cmp.Or(why.Remedy, flappingCodes[0].Remedy)
	}
	c.add(d, "%s keeps going and coming back: %d times in %s. The last time, it %s.%s", words.Broker(r.broker),
		r.returns, words.Lasting(r.returned.Sub(r.began)), cmp.Or(why.Clause, r.last.Describe()), renamed)
}

func (c *checker) checkElections(group string, elections []election) {
	if len(elections) < flapCount {
		return
	}
	first := elections[0].at
	last := elections[len(elections)-1].at
	slow := last.Sub(elections[len(elections)-2].at) > stopGap
	if c.within(steadyAfter(slow), last) {
		d := aboutGroup(Flapping, Warning, group).since(first)
		d.Remedy = caseOf(Flapping, elected).Remedy
		c.add(d, "%s keeps electing a master: %d times in %s.", group, len(elections), words.Lasting(last.Sub(first)))
	}
}
