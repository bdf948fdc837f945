package history

import (
	"fmt"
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

// peers reports that clients of other NameServers may be told something else.
func (x explainer) peers(peers []Peer) {
	for _, p := range peers {
		if len(p.Differences) == 0 {
			continue
		}
		d := p.Differences[0]
		text := fmt.Sprintf("Clients of peer %s may be told another route: %s", p.Addr, d.Summary)
		if more := len(p.Differences) - 1; more > 0 {
			text += fmt.Sprintf(", and %s that 'routelog status' lists", count(more, "other difference"))
		}
		x.find(codePeer, true, nil, "%s.", text)
	}
}

// suspects reports what is wrong with the groups in a route. While this node is down, or keeps no
// record, a broker's silence says nothing about the broker.
func (x explainer) suspects(down bool) error {
	started, err := x.lastStart(x.Seq)
	if err != nil {
		return err
	}
	row := x.view.state.Entries(x.Topic)
	for _, entry := range slices.SortedFunc(row.All(), func(a, b event.Entry) int { return strings.Compare(a.Group, b.Group) }) {
		if err := x.suspectGroup(entry, started); err != nil {
			return err
		}
	}
	if down {
		return nil
	}
	brokers := slices.DeleteFunc(x.view.brokers(started), func(b Broker) bool { _, serves := row.Find(b.Name); return !serves })
	ends, err := x.silentToTheEnd(brokers)
	for _, b := range brokers {
		x.suspectBroker(b, started, ends[b.Broker])
	}
	return err
}

// suspectBroker takes the event that will remove the broker unheard, if there is one.
func (x explainer) suspectBroker(b Broker, started, end *event.Event) {
	name, silence := label(b.Broker), lasting(millis(b.SilentMillis))
	if b.Recovered {
		x.find(codeRecovered, true, started, "%s is not yet confirmed: this node recovered it without hearing from it, and its last sign of life is %s old.", name, silence)
	}
	switch live, _ := x.view.state.Broker(b.Cluster, b.Addr); {
	case end != nil:
		x.find(codeSilent, true, end, "%s has been silent for %s, and stays so. Clients are sent to it for another %s, until it is removed.",
			name, silence, lasting(max(0, end.Time.Sub(x.AsOf))))
	case b.Silent && !b.Recovered:
		x.find(codeSilent, true, nil, "%s has been silent for %s. Clients are sent to it until that reaches %s.", name, silence, lasting(timeoutOf(live, started)))
	}
}

func (x explainer) suspectGroup(entry event.Entry, started *event.Event) error {
	g := x.view.state.Group(entry.Group)
	if entry.Wiped {
		wipe, err := x.lastWipe(x.Seq, g.Name)
		if err != nil {
			return err
		}
		by := "an operator"
		if wipe != nil {
			by = sender(*wipe)
		}
		warning := ""
		if started != nil && !started.Data.(*event.Started).StickyWipe {
			warning = " A change to the broker's topics can undo that."
		}
		x.find(codeWiped, true, wipe, "The write permission of %s was wiped by %s, so producers skip it.%s", g.Name, by, warning)
	}
	if _, ok := g.Member(event.MasterID); !ok {
		isMaster := func(r event.Removal) bool { return r.Broker.Name == g.Name && r.Broker.ID == event.MasterID }
		loss, err := x.latest(x.Seq, g.Name, func(e event.Event) bool { return slices.ContainsFunc(e.Removals(), isMaster) })
		if err != nil {
			return err
		}
		text := g.Name + " has no master, so producers skip it."
		if loss != nil {
			text += fmt.Sprintf(" Its master, %s, %s.", removed(*loss, isMaster), howLeft(*loss))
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
