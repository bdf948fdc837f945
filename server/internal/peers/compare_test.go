package peers_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

func TestBrokerThatRegistersWithOneNode(t *testing.T) {
	t.Parallel()
	n1, n2 := startNode(t), startNode(t)
	n1.Register(masterA, 1, "orders", "refunds")
	n2.Register(masterA, 1, "orders", "refunds")
	n1.Register(masterB, 1, "orders", "audit")

	report := compare(t, patient, n1.Addr, n2.Addr)
	servertest.Equal(t, report, &fleet.Report{
		Nodes: []fleet.Node{{Addr: n1.Addr, Groups: 2, Brokers: 2, Topics: 3}, {Addr: n2.Addr, Groups: 1, Brokers: 1, Topics: 2}},
		Differences: []fleet.Difference{{
			Kind: "broker", Summary: "broker-b is missing on " + n2.Addr + ": 2 topics",
			Effect: "Producers that ask there send only to the other brokers, or fail if there is none. Consumers of one group " +
				"that ask different nodes divide different queue lists: some queues are read twice and others stall.",
			Sides:  []fleet.Side{{Nodes: []string{n1.Addr}, Value: "present"}, {Nodes: []string{n2.Addr}, Value: "missing"}},
			Repair: "Let the broker reach every node: check its namesrvAddr, the network and --allow-brokers.",
			Groups: []string{"broker-b"}, Topics: []string{"audit", "orders"},
		}},
	})
	if report.Agree() {
		t.Error("the nodes are said to agree")
	}

	n2.Register(masterB, 1, "orders", "audit")
	wantAgreement(t, compare(t, patient, n1.Addr+";"+n2.Addr))
}

func TestManyGroupsAndTopicsAreOneCause(t *testing.T) {
	t.Parallel()
	n1, n2, n3 := startNode(t), startNode(t), startNode(t)
	var topics []string
	for i := range 1200 {
		topics = append(topics, fmt.Sprint("topic-", i))
	}
	for i := range 7 {
		n2.Register(servertest.Broker(fmt.Sprint("b", i), 0, i), 1, topics...)
	}
	report := compare(t, patient, n1.Addr, n2.Addr, n3.Addr)
	if len(report.Differences) != 1 {
		t.Fatalf("got %d differences", len(report.Differences))
	}
	servertest.Equal(t, report.Differences[0].Summary,
		fmt.Sprintf("b0, b1, b2, b3 and 3 more are missing on %s, %s: 1,200 topics", n1.Addr, n3.Addr))
}

func TestUnreadableNodeIsNamedAndTheRestCompared(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	n2.Must(masterB.Unregister())
	guarded := servertest.Start(t, func(c *server.Config) { c.Access.Clients = []string{"key:reader"}; withKeys(t, c) })
	for name, c := range map[string]struct{ addr, cause string }{
		"stopped":          {stopped(t), "refused"},
		"frozen":           {frozen(t), "no answer within 3s"},
		"not a NameServer": {wiretest.Serve(t, servertest.AnyPort(), func(c net.Conn) { fmt.Fprint(c, "HTTP/1.1 400 Bad Request\r\n\r\n") }), "the connection ended"},
		"forbidden":        {guarded.Addr, "16"},
		"dies halfway":     {wiretest.Tap(t, likeApache(t, n1.Addr), func(req, _ *remoting.Frame) bool { return req.Code != remoting.GetRoute }), "the route of"},
		"garbles a route": {wiretest.Tap(t, likeApache(t, n1.Addr), func(req, reply *remoting.Frame) bool {
			if req.Code == remoting.GetRoute {
				reply.Body = reply.Body[:20]
			}
			return true
		}), "route body"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := patient
			if name == "frozen" {
				options.Timeout = 0
			}
			report := compare(t, options, n1.Addr, c.addr, n2.Addr)
			servertest.Contains(t, report.Nodes[1].Error, c.cause)
			wantDifferences(t, report, "broker: broker-b is missing on n3: 2 topics [orders refunds]")
		})
	}
}

func TestUnreadableNodeIsNoAgreement(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	if report := compare(t, patient, n1.Addr, n2.Addr, stopped(t)); report.Agree() || len(report.Differences) > 0 {
		t.Errorf("got %+v", report)
	}
	if report := compare(t, patient, stopped(t), stopped(t)); report.Agree() {
		t.Errorf("got %+v", report)
	}
}

func TestRecheckLeavesOutAChangeInFlight(t *testing.T) {
	t.Parallel()
	// The broker reaches the second node after each request of the first reading in turn.
	for _, code := range []remoting.Code{remoting.GetClusterInfo, remoting.GetAllTopics, remoting.GetRoute} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			t.Parallel()
			n1, n2 := startPair(t)
			n2.Must(masterB.Unregister())
			n2.Must(slaveA.Unregister())
			late := wiretest.Tap(t, likeApache(t, n2.Addr), func(req, _ *remoting.Frame) bool {
				if req.Code == code {
					n2.send(t, masterB.Register(servertest.Body(1, "orders", "refunds")))
				}
				return true
			})
			report := compare(t, patient, n1.Addr, late)
			wantDifferences(t, report, "slaves: the slaves of broker-a differ (1=127.0.1.2:10911 on n1; none on n2): 2 topics [orders refunds]")
			servertest.Equal(t, report.InFlight, 1)
		})
	}
}

