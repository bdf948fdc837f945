package eventlog

import (
	"hash/crc32"
	"slices"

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

	maxNarrow      = 16
	orderNamespace = "ORDER_TOPIC_CONFIG"
)

// TopicTag is on the events that name a topic, which leaves out what befalls a whole group.
func TopicTag(name string) Tag { return topicTags | hashName([]byte(name)) }

// GroupTag is on the events that concern a whole group: a broker joins or leaves, the group's own
// description or its filter servers change, its write permission is wiped or given back, or it is
// suspected, drained or borrowed.
func GroupTag(name string) Tag { return groupTags | hashName([]byte(name)) }

func hashName(name []byte) Tag { return Tag(crc32.Checksum(name, castagnoli)) % groupTags }

// tagsOf returns a change's entries in the index and, if one is wideTag, its topics. Both are sorted.
func tagsOf(data event.Payload) (tags, wide []Tag) {
	var t tagger
	t.payload(data)
	if len(t.others) > 0 && t.others[0] != NodeTag {
		t.others = append(t.others, AnyGroupTag)
	}
	t.topics = distinct(t.topics)
	if len(t.topics) > maxNarrow {
		return distinct(append(t.others, wideTag)), t.topics
	}
	return distinct(append(t.others, t.topics...)), nil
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

type tagger struct {
	topics, others []Tag
	name           []byte // reused, to hash a name without allocating
}

func (t *tagger) payload(data event.Payload) {
	switch d := data.(type) {
	case *event.Registered:
		t.change(d.Topics)
		t.removed(d.Replaced...)
		filters := d.Lease != nil && len(d.Lease.FilterServers) > 0
		borrowed := d.Lease != nil && d.Lease.Lender != "" || d.EndsLoan != ""
		if d.Joined || d.Group != nil || len(d.Replaced) > 0 || filters || borrowed {
			t.group(d.Broker.Name)
		}
	case *event.Unregistered:
		t.removed(d.Removal)
	case *event.Expired:
		t.removed(d.Removal)
	case *event.Closed:
		t.removed(d.Removed...)
	case *event.Refused:
		if d.Topic != "" {
			t.topic(d.Topic)
		}
	case *event.TopicAdded:
		t.topic(d.Topic)
		t.change(d.Topics)
	case *event.TopicRemoved:
		t.topic(d.Topic)
	case *event.Retracted:
		t.topic(d.Topics...)
		t.topic(d.Mappings...)
	case *event.WriteWiped:
		t.group(d.Group)
	case *event.WriteAdded:
		t.group(d.Group)
	case *event.Suspected:
		t.group(d.Broker.Name)
		t.change(d.Topics)
	case *event.Cleared:
		t.group(d.Broker.Name)
	case *event.Drained:
		t.group(d.Group)
	case *event.Undrained:
		t.group(d.Group)
	case *event.Contested:
		t.group(d.Namesake.Name)
	case *event.KeyPut:
		t.key(d.Namespace, d.Key)
	case *event.KeyDeleted:
		t.key(d.Namespace, d.Key)
	case *event.Started, *event.Stopped, *event.Rebased, *event.Configured,
		*event.NodePaused, *event.NodeRestored, *event.NodeImported, *event.NodeConfigured:
		t.others = append(t.others, NodeTag)
	case *event.Heartbeat, event.Note:
		// A quiet event is not indexed, nor is the sample record of the reference files.
	}
}

func (t *tagger) topic(names ...string) {
	t.topics = slices.Grow(t.topics, len(names))
	for _, name := range names {
		t.name = append(t.name[:0], name...)
		t.topics = append(t.topics, topicTags|hashName(t.name))
	}
}

func (t *tagger) key(namespace, key string) {
	if namespace == orderNamespace {
		t.topic(key)
	}
}

func (t *tagger) group(name string) { t.others = append(t.others, GroupTag(name)) }

func (t *tagger) removed(removals ...event.Removal) {
	for _, r := range removals {
		t.group(r.Broker.Name)
	}
}

func (t *tagger) change(c event.TopicChange) {
	for _, w := range c.Writes {
		t.topic(w.Topics...)
	}
	t.topic(c.Removed...)
	for _, m := range c.Mappings {
		t.topic(m.Topic)
	}
}
