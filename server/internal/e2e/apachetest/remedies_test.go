//go:build apache && unix

package apachetest

import (
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

// TestAPastedRemedyKeepsATopicsSettings compares what the broker itself holds before and after doctor's command.
func TestAPastedRemedyKeepsATopicsSettings(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	broker := startBroker(t, "5.5.0", node.addr, "broker-a")
	admin := startDriver(t, "5.5.0")
	node.awaitPerm("broker-a", "broker-a", 7)
	settings := func() string {
		reply := dial(t, broker.addr).ask(getTopicConfig, "topic", "orders", "lo", "false")
		servertest.Check(t, reply.Err())
		return string(reply.Body)
	}

	// mqadmin prints an exception when it finds no earlier ORDER_TOPIC_CONFIG, and goes on.
	created := admin.mqadmin(node.addr, "updateTopic -b "+broker.addr+" -t orders -r 2 -w 4 -o true -u true -s true "+
		"-a +message.type=FIFO,+queue.type=SimpleCQ,+reserve.time=48")
	servertest.Contains(t, created, "success")
	before := settings()
	servertest.Contains(t, before, `"order":true`, `"topicSysFlag":3`, "FIFO", "SimpleCQ", `"readQueueNums":2`)

	_, command, _ := strings.Cut(node.awaitFinding("unread_queues", "orders").Remedy, "\nmqadmin ")
	admin.expect(node.addr, strings.Replace(command, ` -n "$NAMESRV_ADDR"`, "", 1), "success")
	servertest.Equal(t, settings(), strings.Replace(before, `"readQueueNums":2`, `"readQueueNums":4`, 1))
	node.awaitDoctor("All is well.")
}

// getTopicConfig is a broker's request for one topic's settings.
const getTopicConfig = 351
