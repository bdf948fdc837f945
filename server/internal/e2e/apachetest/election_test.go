//go:build apache && unix

package apachetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/servertest"
)

func TestControllerElectsWhileTheMasterIsSuspect(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t, "--failover", "on", "--suspect-after", "2s", "--idle-timeout", "0")
	home, port := t.TempDir(), freePort()
	controller := launch(t, v5, home, "controller", "org.apache.rocketmq.controller.ControllerStartup", port, []string{
		"controllerDLegerGroup=elections", "controllerDLegerSelfId=n0", "controllerDLegerPeers=n0-" + loopback(port),
		"controllerStorePath=" + home, "mappedFileSize=1048576", "enableElectUncleanMaster=true",
		"scanNotActiveBrokerInterval=1000",
	})
	controller.awaitOutput("boot success")

	var group []*javaServer
	for range 2 {
		group = append(group, startBroker(t, v5, node.addr, "broker-a", "enableControllerMode=true", "controllerAddr="+controller.addr))
	}
	electWhileSuspect(t, node, group)
}

func TestDLedgerElectsWhileTheMasterIsSuspect(t *testing.T) {
	t.Parallel()
	node := startRoutelog(t, "--failover", "on", "--suspect-after", "2s", "--idle-timeout", "0")
	var peers []string
	for i := range 3 {
		peers = append(peers, fmt.Sprintf("n%d-%s", i, loopback(freePort())))
	}

	var group []*javaServer
	for i := range peers {
		group = append(group, startBroker(t, v5, node.addr, "broker-a", "enableDLegerCommitLog=true", "dLegerGroup=broker-a",
			"dLegerPeers="+strings.Join(peers, ";"), fmt.Sprint("dLegerSelfId=n", i)))
	}
	electWhileSuspect(t, node, group)
}

// electWhileSuspect freezes the master of a group that elects by itself, and then uses the new master across our own death.
func electWhileSuspect(t *testing.T, node *node, group []*javaServer) {
	// Another master takes the writes of the default topic, so that a suspect can be spared them.
	other := servertest.StartMaster(t, "other", nil)
	other.Cluster = "DefaultCluster"
	other.Timeout = time.Hour
	node.Dial().Register(other.Broker, 1, "TBW102", "other")

	admin := startDriver(t, v5)
	var addrs []string
	for _, b := range group {
		b.awaitOutput("boot success")
		addrs = append(addrs, b.addr)
	}
	c := dial(t, node.addr)
	c.awaitRoute("TBW102", append(addrs, other.Addr)...)
	node.awaitPerm("TBW102", "broker-a", 7)
	var old string
	eventually(t, func() error {
		if old, _ = c.masterOf("TBW102", "broker-a"); old == "" {
			return errors.New("the group has no master")
		}
		return nil
	})
	node.awaitGoodProbes(20)

	group[slices.Index(addrs, old)].Freeze()
	var elected string
	eventually(t, func() error {
		if elected, _ = c.masterOf("TBW102", "broker-a"); elected == old || elected == "" {
			return errors.New("nobody has been elected")
		}
		return nil
	})
	events := node.Events(string(event.BrokerRegistered))
	for _, e := range slices.Backward(events) {
		if d := e.Data.(*event.Registered); d.Joined && d.Broker.ID == event.MasterID {
			permAt := func(seq uint64) string { return node.cli("route", "TBW102", "--at", fmt.Sprint(seq), "--json") }
			servertest.Check(t, contains(strings.Join(strings.Fields(permAt(e.Seq-1)), ""), `"brokerName":"broker-a","perm":5`))
			servertest.Check(t, contains(strings.Join(strings.Fields(permAt(e.Seq)), ""), `"brokerName":"broker-a","perm":7`))
			break
		}
	}

	servertest.Equal(t, len(node.Events(string(event.BrokerContested))), 0)
	admin.expect(node.addr, "updateTopic -r 4 -w 4 -t orders -b "+elected, "success")
	node.awaitPerm("orders", "broker-a", 6)
	node.Kill()
	node.Start()
	admin.send(node.addr, "orders", "after-the-election")
	node.verify()
}
