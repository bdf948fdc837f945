package peers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func (n node) put(namespace, key, value string) {
	n.Must(remoting.NewRequest(remoting.PutKV, "namespace", namespace, "key", key, "value", value))
}

func TestWhatOperatorsSetIsCompared(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	n1.configure("supportActingMaster=true")
	n1.put("apps", "a b", "1")
	n1.put("apps", "c", "1")
	n1.put("apps", "d", "1")
	n2.put("apps", "d", "2")
	n1.drain("broker-b")
	want := []string{
		"drain: broker-b is drained on only some nodes (drained on n1; not drained on n2): 2 topics [orders refunds]",
		"switch: a switch differs (supportActingMaster=true on n1; supportActingMaster=false on n2) []",
		"kv: KV namespace apps differs (present on n1; missing on n2): keys a b, c []",
		"kv: KV namespace apps differs (value 1 on n1; value 2 on n2): key d []",
	}
	report := compare(t, patient, n1.Addr, n2.Addr)
	wantDifferences(t, report, want...)
	nodes := fmt.Sprintf("'%s;%s'", n1.Addr, n2.Addr)
	servertest.Contains(t, report.Differences[0].Repair, "\nroutelog drain broker-b --nodes "+nodes)
	servertest.Contains(t, report.Differences[2].Repair, "\nmqadmin updateKvConfig -n "+nodes+" -s apps -k 'a b' -v VALUE")

	apache := likeApache(t, n2.Addr)
	wantDifferences(t, compare(t, patient, n1.Addr, apache), want...)

	// A wipe is all that a drain can be on Apache's, but on routelog it would not hold.
	n2.wipe("broker-b")
	wantDifferences(t, compare(t, patient, n1.Addr, apache), want[1:]...)
	wantDifferences(t, compare(t, patient, n1.Addr, n2.Addr), want...)
}

func TestCompareSaysWhatItMayNotRead(t *testing.T) {
	t.Parallel()
	guarded := servertest.Start(t, func(c *server.Config) { c.Access.Brokers = []string{"127.9.9.9"} })
	report := compare(t, patient, startNode(t).Addr, guarded.Addr)
	servertest.Contains(t, report.Nodes[1].Unread, "switches, drains", "--allow-brokers")
	servertest.Equal(t, len(guarded.Events("request.refused")), 0)
}

func TestWhatAddWritePermLeavesBehindIsHarmless(t *testing.T) {
	t.Parallel()
	n1, n2 := startNode(t), startNode(t)
	body := servertest.Body(1, "orders", "prod", "broker-b", "rmq_sys_SYNC_BROKER_MEMBER_broker-b", "TBW102")
	for i, perm := range []int32{6, 7, 7, 1, 7} {
		body.Topics[i].Perm = perm
	}
	n1.Must(masterB.Register(body))
	n2.Must(masterB.Register(body))
	n1.wipe("broker-b")
	if report := compare(t, patient, n1.Addr, n2.Addr); report.Agree() {
		t.Errorf("a wipe is taken for harmless: %q", lines(report))
	}

	n1.Must(remoting.NewRequest(remoting.AddWritePerm, "brokerName", "broker-b"))
	report := compare(t, patient, n1.Addr, n2.Addr)
	wantAgreement(t, report)
	servertest.Equal(t, len(report.Differences), 2)
	servertest.Contains(t, report.Differences[0].Effect, "No producer or consumer")
}

// startSuspecting returns a node that has taken the master of "a" out of writes, and one without failover.
func startSuspecting(t *testing.T) (suspecting, plain *servertest.Node) {
	suspecting = servertest.Start(t, func(c *server.Config) {
		c.Failover = server.FailoverConfig{Mode: server.FailoverOn, SuspectAfter: time.Second}
	})
	plain = servertest.Start(t)
	body := servertest.Body(1, "orders", "fifo")
	body.Topics[1].Ordered = true
	var master *servertest.Master
	for _, name := range []string{"c", "b", "a"} {
		master = servertest.StartMaster(t, name, nil)
		suspecting.Dial().Must(master.Register(body))
		plain.Dial().Must(master.Register(body))
	}
	servertest.Eventually(t, func() error {
		if probes := master.Requests.Load(); probes < 2 {
			return fmt.Errorf("the master has had %d probes", probes)
		}
		return nil
	})
	master.Freeze()
	t.Cleanup(master.Thaw)
	return suspecting, plain
}

func TestSuspicionIsNamedAndNotTaken(t *testing.T) {
	t.Parallel()
	suspecting, plain := startSuspecting(t)
	var report *fleet.Report
	servertest.Eventually(t, func() error {
		report = compare(t, patient, suspecting.Addr, plain.Addr)
		if want := "[suspicion: only some nodes suspect the master of a (suspect on n1; not suspect on n2): 1 topic [orders]]"; fmt.Sprint(lines(report)) != want {
			return fmt.Errorf("got %q, want %s", lines(report), want)
		}
		return nil
	})
	wantAgreement(t, report) // it is a few seconds old

	n := servertest.Start(t, withPeers(suspecting.Addr))
	wantDifferences(t, compare(t, patient, n.Addr, plain.Addr))
}

func TestEmptyNodeTakesWhatOperatorsSet(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	peer.configure("supportActingMaster=true\nnotifyMinBrokerIdChanged=true")
	peer.put("apps", "key", "value")
	peer.order("orders", "broker-a:4")
	peer.wipe("broker-a")

	peer.drain("broker-b")
	peer.drain("away")
	n := servertest.Start(t, withPeers(peer.Addr))
	n.Restart()
	conn := n.Dial()
	conn.Register(masterA, 1, "orders", "refunds")
	conn.Register(masterB, 2, "orders", "refunds")
	wantDifferences(t, compare(t, patient, peer.Addr, n.Addr))

	fromApache := servertest.Start(t, withPeers(likeApache(t, peer.Addr)), func(c *server.Config) {
		c.Switches = new(event.DefaultSwitches())
		c.Switches.WaitSecondsForService = 7
		c.LockedSwitches = []string{"notifyMinBrokerIdChanged"}
	})
	servertest.Contains(t, string(fromApache.Dial().Must(remoting.NewRequest(remoting.GetConfig)).Body),
		"supportActingMaster=true", "waitSecondsForService=7", "notifyMinBrokerIdChanged=false")
}

func TestPeerWithoutBrokersGivesItsSettings(t *testing.T) {
	t.Parallel()
	peer := startNode(t)
	servertest.Equal(t, len(servertest.Start(t, withPeers(peer.Addr)).Events("node.rebased")), 0)
	peer.put("apps", "key", "value")
	peer.drain("away")
	wantDifferences(t, compare(t, patient, peer.Addr, servertest.Start(t, withPeers(peer.Addr)).Addr))
}

func TestLoansAreNotTaken(t *testing.T) {
	t.Parallel()
	_, borrower, _ := startLoan(t)
	borrower.Dial().Register(masterA, 1, "orders", "refunds")
	n := servertest.Start(t, withPeers(borrower.Addr))
	n.Dial().WantRoute("orders", "broker-a q4 p6 0=127.0.1.1")
}
