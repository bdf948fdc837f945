package peers_test

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

// startFleet starts nodes that heal from each other.
func startFleet(t *testing.T, count int, edits ...func(*server.Config)) (nodes []*servertest.Node) {
	var addrs []string
	for range count {
		addrs = append(addrs, servertest.FreeAddr(t))
	}
	for _, addr := range addrs {
		listen := func(c *server.Config) { c.Listen = addr }
		nodes = append(nodes, servertest.Start(t, append(edits, listen, withPeers(addrs...))...))
	}
	return nodes
}

// startLoan returns once the second node has borrowed masterB from the first.
func startLoan(t *testing.T, edits ...func(*server.Config)) (lender, borrower *servertest.Node, broker *servertest.Conn) {
	nodes := startFleet(t, 2, edits...)
	broker = nodes[0].Dial()
	broker.Register(masterB, 1, "orders", "refunds")
	nodes[1].Dial().AwaitRoute("orders", groupB)
	return nodes[0], nodes[1], broker
}

func awaitSameBytes(t *testing.T, topic string, nodes ...*servertest.Node) {
	t.Helper()
	first := nodes[0].Dial()
	for _, n := range nodes[1:] {
		conn := n.Dial()
		servertest.Eventually(t, func() error {
			if got, want := conn.Lookup(topic), first.Lookup(topic); got != want {
				return fmt.Errorf("%s gives %s, want %s", n.Addr, got, want)
			}
			return nil
		})
	}
}

// last returns the payload of a node's last event of a kind.
func last[T event.Payload](t *testing.T, n *servertest.Node, kind event.Kind) T {
	t.Helper()
	events := n.Events(string(kind))
	if len(events) == 0 {
		t.Fatalf("%s has no %s", n.Addr, kind)
	}
	return events[len(events)-1].Data.(T)
}

func TestBrokerThatReachesOneNodeOfThree(t *testing.T) {
	t.Parallel()
	nodes := startFleet(t, 3)
	for _, n := range nodes {
		n.Dial().Register(masterA, 1, "orders", "refunds")
	}
	b := masterB
	b.Zone = "east"
	broker := nodes[0].Dial()
	broker.Must(changed(b, func(r *remoting.Registration) {
		r.Topics[1].Read = 8
		r.FilterServers = []string{"127.0.1.3:4000"}
		r.Mappings = []remoting.Mapping{{Topic: "orders", BName: "broker-b", Epoch: 7, TotalQueues: 2, CurrIDs: map[int32]int32{0: 1}}}
	}))
	awaitSameBytes(t, "orders", nodes...)
	wantAgreement(t, compare(t, patient, nodes[0].Addr, nodes[1].Addr, nodes[2].Addr))
	servertest.Equal(t, last[*event.Registered](t, nodes[2], event.BrokerRegistered).Lease.Lender, nodes[0].Addr)
	servertest.Eventually(t, func() error {
		findings := nodes[0].Status().Findings
		if !slices.ContainsFunc(findings, func(f history.HealthFinding) bool {
			return f.Code == "borrowed" && strings.Contains(f.Text, nodes[1].Addr) && strings.Contains(f.Text, nodes[2].Addr)
		}) {
			return fmt.Errorf("the lender does not name both nodes that the broker misses: %+v", findings)
		}
		return nil
	})

	broker.Register(b, 3, "audit")
	awaitSameBytes(t, "audit", nodes...)
	broker.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "refunds", "clusterName", "prod"))
	nodes[1].Dial().AwaitRoute("refunds", "broker-a q4 p6 0=127.0.1.1")

	broker.Must(b.Unregister())
	awaitSameBytes(t, "orders", nodes...)
	servertest.Equal(t, last[*event.Unregistered](t, nodes[1], event.BrokerUnregistered).Broker.Name, "broker-b")

	broker.Register(b, 4, "orders", "audit")
	awaitSameBytes(t, "audit", nodes...)
	servertest.Check(t, broker.Close())
	nodes[1].Dial().AwaitRoute("audit", "")
	servertest.Equal(t, last[*event.Expired](t, nodes[1], event.BrokerExpired).Lender, nodes[0].Addr)
}

func TestLoanOutlivesItsLenderOnlyByTheLease(t *testing.T) {
	t.Parallel()
	nodes := startFleet(t, 3)
	b := masterB
	b.Timeout = 5 * time.Second
	broker := nodes[0].Dial()
	borrowers := []*servertest.Conn{nodes[1].Dial(), nodes[2].Dial()}
	var heard time.Time
	servertest.Eventually(t, func() error {
		heard = time.Now()
		broker.Register(b, 1, "orders", "refunds")
		if borrowers[0].Lookup("orders") == "" || borrowers[1].Lookup("orders") == "" {
			return fmt.Errorf("%s is not borrowed yet", b.Name)
		}
		return nil
	})
	nodes[0].Stop()

	// The two borrowers hear each other all the while.
	for i, borrower := range borrowers {
		borrower.AwaitRoute("orders", "")
		expired := last[*event.Expired](t, nodes[i+1], event.BrokerExpired)
		servertest.Equal(t, expired.Lender, nodes[0].Addr)
		if silent := time.Duration(expired.SilentMillis) * time.Millisecond; silent < b.Timeout-time.Second {
			t.Errorf("the loan ended after %v of silence, %v after the last registration", silent, time.Since(heard))
		}
	}
}

