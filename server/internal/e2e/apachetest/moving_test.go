//go:build apache && unix

package apachetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// sameRoutes returns an error unless two NameServers have the same topics, with byte-identical routes.
func sameRoutes(a, b *caller) error {
	for _, c := range []*caller{a, b} {
		topics, err := c.Topics(c.t.Context())
		servertest.Check(c.t, err)
		for _, topic := range topics {
			if x, y := a.ask(remoting.GetRoute, "topic", topic), b.ask(remoting.GetRoute, "topic", topic); !bytes.Equal(x.Body, y.Body) {
				return fmt.Errorf("the routes of %s differ:\n%s\n%s", topic, x.Body, y.Body)
			}
		}
	}
	return nil
}

// config is what a NameServer says of its switches and of the test's namespaces.
func config(c *caller) map[string]map[string]string {
	all := map[string]map[string]string{"switches": switchesIn(c.ask(remoting.GetConfig).Body)}
	for _, namespace := range namespaces {
		table, err := c.KVList(c.t.Context(), namespace)
		servertest.Check(c.t, err)
		all[namespace] = table
	}
	return all
}

// TestSwapAndSwapBack replaces Apache's NameServer at its address, using only the files that it wrote,
// and then starts it again from an export.
func TestSwapAndSwapBack(t *testing.T) {
	t.Parallel()
	node, home := newNode(t), t.TempDir()
	port, err := strconv.Atoi(strings.TrimPrefix(node.addr, "127.0.0.1:"))
	servertest.Check(t, err)
	apache := startApacheAt(t, home, port, "kvConfigPath="+filepath.Join(home, "kvConfig.json"))
	c := dial(t, node.addr)
	c.ask(remoting.PutKV, "namespace", "apps", "key", "订单", "value", "值 \"\\/<>&\n\x01\u2028😀")
	c.ask(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "gone", "value", "broker-a:4")
	c.ask(remoting.DeleteKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "gone")
	// This makes it write out every key that it has.
	servertest.Check(t, c.configure("orderMessageEnable=true\nenableTopicList=false").Err())
	want := config(c)
	apache.Kill()

	stock := filepath.Join(home, "namesrv.properties")
	before := readFile(t, stock)
	servertest.Check(t, contains(before, "serverWorkerThreads"))
	routelog(t, 0, "import", home, "--data-dir", node.DataDir)
	node.Flags = []string{"-c", stock}
	node.Launch = func(cmd *exec.Cmd) error { // the port must come from the file
		listen := slices.Index(cmd.Args, "--listen")
		cmd.Args = slices.Delete(cmd.Args, listen, listen+2)
		return cmd.Start()
	}
	node.Start()
	c = dial(t, node.addr)
	if diff := cmp.Diff(want, config(c)); diff != "" {
		t.Errorf("-Apache +routelog:\n%s", diff)
	}
	if out := node.Log.String(); strings.Contains(out, "unknown key") || strings.Count(out, "serverWorkerThreads") != 1 {
		t.Errorf("a stock file should give one line of ignored keys, and no unknown one:\n%s", out)
	}

	c.ask(remoting.PutKV, "namespace", "apps", "key", "later", "value", "")
	servertest.Check(t, c.configure("supportActingMaster=true\nwaitSecondsForService=3").Err())
	want = config(c)
	if readFile(t, stock) != before {
		t.Error("routelog rewrote namesrv.properties")
	}
	export := filepath.Join(t.TempDir(), "导出 dir")
	node.cli("export", export)
	node.Stop()

	startApacheAt(t, t.TempDir(), port, readFile(t, filepath.Join(export, "namesrv.properties")))
	if diff := cmp.Diff(want, config(dial(t, node.addr))); diff != "" {
		t.Errorf("-routelog +Apache:\n%s", diff)
	}
}

func TestStartFromApachesRoutes(t *testing.T) {
	t.Parallel()
	apache := startApache(t, "orderMessageEnable=true")
	theirs := dial(t, apache.addr)
	theirs.ask(remoting.PutKV, "namespace", "ORDER_TOPIC_CONFIG", "key", "orders", "value", "broker-a:4")
	brokers := []remoting.Broker{
		{Cluster: "prod", Name: "broker-a", Addr: "127.0.3.1:10911", Zone: "east", ActingMaster: true},
		{Cluster: "prod", Name: "broker-a", Addr: "127.0.3.2:10911", Zone: "east", ActingMaster: true, ID: 1},
		{Cluster: "prod", Name: "broker-b", Addr: "127.0.3.3:10911"},
		{Cluster: "test", Name: "broker-c", Addr: "127.0.3.4:10911"},
	}
	registration := body(1, 4, "orders", "订单", "static")
	for i, b := range brokers {
		registration.FilterServers = []string{fmt.Sprintf("127.0.3.%d:1", i+1)}
		registration.Mappings = []remoting.Mapping{{Topic: "static", BName: b.Name, CurrIDs: map[int32]int32{int32(i): 0}, Scope: "__global__", TotalQueues: 4}}
		dial(t, apache.addr).Must(b.Register(registration))
	}
	theirs.ask(remoting.WipeWritePerm, "brokerName", "broker-b")

	settings := writeFile(t, filepath.Join(t.TempDir(), "namesrv.properties"), "orderMessageEnable=true")
	node := startRoutelog(t, "--peers", apache.addr, "-c", settings, "--broker-timeout", "15s")
	ours := dial(t, node.addr)
	servertest.Check(t, sameRoutes(theirs, ours))
	routelog(t, 0, "compare", apache.addr, node.addr)

	// broker-c never registers here.
	eventually(t, func() error {
		for _, b := range brokers[:3] {
			ours.Must(b.Heartbeat())
		}
		return ours.gone("broker-c", brokers[3].Addr)
	})
	for _, b := range brokers[:3] {
		b.Timeout = patience
		ours.Must(b.Register(body(1, 4, "orders", "订单", "static")))
	}
	servertest.Check(t, contains(node.cli("events", "--kind", "broker.expired"), "broker-c"))
	servertest.Check(t, contains(routelog(t, 1, "compare", apache.addr, node.addr), "broker-c", "missing"))
}

func TestReplayServesMqadmin(t *testing.T) {
	t.Parallel()
	node, admin := startRoutelog(t), startDriver(t, v5)
	b := remoting.Broker{Cluster: "prod", Name: "broker-a", Addr: startTap(t, "").addr}
	c := dial(t, node.addr)
	c.Must(b.Register(body(1, 4, "orders")))
	then := admin.expect(node.addr, "topicRoute -t orders", b.Addr)
	var status struct{ Seq json.Number }
	servertest.Check(t, json.Unmarshal([]byte(node.cli("status", "--json")), &status))
	c.Must(b.Unregister())
	servertest.Check(t, contains(admin.mqadmin(node.addr, "topicRoute -t orders"), "No topic route info"))

	past := loopback(freePort())
	replay := start(t, exec.Command(servertest.Binary(t), "replay", "--at", status.Seq.String(), "--listen", past, "--server", node.HTTPURL))
	replay.awaitOutput(past)
	admin.expect(past, "topicList", "orders")
	for _, write := range []string{"wipeWritePerm -b broker-a", "updateKvConfig -s a -k b -v c", "updateNamesrvConfig -k orderMessageEnable -v true"} {
		servertest.Check(t, contains(admin.mqadmin(past, write), "CODE: 16"))
	}
	if now := admin.expect(past, "topicRoute -t orders"); now != then {
		t.Errorf("the replay says %s, but the node said %s", now, then)
	}
}
