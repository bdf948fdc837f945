package history

import (
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// ourselves reports when the tables are not what clients were told, because of this node's own trouble.
func (x explainer) ourselves() error {
	if x.Refusal != "" {
		x.find(codeNotReady, true, nil, "Clients are turned away: %s.", x.Refusal)
	}
	if x.Unrecorded {
		x.find(codeUnrecorded, true, nil, "This node is not recording: %s. It still routes, so the route may have changed since.", x.live().Reason)
		return nil
	}
	o, shows, err := x.outageAfter(x.Seq)
	if err != nil {
		return err
	}
	// At an event's own time the node was up, unless that event is its stop.
	later := x.AsOf.After(x.Time)
	switch {
	case o == nil:
		if later && x.live == nil && x.Seq == x.head.Position.Seq {
			x.find(codeNodeDown, true, nil, "This log ends %s earlier, without a clean stop: the node crashed, or this is a copy.", lasting(x.AsOf.Sub(x.Time)))
		}
	case o.Kind == outageStopped && o.To.IsZero():
		x.find(codeNodeDown, true, shows, "This node has been stopped, and answers no client. These are the tables that it stopped with.")
	case o.Kind == outageStopped:
		x.find(codeNodeDown, true, shows, "This node was stopped for %s, and answered no client. These are the tables that it stopped with.", lasting(o.To.Sub(o.From)))
	case later && o.Kind == outageCrashed:
		x.find(codeNodeDown, true, shows, "This node may have been down: it crashed some time in the %s between its last event and its next start.", lasting(o.To.Sub(o.From)))
	case later && shows != nil:
		x.find(codeUnrecorded, true, shows, "This node has no record of the %s around this moment, so the route may have changed meanwhile.", lasting(o.To.Sub(o.From)))
	}
	return nil
}

// suspects reports what is wrong with the groups in a route.
func (x explainer) suspects() error {
	entries := slices.SortedFunc(x.view.state.Entries(x.Topic).All(), func(a, b event.Entry) int { return strings.Compare(a.Group, b.Group) })
	for _, entry := range entries {
		if err := x.suspectGroup(entry); err != nil {
			return err
		}
	}
	started, err := x.lastStart(x.Seq)
	if err != nil {
		return err
	}
	for _, b := range x.view.brokers(started) {
		if _, serves := x.view.state.Entries(x.Topic).Find(b.Name); !serves {
			continue
		}
		if b.Recovered {
			x.find(codeRecovered, true, started, "%s was recovered when this node started, and has not been heard from since.", label(b.Broker))
		}
		if b.Silent {
			x.find(codeSilent, true, nil, "%s has been silent for %s. It stays in the route until it expires.", label(b.Broker), lasting(millis(b.SilentMillis)))
		}
	}
	return nil
}

func (x explainer) suspectGroup(entry event.Entry) error {
	g := x.view.state.Group(entry.Group)
	if entry.Wiped {
		wipe, err := x.latest(x.Seq, g.Name, func(e event.Event) bool {
			d, ok := e.Data.(*event.WriteWiped)
			return ok && d.Group == g.Name
		})
		if err != nil {
			return err
		}
		by := "an operator"
		if wipe != nil {
			by = sender(*wipe)
		}
		x.find(codeWiped, true, wipe, "The write permission of %s was wiped by %s, so producers skip it.", g.Name, by)
	}
	if _, ok := g.Member(event.MasterID); !ok {
		loss, err := x.latest(x.Seq, g.Name, func(e event.Event) bool {
			return slices.ContainsFunc(removals(e), func(r event.Removal) bool {
				return r.Broker.Name == g.Name && r.Broker.ID == event.MasterID
			})
		})
		if err != nil {
			return err
		}
		text := g.Name + " has no master, so producers skip it."
		if loss != nil {
			text += " Its master " + howLeft(*loss) + "."
		}
		if x.view.state.Promotes(x.Topic, g, entry.Perm) {
			text += " The route shows " + label(g.Members[0]) + " in its place, for consumers."
		}
		x.find(codeMasterless, true, loss, "%s", text)
	}
	if both := int32(event.PermRead | event.PermWrite); entry.Reported.Perm&both != both {
		x.find(codePerm, false, nil, "%s itself has it at perm %d, where 4 is read and 2 is write.", g.Name, entry.Reported.Perm)
	}
	if entry.Unnamed {
		x.find(codeUnnamed, true, nil, "The registrations of %s no longer name it. It lingers here until it is deleted, or swept after the broker next connects.", g.Name)
	}
	if len(g.Clusters) > 1 {
		x.find(codeClash, true, nil, "The name %s is claimed by clusters %s, whose brokers overwrite each other.", g.Name, some(g.Clusters))
	}
	return nil
}
