package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/probe"
	"github.com/routelog/routelog/server/internal/words"
)

// The rules in this file are about this node's probes: those that it cannot send, those that nearly all fail, and
// the disks that they read.

// A master that cannot be probed is only info for this long after its first probe.
const unprobedGrace = 5 * time.Second

// majority is a cluster in which this node is more likely at fault than the brokers.
type majority struct {
	failing []string // names of groups
	masters int
	cause   string // that the first of them met
	since   time.Time

	noneAnswered bool // it is made of masters that have never answered
	firewall     bool // peers see masters fail too, but those are alive on their registration connections
}

// findMajorities reads the tables, which also serve for the past, and the probes, which also know of masters that
// never answered. It leaves out a cluster with one master: one broker that fails says nothing about this node.
func (c *checker) findMajorities() map[string]*majority {
	found := map[string]*majority{}
	for suspicion := range c.State.Suspicions() {
		if suspicion.Restraint == event.RestraintMajority {
			found[suspicion.Broker.Cluster] = new(majority)
		}
	}
	for _, m := range c.Node.Probes.Majorities {
		found[m.Cluster] = &majority{noneAnswered: m.NoneAnswered, firewall: m.Firewall}
	}
	if len(found) == 0 {
		return nil
	}

	for g := range c.State.Groups() {
		if master, ok := g.Member(event.MasterID); ok && found[master.Cluster] != nil {
			found[master.Cluster].masters++
		}
	}
	for suspicion := range c.State.Suspicions() {
		if m := found[suspicion.Broker.Cluster]; m != nil && suspicion.Restraint == event.RestraintMajority {
			m.note(suspicion.Broker, suspicion.Cause, suspicion.Since)
		}
	}
	for _, u := range c.Node.Probes.Unprobed {
		if m := found[u.Broker.Cluster]; m.standsFor(u) {
			m.note(u.Broker, u.Detail, u.Since)
		}
	}
	for _, m := range c.Node.Probes.Majorities {
		found[m.Cluster].masters = m.Masters // only those that have a vote
	}
	maps.DeleteFunc(found, func(_ string, m *majority) bool { return m.masters < 2 || len(m.failing) == 0 })
	return found
}

func (m *majority) note(b event.Broker, cause string, since time.Time) {
	m.failing = append(m.failing, b.Name)
	m.cause = cmp.Or(m.cause, cause)
	if since.After(m.since) {
		m.since = since
	}
}

// standsFor reports whether the finding of a majority, which may be nil, covers a master that has never answered.
func (m *majority) standsFor(u probe.Unprobed) bool {
	return m != nil && m.noneAnswered && (u.Reason == probe.NeverAnswered || u.Reason == probe.HangsUp)
}

func (c *checker) checkMajorities() {
	for _, cluster := range sortedKeys(c.majorities) {
		inCluster := func(g *projections.Group) bool { return slices.Contains(g.Clusters, cluster) }
		if !slices.ContainsFunc(c.groups, inCluster) {
			continue
		}
		m := c.majorities[cluster]
		slices.Sort(m.failing)
		failing := fmt.Sprintf("%s (%s)", words.Some(m.failing), cmp.Or(m.cause, "no answer"))
		d := about(ProbesFailing, Warning, cluster).since(m.since)
		switch {
		case m.firewall:
			d.Remedy = "Let every NameServer connect to the brokers' ports. " +
				"If the brokers answer that they are busy, " +
				"check their load and their disks."
			c.add(d, "Most masters of %s fail their probes, also on other nodes. No route changes for %s, which still "+
				"answer on their registration connections. "+
				"The cause is probably a firewall in front of all nodes, or overload.",
				cluster, failing)
		case 2*len(m.failing) > m.masters:
			c.add(d, "%d of the %d masters of %s fail their probes: %s. The fault is probably this node's, "+
				"so it changes no route.",
				len(m.failing), m.masters, cluster, failing)
		default:
			c.add(d, "Most masters of %s were late to answer their probes a moment ago, "+
				"so this node changes no route yet for %s.",
				cluster, failing)
		}
	}
}

func (c *checker) checkUnprobed() {
	for _, u := range c.Node.Probes.Unprobed {
		_, routed := c.State.BrokerNamed(u.Broker.Cluster, u.Broker.Addr, u.Broker.Name)
		if !routed || c.majorities[u.Broker.Cluster].standsFor(u) {
			continue
		}
		severity := Warning
		hasOwnFinding := u.Reason == probe.Borrowed
		if c.Node.Probes.Mode == "observe" || hasOwnFinding || c.within(unprobedGrace, u.Since) {
			severity = Info
		}
		why := caseOf(Unprobed, string(u.Reason))
		detail := ""
		if u.Detail != "" {
			detail = " (" + u.Detail + ")"
		}
		d := aboutBroker(Unprobed, severity, u.Broker).since(u.Since)
		d.Remedy = why.Remedy
		c.add(d, "Probes do not cover %s: %s%s.", words.Broker(u.Broker), why.Clause, detail)
	}
	c.checkPartlyProbed()
	c.checkCompressed()
}

func (c *checker) checkPartlyProbed() {
	for _, u := range c.Node.Probes.Partly {
		g := c.State.Group(u.Broker.Name)
		if !g.HasMaster() || g.Wiped {
			continue
		}
		why := caseOf(Unprobed, string(u.Reason))
		d := aboutBroker(Unprobed, Info, u.Broker).since(u.Since)
		d.Part = why.Name
		d.Cost = "This node sees whether the master hangs, but may not see that its sends fail."
		d.Remedy = why.Remedy
		c.add(d, "Probes cover %s only in part: %s.", words.Broker(u.Broker), why.Clause)
	}
}

// checkDisks leaves out a master that refuses sends already.
func (c *checker) checkDisks() {
	for _, disk := range c.Node.Probes.Filling {
		suspicion, _ := c.State.Suspicion(disk.Broker.Name)
		if c.State.Group(disk.Broker.Name).HasMaster() && suspicion.SendFault != event.FaultStore {
			c.add(aboutBroker(DiskFilling, Warning, disk.Broker).since(disk.Since),
				"The disk of %s is %d%% full. Expect it to refuse sends above %d%%.",
				words.Broker(disk.Broker), disk.Used, disk.Limit)
		}
	}
}

// checkCompressed reports the masters whose topics failover leaves alone, because it cannot tell which are ordered.
func (c *checker) checkCompressed() {
	if c.Node.Probes.Mode != "on" {
		return
	}
	why := caseOf(Unprobed, caseCompressed)
	for _, g := range c.groups {
		master, hasMaster := g.Member(event.MasterID)
		if !hasMaster || g.OrderUnknownTopics() == 0 {
			continue
		}
		d := aboutBroker(Unprobed, Warning, master)
		d.Cost = "If any master of those topics hangs, this node sends producers to it until its lease ends."
		d.Remedy = why.Remedy
		c.add(d, "Failover does not cover the topics of %s: %s.", words.Broker(master), why.Clause)
	}
}
