package loan

import (
	"cmp"

	"github.com/routelog/routelog/eventlog/event"
)

// mayJoin reports whether a peer's broker may have the place that it claims here.
func (j *decision) mayJoin(r timedReport, c *candidate) bool {
	state := j.node.State
	rival, hasRival := state.Rival(r.Broker)
	_, keptOut := state.Contest(r.Broker)
	if !hasRival {
		return !keptOut && j.mayDisplace(r.PeerReport)
	}

	foreign := rival.Cluster != r.Broker.Cluster
	held := rival.DataVersion.StateVersion
	if !foreign && held != r.StateVersion {
		return r.StateVersion > held
	}
	// The peer must have heard its broker since we saw the difference. Otherwise ours may have replaced a hung one.
	if c.missed && r.heard >= c.missedAt && cameFirst(r.PeerReport, rival) {
		return true
	}
	unheard := rival.Lender == "" && j.node.LastHeard[rival.Broker].Unheard
	return unheard || !keptOut && j.isDropped(rival.Broker)
}

// cameFirst orders two masters in the same way on every node.
func cameFirst(r PeerReport, rival event.Live) bool {
	if r.Broker.ID != event.MasterID || rival.ID != event.MasterID {
		return false
	}
	return cmp.Or(r.FirstSeen.Compare(rival.FirstSeen), cmp.Compare(r.Broker.Addr, rival.Addr)) < 0
}
