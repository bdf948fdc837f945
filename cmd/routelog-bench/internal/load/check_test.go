package load

import (
	"bytes"
	"testing"
)

// A route as Apache's 5.5.0 writes it must not need the parser, or the generator takes the server's cores.
func TestTheQuickCheckTakesGroupsInAnyOrderAndNothingElse(t *testing.T) {
	c := NewCluster("", "x", Shape{Groups: 2, Topics: 1})
	broker := func(i int) string {
		g := c.groups[i]
		return `{"brokerAddrs":{"0":"` + g.addrs[0] + `"},"brokerName":"` + g.name + `","cluster":"bench-x","enableActingMaster":false}`
	}
	queues := func(i int) string {
		return `{"brokerName":"` + c.groups[i].name + `","perm":6,"readQueueNums":8,"topicSysFlag":0,"writeQueueNums":8}`
	}
	route := func(a, b int) []byte {
		return []byte(`{"brokerDatas":[` + broker(1) + "," + broker(0) + `],"filterServerTable":{},"queueDatas":[` + queues(a) + "," + queues(b) + "]}")
	}
	k := c.newChecker()
	if !k.matches(c.topics[0], route(0, 1)) || !k.matches(c.topics[0], route(1, 0)) {
		t.Error("a right route does not match")
	}
	if k.matches(c.topics[0], route(1, 1)) {
		t.Error("a route that repeats a group matches")
	}
	for i := range route(0, 1) {
		spoiled := bytes.Clone(route(0, 1))
		spoiled[i]++
		if k.matches(c.topics[0], spoiled) {
			t.Errorf("%s matches", spoiled)
		}
	}
}
