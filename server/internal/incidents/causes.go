package incidents

import (
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

// faultsOf returns what an event is to blame for, should it hurt a topic.
func faultsOf(c *tableChange) []groupFault {
	var faults []groupFault
	add := func(cause string, broker event.Broker, silent time.Duration) {
		faults = append(faults, groupFault{Cause: cause, Broker: broker, Began: c.Time.UTC().Add(-silent)})
	}
	addGroups := func(cause string) {
		for _, group := range c.groups {
			add(cause, event.Broker{Name: group}, 0)
		}
	}
	addMaster := func(cause string, broker event.Broker, silent time.Duration) {
		if master, ok := c.before.Group(broker.Name).Member(event.MasterID); ok && master.Addr == broker.Addr {
			add(cause, master, silent)
		}
	}

	switch d := c.Data.(type) {
	case *event.Suspected:
		if !d.Revised {
			add(causeHung, d.Broker, words.Millis(d.SilentMillis))
		}
	case *event.Expired:
		if d.AtStart {
			addGroups(causeNode)
		} else {
			addMaster(causeHung, d.Broker, words.Millis(d.SilentMillis))
		}
	case *event.Closed:
		for _, r := range d.Removed {
			if heard, idle := c.lastHeard[r.Broker]; idle {
				addMaster(causeHung, r.Broker, c.Time.Sub(heard))
			} else {
				addMaster(causeLost, r.Broker, 0)
			}
		}
	case *event.Unregistered:
		addMaster(causeStopped, d.Broker, 0)
	case *event.WriteWiped, *event.Drained:
		addGroups(causeDrained)
	case *event.Registered:
		switch {
		case len(d.Replaced) > 0:
			addGroups(causeMasterless)
		case len(d.Topics.Removed) > 0:
			addGroups(causeDeleted)
		default:
			addGroups(causeReadOnly)
		}
	case *event.TopicAdded, *event.Undrained:
		addGroups(causeReadOnly)
	case *event.TopicRemoved, *event.Retracted:
		addGroups(causeDeleted)
	case *event.Rebased:
		addGroups(causeNode)
	case *event.Cleared, *event.WriteAdded, *event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started, *event.Stopped,
		*event.Heartbeat, *event.Refused, *event.Contested:
		// These take no write queue away.
	}
	return faults
}
