package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// The rules in this file are about masters that have stopped answering probes, or that answer and fail their sends.

// verdictsOf sorts the topics of a suspect group by what suspicion does to them. It leaves out RocketMQ's own topics.
func (c *checker) verdictsOf(g *projections.Group) map[projections.Verdict][]string {
	if c.Topic != "" {
		return map[projections.Verdict][]string{c.State.Verdict(c.Topic, g.Name): {c.Topic}}
	}
	c.work += g.TopicCount()
	topics := map[projections.Verdict][]string{}
	for topic, verdict := range c.State.Verdicts(g.Name) {
		if !projections.OwnTopic(topic, &g.Group) {
			topics[verdict] = append(topics[verdict], topic)
		}
	}
	return topics
}

func (c *checker) checkSuspects() {
	for _, g := range c.groups {
		suspicion, isSuspect := c.State.Suspicion(g.Name)
		blamesNode := suspicion.Restraint == event.RestraintMajority && c.majorities[suspicion.Broker.Cluster] != nil
		if suspicion.SendFault != "" {
			c.addSendsFailing(g, suspicion)
		} else if isSuspect && !blamesNode {
			c.addSuspect(g, suspicion)
		}
	}
}

func (c *checker) addSendsFailing(g *projections.Group, suspicion event.Suspicion) {
	why := caseOf(SendsFailing, string(suspicion.SendFault))
	b := suspicion.Broker
	text := fmt.Sprintf("%s %s (%s).", words.Broker(b), why.Clause, suspicion.Cause)
	d := c.offerDrain(aboutBroker(SendsFailing, Critical, b).since(suspicion.Since))
	d.Remedy = why.Remedy

	topics := c.verdictsOf(g)
	if g.Wiped {
		d.Severity = Warning
		d.Cost = "Producers skip the group now. Their sends will fail when it takes writes again."
	} else if withheld := topics[projections.VerdictWithhold]; len(withheld) > 0 && suspicion.Restraint == "" {
		text += " It is out of writes for " + c.countTopics(withheld) + "."
	} else if len(withheld) > 0 {
		text += " This node only observes, so producers are still sent to it for " + c.countTopics(withheld) + "."
	}
	if left := leftWritable(topics); left != "" {
		text += " It stays writable for " + left + "."
	}
	c.add(d, "%s", text)
}

func (c *checker) addSuspect(g *projections.Group, suspicion event.Suspicion) {
	topics := c.verdictsOf(g)
	withheld := c.countTopics(topics[projections.VerdictWithhold])
	left := leftWritable(topics)
	b := suspicion.Broker
	fails := fmt.Sprintf("%s fails its probes (%s).", words.Broker(b), suspicion.Cause)
	if c.Node.Probes.Confirmed[b] {
		fails += " A peer sees the same, so the fault is not this node's."
	}
	d := c.offerDrain(aboutBroker(Suspect, Warning, b).since(suspicion.Since))

	const stillSent = "If the broker hangs, sends to it fail until it recovers or its lease ends."
	switch {
	case suspicion.Restraint == event.RestraintMajority:
		d.Cost = stillSent
		c.add(d, "%s No other master of %s answers this node's probes, so no route changes.", fails, b.Cluster)
	case suspicion.Restraint == event.RestraintObserve && len(topics[projections.VerdictWithhold]) > 0:
		d.Cost = stillSent
		c.add(d, "%s This node only observes. With --failover on, it would be out of writes for %s.", fails, withheld)
	case len(topics[projections.VerdictWithhold]) == 0:
		d.Cost = "Consumers cannot read its messages while it hangs."
		c.add(d, "%s", fails)
	default:
		c.add(d, "%s It is out of writes for %s.", fails, withheld)
	}

	if left != "" {
		d := c.offerDrain(aboutBroker(SuspectWritable, Critical, b).since(suspicion.Since))
		c.add(d, "%s is suspect, and stays writable for %s.", words.Broker(b), left)
	}
}

// countTopics counts topics, or names the one that the report is about.
func (c *checker) countTopics(topics []string) string {
	if c.Topic != "" && len(topics) == 1 {
		return c.Topic
	}
	return words.Count(len(topics), "topic")
}

// leftWritable names the topics that suspicion leaves alone, with the reasons. It returns "" if there is none.
func leftWritable(topics map[projections.Verdict][]string) string {
	reasons := []struct {
		verdict projections.Verdict
		why     string
	}{
		{verdict: projections.VerdictLastWritable, why: "no other writable broker"},
		{verdict: projections.VerdictOrdered, why: "ordered"},
		{verdict: projections.VerdictOrderUnknown, why: "may be ordered: a compressed registration does not say"},
		{verdict: projections.VerdictExempt, why: "in --failover-exempt"},
	}
	var parts []string
	for _, reason := range reasons {
		if names := topics[reason.verdict]; len(names) > 0 {
			slices.Sort(names)
			parts = append(parts, fmt.Sprintf("%s (%s)", words.Some(names), reason.why))
		}
	}
	return strings.Join(parts, "; ")
}
