package snapshots

import (
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// A snapshot is due when replaying the events since the last would take replaysPerSnapshot times as
// long as writing it. Snapshots then add little to the work of a storm. The replay is held between
// minReplay and maxReplay, which bounds a start and a question about the past.
const (
	replaysPerSnapshot = 6
	minReplay          = 150 * time.Millisecond
	maxReplay          = 700 * time.Millisecond
)

// The costs are estimates, which BenchmarkStorm compares with the truth. Bytes are no guide to them:
// the close of a large broker is a small record and rewrites every route it had.
const (
	// To replay:
	quietCost  = 2 * time.Microsecond
	changeCost = 10 * time.Microsecond
	nameCost   = 300 * time.Nanosecond // for each topic that an event names
	pageCost   = time.Microsecond      // for each page of routes that it rewrites
	// To write a snapshot:
	topicCost = 1200 * time.Nanosecond
	entryCost = 25 * time.Nanosecond

	// topicsPerPage is how many routes the tables copy together.
	topicsPerPage = 16
	// bytesPerName prices a KV value, which costs only its copying, in names.
	bytesPerName = 256
)

// pacer decides where snapshots stand.
type pacer struct {
	work  time.Duration // to replay what came after the last snapshot
	total time.Duration // to replay all that it has counted
	tail  uint64        // the first event of the newest segment
}

// add counts events. The state may be the tables just before them or just after.
func (p *pacer) add(state *projections.State, events ...event.Event) {
	for _, e := range events {
		cost := replayCost(state, e)
		p.work += cost
		p.total += cost
	}
}

// due reports whether to take a snapshot of the state now, and assumes that the caller will.
func (p *pacer) due(state *projections.State) bool {
	if p.work < minReplay || p.work < min(replaysPerSnapshot*snapshotCost(state), maxReplay) {
		return false
	}
	p.work = 0
	return true
}

// rotated reports whether a segment has been sealed since the last call. Each seal gets a snapshot,
// so that a trim has nothing to write when the disk is full.
func (p *pacer) rotated(log *eventlog.Log) bool {
	was := p.tail
	p.tail = log.Tail().First
	if p.tail == was || was == 0 {
		return false
	}
	p.work = 0
	return true
}

func snapshotCost(state *projections.State) time.Duration {
	cost := topicCost * time.Duration(state.TopicCount())
	for g := range state.Groups() {
		cost += entryCost * time.Duration(g.TopicCount())
	}
	return cost
}

func replayCost(state *projections.State, e event.Event) time.Duration {
	if e.Quiet() {
		return quietCost
	}
	c := costs{pages: state.TopicCount()/topicsPerPage + 1}
	cost := changeCost + c.removing(e.Removals()) + c.changing(e.TopicChange())
	switch d := e.Data.(type) {
	case *event.TopicRemoved:
		cost += changeCost * time.Duration(len(d.Groups))
	case *event.Retracted:
		cost += c.naming(len(d.Topics) + len(d.Mappings))
	case *event.WriteWiped:
		cost += c.rewriting(int(d.Topics))
	case *event.WriteAdded:
		cost += c.rewriting(int(d.Topics))
	case *event.Cleared:
		cost += c.rewriting(int(d.Topics))
	case *event.Drained:
		cost += c.rewriting(int(d.Topics))
	case *event.Undrained:
		cost += c.rewriting(int(d.Topics))
	case *event.KeyPut:
		cost += nameCost * time.Duration(len(d.Value)/bytesPerName)
	case *event.Started:
		cost += quietCost * time.Duration(d.Brokers)
	case *event.Rebased:
		cost += maxReplay // a snapshot spares decoding it again
	default:
		// The others cost only their removals and their topic change.
	}
	return cost
}

// costs prices changes to tables that have so many pages of routes.
type costs struct{ pages int }

func (c costs) rewriting(topics int) time.Duration {
	return pageCost * time.Duration(min(topics, c.pages))
}

func (c costs) naming(topics int) time.Duration {
	return nameCost*time.Duration(topics) + c.rewriting(topics)
}

func (c costs) changing(change event.TopicChange) time.Duration {
	topics := len(change.Removed) + len(change.Mappings)
	for _, w := range change.Writes {
		topics += len(w.Topics)
	}
	return c.naming(topics)
}

func (c costs) removing(removals []event.Removal) (cost time.Duration) {
	for _, r := range removals {
		cost += changeCost
		if r.Last || r.ReadOnly {
			cost += c.rewriting(int(r.Topics))
		}
	}
	return cost
}
