// Package load plays brokers and clients against any NameServer, and checks what it answers.
package load

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
)

// topics is a numbered family of made-up topics.
type topics struct {
	prefix string
	count  int
	table  []byte // the members of topicConfigTable, each followed by a comma
}

// newTopics makes count topics. Their entries are about 230 bytes each, as a real broker's are.
func newTopics(prefix string, count int) *topics {
	t := &topics{prefix: prefix, count: count}
	// A broker writes its topics in hash order.
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		t.table = appendTopic(t.table, t.name(i), queues(i))
	}
	t.table = slices.Clip(t.table)
	return t
}

func (t *topics) name(i int) string {
	return fmt.Sprintf("bench-%s-payment-settlement-log-%07d", t.prefix, i)
}

// queueCounts vary by topic, so that the route of another topic is a wrong reply.
var queueCounts = [...]int32{8, 4, 16, 1}

func queues(i int) int32 { return queueCounts[i%len(queueCounts)] }

const topicEnd = "},"

func appendTopic(dst []byte, name string, queues int32) []byte {
	return fmt.Appendf(dst, `%[1]q:{"attributes":{},"order":false,"perm":6,"readQueueNums":%[2]d,`+
		`"topicFilterType":"SINGLE_TAG","topicName":%[1]q,"topicSysFlag":0,"writeQueueNums":%[2]d`+topicEnd, name, queues)
}

// insertTopic puts a topic anywhere in a table, as hashing would.
func insertTopic(table []byte, name string, queues int32) []byte {
	at := len(table)
	from := rand.IntN(len(table) + 1)
	if last := bytes.Index(table[from:], []byte(`"writeQueueNums"`)); last >= 0 {
		at = from + last + bytes.Index(table[from+last:], []byte(topicEnd)) + len(topicEnd)
	}
	return slices.Insert(table, at, appendTopic(nil, name, queues)...)
}
