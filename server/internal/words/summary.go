package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
)

// Summarize says in one line what an event did.
func Summarize(e event.Event) string {
	switch d := e.Data.(type) {
	case *event.Registered:
		return summarizeRegistration(d)
	case *event.Heartbeat:
		if d.Code == int32(remoting.PeerExchange) {
			return Broker(d.Broker) + " is alive, says the peer that lends it"
		}
		return Broker(d.Broker) + " is alive"
	case *event.Unregistered:
		if d.Unknown {
			return Broker(d.Broker) + " unregistered, but was not registered"
		}
		return Broker(d.Broker) + " unregistered" + aftermath(d.Removal)
	case *event.Expired:
		return summarizeExpiry(d)
	case *event.Closed:
		return summarizeClose(d)
	case *event.Refused:
		return summarizeRefusal(d)
	case *event.TopicAdded:
		return fmt.Sprintf("registered %s on %s", d.Topic, cmp.Or(Some(d.Groups), "no group"))
	case *event.TopicRemoved:
		text := fmt.Sprintf("deleted %s from %s", d.Topic, cmp.Or(Some(d.Groups), "no group"))
		if d.Cluster != "" {
			text += " in cluster " + d.Cluster
		}
		return text
	case *event.Retracted:
		var what []string
		if len(d.Topics) > 0 {
			what = append(what, Some(d.Topics))
		}
		if len(d.Mappings) > 0 {
			what = append(what, "the static mapping of "+Some(d.Mappings))
		}
		return fmt.Sprintf("swept what %s no longer registers: %s", d.Broker.Name, strings.Join(what, "; "))
	case *event.WriteWiped:
		return fmt.Sprintf("wiped the write permission of %s on %s", d.Group, Count(d.Topics, "topic"))
	case *event.WriteAdded:
		return fmt.Sprintf("restored the write permission of %s on %s", d.Group, Count(d.Topics, "topic"))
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
		return fmt.Sprintf("set %s/%s to %s", Clip(d.Namespace), Clip(d.Key), Clip(d.Value))
	case *event.KeyDeleted:
		return fmt.Sprintf("deleted %s/%s", Clip(d.Namespace), Clip(d.Key))
	case *event.Configured:
		var set []string
		for _, p := range d.Set {
			set = append(set, p.Key+"="+Clip(p.Value))
		}
		return "set " + cmp.Or(Some(set), "nothing")
	case *event.Started:
		return fmt.Sprintf("node %s started with %s and %s",
			d.Node, Count(d.Brokers, "broker"), Count(d.Topics, "topic"))
	case *event.Stopped:
		return "node stopped"
	case *event.Rebased:
		text := fmt.Sprintf("tables replaced (%s): %s", d.Reason, d.Detail)
		if d.Lost > 0 {
			text += fmt.Sprintf("; %s lost", Count(d.Lost, "event"))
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
	parts := []string{Broker(d.Broker) + verb + Count(d.Named, "topic")}
	if d.Lease != nil && d.Lease.Lender != "" {
		parts = append(parts, "borrowed from peer "+d.Lease.Lender)
	}
	if d.EndsLoan != "" {
		parts = append(parts, "heard first-hand, so its loan from peer "+d.EndsLoan+" ended")
	}
	for _, r := range d.Replaced {
		parts = append(parts, "replaced "+Broker(r.Broker)+aftermath(r))
	}
	if d.Shared {
		parts = append(parts, "shares its address with a broker of another name, and both are kept")
	}
	if d.Clash != "" {
		parts = append(parts, "name clash with cluster "+d.Clash)
	}
	if d.Topics.Lifted > 0 {
		parts = append(parts, "lifted the wipe from "+Count(d.Topics.Lifted, "topic"))
	}
	parts = append(parts, summarizeTopics(d.Topics)...)
	for _, left := range d.LeftOut {
		parts = append(parts, fmt.Sprintf("left out %d, such as %q: %s", left.Count, Clip(left.Topic), left.Reason))
	}
	switch {
	case len(parts) > 1 || d.Joined:
	case d.Group != nil:
		parts = append(parts, "its group is now "+DescribeGroup(*d.Group))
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
			values = append(values, Served(w.Entry))
		}
	}
	for _, m := range change.Mappings {
		mapped = append(mapped, m.Topic)
	}
	add := func(verb string, topics []string) {
		if len(topics) > 0 {
			parts = append(parts, verb+" "+Some(topics))
		}
	}
	add("set", set)
	if len(values) == 1 && len(set) > 0 {
		parts[0] += " (" + DescribeQueues(values[0]) + ")"
	}
	add("no longer names", unnamed)
	add("dropped", change.Removed)
	add("mapped", mapped)
	return parts
}

func summarizeExpiry(d *event.Expired) string {
	if d.Lender != "" {
		return fmt.Sprintf("%s left when its loan from peer %s ended%s",
			Broker(d.Broker), d.Lender, aftermath(d.Removal))
	}
	when := ""
	if d.AtStart {
		when = " at start,"
	}
	return fmt.Sprintf("%s expired%s after %s of silence%s",
		Broker(d.Broker), when, Lasting(Millis(d.SilentMillis)), aftermath(d.Removal))
}

func aftermath(r event.Removal) string {
	switch {
	case r.Last:
		return fmt.Sprintf(", taking its group out of %s", Count(r.Topics, "topic"))
	case r.ReadOnly:
		return fmt.Sprintf(", leaving %s read-only", Count(r.Topics, "topic"))
	}
	return ""
}

func CloseVerb(reason event.CloseReason) string {
	switch reason {
	case event.ReasonError:
		return "failed"
	case event.ReasonIdle:
		return "went idle"
	default:
		return "closed"
	}
}

func summarizeClose(d *event.Closed) string {
	var gone, kept []string
	for _, r := range d.Removed {
		gone = append(gone, Broker(r.Broker)+" left"+aftermath(r))
	}
	for _, b := range d.Kept {
		kept = append(kept, Broker(b))
	}
	text := "connection " + CloseVerb(d.Reason)
	if len(gone) > 0 {
		text += ": " + Some(gone)
	}
	if len(kept) > 0 {
		text += "; kept " + Some(kept) + ", because this node itself caused the close"
	}
	return text
}

func summarizeRefusal(d *event.Refused) string {
	text := "refused " + remoting.RequestName(remoting.Code(d.Code))
	if d.Broker.Addr != "" && d.Broker.Name != "" {
		text += " of " + Broker(d.Broker)
	} else if d.Broker.Name != "" {
		text += " of " + Clip(d.Broker.Name)
	}
	if d.Topic != "" {
		text += " for " + d.Topic
	}
	text += ": " + d.Reason
	if d.Suppressed > 0 {
		text += fmt.Sprintf(" (after %s not recorded)", Count(d.Suppressed, "refusal"))
	}
	return text
}
