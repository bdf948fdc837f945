package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// The rules in this file are about what brokers say of themselves. A broker logs no error for any of it.

// A broker whose lease is longer than this is in effect never removed for silence.
const longestUsefulLease = time.Hour

func (c *checker) checkSetup(g *projections.Group) {
	c.checkClash(g)
	c.checkIDConflict(g)
	c.checkSettingConflict(g)
	c.checkActingMaster(g)
	for _, member := range g.Members {
		live := c.lease(member)
		c.checkAddress(member)
		c.checkOutsideAddress(member)
		c.checkNames(member, g)
		c.checkID(member)
		c.checkLease(live)
		c.checkFilterServers(live)
	}
	c.checkHAAddress(g)
}

// aboutSetup dates a finding from the broker's arrival, since a running broker does not change its set-up.
func (c *checker) aboutSetup(code Code, severity Severity, b event.Broker) draft {
	return aboutBroker(code, severity, b).since(c.Memory.arrivals[b].at)
}

// liveIDConflict returns the group's contest, if it is still going on.
func (c *checker) liveIDConflict(g *projections.Group) (idConflict, bool) {
	contest := c.Memory.peek(g.Name).idConflict
	return contest, contest.swaps > 0 && c.within(RecentFor, contest.last)
}

func (c *checker) checkClash(g *projections.Group) {
	if len(g.Clusters) < 2 {
		return
	}
	var claiming []string
	for _, member := range g.Members {
		claiming = append(claiming, member.Cluster)
	}
	contest, contested := c.liveIDConflict(g)
	if contested {
		claiming = append(claiming, contest.loser.Cluster)
	}
	slices.Sort(claiming)
	claiming = slices.Compact(claiming)

	if len(claiming) > 1 {
		d := aboutGroup(Clash, Critical, g.Name)
		if contested {
			d = d.since(contest.first)
		}
		c.add(d, "The name %s is claimed by clusters %s, whose brokers overwrite each other.",
			g.Name, words.Some(claiming))
		return
	}
	d := aboutGroup(Clash, Info, g.Name)
	d.Cost = "Until all of its brokers have stopped once, mqadmin's commands for any of those clusters reach it."
	c.add(d, "%s is listed in clusters %s, though only %s uses the name now.",
		g.Name, words.Some(g.Clusters), claiming[0])
}

// checkIDConflict lets one swap pass: that is a broker which moved before its old lease had ended.
func (c *checker) checkIDConflict(g *projections.Group) {
	contest, contested := c.liveIDConflict(g)
	inElection := contest.winner.ID < event.MasterID // every candidate has the id -1
	if !contested || contest.swaps < 2 || inElection || contest.winner.Cluster != contest.loser.Cluster {
		return
	}
	addrs := []string{contest.winner.Addr, contest.loser.Addr}
	slices.Sort(addrs)
	c.add(aboutBroker(IDContested, Critical, contest.winner).since(contest.first),
		"%s and %s both register as %s/%d, and keep replacing each other.",
		addrs[0], addrs[1], g.Name, contest.winner.ID)
}

func (c *checker) checkSettingConflict(g *projections.Group) {
	d := c.Memory.peek(g.Name).settingConflict
	if !c.within(RecentFor, d.last) {
		return
	}
	sides := []setting{d.one, d.other}
	slices.SortFunc(sides, func(a, b setting) int { return compareBrokers(a.by, b.by) })
	describe := func(s setting) string {
		var parts []string
		if d.one.zone != d.other.zone {
			parts = append(parts, fmt.Sprintf("zone %q", s.zone))
		}
		if d.one.actingMaster != d.other.actingMaster {
			parts = append(parts, fmt.Sprintf("enableSlaveActingMaster=%t", s.actingMaster))
		}
		return words.Broker(s.by) + " has " + words.Some(parts)
	}
	c.add(aboutGroup(GroupDisagrees, Warning, g.Name).since(d.first),
		"The brokers of %s disagree: %s, but %s.", g.Name, describe(sides[0]), describe(sides[1]))
}

func (c *checker) checkActingMaster(g *projections.Group) {
	hasSlave := len(g.Members) > 1 || !g.HasMaster()
	if g.ActingMaster && hasSlave && !c.State.Switches().SupportActingMaster {
		c.add(aboutGroup(ActingMasterOff, Warning, g.Name),
			"%s has enableSlaveActingMaster=true, but this node has supportActingMaster=false.", g.Name)
	}
}

func (c *checker) checkAddress(b event.Broker) {
	fault := addressFault(b.Addr)
	if from := c.Memory.arrivals[b].host; fault == "" && isHostLocal(hostOf(b.Addr)) && isRemote(from) {
		fault = "it is a loopback address, and the broker registered from " + from
	}
	if fault == "" {
		return
	}
	severity := Warning
	if b.ID == event.MasterID {
		severity = Critical
	}
	c.add(c.aboutSetup(BadAddress, severity, b), "Clients cannot connect to %s/%d at %q: %s.",
		b.Name, b.ID, b.Addr, fault)
}

// checkOutsideAddress reports a broker that the outside port gives out with its inside address.
func (c *checker) checkOutsideAddress(b event.Broker) {
	if c.Node.OutsideAddress == nil {
		return
	}
	if _, hasRule := c.Node.OutsideAddress(b.Addr); hasRule {
		return
	}
	c.add(c.aboutSetup(NoOutsideAddress, Warning, b),
		"%s has no outside address, so outside clients are given its inside address.", words.Broker(b))
}

