package health

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// This file is what a Memory keeps of brokers that undo each other's registrations.

// idConflict is one address taking a name and id from another.
type idConflict struct {
	winner, loser event.Broker
	first, last   time.Time
	swaps         int
}

func (c *idConflict) swap(winner, loser event.Broker, at time.Time) {
	if c.swaps == 0 || at.Sub(c.last) > RecentFor || winner.ID != c.winner.ID {
		*c = idConflict{first: at}
	}
	c.winner = winner
	c.loser = loser
	c.last = at
	c.swaps++
}

func (c *idConflict) endedBy(joined event.Broker) bool {
	renamed := func(party event.Broker) bool { return party.Addr == joined.Addr && party != joined }
	return renamed(c.winner) || renamed(c.loser)
}

// setting is what each registration overwrites for its whole group.
type setting struct {
	by           event.Broker
	zone         string
	actingMaster bool
}

// settingConflict is two members that keep overwriting each other's setting.
type settingConflict struct {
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
	if at.Sub(g.settingConflict.last) > RecentFor {
		g.settingConflict.first = at
	}
	g.settingConflict.one = previous
	g.settingConflict.other = next
	g.settingConflict.last = at
}

// leave ends the conflicts in which an address took part.
func (g *groupMemory) leave(addr string) {
	if g.idConflict.winner.Addr == addr || g.idConflict.loser.Addr == addr {
		g.idConflict = idConflict{}
	}
	if g.settingConflict.one.by.Addr == addr || g.settingConflict.other.by.Addr == addr {
		g.settingConflict = settingConflict{}
	}
	if g.setting.by.Addr == addr {
		g.setting = setting{}
	}
}