func TestBrokerThatIsKilledNeverComesBack(t *testing.T) {
	t.Parallel()
	nodes := startFleet(t, 3)
	var conns []*servertest.Conn
	for _, n := range nodes {
		conn := n.Dial()
		conn.Register(masterB, 1, "orders", "refunds")
		conns = append(conns, conn)
	}
	for _, conn := range conns {
		servertest.Check(t, conn.Close())
	}

	// A later loan shows that the nodes have talked for longer than a loan takes.
	nodes[0].Dial().Register(masterA, 1, "audit", "other")
	awaitSameBytes(t, "audit", nodes...)
	for _, n := range nodes {
		n.Dial().WantRoute("orders", "")
		servertest.Equal(t, len(n.Events("broker.expired")), 0)
	}
}

func TestResetOfOneConnectionIsHealed(t *testing.T) {
	t.Parallel()
	nodes := startFleet(t, 2)
	cut := nodes[1].Dial()
	cut.Register(masterB, 1, "orders", "refunds")
	nodes[0].Dial().Register(masterB, 1, "orders", "refunds")
	servertest.Check(t, cut.Close())
	awaitPeer(t, nodes[0], func(p history.Peer) bool { return len(p.Borrowed) == 1 })
	nodes[1].Dial().WantRoute("orders", groupB)
}

func TestChangeThatMissesAnOpenConnectionIsHealed(t *testing.T) {
	t.Parallel()
	nodes := startFleet(t, 2)
	reached := nodes[0].Dial()
	reached.Register(masterB, 1, "orders", "refunds")
	cut := nodes[1].Dial()
	cut.Register(masterB, 1, "orders", "refunds")

	// A lease of two minutes is far from its end when the test gives up.
	reached.Register(masterB, 2, "orders", "refunds", "audit")
	awaitSameBytes(t, "audit", nodes...)
	servertest.Equal(t, last[*event.Registered](t, nodes[1], event.BrokerRegistered).Lease.Lender, nodes[0].Addr)

	cut.Register(masterB, 2, "orders", "refunds", "audit")
	servertest.Equal(t, last[*event.Registered](t, nodes[1], event.BrokerRegistered).EndsLoan, nodes[0].Addr)
}

func TestBorrowedBrokerIsToldToRegister(t *testing.T) {
	t.Parallel()
	lender, borrower, broker := startLoan(t)
	direct := borrower.Dial()
	servertest.Equal(t, direct.Must(masterB.QueryDataVersion(remoting.DataVersion{Counter: 1})).Fields.Get("changed"), "true")
	direct.Register(masterB, 1, "orders", "refunds")
	servertest.Equal(t, last[*event.Registered](t, borrower, event.BrokerRegistered).EndsLoan, lender.Addr)

	// First-hand beats borrowed: the former lender's word no longer counts, and it borrows in turn.
	servertest.Check(t, broker.Close())
	awaitPeer(t, borrower, func(p history.Peer) bool { return len(p.Borrowed) == 1 })
	servertest.Equal(t, len(borrower.Events("broker.expired")), 0)
}

func TestHigherStateVersionBeatsFirstHand(t *testing.T) {
	t.Parallel()
	nodes := startFleet(t, 2)
	rival := servertest.Broker("broker-b", 0, 9)
	stale := nodes[1].Dial()
	stale.Register(masterB, 1, "orders", "refunds")
	nodes[0].Dial().Must(changed(rival, func(r *remoting.Registration) { r.DataVersion.StateVersion = 2 }))
	stale.AwaitRoute("orders", "broker-b q4 p6 0=127.0.1.9")
	stale.Register(masterB, 1, "orders", "refunds")
	stale.WantRoute("orders", "broker-b q4 p6 0=127.0.1.9")
	nodes[0].Dial().WantRoute("orders", "broker-b q4 p6 0=127.0.1.9")
	servertest.Equal(t, len(nodes[0].Events("request.refused")), 0)
}

func TestBorrowerFollowsAChangeOfMasterWithoutAGap(t *testing.T) {
	t.Parallel()
	_, borrower, broker := startLoan(t)
	broker.Register(servertest.Broker("broker-b", 0, 9), 2, "orders", "refunds")
	borrower.Dial().AwaitRoute("orders", "broker-b q4 p6 0=127.0.1.9")
	servertest.Equal(t, len(borrower.Events("broker.expired")), 0)
}

func TestOnlyWhatTheBrokerReportedIsLent(t *testing.T) {
	t.Parallel()
	lender, borrower, broker := startLoan(t)
	node{Conn: lender.Dial()}.drain("broker-b")
	broker.Register(masterB, 2, "audit")
	ours := node{Conn: borrower.Dial()}
	ours.AwaitRoute("audit", groupB)
	ours.WantRoute("orders", groupB)

	ours.drain("broker-b")
	broker.Register(masterB, 3, "later")
	ours.AwaitRoute("later", "broker-b q4 p4 0=127.0.1.3")
	ours.WantRoute("orders", "broker-b q4 p4 0=127.0.1.3")
}

