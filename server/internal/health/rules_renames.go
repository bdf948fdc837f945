package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// This file recognizes brokers that run under another brokerName than the one that was meant.

const fixedNameAdvice = "Give the broker a fixed brokerName: without one, it is named after its host or container."

// nameSuccessor adds to a finding about a silent or absent broker that it seems to run under a new name.
func (c *checker) nameSuccessor(f *Finding) {
	if f.Code == Silent {
		if successor, found := c.successorOnConnection(f.Broker); found {
			f.Text += fmt.Sprintf(" Its connection now registers %s instead.", words.Broker(successor))
			f.Remedy = renamedAdvice(f.Broker, successor) + " Otherwise wait for the old name to expire."
		}
		return
	}
	if f.Code == Flapping || c.State.Group(f.Group) != nil && f.Code != BrokerLost && f.Code != BrokerStopped {
		return
	}
	for _, gone := range c.away[f.Group] {
		if f.Broker != gone.Broker && f.Broker.Addr != "" {
			continue
		}
		if gone.Cause == lifecycle.Renamed { // the text has the new name already
			f.Remedy = renamedAdvice(gone.Broker, gone.Successor) + " Otherwise retire the old name."
			return
		}
		if successor, found := c.successorAtAddress(gone); found {
			f.Text += fmt.Sprintf(" %s has registered at that address since.", words.NameWithID(successor))
			f.Remedy = renamedAdvice(gone.Broker, successor) + " If it is another broker: " + f.Remedy
			return
		}
	}
}

func renamedAdvice(old, successor event.Broker) string {
	return fmt.Sprintf("If %s is the same broker, give it a fixed brokerName, %s, and restart it. "+
		"A broker without one is named after its host or container.", successor.Name, old.Name)
}

// successorOnConnection returns a broker that joined on a silent one's connection, after that one's last word.
func (c *checker) successorOnConnection(silent event.Broker) (event.Broker, bool) {
	conn := c.Memory.arrivals[silent].conn
	var others []event.Broker
	for b, came := range c.Memory.arrivals {
		if conn != "" && came.conn == conn && b != silent {
			others = append(others, b)
		}
	}
	if len(others) != 1 { // a container runs many brokers on one connection
		return event.Broker{}, false
	}
	lastWord := c.lease(silent).LastSeen
	return others[0], !c.Memory.arrivals[others[0]].at.Before(lastWord) && c.lease(others[0]).LastSeen.After(lastWord)
}

// successorAtAddress returns a broker with a new name that has taken the address of one that is away.
func (c *checker) successorAtAddress(gone departure) (event.Broker, bool) {
	for _, live := range c.State.BrokersAt(gone.Broker.Cluster, gone.Broker.Addr) {
		run := c.Memory.peek(live.Name).flaps.runAt(live.Addr)
		isOldName := run != nil && run.keepsName // a pod that was given the address of another
		if !isOldName && !c.Memory.arrivals[live.Broker].at.Before(gone.At) {
			return live.Broker, true
		}
	}
	return event.Broker{}, false
}

// addNeverHadMaster reports a group with only slaves, whose master is not known to be away.
func (c *checker) addNeverHadMaster(g *projections.Group) {
	d := aboutGroup(Masterless, Warning, g.Name)
	slave := g.Members[0]
	if c.Memory.peek(g.Name).flaps.hadMaster || slave.ID < event.MasterID {
		c.add(d, "%s has no master.", g.Name)
		return
	}
	guess := ""
	for other := range c.State.Groups() {
		master, hasMaster := other.Member(event.MasterID)
		if hasMaster && other.Cluster == g.Cluster && withoutRole(master) == withoutRole(slave) {
			guess = ", which is probably " + other.Name
		}
	}
	d.Remedy = "If the master is not running, start it. If it runs under another name, give the slave that " +
		"brokerName, and restart the slave. In a DLedger or controller group, find out why no master is elected."
	c.add(d.since(c.Memory.arrivals[slave].at), "%s has never had a master, as far as this node remembers. "+
		"A slave needs the brokerName of its master%s.", g.Name, guess)
}

var roleWord = regexp.MustCompile(`^(master|m|primary|main|slave|s|replica|standby|backup)\d*$`)

// withoutRole returns a broker's name without the parts that tell a master from its slave.
func withoutRole(b event.Broker) string {
	parts := strings.FieldsFunc(strings.ToLower(b.Name), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	return strings.Join(slices.DeleteFunc(parts, roleWord.MatchString), "-")
}
