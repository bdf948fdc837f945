package lifecycle

import (
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// OutageKind says why the event log knows nothing of a stretch of time. The values appear in JSON.
type OutageKind string

// The kinds of outage.
const (
	NodeStopped  OutageKind = "stopped"  // between a clean stop and the next start
	NodeCrashed  OutageKind = "crashed"  // between the last event before a crash and the next start
	NodePaused   OutageKind = "paused"   // the process did not run, as under SIGSTOP or in a frozen machine
	NodeRestored OutageKind = "restored" // the directory was later restored from a backup that ends before then
	NotRecording OutageKind = "gap"      // the node ran, and its events were lost
	LogEnded     OutageKind = "ended"    // after the last event of a directory that was not stopped cleanly
)

// Outage is a stretch of time of which the event log knows nothing. In a timeline, From and To are cut to the
// timeline's own range.
type Outage struct {
	Kind  OutageKind `json:"kind"`
	From  time.Time  `json:"from"`
	To    time.Time  `json:"to"`    // zero while it has not ended
	Seq   uint64     `json:"seq"`   // the event that ended it, or the stop if none has
	Began time.Time  `json:"began"` // before From, if the outage began before the timeline
}

// MayEndOutage reports whether OutageBetween can find an outage just before the event.
func MayEndOutage(e event.Event) bool {
	kinds := []event.Kind{event.NodeStarted, event.NodeRebased, event.KindNodeRestored, event.KindNodePaused}
	return slices.Contains(kinds, e.Kind())
}

// NotRunningAfter reports whether the node was known not to run just after an event.
func NotRunningAfter(e event.Event) bool { return e.Kind() == event.NodeStopped || e.Imported() }

// OutageBetween returns the outage between two events that follow each other, or nil if there was none.
func OutageBetween(last, next event.Event) *Outage {
	o := &Outage{From: last.Time.UTC(), To: next.Time.UTC(), Seq: next.Seq}
	pause, paused := next.Data.(*event.NodePaused)
	rebase, rebased := next.Data.(*event.Rebased)
	switch {
	case paused:
		o.Kind = NodePaused
		o.To = pause.To
		if pause.From.After(o.From) {
			o.From = pause.From
		}
	case next.Kind() == event.KindNodeRestored: // even after a stop: the node may have run again since its backup
		o.Kind = NodeRestored
	case NotRunningAfter(last):
		o.Kind = NodeStopped
	case rebased && rebase.Reason != event.RebasePeer:
		o.Kind = NotRecording
	case last.Kind() == event.NodeRebased || last.Kind() == event.KindNodeRestored:
		return nil // these come just before the start that they belong to
	case next.Kind() == event.NodeStarted || next.Imported():
		o.Kind = NodeCrashed
	default:
		return nil
	}
	o.Began = o.From
	return o
}
