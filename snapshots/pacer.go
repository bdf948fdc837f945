package snapshots

import (
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

// A snapshot is due when replaying the events since the last would take about replayBudget. Bytes are
// no guide to that: the close of a large broker is a small record and rewrites every topic it had.
const (
	replayBudget = 150 * time.Millisecond
	eventCost    = 2 * time.Microsecond
	changeCost   = 10 * time.Microsecond
	topicCost    = time.Microsecond
	// bytesPerTopic prices a KV value, which costs only its copying, in topics.
	bytesPerTopic = 1024
)

// pacer decides where snapshots stand.
type pacer struct {
	work time.Duration // to replay what came after the last snapshot
	tail uint64        // the first event of the newest segment
}

func (p *pacer) add(events ...event.Event) {
	for _, e := range events {
		if e.Quiet() {
			p.work += eventCost
		} else {
			p.work += changeCost + topicCost*time.Duration(topicsTouched(e.Data))
		}
	}
}

// due reports whether to take a snapshot now, and assumes that the caller will.
func (p *pacer) due() bool {
	if p.work < replayBudget {
		return false
	}
	p.work = 0
	return true
}

// rotated reports whether a segment has been sealed since the last call. Each seal gets a snapshot,
// so that a trim has nothing to write when the disk is full.
func (p *pacer) rotated(log *eventlog.Log) bool {
	was := p.tail
	if p.tail = log.Tail().First; p.tail == was || was == 0 {
		return false
	}
	p.work = 0
	return true
}

func topicsTouched(data event.Payload) int {
	switch d := data.(type) {
	case *event.Registered:
		return topicsChanged(d.Topics) + topicsRemoved(d.Replaced...)
	case *event.Unregistered:
		return topicsRemoved(d.Removal)
	case *event.Expired:
		return topicsRemoved(d.Removal)
	case *event.Closed:
		return topicsRemoved(d.Removed...)
	case *event.TopicAdded:
		return topicsChanged(d.Topics)
	case *event.TopicRemoved:
		return len(d.Groups) * 50 // each group's list of topics is copied
	case *event.Retracted:
		return len(d.Topics) + len(d.Mappings) + 50
	case *event.WriteWiped:
		return int(d.Topics)
	case *event.WriteAdded:
		return int(d.Topics)
	case *event.KeyPut:
		return len(d.Value) / bytesPerTopic
	case *event.Started:
		return int(d.Brokers)
	case *event.Rebased:
		return int(replayBudget / topicCost) // a snapshot spares decoding it again
	}
	return 0
}

func topicsChanged(change event.TopicChange) int {
	if change.Empty() {
		return 0
	}
	n := len(change.Removed) + len(change.Mappings)
	for _, w := range change.Writes {
		n += len(w.Topics) + 50 // the group's list of topics is copied
	}
	return n
}

func topicsRemoved(removals ...event.Removal) (n int) {
	for _, r := range removals {
		if n++; r.Last || r.ReadOnly {
			n += int(r.Topics)
		}
	}
	return n
}
