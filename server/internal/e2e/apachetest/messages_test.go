//go:build apache && unix

package apachetest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// createTopic makes a topic of four queues on each broker, once they are registered, and waits for its route.
func createTopic(t *testing.T, admin *driver, namesrv, topic string, brokers ...*javaServer) {
	t.Helper()
	var addrs []string
	for _, b := range brokers {
		b.awaitOutput("boot success")
		addrs = append(addrs, b.addr)
	}
	c := dial(t, namesrv)
	c.awaitRoute("TBW102", addrs...)
	admin.expect(namesrv, "updateTopic -c DefaultCluster -r 4 -w 4 -t "+topic, "success")
	c.awaitRoute(topic, addrs...)
}

// TestLifeOfATopic takes one real broker of each release from its start to its stop, with our own
// death in between.
func TestLifeOfATopic(t *testing.T) {
	t.Parallel()
	for _, version := range []string{v5, v4} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			node := startRoutelog(t)
			line := startTap(t, node.addr)
			broker, admin := startBroker(t, version, line.addr, "broker-a"), startDriver(t, version)

			createTopic(t, admin, node.addr, "orders", broker)
			admin.expect(node.addr, "sendMessage -t orders -p from-mqadmin", "SEND_OK")
			admin.expect(node.addr, "printMsg -t orders -d true", "BODY: from-mqadmin")
			admin.send(node.addr, "orders", "from-java")
			goSend(t, node.addr, "orders", "from-go")

			// The broker cannot reach the restarted node, so all that it knows comes from its log.
			before := dial(t, node.addr).ask(remoting.GetRoute, "topic", "orders")
			line.cut.Store(true)
			node.Kill()
			node.Start()
			c := dial(t, node.addr)
			if after := c.ask(remoting.GetRoute, "topic", "orders"); after.Err() != nil || !bytes.Equal(before.Body, after.Body) {
				t.Fatalf("the first lookup after kill -9 gave %d %s, want %s", after.Code, after.Body, before.Body)
			}
			goSend(t, node.addr, "orders", "go-after-kill")
			admin.send(node.addr, "orders", "java-after-kill")
			line.cut.Store(false)

			all := []string{"from-mqadmin", "from-java", "from-go", "go-after-kill", "java-after-kill"}
			admin.consume(node.addr, "orders", "readers", all...)
			goConsume(t, node.addr, "orders", all...)

			admin.expect(node.addr, "deleteTopic -c DefaultCluster -t orders", "from NameServer success")
			// A registration that was already on its way can bring the topic back, on any NameServer.
			eventually(t, func() error {
				if out := admin.mqadmin(node.addr, "topicRoute -t orders"); contains(out, "No topic route info") != nil {
					admin.mqadmin(node.addr, "deleteTopic -c DefaultCluster -t orders")
					return fmt.Errorf("orders is still routed: %s", out)
				}
				return nil
			})

			createTopic(t, admin, node.addr, "refunds", broker)
			conn, err := nats.Connect(node.NATSURL)
			servertest.Check(t, err)
			defer conn.Close()
			subscription, err := conn.SubscribeSync("routelog.*.route.refunds")
			servertest.Check(t, err)
			servertest.Check(t, conn.Flush())
			broker.Signal(syscall.SIGTERM)
			for {
				message, err := subscription.NextMsg(patience)
				servertest.Check(t, err)
				if text := string(message.Data); strings.Contains(text, `"change":"deleted"`) {
					servertest.Check(t, contains(text, `"topic":"refunds"`, "broker.unregistered", broker.addr))
					break
				}
			}
			node.verify()
		})
	}
}

// awaitMessageOn waits until a broker holds a message in a queue, which is given as broker/id.
func awaitMessageOn(t *testing.T, broker *javaServer, topic, queue string) {
	t.Helper()
	_, id, _ := strings.Cut(queue, "/")
	c := dial(t, broker.addr)
	eventually(t, func() error {
		if reply := c.ask(brokerMaxOffset, "topic", topic, "queueId", id); reply.Err() != nil || reply.Fields.Get("offset") == "0" {
			return fmt.Errorf("the broker has no message in %s: %+v", queue, reply)
		}
		return nil
	})
}

