//go:build apache && unix

package apachetest

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/servertest"
)

// brokerAllTopics asks a broker for its topics.
const brokerAllTopics = 21

func (n *node) awaitProvenNamesake(addr string) {
	n.t.Helper()
	eventually(n.t, func() error {
		brokers, err := n.History().Brokers(n.t.Context(), "")
		servertest.Check(n.t, err)
		if len(brokers.Brokers) != 1 || brokers.Brokers[0].Recovered {
			return fmt.Errorf("the brokers are %+v", brokers.Brokers)
		}
		if len(brokers.Contests) != 1 || brokers.Contests[0].Namesake.Addr != addr || !brokers.Contests[0].Proven {
			return fmt.Errorf("the contests are %+v", brokers.Contests)
		}
		return nil
	})
}

// TestATestBrokerTakesNoSend starts a second broker-b with another store, under load and with default flags.
func TestATestBrokerTakesNoSend(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	master := startBroker(t, v5, node.addr, "broker-b")
	createTopic(t, startDriver(t, v5), node.addr, "orders", master)
	producer := startSender(t, v5, node.addr, "orders", 200*time.Millisecond)
	producer.await(time.Time{}, 5, "sent")

	began := time.Now()
	second := startBroker(t, v5, node.addr, "broker-b")
	node.awaitProvenNamesake(second.addr)
	servertest.Contains(t, second.log(), "belongs to the running broker at "+master.addr)
	servertest.Contains(t, node.cli("brokers"), master.addr, second.addr, "kept out")
	servertest.Contains(t, node.cli("incidents"), master.addr, second.addr)
	servertest.Contains(t, routelog(t, 1, "doctor", "--server", node.HTTPURL), master.addr, second.addr)

	node.Kill()
	node.Start()
	node.awaitProvenNamesake(second.addr)
	producer.await(time.Now(), 20, "sent")
	servertest.Equal(t, len(producer.logged(began, "failed")), 0)

	// The name is kept while the master restarts.
	master.Kill()
	eventually(t, func() error {
		return contains(node.cli("events", "--kind", "request.refused", "--last", "1"), "is kept for the broker")
	})
	master.startAgain()
	dial(t, node.addr).awaitRoute("orders", master.addr)
	producer.await(time.Now(), 20, "sent")

	// A send would have created the topic there.
	if config := dial(t, second.addr).ask(brokerAllTopics); strings.Contains(string(config.Body), `"orders"`) || config.Err() != nil {
		t.Errorf("the namesake's topics: %v %s", config.Err(), config.Body)
	}
	stopped := time.Now()
	second.Signal(syscall.SIGTERM)
	eventually(t, func() error { return contains(node.cli("events", "--kind", "broker.contested"), "has gone") })
	producer.await(time.Now(), 20, "sent")
	servertest.Equal(t, len(producer.logged(stopped, "failed")), 0)
	dial(t, node.addr).awaitRoute("orders", master.addr)
	node.verify()
}

// TestAFrozenMasterIsReplacedUntilItWakes plays a pod that moves, with an old pod that was only paused.
func TestAFrozenMasterIsReplacedUntilItWakes(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t)
	c := dial(t, node.addr)
	master := startBroker(t, v5, node.addr, "broker-b")
	c.awaitRoute("TBW102", master.addr)
	master.Freeze()

	newcomer := startBroker(t, v5, node.addr, "broker-b")
	c.awaitRoute("TBW102", newcomer.addr)
	servertest.Equal(t, len(node.Events(string(event.BrokerContested))), 0)

	master.Signal(syscall.SIGCONT)
	node.awaitProvenNamesake(newcomer.addr)
	c.awaitRoute("TBW102", master.addr)
	node.verify()
}
