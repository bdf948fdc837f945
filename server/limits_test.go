package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestAnOddTopicCostsOnlyItself(t *testing.T) {
	t.Parallel()
	for _, compress := range []bool{false, true} {
		node := servertest.Start(t, servertest.WithNATS)
		broker := servertest.Broker("a", 0, 1)
		broker.Compress = compress
		conn := node.Dial()
		conn.Register(broker, 1, "", "orders", strings.Repeat("n", remoting.MaxName+1))
		conn.WantRoute("orders", "a q4 p6 0=127.0.1.1")

		want := []string{"blank_topic a/0", "topic_left_out a/0"}
		servertest.Equal(t, alarms(diagnose(t, node.History(), "")), want)
		node.Restart()
		servertest.Equal(t, alarms(diagnose(t, node.History(), "")), want)
		node.Dial().Must(remoting.NewRequest(remoting.DeleteTopic, "topic", ""))
	}
}

func TestABrokerOverALimitIsToldAndStaysRouted(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	broker := servertest.Broker("a", 0, 1)
	broker.Compress = true
	conn := node.Dial()
	piece := func(number int) *remoting.Frame {
		names := []string{"orders"}
		for i := range 8000 {
			names = append(names, fmt.Sprintf("%d%01023d", number, i))
		}
		return broker.Register(servertest.Body(1, names...))
	}
	conn.Must(piece(1))
	conn.Must(piece(2))
	servertest.WantReply(t, conn.Ask(piece(3)), remoting.SystemError, "limit of 20 MiB of topic names for one broker")

	conn.WantRoute("orders", "a q4 p6 0=127.0.1.1")
	servertest.Equal(t, alarms(diagnose(t, node.History(), ""))[0], "over_limit a/0")
	single := remoting.NewRequest(remoting.RegisterTopic, "topic", strings.Repeat("n", remoting.MaxName))
	single.Body = []byte(`{"queueDatas":[{"brokerName":"a"}]}`)
	servertest.WantReply(t, conn.Ask(single), remoting.SystemError, "limit of 20 MiB")
}

func TestAdminWritesCannotPushTheHistoryOut(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) { c.RetainSize = 16 << 20 })
	conn := node.Dial()
	conn.Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds")
	conn.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "refunds"))
	put := func(value string) *remoting.Frame {
		return conn.Ask(remoting.NewRequest(remoting.PutKV, "namespace", "n", "key", "k", "value", value))
	}

	value := servertest.Noise(60_000)
	for range 300 {
		servertest.Check(t, put(value).Err())
	}
	puts := node.Events("kv.put")
	last := puts[len(puts)-1]
	if d := last.Data.(*event.KeyPut); !last.Unchanged || len(d.Value) > 100 || int(d.Repeat.Length) != len(value) {
		t.Errorf("a repeated put is recorded as %q, with a value of %d bytes", last.Summary, len(d.Value))
	}
	node.Restart()
	conn = node.Dial()
	got := conn.Must(remoting.NewRequest(remoting.GetKV, "namespace", "n", "key", "k")).Fields.Get("value")
	servertest.Equal(t, got == value, true)

	var reply *remoting.Frame
	for range 400 {
		reply = put(servertest.Noise(60_000))
		if reply.Code != remoting.Success {
			break
		}
	}
	servertest.WantReply(t, reply, remoting.SystemError, "admin write rate limit of 4 MiB at once", "try again in")
	conn.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"))
	servertest.Equal(t, len(node.Events("topic.deleted")), 1)
}
