package query

import (
	"cmp"
	"errors"
	"slices"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// MarkUnchanged marks the writes of operators that left the tables as they were. Few events say so
// themselves, so it compares them with what came before.
func (c *Reader) MarkUnchanged(events []Event) error {
	var inOrder []*Event
	for i := range events {
		inOrder = append(inOrder, &events[i])
	}
	slices.SortFunc(inOrder, func(a, b *Event) int { return cmp.Compare(a.Seq, b.Seq) })

	settings := &settingsReader{call: c}
	for _, e := range inOrder {
		unchanged, err := c.changedNothing(e.Event, settings)
		if errors.As(err, new(*eventlog.DamageError)) {
			continue // damage before an event must not hide the event
		}
		if err != nil {
			return err
		}
		if unchanged {
			e.Unchanged = true
			e.Summary += "; nothing changed"
		}
	}
	return nil
}

func (c *Reader) changedNothing(e event.Event, settings *settingsReader) (bool, error) {
	switch d := e.Data.(type) {
	case *event.TopicAdded:
		return d.Topics.Empty(), nil
	case *event.TopicRemoved:
		return len(d.Groups) == 0, nil
	case *event.WriteWiped:
		return c.groupWasAlready(e.Seq, d.Group, true)
	case *event.WriteAdded:
		return c.groupWasAlready(e.Seq, d.Group, false)
	case *event.Drained:
		before, err := settings.after(e.Seq - 1)
		if err != nil {
			return false, err
		}
		drain, had := before.Drain(d.Group)
		return had && drain.By == d.By && drain.Reason == d.Reason, nil
	case *event.Undrained:
		// It is recorded only if there was a drain or a wipe to end.
	case *event.KeyPut:
		if d.Repeat != nil {
			return true, nil
		}
		before, err := settings.after(e.Seq - 1)
		if err != nil {
			return false, err
		}
		value, had := before.Value(d.Namespace, d.Key)
		return had && value == d.Value, nil
	case *event.KeyDeleted:
		before, err := settings.after(e.Seq - 1)
		if err != nil {
			return false, err
		}
		_, had := before.Value(d.Namespace, d.Key)
		return !had, nil
	case *event.Configured:
		before, err := settings.after(e.Seq - 1)
		if err != nil {
			return false, err
		}
		return before.Switches() == d.Switches, nil
	case *event.Registered, *event.Heartbeat, *event.Unregistered, *event.Expired, *event.Closed, *event.Refused,
		*event.Retracted, *event.Started, *event.Stopped, *event.Rebased, *event.Suspected, *event.Cleared,
		*event.Contested:
		// No operator writes these.
	}
	return false, nil
}

// groupWasAlready reports whether a group was wholly wiped, or wholly readable and writable, before event seq.
func (c *Reader) groupWasAlready(seq uint64, name string, wiped bool) (bool, error) {
	// Most wipes begin a drain, and most restorations end one. The index shows that without the tables.
	drained, known, err := c.drainedAfter(seq-1, name)
	if err != nil || known && drained != wiped {
		return false, err
	}
	before, err := c.StateAt(seq - 1)
	if err != nil {
		return false, err
	}
	group := before.Group(name)
	if group == nil {
		return true, nil
	}
	for entry := range group.Entries() {
		if entry.Wiped != wiped || !wiped && entry.Perm != event.PermRead|event.PermWrite {
			return false, nil
		}
	}
	return group.Wiped == wiped, nil
}

// drainedAfter reports whether a group was in the tables and drained after event seq, if its latest
// events show that.
func (c *Reader) drainedAfter(seq uint64, name string) (drained, known bool, err error) {
	isLast := func(r event.Removal) bool { return r.Last && r.Broker.Name == name }
	for e, err := range c.Paced(c.Log.Narrow("").TaggedBackward(c.First(), seq, eventlog.GroupTag(name), eventlog.NodeTag)) {
		if err != nil {
			return false, false, err
		}
		if d, ok := e.Data.(*event.Registered); ok && d.Group != nil && d.Group.Name == name {
			return d.Group.Wiped, true, nil
		}
		if d, ok := e.Data.(*event.WriteWiped); ok && d.Group == name {
			return true, d.Topics > 0, nil
		}
		if d, ok := e.Data.(*event.WriteAdded); ok && d.Group == name {
			return false, d.Topics > 0, nil
		}
		if d, ok := e.Data.(*event.Drained); ok && d.Group == name {
			return true, d.Topics > 0, nil
		}
		if d, ok := e.Data.(*event.Undrained); ok && d.Group == name {
			return false, d.Topics > 0, nil
		}
		if e.Kind() == event.NodeRebased || slices.ContainsFunc(e.Removals(), isLast) {
			break
		}
	}
	return false, false, nil
}

// maxSettingsWork is the effort up to which reading on is cheaper than loading the tables anew.
const maxSettingsWork = 2_000_000

// settingsReader gives the KV config, the switches and the drains at rising positions. The other tables of the
// states that it returns are out of date.
type settingsReader struct {
	call  *Reader
	state *projections.State // nil at first
	seq   uint64
}

func (r *settingsReader) after(seq uint64) (*projections.State, error) {
	if r.state != nil {
		if err := r.readOn(seq); err != nil {
			r.state = nil
			return nil, err
		}
		if r.seq == seq {
			return r.state, nil
		}
	}
	state, err := r.call.TopicStateAt(seq, "")
	r.state = state
	r.seq = seq
	return state, err
}

// readOn stops before seq if that is far away.
func (r *settingsReader) readOn(seq uint64) error {
	setters := []event.Kind{
		event.KVPut, event.KVDeleted, event.ConfigUpdated, event.NodeStarted, event.NodeRebased,
		event.BrokerDrained, event.BrokerUndrained,
	}
	work := 0
	for e, err := range r.call.Paced(r.call.Log.Narrow("").Changes(r.seq+1, seq)) {
		work += NarrowedEffort(e)
		if err != nil || work > maxSettingsWork {
			return err
		}
		if slices.Contains(setters, e.Kind()) {
			r.state = projections.Apply(r.state, e)
		}
	}
	r.seq = seq
	return nil
}
