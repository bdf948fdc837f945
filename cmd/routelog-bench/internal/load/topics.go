// Package load plays brokers and clients against any NameServer, and checks what it answers.
package load

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
)

// Mix says how topics are spread over groups. What is random in it is the same in every run.
type Mix int

const (
	// Alike puts every topic on every group, with one of four queue counts. There are four kinds of route.
	Alike Mix = iota
	// Unlike puts every topic on every group, and gives each entry 4 or 8 queues at random.
	Unlike
	// Sparse puts each topic on 2 to 30 random groups, with 1 to 16 queues on each. All groups hold TBW102.
	Sparse
)

func (m Mix) String() string {
	return [...]string{Alike: "alike", Unlike: "unlike", Sparse: "sparse"}[m]
}

// MarshalText gives the Mix's name.
func (m Mix) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// template is the topic from which producers create new topics.
const template = "TBW102"

// topic is a made-up topic, and where it is.
type topic struct {
	name    string
	perm    int32
	entries []entry
}

// entry is one group's part of a topic.
type entry struct {
	group  int32 // an index of Cluster.groups
	queues int32
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// queueCounts vary by topic, so that the route of another topic is a wrong reply.
var queueCounts = [...]int32{8, 4, 16, 1}

// newTopics makes a shape's topics. In a sparse shape, the template follows them.
func newTopics(prefix string, shape Shape) []topic {
	random := seeded()
	topics := make([]topic, shape.Topics)
	for i := range topics {
		t := &topics[i]
		t.name = fmt.Sprintf("bench-%s-payment-settlement-log-%07d", prefix, i)
		t.perm = readWrite
		switch {
		case shape.Mix == Sparse:
			t.entries = onSomeGroups(shape.Groups, random)
		case shape.Mix == Unlike:
			t.entries = onEveryGroup(shape.Groups, func() int32 { return 4 << random.IntN(2) })
		case i < len(queueCounts):
			t.entries = onEveryGroup(shape.Groups, func() int32 { return queueCounts[i] })
		default:
			t.entries = topics[i%len(queueCounts)].entries
		}
	}
	if shape.Mix == Sparse {
		entries := onEveryGroup(shape.Groups, func() int32 { return 8 })
		topics = append(topics, topic{name: template, perm: readWrite | inherit, entries: entries})
	}
	return topics
}

// Bits of a topic's perm.
const (
	readWrite = 6
	inherit   = 1
)

func onEveryGroup(groups int, queues func() int32) []entry {
	entries := make([]entry, groups)
	for g := range entries {
		entries[g] = entry{group: int32(g), queues: queues()}
	}
	return entries
}

func onSomeGroups(groups int, random *rand.Rand) []entry {
	entries := make([]entry, 0, min(groups, 2+random.IntN(29)))
	for len(entries) < cap(entries) {
		g := random.Int32N(int32(groups))
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.group == g }) {
			entries = append(entries, entry{group: g, queues: 1 + random.Int32N(16)})
		}
	}
	return entries
}

// table is the members of a broker's topicConfigTable, each followed by a comma. It is kept in parts
// that never change, so that brokers and prepared requests can share them.
type table [][]byte

// newTables writes the table of each group. A member is about 230 bytes, as a real broker's is.
func newTables(topics []topic, groups int) []table {
	sizes := make([]int, groups)
	for _, t := range topics {
		longest := len(appendTopic(nil, t.name, t.perm, 16))
		for _, e := range t.entries {
			sizes[e.group] += longest
		}
	}
	tables := make([]table, groups)
	for g, size := range sizes {
		tables[g] = table{make([]byte, 0, size)}
	}
	// A broker writes its topics in hash order.
	for _, i := range seeded().Perm(len(topics)) {
		t := topics[i]
		for _, e := range t.entries {
			tables[e.group][0] = appendTopic(tables[e.group][0], t.name, t.perm, e.queues)
		}
	}
	return tables
}

const (
	lastField = `"writeQueueNums":`
	topicEnd  = "},"
)

func appendTopic(dst []byte, name string, perm, queues int32) []byte {
	dst = append(dst, '"')
	dst = append(dst, name...)
	dst = append(dst, `":{"attributes":{},"order":false,"perm":`...)
	dst = strconv.AppendInt(dst, int64(perm), 10)
	dst = append(dst, `,"readQueueNums":`...)
	dst = strconv.AppendInt(dst, int64(queues), 10)
	dst = append(dst, `,"topicFilterType":"SINGLE_TAG","topicName":"`...)
	dst = append(dst, name...)
	dst = append(dst, `","topicSysFlag":0,`+lastField...)
	dst = strconv.AppendInt(dst, int64(queues), 10)
	return append(dst, topicEnd...)
}

// with returns a table that has one more topic anywhere in it, as hashing would place it.
func (t table) with(name string, queues int32) table {
	size := 0
	for _, part := range t {
		size += len(part)
	}
	i := 0
	from := rand.IntN(size + 1)
	for from > len(t[i]) {
		from -= len(t[i])
		i++
	}
	part := t[i]
	cut := len(part)
	if field := bytes.Index(part[from:], []byte(lastField)); field >= 0 {
		from += field
		cut = from + bytes.Index(part[from:], []byte(topicEnd)) + len(topicEnd)
	}
	return slices.Concat(t[:i], table{part[:cut], appendTopic(nil, name, readWrite, queues), part[cut:]}, t[i+1:])
}
