//go:build apache && unix

package apachetest

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// TestAgentWithRealBrokers shares two brokers, which create topics on demand, among its cases.
func TestAgentWithRealBrokers(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	a := startBroker(t, v5, node.addr, "broker-a")
	b := startBroker(t, v5, node.addr, "broker-b")
	admin := startDriver(t, v5)
	tool := dialAsTool(t, node.addr)
	tool.awaitRoute("TBW102", a.addr, b.addr)

	for version := range strings.SplitSeq(*agentClients, ",") {
		t.Run(version, func(t *testing.T) {
			suffix := strings.ReplaceAll(version, ".", "")
			app := startApp(t, version)

			// The consumer knows no broker, and the producer only those of TBW102.
			awaited := "awaited" + suffix
			app.must("consumer", node.addr, awaited)
			app.must("producer", node.addr)
			app.awaitAnswer("broker-a,broker-b", "brokers", awaited)
			admin.expect(node.addr, "updateTopic -r 4 -w 4 -t "+awaited+" -b "+a.addr, "success")
			admin.send(node.addr, awaited, "first")
			app.awaitAnswer("first", "received")

			// The producer must not give up TBW102's route when the first broker has created the topic.
			created := "created" + suffix
			first := map[string]*javaServer{"broker-a": a, "broker-b": b}[app.ask("send", created, "x")]
			tool.awaitRoute(created, first.addr)
			admin.expect(node.addr, "updateTopic -r 4 -w 4 -c DefaultCluster -t "+awaited, "success")
			tool.awaitRoute(awaited, a.addr, b.addr)
			admin.expect(node.addr, "updateTopic -r 4 -w 4 -p 4 -t "+awaited+" -b "+a.addr, "success")
			app.awaitAnswer("broker-b", "brokers", awaited) // so the agent has had its turn
			servertest.Equal(t, app.ask("brokers", created), "broker-a,broker-b")
			for i := range 8 {
				servertest.Contains(t, app.ask("send", created, fmt.Sprint(i)), "broker-")
			}
			tool.awaitRoute(created, a.addr, b.addr)

			// The consumer takes the queues of a broker that is new to it.
			servertest.Equal(t, app.ask("send", awaited, "second"), "broker-b")
			app.awaitAnswer("first,second", "received")
			if version != "5.0.0" { // which connects from a daemon thread of its own
				servertest.Equal(t, app.ask("callback", created), "daemon=false loader=true")
			}

			// The client skips its own heartbeat while the agent's waits, and the master refuses the pulls of a
			// subscription that is newer than it knows. Each of the four queues still has one older pull.
			release := holdHeartbeat(t, node.addr, "broker-b")
			app.must("resubscribe", awaited)
			release()
			received := "first,second"
			for i := range 5 {
				message := fmt.Sprint("third", i)
				received += "," + message
				servertest.Equal(t, app.ask("send", awaited, message), "broker-b")
				app.awaitAnswer(received, "received")
			}
		})
	}

	t.Run("proxy", func(t *testing.T) {
		create := func(topic string) {
			admin.expect(node.addr, "updateTopic -c DefaultCluster -a +message.type=NORMAL -t "+topic, "success")
			tool.awaitRoute(topic, a.addr, b.addr)
		}
		create("orders")
		const neverRefresh = `"topicRouteServiceCacheRefreshSeconds": 3600,
			"topicRouteServiceCacheExpiredSeconds": 3600,`
		proxy := startProxyWith(t, node.addr, neverRefresh, withAgent(t))
		proxy.awaitOutput("startup successfully")
		cmd := java(t, grpcClientJars, t.TempDir(), "client", "testdata/agent/GrpcSender.java", proxy.addr, "orders")
		producer := sender{t: t, printed: start(t, cmd).printed}
		producer.await(time.Time{}, 16, "sent")

		// The proxy remembers that a topic has no route.
		remotingPort := int(netip.MustParseAddrPort(proxy.addr).Port()) + 1
		behind := dial(t, loopback(remotingPort))
		awaitGroups := func(topic string, want int) {
			servertest.Eventually(t, func() error {
				reply := behind.ask(remoting.GetRoute, "topic", topic)
				if got := strings.Count(string(reply.Body), "brokerAddrs"); got != want {
					return fmt.Errorf("the proxy routes %s to %d groups, want %d", topic, got, want)
				}
				return nil
			})
		}
		awaitGroups("later", 0)
		create("later")
		awaitGroups("later", 2)

		// The proxy takes the 16 queues in turn, and the producer never retries.
		b.Kill()
		awaitGroups("orders", 1)
		since := producer.await(time.Now(), 1, "sent")
		producer.await(since, 32, "sent")
		servertest.Equal(t, len(producer.logged(since, "failed")), 0)

		awaitGroups("later", 1)
		node.Kill()
		node.Start()
		conn := dial(t, node.addr)
		conn.Must(madeUp("broker-c").Register(body(1, 4, "later")))
		awaitGroups("later", 2)
	})
}
