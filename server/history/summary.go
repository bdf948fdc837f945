package history

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

func summarized(e event.Event) Event {
	e.Time = e.Time.UTC()
	return Event{Event: e, Summary: summarize(e)}
}

// summarize says in one line what an event did.
func summarize(e event.Event) string {
	switch d := e.Data.(type) {
	case *event.Registered:
		return summarizeRegistration(d)
	case *event.Heartbeat:
		if d.Code == int32(remoting.PeerExchange) {
			return label(d.Broker) + " is alive, says the peer that lends it"
		}
		return label(d.Broker) + " is alive"
	case *event.Unregistered:
		if d.Unknown {
			return label(d.Broker) + " unregistered, but was not registered"
		}
		return label(d.Broker) + " unregistered" + aftermath(d.Removal)
	case *event.Expired:
		return summarizeExpiry(d)
	case *event.Closed:
		return summarizeClose(d)
	case *event.Refused:
		return summarizeRefusal(d)
	case *event.TopicAdded:
		return fmt.Sprintf("registered %s on %s", d.Topic, cmp.Or(some(d.Groups), "no group"))
	case *event.TopicRemoved:
		text := fmt.Sprintf("deleted %s from %s", d.Topic, cmp.Or(some(d.Groups), "no group"))
		if d.Cluster != "" {
			text += " in cluster " + d.Cluster
		}
		return text
	case *event.Retracted:
		var what []string
		if len(d.Topics) > 0 {
			what = append(what, some(d.Topics))
		}
		if len(d.Mappings) > 0 {
			what = append(what, "the static mapping of "+some(d.Mappings))
		}
		return fmt.Sprintf("swept what %s no longer registers: %s", d.Broker.Name, strings.Join(what, "; "))
	case *event.WriteWiped:
		return fmt.Sprintf("wiped the write permission of %s on %s", d.Group, count(d.Topics, "topic"))
	case *event.WriteAdded:
		return fmt.Sprintf("restored the write permission of %s on %s", d.Group, count(d.Topics, "topic"))
	case *event.Suspected:
		return summarizeSuspicion(d)
	case *event.Cleared:
		return summarizeClearing(d)
	case *event.Drained:
		return summarizeDrain(d)
	case *event.Undrained:
		return summarizeUndrain(d)
	case *event.Contested:
		return summarizeContest(d)
	case *event.KeyPut:
		return fmt.Sprintf("set %s/%s to %s", clip(d.Namespace), clip(d.Key), clip(d.Value))
	case *event.KeyDeleted:
		return fmt.Sprintf("deleted %s/%s", clip(d.Namespace), clip(d.Key))
	case *event.Configured:
		var set []string
		for _, p := range d.Set {
			set = append(set, p.Key+"="+clip(p.Value))
		}
		return "set " + cmp.Or(some(set), "nothing")
	case *event.Started:
		return fmt.Sprintf("node %s started with %s and %s", d.Node, count(d.Brokers, "broker"), count(d.Topics, "topic"))
	case *event.Stopped:
		return "node stopped"
	case *event.Rebased:
		text := fmt.Sprintf("tables replaced (%s): %s", d.Reason, d.Detail)
		if d.Lost > 0 {
			text += fmt.Sprintf("; %s lost", count(d.Lost, "event"))
		}
		return text
	case event.Note:
		return d.Summary()
	}
	return string(e.Kind())
}

