package eventlog

import (
	"slices"

	"github.com/routelog/routelog/eventlog/event"
)

// A log stays in the first format until it takes an event that a reader of that format would get wrong.
const (
	firstFormat = 1
	format      = 2 // the newest
)

// What the first format cannot hold.
const (
	reasonShared   = "two broker names keep one address"
	reasonFailover = "--failover is in use"
	reasonDrain    = "a broker was drained"
	reasonLoan     = "a broker was borrowed from a peer"
	reasonUnknown  = "an event of a later routelog"
)

// formatOf returns the oldest format that can hold the event.
func formatOf(e event.Event) uint32 {
	if FormatReason(e) == "" {
		return firstFormat
	}
	return format
}

// FormatReason says why an event does not fit the first format. It is empty if the event fits.
func FormatReason(e event.Event) string {
	switch d := e.Data.(type) {
	case *event.Registered:
		return registeredReason(d)
	case *event.Rebased:
		return tablesReason(&d.Tables)
	case *event.Expired:
		return leaseReason(event.Lease{Lender: d.Lender})
	case *event.TopicAdded:
		return writesReason(d.Topics.Writes)
	case *event.Suspected, *event.Cleared:
		return reasonFailover
	case *event.Drained, *event.Undrained:
		return reasonDrain
	case *event.Unknown:
		return reasonUnknown
	case *event.Heartbeat, *event.Unregistered, *event.Closed, *event.Refused, *event.TopicRemoved, *event.Retracted,
		*event.WriteWiped, *event.WriteAdded, *event.KeyPut, *event.KeyDeleted, *event.Configured, *event.Started,
		*event.Stopped:
		// These are as the first format has them.
	}
	return ""
}

func registeredReason(d *event.Registered) string {
	if d.Shared {
		return reasonShared
	}
	if d.EndsLoan != "" {
		return reasonLoan
	}
	if d.Lease != nil && leaseReason(*d.Lease) != "" {
		return leaseReason(*d.Lease)
	}
	return writesReason(d.Topics.Writes)
}

func leaseReason(lease event.Lease) string {
	switch {
	case lease.Lender != "":
		return reasonLoan
	case lease.From != "":
		return reasonFailover
	}
	return ""
}

func writesReason(writes []event.Write) string {
	if slices.ContainsFunc(writes, func(w event.Write) bool { return usesFailover(w.Entry) }) {
		return reasonFailover
	}
	return ""
}

func usesFailover(e event.Entry) bool { return e.Withheld || e.Reported.Ordered }

func tablesReason(t *event.Tables) string {
	switch {
	case len(t.Drains) > 0:
		return reasonDrain
	case len(t.Suspicions) > 0 || slices.ContainsFunc(t.Entries, usesFailover):
		return reasonFailover
	}
	seen := map[event.Broker]bool{}
	for _, b := range t.Brokers {
		address := event.Broker{Cluster: b.Cluster, Addr: b.Addr}
		if seen[address] {
			return reasonShared
		}
		seen[address] = true
		if reason := leaseReason(b.Lease); reason != "" {
			return reason
		}
	}
	return ""
}