// checkHAAddress judges only a master with slaves, since nobody else is told the address.
func (c *checker) checkHAAddress(g *projections.Group) {
	master, ok := g.Member(event.MasterID)
	addr := c.lease(master).HAServerAddr
	if !ok || len(g.Members) == 1 || addr == "" { // a master that came from a peer's routes has none yet
		return
	}
	fault := addressFault(addr)
	for _, slave := range g.Members {
		host := hostOf(slave.Addr)
		if fault == "" && isHostLocal(hostOf(addr)) && isRemote(host) && host != hostOf(master.Addr) {
			fault = "it is a loopback address, and a slave is on " + host
		}
	}
	if fault != "" {
		c.add(c.aboutSetup(BadHAAddress, Warning, master), "Slaves cannot replicate from %s at %q: %s.",
			words.Broker(master), addr, fault)
	}
}

func (c *checker) checkFilterServers(live event.Live) {
	for _, addr := range live.FilterServers {
		if fault := addressFault(addr); fault != "" {
			c.add(c.aboutSetup(BadFilterServer, Warning, live.Broker),
				"Consumers cannot connect to the filter server %q of %s: %s.",
				words.Clip(addr), words.Broker(live.Broker), fault)
			return
		}
	}
}

// checkSharedAddresses finds one address under two names, and two masters that offer one HA address.
func (c *checker) checkSharedAddresses() {
	byAddr := map[string][]event.Broker{}
	byHAAddr := map[string][]event.Broker{}
	for live := range c.State.Brokers() {
		byAddr[live.Addr] = append(byAddr[live.Addr], live.Broker)
		if live.ID == event.MasterID && live.HAServerAddr != "" {
			byHAAddr[live.HAServerAddr] = append(byHAAddr[live.HAServerAddr], live.Broker)
		}
	}

	reported := map[string]bool{}
	for _, g := range c.groups {
		for _, member := range g.Members {
			if sharers := byAddr[member.Addr]; len(sharers) > 1 && !reported[member.Addr] {
				reported[member.Addr] = true
				c.addSharedAddress(member.Addr, sharers)
			}
		}
		master, _ := g.Member(event.MasterID)
		addr := c.lease(master).HAServerAddr
		if len(g.Members) > 1 && len(byHAAddr[addr]) > 1 && !reported[master.Addr] && !isHostLocal(hostOf(addr)) {
			c.add(c.aboutSetup(BadHAAddress, Warning, master),
				"Slaves of %s may replicate from the wrong master: %s all offer %s.",
				g.Name, words.Some(shortNames(byHAAddr[addr])), addr)
		}
	}
}

func (c *checker) addSharedAddress(addr string, sharers []event.Broker) {
	d := about(AddressShared, Critical, addr).with("ADDRESS", addr)
	for _, b := range sharers {
		if at := c.Memory.arrivals[b].at; at.After(d.Since) {
			d.Since = at
		}
	}
	c.add(d, "%s claim the same address, %s.", words.Some(shortNames(sharers)), addr)
}

func shortNames(brokers []event.Broker) []string {
	names := make([]string, len(brokers))
	for i, b := range brokers {
		names[i] = words.NameWithID(b)
	}
	return names
}

func (c *checker) checkNames(b event.Broker, g *projections.Group) {
	fields := []event.Pair{{Key: "brokerClusterName", Value: b.Cluster}, {Key: "brokerName", Value: b.Name}}
	if b == g.Members[0] {
		fields = append(fields, event.Pair{Key: "zone", Value: g.Zone})
	}
	for _, field := range fields {
		if fault := nameFault(field.Value); fault != "" {
			c.add(c.aboutSetup(BadName, Warning, b), "The %s of the broker at %s is %q, which %s.",
				field.Key, b.Addr, field.Value, fault)
			return
		}
	}
}

// nameFault recognizes what a properties file keeps in a value, though its writer did not mean it to.
func nameFault(name string) string {
	switch {
	case strings.TrimSpace(name) != name:
		return "begins or ends with white space"
	case strings.ContainsFunc(name, unprintable):
		return "holds a character that cannot be seen"
	case strings.Contains(name, " #"):
		return "holds a comment"
	case strings.HasPrefix(name, `"`) || strings.HasPrefix(name, "'"):
		return "holds its quotation marks"
	case strings.Contains(name, "${") || strings.Contains(name, "$(") || strings.Contains(name, "{{"):
		return "holds a variable that was not replaced"
	}
	return ""
}

// checkClusterNames finds clusters whose names differ only in case.
func (c *checker) checkClusterNames() {
	spellings := map[string][]string{}
	for _, g := range c.groups {
		for _, member := range g.Members {
			folded := strings.ToLower(member.Cluster)
			if !slices.Contains(spellings[folded], member.Cluster) {
				spellings[folded] = append(spellings[folded], member.Cluster)
			}
		}
	}
	for _, folded := range sortedKeys(spellings) {
		if names := spellings[folded]; len(names) > 1 {
			slices.Sort(names)
			c.add(about(BadName, Warning, names[0]), "%s are separate clusters, whose names differ only in case.",
				words.Some(names))
		}
	}
}

// checkID allows for an election, during which a DLedger or controller broker has a negative id.
func (c *checker) checkID(b event.Broker) {
	if b.ID >= event.MasterID {
		return
	}
	severity := Warning
	if c.within(RecentFor, c.Memory.arrivals[b].at) {
		severity = Info
	}
	c.add(c.aboutSetup(BadID, severity, b), "%s has a negative id, so it is neither master nor slave.", words.Broker(b))
}

func (c *checker) checkLease(live event.Live) {
	lease := projections.LeaseLength(live.Lease, c.Node.Timeout)
	if lease > max(longestUsefulLease, c.Node.Timeout) {
		c.add(c.aboutSetup(LongLease, Warning, live.Broker),
			"%s asks to stay in routes through %d ms of silence.", words.Broker(live.Broker), live.TimeoutMillis)
	}
}
