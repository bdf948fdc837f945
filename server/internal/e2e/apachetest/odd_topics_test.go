//go:build apache && unix

package apachetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// TestDoctorsRemedyRemovesTheBlankTopic follows the finding's advice, with the mqadmin of the broker's release.
func TestDoctorsRemedyRemovesTheBlankTopic(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	broker := startBroker(t, blankTopicBroker, node.addr, "broker-a")
	node.awaitPerm("broker-a", "broker-a", 7)
	broker.createBlankTopic()
	node.awaitDoctor("blank_topic", "remove it with the mqadmin of the broker's own release")
	dial(t, node.addr).awaitRoute("broker-a", broker.addr)

	mqadmin := start(t, java(t, blankTopicBroker, t.TempDir(), "tools", "org.apache.rocketmq.tools.command.MQAdminStartup",
		"deleteTopic", "-n", node.addr, "-c", "DefaultCluster", "-t", ""))
	mqadmin.awaitOutput("from NameServer success")
	if topics := broker.contents().Topics; topics[0] == "" {
		t.Errorf("the broker still has the topics %q", topics)
	}
	eventually(t, func() error {
		registrations := node.Events("broker.registered")
		if last := registrations[len(registrations)-1]; strings.Contains(last.Summary, "left out") {
			return fmt.Errorf("the last registration is %q", last.Summary)
		}
		return nil
	})
	node.verify()
}

// TestOddTopicsThatApacheTakes checks that neither server lets one of them cost a broker its other topics.
func TestOddTopicsThatApacheTakes(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", 2000)
	type oddity struct{ topic, mapping string }
	oddities := []oddity{
		{topic: `"":{"topicName":""}`},
		{topic: `"t":{"topicName":"` + long + `"}`},
		{topic: `"t":{"topicName":"a\u0000 b\xb1"}`},
		{topic: `"t":{"topicName":[1]}`},
		{topic: `'t':{'topicName':'t'}`},
		{topic: `"t":{"topicName":"t","readQueueNums":4.7}`},
		{topic: `"t":{"topicName":"t","readQueueNums":"1,000"}`},
		{topic: `"t":{"topicName":"t","perm":true}`},
		{topic: `"t":{"topicName":"t","x":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`},
		{mapping: `"t":{}`},
		{mapping: `"t":null`},
		{mapping: `"` + long + `":{"bname":""}`},
		{mapping: `"t":{"bname":"b","dirty":1,"epoch":1.5}`},
	}
	for _, addr := range []string{startApache(t).addr, startRoutelog(t).addr} {
		c := dial(t, addr)
		for i, odd := range oddities {
			name := fmt.Sprint("plain-", i)
			broker := servertest.Broker(name, 0, i)
			req := broker.Register(servertest.Body(1))
			topics := strings.TrimPrefix(fmt.Sprintf(`%s,"other":{"topicName":"other"},%q:{"topicName":%[2]q}`, odd.topic, name), ",")
			req.Body = fmt.Appendf(nil, `{"topicConfigSerializeWrapper":{"topicConfigTable":{%s},"topicQueueMappingInfoMap":{%s}}}`,
				topics, odd.mapping)
			req.Fields.Set("bodyCrc32", "0")
			c.Must(req)
			c.awaitRoute(name, broker.Addr)
		}
		for i, odd := range []string{"", long} {
			name := fmt.Sprint("compressed-", i)
			broker := servertest.Broker(name, 0, 100+i)
			broker.Version = remoting.Version497
			broker.Compress = true
			c.Register(broker, 1, odd, name)
			c.awaitRoute(name, broker.Addr)
		}
	}
}
