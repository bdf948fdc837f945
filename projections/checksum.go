package projections

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/routelog/routelog/eventlog/event"
)

// Checksum sums a group's topics with their queues and permissions. Equal groups have the same one in any process. It
// costs nothing to ask, because each change keeps it up to date.
func (g *Group) Checksum() uint64 { return g.checksum }

// replaceInSums takes one of a topic's entries out of the group's checksums, and puts another in.
func (g *Group) replaceInSums(topic *topicSymbol, old, next *entrySymbol) {
	g.sums.replace(topic.hash, old.hash, next.hash)
	g.checksum += topic.stableHash.with(next.stableHash) - topic.stableHash.with(old.stableHash)
}

func stableTopicHash(name string) topicHash { return topicHash(xxhash.Sum64String(name)) }

// stableEntryHash covers what two nodes must agree on: what the broker reported, and what clients are told.
func stableEntryHash(e event.Entry) entryHash {
	var text []byte
	for _, n := range [...]int32{e.Perm, e.Reported.Perm, e.Reported.Read, e.Reported.Write, e.Reported.SysFlag} {
		text = binary.AppendVarint(text, int64(n))
	}
	return entryHash(xxhash.Sum64(text) | 1)
}
