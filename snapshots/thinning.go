package snapshots

import (
	"os"
	"time"

	"github.com/routelog/routelog/eventlog"
)

// A broker that keeps returning adds much to replay, and few bytes to the event log. Its snapshots would then
// push the history out. Only the newest is needed for a quick start, so older ones may stand further apart: by
// replaysPerOldSnapshot times the cost of writing one, but between minOldReplay and maxOldReplay.
const (
	replaysPerOldSnapshot = 30
	minOldReplay          = time.Second
	maxOldReplay          = 5 * time.Second
)

// thinner deletes the pacer's snapshots that are larger than the events that they save replaying.
type thinner struct {
	kept   pacedSnapshot // the last one that is sure to stay
	newest pacedSnapshot // the last one written
}

// pacedSnapshot is a snapshot, and how far the event log had come then.
type pacedSnapshot struct {
	file    file
	work    time.Duration // the pacer's total
	segment eventlog.Segment
}

// restart is for a snapshot that must stay. The last one that the pacer asked for stays too: it may be the same.
func (t *thinner) restart(log *eventlog.Log) {
	t.kept = pacedSnapshot{work: t.newest.work, segment: log.Tail()}
	t.newest = t.kept
}

// written takes a snapshot that the pacer asked for, and may delete the one before it.
func (t *thinner) written(f file, im Image, work time.Duration, log *eventlog.Log) {
	previous := t.newest
	t.newest = pacedSnapshot{file: f, work: work, segment: log.Tail()}
	if previous.file == (file{}) {
		return
	}

	sameSegment := t.kept.segment.First == t.newest.segment.First
	outweighs := previous.file.size() > previous.segment.Size-t.kept.segment.Size
	allowed := min(max(replaysPerOldSnapshot*snapshotCost(im.State), minOldReplay), maxOldReplay)
	if !sameSegment || !outweighs || work-t.kept.work > allowed || os.Remove(previous.file.path()) != nil {
		t.kept = previous
	}
}
