package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/server/internal/words"
)

// This file retells health's findings for an Explanation. It judges nothing: it adds who caused a finding,
// and the event that shows it.

// aboutOurselves holds the codes that say why the tables are not what clients were told.
var aboutOurselves = []health.Code{health.NotReady, health.NotRecording, health.NodeDown, health.PeerDiffers}

// alwaysSuspect holds the codes that help to explain a route even when an operator chose them.
var alwaysSuspect = []health.Code{
	health.NotReady, health.NodeDown, health.Wiped, health.Drained, health.Borrowed,
	health.Masterless, health.Recovered, health.Unnamed,
}

// retell adds one of health's findings in other words. The cause may be nil.
func (x builder) retell(f health.Finding, cause *event.Event, text string) {
	suspect := f.Severity != health.Info || slices.Contains(alwaysSuspect, f.Code)
	added := x.find(f.Code, suspect, cause, "%s", text)
	added.Severity = f.Severity
	if f.Severity != health.Info {
		added.Remedy = f.Remedy
	}
}

// ourselves reports this node's own trouble.
func (x builder) ourselves(j *monitor.Judgement) error {
	for _, f := range j.Findings {
		switch {
		case f.Code == health.NotRecording && x.Unrecorded:
			x.retell(f, nil, fmt.Sprintf("This node is not recording: %s. It still routes, "+
				"so the route may have changed since.", x.Live().Reason))
		case f.Code == health.NotRecording || f.Code == health.NodeDown:
			_, shows, err := x.AbsenceAt(x.view)
			if err != nil {
				return err
			}
			x.retell(f, shows, f.Text)
		case f.Code == health.NotReady:
			x.retell(f, nil, f.Text)
		}
	}
	x.peers(j)
	return nil
}

// peers gives each peer's first difference, since any of them may be about another topic.
func (x builder) peers(j *monitor.Judgement) {
	if j.Count(health.PeerDiffers) == 0 {
		return
	}
	for _, p := range x.Live().Peers {
		i := slices.IndexFunc(j.Findings, func(f health.Finding) bool {
			return f.Code == health.PeerDiffers && f.Subject == p.Addr
		})
		if i < 0 || len(p.Differences) == 0 {
			continue
		}
		text := fmt.Sprintf("Clients of peer %s may be told another route: %s", p.Addr, p.Differences[0].Summary)
		if more := len(p.Differences) - 1; more > 0 {
			text += fmt.Sprintf(", and %s that 'routelog status' lists", words.Count(more, "other difference"))
		}
		x.retell(j.Findings[i], nil, text+".")
	}
}

// suspects reports what is wrong with the topic, and with the groups in its route.
func (x builder) suspects(j *monitor.Judgement) error {
	started, err := x.LastStart(x.Seq)
	if err != nil {
		return err
	}
	// While this node is down, or keeps no record, the event log cannot show that a broker stays silent.
	brokers := j.Routed()
	var ends map[event.Broker]*event.Event
	if j.Count(health.NodeDown)+j.Count(health.NotRecording) == 0 {
		ends, err = x.silentToTheEnd(brokers)
		if err != nil {
			return err
		}
	}

	if err := x.suspicions(j); err != nil {
		return err
	}
	for _, f := range j.Findings {
		switch {
		case slices.Contains(aboutOurselves, f.Code):
		case isSuspicion(f): // told above
		case f.Code == health.Drained:
			err = x.retellDrain(f, j)
		case f.Code == health.Borrowed:
			err = x.retellLoan(f)
		case f.Code == health.Silent && ends[f.Broker] != nil: // told below, with its end
		case f.Code == health.Wiped:
			err = x.retellWipe(f, started)
		case f.Code == health.Masterless:
			err = x.retellMasterless(f, j)
		case f.Code == health.Recovered:
			x.retellRecovered(f, j, started)
		default:
			x.retell(f, nil, f.Text)
		}
		if err != nil {
			return err
		}
	}
	for _, o := range j.Omitted() {
		x.find(o.Code, o.Severity != health.Info, nil, "Not listed: %s like that.",
			words.Count(o.Count, "more finding"))
	}

	for _, b := range brokers {
		if end := ends[b.Broker]; end != nil {
			x.find(health.Silent, true, end,
				"%s has been silent for %s, and was not heard from again. %s are sent to it for another %s, "+
					"until it is removed.",
				words.Broker(b.Broker), words.Lasting(words.Millis(b.SilentMillis)),
				lifecycle.StillSent(j.State, b.Broker, x.Topic), words.Lasting(max(0, end.Time.Sub(x.AsOf))))
		}
	}
	return nil
}

