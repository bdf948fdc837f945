package health

import (
	"fmt"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// checkNamesakes reports the brokers that are kept out because another has their name.
func (c *checker) checkNamesakes() {
	for contest := range c.State.Contests() {
		if c.Topic == "" || c.routesTo(contest.Master.Name) {
			c.checkNamesake(contest)
		}
	}
}

func (c *checker) routesTo(group string) bool {
	_, found := c.State.Entries(c.Topic).Find(group)
	return found
}

func (c *checker) checkNamesake(contest event.Contest) {
	namesake := contest.Namesake
	master := contest.Master
	// Until both have registered, this may be one broker whose old process is still stopping.
	severity := Warning
	if contest.Proven {
		severity = Critical
	}

	d := aboutBroker(IDContested, severity, master)
	who := words.Broker(namesake)
	if namesake.Cluster != master.Cluster {
		d = aboutGroup(Clash, severity, master.Name)
		who += " of cluster " + namesake.Cluster
	}
	d = d.since(contest.Since)
	d.Part = namesake.Addr

	place := fmt.Sprintf("%s of cluster %s had the name first, and keeps it.", master.Addr, master.Cluster)
	d.Cost = "Clients are not sent to " + namesake.Addr + ", so nobody can read or write its messages."
	if _, isRouted := c.State.Rival(namesake); !isRouted {
		place = fmt.Sprintf("The name is kept for %s of cluster %s, which is away, for up to %s.",
			master.Addr, master.Cluster, words.Lasting(projections.PlaceKeptFor))
		d.Cost = "Clients are sent to neither broker. If the first does not return in time, " +
			"they are sent to the second."
	}
	c.add(d, "%s registers under a name that is taken, and is kept out. %s", who, place)
}
