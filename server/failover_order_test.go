package server_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
)

func TestFailoverLeavesEveryKindOfOrderedTopicAlone(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	c, a := threeMasters(t, node)

	// Only a has the types. The topics are on a and on d.
	types := []string{"FIFO", "LITE", "MIXED", "NORMAL"}
	typed := a.Register(servertest.Body(2, "orders", "refunds"))
	for _, name := range types {
		topic := fmt.Sprintf(`"topicConfigTable":{%[1]q:{"attributes":{"message.type":%[1]q},"topicName":%[1]q},`, name)
		typed.Body = bytes.Replace(typed.Body, []byte(`"topicConfigTable":{`), []byte(topic), 1)
	}
	typed.Fields.Set("bodyCrc32", "0")
	c.Must(typed)
	c.Register(servertest.StartMaster(t, "d", nil).Broker, 1, types...)

	// e cannot say whether refunds is ordered.
	e := servertest.StartMaster(t, "e", nil)
	e.Compress = true
	c.Register(e.Broker, 1, "refunds", "other")
	d := awaitAlarms(t, node, "unprobed e/0")
	servertest.Contains(t, d.Findings[0].Text, "its registrations are compressed")

	a.Freeze()
	defer a.Thaw()
	awaitPermOfA(t, c, 4)
	for topic, want := range map[string]int32{"FIFO": 6, "LITE": 6, "MIXED": 6, "NORMAL": 4, "refunds": 6} {
		if got := permOfA(t, c, "topic", topic); got != want {
			t.Errorf("%s has perm %d, want %d", topic, got, want)
		}
	}
	d = awaitAlarms(t, node, "suspect_writable a/0", "suspect a/0", "unprobed e/0")
	servertest.Contains(t, d.Findings[0].Text, "refunds (may be ordered: a compressed registration does not say)")

	// The remedy works without a new data version.
	e.Compress = false
	c.Register(e.Broker, 1, "refunds", "other")
	servertest.Equal(t, permOfA(t, c, "topic", "refunds"), 4)
	awaitAlarms(t, node, "suspect_writable a/0", "suspect a/0")
}