// trailing returns an address of n2 at which it always lacks n1's newest topic.
func trailing(t *testing.T, n1, n2 node) string {
	var version int64 = 1
	newest := func() *remoting.Frame { return masterA.Register(servertest.Body(version, fmt.Sprint("new-", version))) }
	n1.Must(newest())
	return wiretest.Tap(t, n2.Addr, func(req, _ *remoting.Frame) bool {
		if req.Code == remoting.GetClusterInfo {
			n2.send(t, newest())
			version++
			n1.send(t, newest())
		}
		return true
	})
}

func TestStreamOfNewTopicsIsNoDifference(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	options := patient
	options.Topics = []string{"new-1", "new-2", "new-3", "new-4", "new-5"}
	report := compare(t, options, n1.Addr, trailing(t, n1, n2))
	wantAgreement(t, report)
	servertest.Equal(t, report.InFlight, 1)
}

func TestChosenTopics(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	n2.Register(masterA, 2, "audit")
	n2.order("audit", "broker-a:4")
	options := patient
	options.Topics = []string{"orders", "nowhere"}
	wantAgreement(t, compare(t, options, n1.Addr, n2.Addr))
	n2.wipe("broker-b")
	wantDifferences(t, compare(t, options, n1.Addr, n2.Addr),
		"perm: permissions on broker-b differ (writable on n1; not writable on n2): 1 topic [orders]")
}

func TestNodeWithItsListsSwitchedOff(t *testing.T) {
	t.Parallel()
	n1, n2 := startPair(t)
	n2.Register(masterA, 2, "audit")
	n1.configure("enableAllTopicList=false")
	n2.configure("enableAllTopicList=false")
	apache := likeApache(t, n2.Addr)
	report := compare(t, patient, n1.Addr, apache)
	wantDifferences(t, report, "topic: there is no route on n1: 1 topic [audit]")
	servertest.Equal(t, report.Nodes[1].Unlisted, false)

	n2.configure("enableTopicList=false")
	n2.wipe("broker-b")
	report = compare(t, patient, n1.Addr, apache)
	wantDifferences(t, report, "perm: permissions on broker-b differ (writable on n1; not writable on n2): 2 topics [orders refunds]",
		"switch: a switch differs (enableTopicList=true on n1; enableTopicList=false on n2) []")
	servertest.Equal(t, report.Nodes[1].Unlisted, true)

	// Its tables have the topic that no list shows.
	report = compare(t, patient, n1.Addr, n2.Addr)
	servertest.Contains(t, lines(report)[0], "there is no route on n1: 1 topic [audit]")
	servertest.Equal(t, report.Nodes[1].Unlisted, false)
}

func TestTopicsAreLookedUpOnlyIfANodeGivesNoTables(t *testing.T) {
	t.Parallel()
	for _, givesTables := range []bool{true, false} {
		n1, n2 := startPair(t)
		n2.wipe("broker-b")
		var lookedUp atomic.Bool
		tapped := wiretest.Tap(t, n2.Addr, func(req, reply *remoting.Frame) bool {
			if req.Code == remoting.GetRoute {
				lookedUp.Store(true)
			}
			if !givesTables && bytes.Contains(req.Body, []byte(`"tables"`)) {
				reply.Code = remoting.SystemError
			}
			return true
		})
		wantDifferences(t, compare(t, patient, n1.Addr, tapped),
			"perm: permissions on broker-b differ (writable on n1; not writable on n2): 2 topics [orders refunds]")
		servertest.Equal(t, lookedUp.Load(), !givesTables)
	}
}

func TestSignedAndOverTLS(t *testing.T) {
	t.Parallel()
	guard := func(c *server.Config) {
		c.TLS.Mode, c.Access.Clients = "enforcing", []string{"key:reader"}
		withKeys(t, c)
	}
	n1, n2 := servertest.Start(t, guard), servertest.Start(t, guard)
	options := patient
	options.Client.TLS = &tls.Config{InsecureSkipVerify: true} // the nodes sign their own certificates
	servertest.Contains(t, compare(t, options, n1.Addr, n2.Addr).Nodes[0].Error, "16")
	options.Client.AccessKey, options.Client.Secret = "reader", secret
	wantAgreement(t, compare(t, options, n1.Addr, n2.Addr))
}

func TestCompareEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancelling := wiretest.Serve(t, servertest.AnyPort(), func(net.Conn) { cancel(); <-t.Context().Done() })
	if _, err := fleet.Compare(ctx, []string{cancelling, frozen(t)}, fleet.Options{Timeout: time.Hour}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// A name that no node knows would compare as equal.
func TestATopicPastedWithSpacesIsCompared(t *testing.T) {
	t.Parallel()
	one, other := startPair(t)
	other.wipe("broker-b")
	pasted := patient
	pasted.Topics = []string{" orders\r\n"}
	servertest.Contains(t, fmt.Sprint(lines(compare(t, pasted, one.Addr, other.Addr))), "1 topic [orders]")
}