func TestBorrowerLearnsThatATopicIsLost(t *testing.T) {
	t.Parallel()
	_, borrower, broker := startLoan(t)
	h, err := history.Dial(borrower.HTTPURL, history.DialOptions{})
	servertest.Check(t, err)
	awaitLost := func(want bool) {
		servertest.Eventually(t, func() error {
			d, err := h.Diagnose(t.Context(), "")
			servertest.Check(t, err)
			isLoss := func(f history.HealthFinding) bool { return f.Code == "topic_unwritable" && f.Subject == "refunds" }
			if slices.ContainsFunc(d.Findings, isLoss) != want {
				return fmt.Errorf("the findings are %+v", d.Findings)
			}
			return nil
		})
	}

	broker.Register(masterB, 2, "orders", "audit")
	borrower.Dial().AwaitRoute("audit", groupB)
	broker.Register(masterB, 2, "orders", "audit")
	awaitLost(true)
	borrower.Dial().WantRoute("refunds", groupB)

	broker.Register(masterB, 2, "orders", "audit", "refunds")
	awaitLost(false)
}

func TestLoanAndRestarts(t *testing.T) {
	t.Parallel()
	lender, borrower, _ := startLoan(t)
	borrower.Restart()
	borrower.Dial().WantRoute("orders", groupB)
	servertest.Equal(t, len(borrower.Events("broker.expired")), 0)

	borrower.Config.Peers.NoHeal = true
	borrower.Restart()
	servertest.Equal(t, last[*event.Expired](t, borrower, event.BrokerExpired).Lender, lender.Addr)

	// Nobody can say how much of the lease is left.
	lender, borrower, _ = startLoan(t)
	lender.Stop()
	borrower.Restart()
	borrower.Dial().WantRoute("orders", "")
}

func TestBrokerThatWasTakenAtTheStartIsFollowed(t *testing.T) {
	t.Parallel()
	peer := startNode(t)
	peer.Register(masterB, 1, "orders", "refunds")
	conn := servertest.Start(t, withPeers(peer.Addr)).Dial()
	peer.Register(masterB, 2, "audit")
	conn.AwaitRoute("audit", groupB)
	peer.Must(masterB.Unregister())
	conn.AwaitRoute("orders", "")
}

func TestHealingIsSignedAndOverTLS(t *testing.T) {
	t.Parallel()
	options := remoting.Options{TLS: &tls.Config{InsecureSkipVerify: true}, AccessKey: "reader", Secret: secret} // self-signed
	nodes := startFleet(t, 2, func(c *server.Config) {
		withKeys(t, c)
		c.TLS.Mode = "enforcing"
		c.Access.Brokers = []string{"key:reader"}
		c.Peers.Client = options
	})
	servertest.Dial(t, nodes[0].Addr, options).Register(masterB, 1, "orders", "refunds")
	servertest.Dial(t, nodes[1].Addr, options).AwaitRoute("orders", groupB)
}

func TestPeerThatCannotLend(t *testing.T) {
	t.Parallel()
	peer, _ := startPair(t)
	answering := func(body string) string {
		return wiretest.Tap(t, peer.Addr, func(req, reply *remoting.Frame) bool {
			if req.Code == remoting.PeerExchange {
				reply.Body = []byte(body)
			}
			return true
		})
	}
	guarded := servertest.Start(t, func(c *server.Config) { c.Access.Brokers = []string{"127.9.9.9"} })
	for name, c := range map[string]struct{ addr, why string }{
		"Apache's": {addr: likeApache(t, peer.Addr), why: "Apache's NameServer, or another that does not lend"},
		"hung":     {addr: frozen(t), why: "it does not answer"},
		"guarded":  {addr: guarded.Addr, why: "is not in --allow-brokers"},
		"garbage":  {addr: answering("\x00<html>"), why: "its answer cannot be read"},
		"empty":    {addr: answering("{}"), why: "it has no digest"},
		"nameless": {addr: answering(`{"digest":1,"roster":{"digest":1,"held":[{}]}}`), why: "empty or too long"},
		"unasked":  {addr: answering(`{"digest":1,"roster":{"digest":1},"words":[{"held":true,"left":9}]}`), why: "was asked about 0"},
		"endless":  {addr: answering(`{"words":[` + strings.Repeat("0,", 2<<20) + `0]}`), why: "more than 1048576 values"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := servertest.Start(t)
			n.Dial().Register(masterA, 1, "orders", "refunds")
			n.Config.Peers = server.PeersConfig{Addrs: []string{c.addr}}
			n.Restart()
			servertest.Contains(t, awaitPeer(t, n, func(p history.Peer) bool { return p.NoLoans != "" }).NoLoans, c.why)
			n.Dial().WantRoute("orders", "broker-a q4 p6 0=127.0.1.1")
			servertest.Equal(t, len(guarded.Events("request.refused")), 0)
		})
	}
}
