package health

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// This file is what a Memory keeps of brokers that undo each other's registrations.

// contest is one address taking a name and id from another.
type contest struct {
	winner, loser event.Broker
	first, last   time.Time
	swaps         int
}

func (c *contest) swap(winner, loser event.Broker, at time.Time) {
	if c.swaps == 0 || at.Sub(c.last) > RecentFor || winner.ID != c.winner.ID {
		*c = contest{first: at}
	}
	c.winner = winner
	c.loser = loser
	c.last = at
	c.swaps++
}

func (c *contest) endedBy(joined event.Broker) bool {
	renamed := func(party event.Broker) bool { return party.Addr == joined.Addr && party != joined }
	return renamed(c.winner) || renamed(c.loser)
}

// setting is what each registration overwrites for its whole group.
type setting struct {
	by           event.Broker
	zone         string
	actingMaster bool
}

// dispute is two members that keep overwriting each other's setting.
type dispute struct {
	one, other  setting
	first, last time.Time
}

// overwrite notes a new setting. A running broker never changes its own, so if it changes the group's
// without having just joined, it is undoing another member's.
func (g *groupMemory) overwrite(next setting, at time.Time, joined bool) {
	previous := g.setting
	g.setting = next
	differs := previous.zone != next.zone || previous.actingMaster != next.actingMaster
	if joined || !differs || previous.by == next.by || previous.by == (event.Broker{}) {
		return
	}
	if at.Sub(g.dispute.last) > RecentFor {
		g.dispute.first = at
	}
	g.dispute.one = previous
	g.dispute.other = next
	g.dispute.last = at
}

// leave ends the quarrels in which an address took part.
func (g *groupMemory) leave(addr string) {
	if g.contest.winner.Addr == addr || g.contest.loser.Addr == addr {
		g.contest = contest{}
	}
	if g.dispute.one.by.Addr == addr || g.dispute.other.by.Addr == addr {
		g.dispute = dispute{}
	}
	if g.setting.by.Addr == addr {
		g.setting = setting{}
	}
}
