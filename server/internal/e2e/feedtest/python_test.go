//go:build python

package feedtest

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// The python3 on PATH needs testdata/requirements.txt.
func TestThePythonSubscriber(t *testing.T) {
	if out, err := exec.Command("python3", "-c", "import nats").CombinedOutput(); err != nil {
		t.Fatalf("run pip install -r testdata/requirements.txt: %v\n%s", err, out)
	}
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		followInPython(t, server.NATSConfig{Listen: servertest.AnyPort()})
	})
	t.Run("outside, in small messages", func(t *testing.T) {
		t.Parallel()
		followInPython(t, server.NATSConfig{URL: StartNATS(t, &natsserver.Options{MaxPayload: 1024}).URL, PublishEvents: true})
	})
}

func followInPython(t *testing.T, config server.NATSConfig) {
	n := servertest.Start(t, func(c *server.Config) { c.Node, c.NATS = "ns-1.prod", config })
	admin, topics := n.Dial(), append(Names("topic", 100), "订单", "rmq_sys_SYNC_BROKER_MEMBER_a")
	update := remoting.NewRequest(remoting.UpdateConfig)
	update.Body = []byte("supportActingMaster=true\norderMessageEnable=true\n")
	admin.Must(update)
	master, slave := servertest.Broker("a", 0, 1), servertest.Broker("a", 2, 2)
	master.ActingMaster, slave.ActingMaster = true, true
	admin.Register(master, 1, topics...)
	admin.Register(slave, 1, topics...)
	Settle(t, &n.Endpoint)

	var printed, notes servertest.Buffer
	python := exec.CommandContext(t.Context(), "python3", "testdata/subscriber.py", n.NATSURL)
	python.Stdout, python.Stderr = &printed, &notes
	servertest.Check(t, python.Start())
	t.Cleanup(func() { _ = python.Wait() })
	agrees := func() {
		t.Helper()
		want := Told(t, &n.Endpoint)
		servertest.Eventually(t, func() error {
			var got Routes
			if lines := strings.Split(printed.String(), "\n"); len(lines) > 1 {
				servertest.Check(t, json.Unmarshal([]byte(lines[len(lines)-2]), &got))
			}
			diff := cmp.Diff(want, got, // deltas carry no order
				cmpopts.SortSlices(func(a, b remoting.QueueData) bool { return a.BrokerName < b.BrokerName }),
				cmpopts.SortSlices(func(a, b remoting.BrokerData) bool { return a.Name < b.Name }))
			return Unless(diff == "", "-node +Python:\n%.2000s\n%s", diff, &notes)
		})
	}
	agrees()

	body := servertest.Body(1, "订单", "static")
	body.FilterServers = []string{"127.0.0.1:1"}
	body.Mappings = []remoting.Mapping{{Topic: "static", BName: "b", Scope: "__global__", TotalQueues: 1, CurrIDs: map[int32]int32{0: 0}}}
	admin.Must(servertest.Broker("b", 0, 3).Register(body))
	admin.Must(remoting.NewRequest(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "订单", "value", strings.Repeat("a:4;", 500)))
	admin.Must(master.Unregister())
	admin.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", topics[0]))
	agrees()
	if got := admin.Sketch("订单"); !strings.HasPrefix(got, "a q4 p4 0=127.0.1.2;") {
		t.Errorf("the slave is not acting as master: %s", got)
	}
	if notes.String() != "" {
		t.Errorf("it did not follow the changes:\n%s", &notes)
	}

	n.Stop()
	n.Config.DataDir = t.TempDir()
	n.Start()
	n.Dial().Register(master, 1, "orders", "refunds")
	agrees()
}