func summarizeRegistration(d *event.Registered) string {
	verb := " registered "
	if d.Joined {
		verb = " joined with "
	}
	parts := []string{label(d.Broker) + verb + count(d.Named, "topic")}
	if d.Lease != nil && d.Lease.Lender != "" {
		parts = append(parts, "borrowed from peer "+d.Lease.Lender)
	}
	if d.EndsLoan != "" {
		parts = append(parts, "heard first-hand, so its loan from peer "+d.EndsLoan+" ended")
	}
	for _, r := range d.Replaced {
		parts = append(parts, "replaced "+label(r.Broker)+aftermath(r))
	}
	if d.Shared {
		parts = append(parts, "shares its address with a broker of another name, and both are kept")
	}
	if d.Clash != "" {
		parts = append(parts, "name clash with cluster "+d.Clash)
	}
	if d.Topics.Lifted > 0 {
		parts = append(parts, "lifted the wipe from "+count(d.Topics.Lifted, "topic"))
	}
	parts = append(parts, summarizeTopics(d.Topics)...)
	for _, left := range d.LeftOut {
		parts = append(parts, fmt.Sprintf("left out %d, such as %q: %s", left.Count, clip(left.Topic), left.Reason))
	}
	switch {
	case len(parts) > 1 || d.Joined:
	case d.Group != nil:
		parts = append(parts, "its group is now "+describeGroup(*d.Group))
	case d.Lease != nil:
		parts = append(parts, fmt.Sprintf("data version %d", d.Lease.DataVersion.Counter))
	default:
		parts = append(parts, "no change")
	}
	return strings.Join(parts, "; ")
}

func summarizeTopics(change event.TopicChange) (parts []string) {
	var set, unnamed, mapped []string
	var values []event.Queues
	for _, w := range change.Writes {
		if w.Entry.Unnamed {
			unnamed = append(unnamed, w.Topics...)
		} else {
			set = append(set, w.Topics...)
			values = append(values, served(w.Entry))
		}
	}
	for _, m := range change.Mappings {
		mapped = append(mapped, m.Topic)
	}
	add := func(verb string, topics []string) {
		if len(topics) > 0 {
			parts = append(parts, verb+" "+some(topics))
		}
	}
	add("set", set)
	if len(values) == 1 && len(set) > 0 {
		parts[0] += " (" + describeQueues(values[0]) + ")"
	}
	add("no longer names", unnamed)
	add("dropped", change.Removed)
	add("mapped", mapped)
	return parts
}

func summarizeExpiry(d *event.Expired) string {
	if d.Lender != "" {
		return fmt.Sprintf("%s left when its loan from peer %s ended%s", label(d.Broker), d.Lender, aftermath(d.Removal))
	}
	when := ""
	if d.AtStart {
		when = " at start,"
	}
	return fmt.Sprintf("%s expired%s after %s of silence%s", label(d.Broker), when, lasting(millis(d.SilentMillis)), aftermath(d.Removal))
}

func aftermath(r event.Removal) string {
	switch {
	case r.Last:
		return fmt.Sprintf(", taking its group out of %s", count(r.Topics, "topic"))
	case r.ReadOnly:
		return fmt.Sprintf(", leaving %s read-only", count(r.Topics, "topic"))
	}
	return ""
}

func ended(reason event.CloseReason) string {
	switch reason {
	case event.ReasonError:
		return "failed"
	case event.ReasonIdle:
		return "went idle"
	}
	return "closed"
}

func summarizeClose(d *event.Closed) string {
	var gone, kept []string
	for _, r := range d.Removed {
		gone = append(gone, label(r.Broker)+" left"+aftermath(r))
	}
	for _, b := range d.Kept {
		kept = append(kept, label(b))
	}
	text := "connection " + ended(d.Reason)
	if len(gone) > 0 {
		text += ": " + some(gone)
	}
	if len(kept) > 0 {
		text += "; kept " + some(kept) + ", because this node itself caused the close"
	}
	return text
}

func summarizeRefusal(d *event.Refused) string {
	text := "refused " + remoting.RequestName(remoting.Code(d.Code))
	if d.Broker.Addr != "" && d.Broker.Name != "" {
		text += " of " + label(d.Broker)
	} else if d.Broker.Name != "" {
		text += " of " + clip(d.Broker.Name)
	}
	if d.Topic != "" {
		text += " for " + d.Topic
	}
	text += ": " + d.Reason
	if d.Suppressed > 0 {
		text += fmt.Sprintf(" (after %s not recorded)", count(d.Suppressed, "refusal"))
	}
	return text
}
