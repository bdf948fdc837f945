package incidents

import (
	"maps"
	"slices"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/query"
)

// This file bounds the memory of incidents that are still open. One stays open for as long as any of its masters is
// away, and each reconnect of another broker can add all that broker's topics to it again.
//
// Sizes are counted in units of 16 bytes.
const (
	exposureSize  = 32 // without its topics
	openTopicSize = 4  // a topic that has not recovered

	// The tracker tidies up after steps that may have added this much.
	tidyAfter = 100_000
	// An incident's repeated exposures are merged when they take more than this.
	maxExactSize = 200_000
	// All open incidents together may take this much, and enough more for the failure of every broker at once.
	baseOpenSize     = 1_000_000
	openSizePerEntry = 6
	openSizePerTopic = 8
)

// topicsSize counts a list of names. They may be all that keeps an event's text in memory.
func topicsSize(topics []string) int {
	bytes := 0
	for _, topic := range topics {
		bytes += 16 + len(topic)
	}
	return bytes / 16
}

// tidy keeps the open incidents within their bounds. It follows each step.
func (t *incidentTracker) tidy(c *tableChange) {
	t.untidy += exposureSize + openTopicSize*len(c.topics)
	if t.untidy < tidyAfter {
		return
	}
	t.untidy = 0

	total := 0
	for _, in := range t.open {
		t.settle(in)
		total += in.size()
	}
	if total > t.mostOpen {
		t.mostOpen = max(t.mostOpen, openSizeFor(c.before), openSizeFor(c.after))
	}
	for total > t.mostOpen {
		largest := slices.MaxFunc(t.open, func(a, b *openIncident) int { return a.size() - b.size() })
		total -= largest.size()
		largest.tooLarge = true
		t.giveUp(largest, c.Time.UTC())
	}
}

func openSizeFor(state *projections.State) int {
	size := baseOpenSize + openSizePerTopic*state.TopicCount()
	for g := range state.Groups() {
		size += openSizePerEntry * g.TopicCount()
	}
	return size
}

// size counts what the incident holds. Names that the tables had too are counted without their text.
func (in *openIncident) size() int {
	size := in.settledSize + exposureSize*len(in.faults)
	for _, d := range in.damages {
		size += exposureSize + openTopicSize*len(d.open.names)
		for _, x := range d.mended {
			size += exposureSize + len(x.topics)
		}
	}
	return size
}

// settle turns the damages that can no longer change into plain exposures, and merges those if they are too many.
func (t *incidentTracker) settle(in *openIncident) {
	in.damages = slices.DeleteFunc(in.damages, func(d *damage) bool {
		if d.open.size > 0 {
			return false
		}
		if fault := t.faulty[d.group]; fault != nil && slices.Contains(fault.written, d) {
			return false // its broker may yet come back
		}
		for _, x := range d.exposures() {
			in.settled = append(in.settled, x)
			in.settledSize += exposureSize + topicsSize(x.topics)
		}
		d.mended = nil
		return true
	})
	if in.settledSize > max(maxExactSize, 2*in.mergedSize) {
		in.mergeRepeats()
		t.dropRepeatedFaults(in)
	}
}

// mergeRepeats makes one exposure of those that are of one kind and group, if they mostly repeat each other.
func (in *openIncident) mergeRepeats() {
	type kind struct{ held, group string }
	var kinds []kind
	byKind := map[kind][]exposure{}
	for _, x := range in.settled {
		k := kind{held: x.held, group: x.group}
		if byKind[k] == nil {
			kinds = append(kinds, k)
		}
		byKind[k] = append(byKind[k], x)
	}

	in.settled = nil
	for _, k := range kinds {
		if all, repeats := merged(byKind[k]); repeats {
			in.settled = append(in.settled, all)
			in.merged = true
		} else {
			in.settled = append(in.settled, byKind[k]...)
		}
	}
	in.settledSize = 0
	for _, x := range in.settled {
		in.settledSize += exposureSize + topicsSize(x.topics)
	}
	in.mergedSize = in.settledSize
}

// merged returns an exposure that spans some that have ended, and whether a topic is in several of them on average.
func merged(exposures []exposure) (all exposure, repeats bool) {
	all = exposures[0]
	all.except = nil
	topics := map[string]bool{}
	names := 0
	for _, x := range exposures {
		for _, topic := range x.topics {
			topics[topic] = true
		}
		names += len(x.topics)
		if x.handedOut.from.seq < all.handedOut.from.seq {
			all.handedOut.from = x.handedOut.from
		}
		if x.handedOut.to.seq >= all.handedOut.to.seq {
			all.handedOut.to = x.handedOut.to
			all.back = x.back
		}
		all.from = query.EarlierOf(all.from, x.from)
	}
	all.topics = slices.Sorted(maps.Keys(topics))
	return all, names >= 2*len(topics)
}

// dropRepeatedFaults keeps, of the faults that are over, only the first of each broker and cause.
func (t *incidentTracker) dropRepeatedFaults(in *openIncident) {
	seen := map[groupFault]bool{}
	in.faults = slices.DeleteFunc(in.faults, func(f *openFault) bool {
		key := groupFault{cause: f.cause, broker: f.broker, namesake: f.namesake}
		repeated := seen[key]
		seen[key] = true
		return repeated && t.faulty[f.broker.Name] != f
	})
}
