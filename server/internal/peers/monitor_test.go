package peers_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/internal/wiretest"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func withPeriod(d time.Duration) func(*server.Config) {
	return func(c *server.Config) { c.Peers.Period = d }
}

func awaitProblem(t *testing.T, n *servertest.Node, problem string) {
	t.Helper()
	servertest.Eventually(t, func() error {
		if problems := n.Status().Problems; !slices.Contains(problems, problem) {
			return fmt.Errorf("%q is not among %q", problem, problems)
		}
		return nil
	})
}

// awaitRounds waits until the node has finished that many more comparisons with its one peer.
func awaitRounds(t *testing.T, n *servertest.Node, rounds int) {
	t.Helper()
	for range rounds {
		since := time.Now()
		servertest.Eventually(t, func() error {
			if peers := n.Status().Live.Peers; len(peers) != 1 || !peers[0].Checked.After(since) {
				return fmt.Errorf("no new comparison in %+v", peers)
			}
			return nil
		})
	}
}

func TestLastingDifferenceIsReportedAndNotRepaired(t *testing.T) {
	t.Parallel()
	peer := servertest.Start(t)
	theirs := peer.Dial()
	theirs.Register(masterA, 1, "orders", "refunds")
	self := stopped(t)
	n := servertest.Start(t, func(c *server.Config) { c.Listen = self }, withPeers(self, peer.Addr, peer.Addr), withPeriod(100*time.Millisecond))
	up, differences := fmt.Sprintf("routelog_peer_up{peer=%q}", peer.Addr), fmt.Sprintf("routelog_peer_differences{peer=%q}", peer.Addr)
	n.AwaitMetric(differences, 0)

	theirs.Register(masterB, 1, "orders", "audit")
	written := peer.Status().Seq
	awaitProblem(t, n, "Peer "+peer.Addr+" differs: broker-b is missing on this node: 2 topics.")
	n.AwaitMetric(differences, 1)
	awaitRounds(t, n, 3)
	n.Dial().WantRoute("audit", "")
	servertest.Equal(t, peer.Status().Seq, written)

	n.Dial().Register(masterB, 1, "orders", "audit")
	n.AwaitMetric(differences, 0)

	peer.Stop()
	n.AwaitMetric(up, 0)
	awaitRounds(t, n, 3)
	peer.Start()
	n.AwaitMetric(up, 1)
	n.Stop()
	for _, line := range []string{"a peer differs", "no lasting difference", "cannot read a peer", "can be read again"} {
		servertest.Equal(t, strings.Count(n.Log.String(), line), 1)
	}
}

func TestDifferenceIsNotReportedWithinAPeriod(t *testing.T) {
	t.Parallel()
	const period = 900 * time.Millisecond
	peer, _ := startPair(t)
	n := servertest.Start(t, withPeers(peer.Addr), withPeriod(period))
	began := time.Now()
	peer.wipe("broker-b")
	awaitProblem(t, n, "Peer "+peer.Addr+" differs: permissions on broker-b differ (writable on this node; not writable on "+peer.Addr+"): 2 topics.")
	if took := time.Since(began); took < period {
		t.Errorf("reported after %v", took)
	}
}

func TestFailedReadingIsNoAllClear(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	var down atomic.Bool
	flaky := wiretest.Tap(t, peer.Addr, func(_, _ *remoting.Frame) bool { return !down.Swap(false) })
	n := servertest.Start(t, withPeers(flaky), withPeriod(300*time.Millisecond))
	peer.wipe("broker-b")
	n.AwaitMetric(fmt.Sprintf("routelog_peer_differences{peer=%q}", flaky), 1)
	down.Store(true)
	awaitRounds(t, n, 8)
	n.Stop()
	servertest.Contains(t, n.Log.String(), "can be read again")
	servertest.Equal(t, strings.Count(n.Log.String(), "no lasting difference"), 0)
}

func TestMonitorOfAPeerWithItsListsSwitchedOff(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	n := servertest.Start(t, withPeers(peer.Addr), withPeriod(50*time.Millisecond))
	peer.configure("enableAllTopicList=false\nenableTopicList=false")
	peer.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "orders"))
	awaitProblem(t, n, "Peer "+peer.Addr+" differs: there is no route on "+peer.Addr+": 1 topic.")
	n.Stop()
	servertest.Contains(t, n.Log.String(), "does not list its topics")
}