func TestSlaveReplicatesFromTheAddressWeGive(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	master := startBroker(t, v5, node.addr, "broker-a")
	slave := startBroker(t, v5, node.addr, "broker-a", "brokerRole=SLAVE", "brokerId=1")
	admin := startDriver(t, v5)
	createTopic(t, admin, node.addr, "orders", master, slave)

	// The slave's settings name no master. Messages come from the HA address, and topics from the master's own.
	awaitMessageOn(t, slave, "orders", admin.send(node.addr, "orders", "replicated")[0])
	awaitTopicOn(t, slave, "orders")
	master.Kill()
	dial(t, node.addr).awaitRoute("orders", slave.addr)
	node.verify()
}

func TestSlaveActsForAKilledMaster(t *testing.T) {
	t.Parallel()
	for name, heartbeat := range map[string]remoting.Code{"data version": remoting.QueryDataVersion, "heartbeat": remoting.BrokerHeartbeat} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node, admin := startRoutelog(t), startDriver(t, v5)
			for _, key := range []string{"supportActingMaster", "notifyMinBrokerIdChanged"} {
				admin.expect(node.addr, "updateNamesrvConfig -v true -k "+key, "success")
			}
			settings := []string{
				"enableSlaveActingMaster=true", "slaveReadEnable=true", "brokerNotActiveTimeoutMillis=60000",
				fmt.Sprint("compatibleWithOldNameSrv=", heartbeat == remoting.QueryDataVersion),
			}
			master := startBroker(t, v5, node.addr, "broker-a", settings...)
			slave := startBroker(t, v5, node.addr, "broker-a", append(settings, "brokerRole=SLAVE", "brokerId=1")...)
			createTopic(t, admin, node.addr, "orders", master, slave)
			awaitMessageOn(t, slave, "orders", admin.send(node.addr, "orders", "before")[0])
			awaitTopicOn(t, slave, "orders")
			servertest.Check(t, contains(node.cli("events", "--all", "--kind", "broker.heartbeat", "--broker", slave.addr, "--json"), fmt.Sprintf(`"code":%d`, heartbeat)))

			master.Kill()
			c := dial(t, node.addr)
			c.awaitRoute("orders", slave.addr)
			if route := c.route("orders"); route.BrokerDatas[0].Addrs[0] != slave.addr || route.QueueDatas[0].Perm != 4 {
				t.Errorf("the slave should show as a read-only id 0: %+v", route)
			}
			// The first line is how a broker logs our notice, and the second that it has taken over.
			eventually(t, func() error {
				log := slave.log()
				if !strings.Contains(log, "min broker id changed, prev") || !strings.Contains(log, "new 1-"+slave.addr) {
					return fmt.Errorf("the slave has not been told, or has not taken over; its log ends:\n%s", log[max(0, len(log)-2000):])
				}
				return nil
			})
			admin.consume(node.addr, "orders", "readers", "before")
			node.verify()
		})
	}
}

// sameQueues fails unless producers on either NameServer send each key to the same queue.
func sameQueues(t *testing.T, admin *driver, apache, ours, topic string) {
	var keys []string
	for i := range 32 {
		keys = append(keys, fmt.Sprint("key-", i))
	}
	for client, send := range map[string]func(namesrv string) []string{
		"Java": func(namesrv string) []string { return admin.send(namesrv, topic, keys...) },
		"Go":   func(namesrv string) []string { return goSend(t, namesrv, topic, keys...) },
	} {
		want, got := send(apache), send(ours)
		if !slices.Equal(want, got) {
			t.Errorf("the %s client sent to %v through Apache's NameServer, but to %v through routelog", client, want, got)
		}
		servertest.Check(t, contains(strings.Join(got, " "), "broker-a/", "broker-b/"))
	}
}
