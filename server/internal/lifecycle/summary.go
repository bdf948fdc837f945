package lifecycle

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
	"github.com/routelog/routelog/server/remoting"
)

// Summarize says in one line what an event did.
func Summarize(e event.Event) string {
	switch d := e.Data.(type) {
	case *event.Registered:
		return summarizeRegistration(d)
	case *event.Heartbeat:
		if d.Code == int32(remoting.PeerExchange) {
			return words.Broker(d.Broker) + " is alive, says the peer that lends it"
		}
		return words.Broker(d.Broker) + " is alive"
	case *event.Unregistered:
		if d.Unknown {
			return words.Broker(d.Broker) + " unregistered, but was not registered"
		}
		return words.Broker(d.Broker) + " unregistered" + aftermath(d.Removal)
	case *event.Expired:
		return words.Broker(d.Broker) + " " + Departures(e)[0].Describe() + aftermath(d.Removal)
	case *event.Closed:
		return summarizeClose(d)
	case *event.Refused:
		return summarizeRefusal(d)
	case *event.TopicAdded:
		return fmt.Sprintf("registered %s on %s", d.Topic, cmp.Or(words.Some(d.Groups), "no group"))
	case *event.TopicRemoved:
		text := fmt.Sprintf("deleted %s from %s", d.Topic, cmp.Or(words.Some(d.Groups), "no group"))
		if d.Cluster != "" {
			text += " in cluster " + d.Cluster
		}
		return text
	case *event.Retracted:
		var what []string
		if len(d.Topics) > 0 {
			what = append(what, words.Some(d.Topics))
		}
		if len(d.Mappings) > 0 {
			what = append(what, "the static mapping of "+words.Some(d.Mappings))
		}
		return fmt.Sprintf("swept what %s no longer registers: %s", d.Broker.Name, strings.Join(what, "; "))
	case *event.WriteWiped:
		return fmt.Sprintf("wiped the write permission of %s on %s", d.Group, words.Count(d.Topics, "topic"))
	case *event.WriteAdded:
		return fmt.Sprintf("restored the write permission of %s on %s", d.Group, words.Count(d.Topics, "topic"))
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
		return fmt.Sprintf("set %s/%s to %s", words.Clip(d.Namespace), words.Clip(d.Key), words.Clip(d.Value))
	case *event.KeyDeleted:
		return fmt.Sprintf("deleted %s/%s", words.Clip(d.Namespace), words.Clip(d.Key))
	case *event.Configured:
		var set []string
		for _, p := range d.Set {
			set = append(set, p.Key+"="+words.Clip(p.Value))
		}
		return "set " + cmp.Or(words.Some(set), "nothing")
	case *event.Started:
		return fmt.Sprintf("node %s started with %s and %s",
			d.Node, words.Count(d.Brokers, "broker"), words.Count(d.Topics, "topic"))
	case *event.Stopped:
		return "node stopped"
	case *event.Rebased:
		text := fmt.Sprintf("tables replaced (%s): %s", d.Reason, d.Detail)
		if d.Lost > 0 {
			text += fmt.Sprintf("; %s lost", words.Count(d.Lost, "event"))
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
	parts := []string{words.Broker(d.Broker) + verb + words.Count(d.Named, "topic")}
	if d.Lease != nil && d.Lease.Lender != "" {
		parts = append(parts, "borrowed from peer "+d.Lease.Lender)
	}
	if d.EndsLoan != "" {
		parts = append(parts, "heard first-hand, so its loan from peer "+d.EndsLoan+" ended")
	}
	for _, r := range d.Replaced {
		parts = append(parts, "replaced "+words.Broker(r.Broker)+aftermath(r))
	}
	if d.Shared {
		parts = append(parts, "shares its address with a broker of another name, and both are kept")
	}
	if d.Clash != "" {
		parts = append(parts, "name clash with cluster "+d.Clash)
	}
	if d.Topics.Lifted > 0 {
		parts = append(parts, "lifted the wipe from "+words.Count(d.Topics.Lifted, "topic"))
	}
	parts = append(parts, summarizeTopics(d.Topics)...)
	for _, left := range d.LeftOut {
		parts = append(parts, fmt.Sprintf("left out %d, such as %q: %s", left.Count, words.Clip(left.Topic), left.Reason))
	}
	switch {
	case len(parts) > 1 || d.Joined:
	case d.Group != nil:
		parts = append(parts, "its group is now "+words.DescribeGroup(*d.Group))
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
			values = append(values, words.Served(w.Entry))
		}
	}
	for _, m := range change.Mappings {
		mapped = append(mapped, m.Topic)
	}
	add := func(verb string, topics []string) {
		if len(topics) > 0 {
			parts = append(parts, verb+" "+words.Some(topics))
		}
	}
	add("set", set)
	if len(values) == 1 && len(set) > 0 {
		parts[0] += " (" + words.DescribeQueues(values[0]) + ")"
	}
	add("no longer names", unnamed)
	add("dropped", change.Removed)
	add("mapped", mapped)
	return parts
}

func aftermath(r event.Removal) string {
	switch {
	case r.Last:
		return fmt.Sprintf(", taking its group out of %s", words.Count(r.Topics, "topic"))
	case r.ReadOnly:
		return fmt.Sprintf(", leaving %s read-only", words.Count(r.Topics, "topic"))
	}
	return ""
}

func closeVerb(reason event.CloseReason) string {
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
		gone = append(gone, words.Broker(r.Broker)+" left"+aftermath(r))
	}
	for _, b := range d.Kept {
		kept = append(kept, words.Broker(b))
	}
	text := "connection " + closeVerb(d.Reason)
	if len(gone) > 0 {
		text += ": " + words.Some(gone)
	}
	if len(kept) > 0 {
		text += "; kept " + words.Some(kept) + ", because this node itself caused the close"
	}
	return text
}

func summarizeRefusal(d *event.Refused) string {
	text := "refused " + remoting.RequestName(remoting.Code(d.Code))
	if d.Broker.Addr != "" && d.Broker.Name != "" {
		text += " of " + words.Broker(d.Broker)
	} else if d.Broker.Name != "" {
		text += " of " + words.Clip(d.Broker.Name)
	}
	if d.Topic != "" {
		text += " for " + d.Topic
	}
	text += ": " + d.Reason
	if d.Suppressed > 0 {
		text += fmt.Sprintf(" (after %s not recorded)", words.Count(d.Suppressed, "refusal"))
	}
	return text
}
