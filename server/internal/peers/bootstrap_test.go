package peers_test

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/peers"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

func withPeers(addrs ...string) func(*server.Config) {
	return func(c *server.Config) { c.Peers.Addrs = addrs }
}

const groupA, groupB = "broker-a q4 p6 0=127.0.1.1 1=127.0.1.2", "broker-b q4 p6 0=127.0.1.3"

func TestFirstAnswerIsThePeersBytes(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	peer.configure("orderMessageEnable=true\nsupportActingMaster=true")
	peer.order("orders", "broker-a:4;broker-b:4")
	peer.wipe("broker-a")
	zoned := masterB
	zoned.Zone = "east"
	peer.Must(changed(zoned, func(r *remoting.Registration) {
		r.Topics[0].SysFlag, r.Topics[1].Read, r.FilterServers = 1, 8, []string{"127.0.1.3:4000"}
		r.Mappings = []remoting.Mapping{{Topic: "orders", BName: "broker-b", Scope: "all", Epoch: 7, TotalQueues: 2, CurrIDs: map[int32]int32{0: 1, 1: 0}}}
	}))
	lone := acting(servertest.Broker("mq-1.prod.local", 2, 4))
	lone.Cluster = "staging"
	peer.Register(lone, 1, "orders", "%RETRY%g", "订单")

	n := servertest.Start(t, withPeers(peer.Addr), func(c *server.Config) {
		c.Switches = new(event.DefaultSwitches())
		c.Switches.OrderMessageEnable, c.Switches.SupportActingMaster = true, true
	})
	servertest.Equal(t, n.Peer, peer.Addr)
	check := func() {
		t.Helper()
		conn, info := n.Dial(), remoting.NewRequest(remoting.GetClusterInfo)
		for _, topic := range []string{"orders", "refunds", "%RETRY%g", "订单"} {
			servertest.Equal(t, conn.Lookup(topic), peer.Lookup(topic))
		}
		servertest.Equal(t, string(conn.Must(info).Body), string(peer.Must(info).Body))
	}
	check()

	// What it took is in its own log, so it does not take it again.
	peer.Register(masterA, 2, "audit")
	n.Restart()
	servertest.Equal(t, n.Peer, "")
	servertest.Equal(t, len(n.Events("node.rebased")), 1)
	n.Dial().WantRoute("audit", "")
	check()
}

func TestBrokerThatNeverRegistersExpires(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	patient := servertest.Start(t, withPeers(peer.Addr))
	conn := patient.Dial()
	conn.WantRoute("orders", groupA+"; "+groupB)
	servertest.Equal(t, len(patient.Status().Recovered), 3)
	servertest.Equal(t, conn.Must(masterB.QueryDataVersion(remoting.DataVersion{})).Fields.Get("changed"), "true")
	conn.Register(masterB, 1, "orders", "refunds")
	servertest.Equal(t, len(patient.Status().Recovered), 2)

	hasty := servertest.Start(t, withPeers(peer.Addr), func(c *server.Config) { c.BrokerTimeout = 50 * time.Millisecond })
	hasty.Dial().AwaitRoute("orders", "")
	servertest.Equal(t, len(hasty.Events("broker.expired")), 3)
	peer.WantRoute("orders", groupA+"; "+groupB)
}

func TestBrokersOverruleWhatWasTaken(t *testing.T) {
	t.Parallel()
	peer := startNode(t)
	peer.Register(masterB, 1, "orders", "refunds", "lingering")
	peer.wipe("broker-b")
	conn := servertest.Start(t, withPeers(likeApache(t, peer.Addr)), func(c *server.Config) { c.SweepAfter = 50 * time.Millisecond }).Dial()
	conn.WantRoute("lingering", "broker-b q4 p4 0=127.0.1.3")
	servertest.Eventually(t, func() error {
		if conn.Register(masterB, 1, "orders", "refunds"); conn.Lookup("lingering") != "" {
			return errors.New("a topic that the broker does not have is still routed")
		}
		return nil
	})
	conn.WantRoute("orders", groupB)
}

func TestFullestPeerThatCanBeReadIsTaken(t *testing.T) {
	t.Parallel()
	full, partial := startPair(t)
	partial.Must(masterB.Unregister())
	n := servertest.Start(t, withPeers(stopped(t), startNode(t).Addr, partial.Addr, full.Addr))
	servertest.Equal(t, n.Peer, full.Addr)

	dying := wiretest.Tap(t, likeApache(t, full.Addr), func(req, _ *remoting.Frame) bool { return req.Fields.Get("topic") != "refunds" })
	n = servertest.Start(t, withPeers(dying, partial.Addr))
	servertest.Equal(t, n.Peer, partial.Addr)
	n.Dial().WantRoute("refunds", groupA)
}

