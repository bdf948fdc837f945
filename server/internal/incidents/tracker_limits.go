package incidents

import (
	"slices"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/query"
)

// This file bounds the memory of incidents that are still open. One stays open for as long as any of its masters is
// away, and each reconnect of another broker can add all that broker's topics to it again.
//
// Sizes are counted in units of 16 bytes.
const (
	answerSize    = 32 // without its topics
	openTopicSize = 4  // a topic that has not recovered

	// The tracker checks their size after steps that may have added this much.
	checkSizeAfter = 100_000
	// An incident's repeated answers are merged when they take more than this.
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

// keepWithinLimits keeps the open incidents within their bounds. It follows each step.
func (t *tracker) keepWithinLimits(s *step) {
	t.Grown += answerSize + openTopicSize*len(s.Topics)
	if t.Grown < checkSizeAfter {
		return
	}
	t.Grown = 0

	total := 0
	for _, in := range t.Open {
		in.settle()
		total += in.size()
	}
	if total > t.MostOpen {
		t.MostOpen = max(t.MostOpen, openSizeFor(s.Before), openSizeFor(s.After))
	}
	for total > t.MostOpen {
		largest := slices.MaxFunc(t.Open, func(a, b *openIncident) int { return a.size() - b.size() })
		total -= largest.size()
		largest.TooLarge = true
		t.finish(largest, s.Time.UTC(), true)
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
	size := in.SettledSize + answerSize*len(in.Faults)
	for _, f := range in.Faults {
		for _, outage := range slices.Concat(f.Written, f.Hurt) {
			size += answerSize + openTopicSize*len(outage.Open.Names)
			for _, answer := range outage.Recovered {
				size += answerSize + len(answer.topics)
			}
		}
	}
	return size
}

// settle turns the outages that can no longer change into plain answers, and merges those if they are too many.
func (in *openIncident) settle() {
	settled := func(outage *topicOutage) bool {
		if outage.Open.Size > 0 {
			return false
		}
		for _, answer := range outage.badAnswers() {
			in.Settled = append(in.Settled, answer)
			in.SettledSize += answerSize + topicsSize(answer.topics)
		}
		return true
	}
	for _, f := range in.Faults {
		f.Hurt = slices.DeleteFunc(f.Hurt, settled)
		if !f.Active { // or else its broker may yet come back
			f.Written = slices.DeleteFunc(f.Written, settled)
		}
	}
	if in.SettledSize > max(maxExactSize, 2*in.MergedSize) {
		in.mergeRepeats()
		in.dropRepeatedFaults()
	}
}

// mergeRepeats makes one answer of those that are of one kind and group, if they mostly repeat each other.
func (in *openIncident) mergeRepeats() {
	type kind struct{ held, group string }
	var kinds []kind
	byKind := map[kind][]badAnswer{}
	for _, x := range in.Settled {
		k := kind{held: x.Held, group: x.Group}
		if byKind[k] == nil {
			kinds = append(kinds, k)
		}
		byKind[k] = append(byKind[k], x)
	}

	in.Settled = nil
	for _, k := range kinds {
		if all, repeats := merged(byKind[k]); repeats {
			in.Settled = append(in.Settled, all)
			in.Merged = true
		} else {
			in.Settled = append(in.Settled, byKind[k]...)
		}
	}
	in.SettledSize = 0
	for _, x := range in.Settled {
		in.SettledSize += answerSize + topicsSize(x.topics)
	}
	in.MergedSize = in.SettledSize
}

// merged returns an answer that spans some that have ended, and whether a topic is in several of them on average.
func merged(answers []badAnswer) (all badAnswer, repeats bool) {
	all = answers[0]
	all.Except = nil
	var lists [][]string
	names := 0
	for _, x := range answers {
		lists = append(lists, x.topics)
		names += len(x.topics)
		if x.HandedOut.From.Seq < all.HandedOut.From.Seq {
			all.HandedOut.From = x.HandedOut.From
		}
		if x.HandedOut.To.Seq >= all.HandedOut.To.Seq {
			all.HandedOut.To = x.HandedOut.To
			all.Back = x.Back
		}
		all.From = query.EarlierOf(all.From, x.From)
	}
	all.topics = projections.Union(lists...)
	return all, names >= 2*len(all.topics)
}

// dropRepeatedFaults keeps, of the faults that are over, only the first of each broker and cause.
func (in *openIncident) dropRepeatedFaults() {
	seen := map[groupFault]bool{}
	in.Faults = slices.DeleteFunc(in.Faults, func(f *openFault) bool {
		key := f.Fault
		key.Began = time.Time{}
		repeated := seen[key]
		seen[key] = true
		return repeated && !f.Active && len(f.Written)+len(f.Hurt) == 0
	})
}
