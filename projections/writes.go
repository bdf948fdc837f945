package projections

import (
	"cmp"
	"slices"
)

// write gives a topic an entry of one group. With noEntry it takes the group's entry away.
type write struct {
	topic topicID
	entry entryID
}

const (
	radixBits = 11
	// Fewer writes than this are sorted sooner by comparing them.
	radixFrom = 256
)

// sortWrites sorts by topic, and keeps the writes to one topic in their order.
func sortWrites(writes []write) []write {
	byTopic := func(a, b write) int { return cmp.Compare(a.topic, b.topic) }
	if len(writes) < radixFrom {
		slices.SortStableFunc(writes, byTopic)
		return writes
	}
	if slices.IsSortedFunc(writes, byTopic) {
		return writes
	}

	highest := slices.MaxFunc(writes, byTopic).topic
	sorted := make([]write, len(writes))
	for shift := 0; highest>>shift > 0; shift += radixBits {
		sortByDigit(sorted, writes, shift)
		writes, sorted = sorted, writes
	}
	return writes
}

func sortByDigit(dst, src []write, shift int) {
	const digits = 1 << radixBits
	var starts [digits + 1]uint32
	for _, w := range src {
		starts[(w.topic>>shift)%digits+1]++
	}
	for digit := range digits {
		starts[digit+1] += starts[digit]
	}
	for _, w := range src {
		digit := (w.topic >> shift) % digits
		dst[starts[digit]] = w
		starts[digit]++
	}
}

// lastWrites keeps the last write to each topic of a sorted list.
func lastWrites(writes []write) []write {
	kept := writes[:0]
	for i, w := range writes {
		if i+1 == len(writes) || writes[i+1].topic != w.topic {
			kept = append(kept, w)
		}
	}
	return kept
}
