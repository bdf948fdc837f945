package eventlog

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// Tag is something that a change concerns. Two names may share a Tag, so check the events you get.
// Which tags an event has is part of the format.
type Tag uint32

const (
	// NodeTag is on starts, stops, rebases, notes and changes of the switches.
	NodeTag Tag = iota + 1
	// AnyGroupTag is on every event that has a GroupTag.
	AnyGroupTag
	// wideTag stands in for the topics of an event that names too many to index one by one.
	wideTag

	groupTags Tag = 1 << 30
	topicTags Tag = 1 << 31

	maxNarrow = 16
)

// TopicTag is on the events that name a topic, which leaves out what befalls a whole group.
func TopicTag(name string) Tag { return topicTags | hashName([]byte(name)) }

// GroupTag is on the events that concern a whole group: a broker joins or leaves, the group's own
// description or its filter servers change, its write permission is wiped or given back, or it is
// suspected, drained or borrowed.
func GroupTag(name string) Tag { return groupTags | hashName([]byte(name)) }

func hashName(name []byte) Tag { return Tag(crc32.Checksum(name, castagnoli)) % groupTags }

// tagsOf returns a change's entries in the index and, if one is wideTag, its topics. Both are sorted.
func tagsOf(e event.Event) (tags, wide []Tag) {
	for _, group := range taggedGroups(e) {
		tags = append(tags, GroupTag(group), AnyGroupTag)
	}
	if concernsNode(e) {
		tags = append(tags, NodeTag)
	}

	count := 0
	for range e.Topics() {
		count++
	}
	topics := make([]Tag, 0, count)
	var name []byte // reused, to hash a name without allocating
	for topic := range e.Topics() {
		name = append(name[:0], topic...)
		topics = append(topics, topicTags|hashName(name))
	}
	topics = distinct(topics)
	if len(topics) > maxNarrow {
		return distinct(append(tags, wideTag)), topics
	}
	return distinct(append(tags, topics...)), nil
}

// taggedGroups returns the groups whose GroupTag an event has.
func taggedGroups(e event.Event) (groups []string) {
	for _, r := range e.Removals() {
		groups = append(groups, r.Broker.Name)
	}
	switch d := e.Data.(type) {
	case *event.Registered:
		filters := d.Lease != nil && len(d.Lease.FilterServers) > 0
		borrowed := d.Lease != nil && d.Lease.Lender != "" || d.EndsLoan != ""
		if d.Joined || d.Group != nil || len(d.Replaced) > 0 || filters || borrowed {
			groups = append(groups, d.Broker.Name)
		}
	case *event.WriteWiped, *event.WriteAdded, *event.Drained, *event.Undrained:
		return e.Groups()
	case *event.Suspected, *event.Cleared, *event.Contested:
		return []string{e.Brokers()[0].Name}
	case *event.Heartbeat, *event.Unregistered, *event.Expired, *event.Closed, *event.Refused, *event.TopicAdded,
		*event.TopicRemoved, *event.Retracted, *event.KeyPut, *event.KeyDeleted, *event.Configured,
		*event.Started, *event.Stopped, *event.Rebased, event.Note:
		// These concern no whole group, beyond their removals.
	}
	return groups
}

func concernsNode(e event.Event) bool {
	return e.Kind() == event.ConfigUpdated || strings.HasPrefix(string(e.Kind()), "node.")
}

func distinct(tags []Tag) []Tag {
	if len(tags) < minRadixSort {
		slices.Sort(tags)
	} else {
		radixSort(tags)
	}
	return slices.Compact(tags)
}

// From minRadixSort tags on, radixSort is several times faster than a sort that compares.
const minRadixSort = 256

// radixSort sorts by each byte in turn, from the lowest.
func radixSort(tags []Tag) {
	from := tags
	to := make([]Tag, len(tags))
	for shift := 0; shift < 32; shift += 8 {
		var next [256]int // where the next tag with each value of the byte goes
		for _, tag := range from {
			next[byte(tag>>shift)]++
		}
		start := 0
		for value, count := range next {
			next[value] = start
			start += count
		}
		for _, tag := range from {
			value := byte(tag >> shift)
			to[next[value]] = tag
			next[value]++
		}
		from, to = to, from // after an even number of rounds, the result is in tags
	}
}