func (x builder) retellWipe(f health.Finding, started *event.Event) error {
	wipe, err := x.lastWipe(x.Seq, f.Group)
	if err != nil {
		return err
	}
	by := "an operator"
	if wipe != nil {
		by = words.Sender(*wipe)
	}
	text := fmt.Sprintf("The write permission of %s was wiped by %s, so producers skip it.", f.Group, by)
	if started != nil && !started.Data.(*event.Started).StickyWipe {
		text += " A change to the broker's topics can undo that."
	}
	x.retell(f, wipe, text)
	return nil
}

func (x builder) retellMasterless(f health.Finding, j *monitor.Judgement) error {
	isMaster := func(r lifecycle.Departure) bool { return r.Broker.Name == f.Group && r.Broker.ID == event.MasterID }
	loss, err := x.Latest(x.Seq, f.Group, func(e event.Event) bool {
		return slices.ContainsFunc(lifecycle.Departures(e), isMaster)
	})
	if err != nil {
		return err
	}
	if _, recordedMaster := x.view.State.Group(f.Group).Member(event.MasterID); recordedMaster {
		loss = nil // the master went after the last event that was recorded
	}

	text := f.Group + " has no master, so producers skip it."
	if loss != nil {
		text += " Its master, " + describeDepartures(*loss, isMaster) + "."
	} else if _, advice, found := strings.Cut(f.Text, "has never had a master"); found {
		text += " It has never had one" + advice
	}
	g := j.State.Group(f.Group)
	entry, _ := j.State.Entries(x.Topic).Find(f.Group)
	if j.State.Promotes(x.Topic, g, entry.Perm) {
		text += " The route shows " + words.Broker(g.Members[0]) + " in its place, for consumers."
	}
	x.retell(f, loss, text)
	return nil
}

func (x builder) retellRecovered(f health.Finding, j *monitor.Judgement, started *event.Event) {
	live, _ := j.State.BrokerNamed(f.Broker.Cluster, f.Broker.Addr, f.Broker.Name)
	age := words.Lasting(max(0, x.AsOf.Sub(live.LastSeen)))
	x.retell(f, started, fmt.Sprintf(
		"%s is not yet confirmed: this node recovered it without hearing from it, and its last sign of life is %s old.",
		words.Broker(f.Broker), age))
}

func (x builder) retellDrain(f health.Finding, j *monitor.Judgement) error {
	cause, err := x.Latest(x.Seq, f.Group, func(e event.Event) bool {
		d, ok := e.Data.(*event.Drained)
		return ok && d.Group == f.Group
	})
	if err != nil {
		return err
	}
	drain, _ := j.State.Drain(f.Group)
	by := cmp.Or(drain.By, "an operator")
	if cause != nil {
		by += " (" + words.Sender(*cause) + ")"
	}
	text := fmt.Sprintf("%s was drained by %s, so producers skip it until 'routelog undrain'.", f.Group, by)
	if drain.Reason != "" {
		text += " The reason given: " + drain.Reason
	}
	x.retell(f, cause, text)
	return nil
}

func (x builder) retellLoan(f health.Finding) error {
	cause, err := x.Latest(x.Seq, f.Group, func(e event.Event) bool {
		d, ok := e.Data.(*event.Registered)
		return ok && d.Broker == f.Broker && d.Lease != nil && d.Lease.Lender != ""
	})
	x.retell(f, cause, f.Text)
	return err
}
