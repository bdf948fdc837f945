package note

import "github.com/routelog/routelog/eventlog/event"

// IsAdminWrite reports whether an operator's request caused the event. A note has the kind of one, and is not.
func IsAdminWrite(e event.Event) bool {
	switch e.Data.(type) {
	case *event.Configured:
		_, isNote := Of(e)
		return !isNote
	case *event.TopicRemoved, *event.WriteWiped, *event.WriteAdded, *event.KeyPut, *event.KeyDeleted,
		*event.Drained, *event.Undrained:
		return true
	case *event.Registered, *event.Heartbeat, *event.Unregistered, *event.Expired, *event.Closed, *event.Refused,
		*event.TopicAdded, *event.Retracted, *event.Started, *event.Stopped, *event.Rebased, *event.Suspected, *event.Cleared,
		*event.Contested:
		// A broker sent these, or the node made them itself.
	}
	return false
}
