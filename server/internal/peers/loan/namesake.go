package loan

import (
	"cmp"

	"github.com/routelog/routelog/eventlog/event"
)

// mayJoin reports whether a peer's broker may have the place that it claims here.
func (j *judgement) mayJoin(w claim, c *pending) bool {
	state := j.node.State
	rival, hasRival := state.Rival(w.Broker)
	_, keptOut := state.Contest(w.Broker)
	if !hasRival {
		return !keptOut && j.mayDisplace(w.Word)
	}

	foreign := rival.Cluster != w.Broker.Cluster
	held := rival.DataVersion.StateVersion
	if !foreign && held != w.StateVersion {
		return w.StateVersion > held
	}
	// The peer must have heard its broker since we saw the difference. Otherwise ours may have replaced a hung one.
	if c.missed && w.heard >= c.missedAt && cameFirst(w.Word, rival) {
		return true
	}
	unheard := rival.Lender == "" && j.node.Hearings[rival.Broker].Unheard
	return unheard || !keptOut && j.isDropped(rival.Broker)
}

// cameFirst orders two masters in the same way on every node.
func cameFirst(w Word, rival event.Live) bool {
	if w.Broker.ID != event.MasterID || rival.ID != event.MasterID {
		return false
	}
	return cmp.Or(w.FirstSeen.Compare(rival.FirstSeen), cmp.Compare(w.Broker.Addr, rival.Addr)) < 0
}