func TestBrokerThatLeavesDuringTheReadingIsNotTaken(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	peer.Register(masterB, 2, "audit")
	n := servertest.Start(t, withPeers(wiretest.Tap(t, likeApache(t, peer.Addr), func(req, _ *remoting.Frame) bool {
		if req.Code == remoting.GetRoute {
			peer.send(t, masterB.Unregister())
		}
		return true
	})))
	n.Dial().WantRoute("orders", groupA)
	n.Dial().WantRoute("audit", "")
	servertest.Equal(t, n.Topics, 2)
}

func TestBrokerThatJoinsDuringTheReadingIsTakenWhole(t *testing.T) {
	t.Parallel()
	peer := startNode(t)
	peer.Register(masterA, 1, "orders", "refunds")
	n := servertest.Start(t, withPeers(wiretest.Tap(t, likeApache(t, peer.Addr), func(req, _ *remoting.Frame) bool {
		if req.Code == remoting.GetRoute {
			peer.send(t, masterB.Register(servertest.Body(1, "orders", "refunds", "audit")))
		}
		return true
	})))
	for _, topic := range []string{"orders", "refunds", "audit"} {
		servertest.Equal(t, n.Dial().Sketch(topic), peer.Sketch(topic))
	}
}

func TestNodeRefusesCallersWhileItReadsAPeer(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	addr := stopped(t)
	var first sync.Once
	n := servertest.Start(t, func(c *server.Config) { c.Listen = addr }, withPeers(wiretest.Tap(t, peer.Addr, func(req, _ *remoting.Frame) bool {
		first.Do(func() {
			if conn, err := net.Dial("tcp", addr); err == nil {
				t.Error("the node listens before it has routes", conn.Close())
			}
		})
		return true
	})))
	n.Dial().WantRoute("orders", groupA+"; "+groupB)
}

// The live peer answers only once every frozen one has been asked, so asking in turn would time it out.
func TestDeadPeersAreAskedSideBySide(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	var asked sync.WaitGroup
	var addrs []string
	for range 5 {
		asked.Add(1)
		done := sync.OnceFunc(asked.Done)
		addrs = append(addrs, wiretest.Serve(t, servertest.AnyPort(), func(net.Conn) { done(); <-t.Context().Done() }))
	}
	live := wiretest.Tap(t, peer.Addr, func(_, _ *remoting.Frame) bool { asked.Wait(); return true })
	n := servertest.Start(t, withPeers(append([]string{live}, addrs...)...))
	servertest.Equal(t, n.Peer, live)
}

func TestStartsEmptyWhenNoPeerHelps(t *testing.T) {
	t.Parallel()
	unlisted, unready := startPair(t)
	unlisted.configure("enableAllTopicList=false\nenableTopicList=false")
	unready.configure("needWaitForService=true\nwaitSecondsForService=3600")
	n := servertest.Start(t, withPeers(stopped(t), frozen(t), startNode(t).Addr, likeApache(t, unlisted.Addr), likeApache(t, unready.Addr)))
	servertest.Equal(t, n.Peer, "")
	n.Dial().WantRoute("orders", "")
	n.Stop()
	for _, cause := range []string{"starting empty", "refused", "no answer within 3s", "it has no broker", "does not list its topics", "not ready"} {
		servertest.Contains(t, n.Log.String(), cause)
	}
}

func TestNodeIsNotItsOwnPeer(t *testing.T) {
	t.Parallel()
	_, port, _ := net.SplitHostPort(wiretest.Serve(t, "127.0.0.1:0", func(net.Conn) { t.Error("the node dialled itself") }))
	for self, alias := range map[string]string{"127.0.0.1": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "127.0.0.1", "": "localhost"} {
		_, err := peers.Bootstrap(t.Context(), peers.Config{Self: net.JoinHostPort(self, port), Addrs: []string{alias + ":" + port}})
		servertest.Equal(t, fmt.Sprint(err), "no peer but this node")
	}
}

func TestTwoNamesOnOneAddressAreComparedAndTaken(t *testing.T) {
	t.Parallel()
	twin := masterB
	twin.Name = "broker-c"
	const groupC = "broker-c q4 p6 0=127.0.1.3"
	peer := servertest.Start(t)
	first, second := peer.Dial(), peer.Dial()
	first.Register(masterB, 1, "orders", "only-b")
	second.Register(twin, 1, "orders", "only-c") // taken for a rename, until the first name speaks again
	first.Register(masterB, 1, "orders", "only-b")
	first.WantRoute("orders", groupB+"; "+groupC)

	n := servertest.Start(t, withPeers(peer.Addr))
	servertest.Equal(t, len(n.Status().Recovered), 2)
	wantAgreement(t, compare(t, patient, peer.Addr, n.Addr))

	// Neither displaces the other when it first registers there.
	first, second = n.Dial(), n.Dial()
	second.Register(twin, 1, "orders", "only-c")
	first.WantRoute("only-b", groupB)
	first.Register(masterB, 1, "orders", "only-b")
	wantAgreement(t, compare(t, patient, peer.Addr, n.Addr))

	second.Must(twin.Unregister())
	wantDifferences(t, compare(t, patient, peer.Addr, n.Addr), "broker: broker-c is missing on n2: 2 topics [only-c orders]")
}
