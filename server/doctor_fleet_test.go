package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// awaitFinding waits until a node has a finding with this code, whose text begins so.
func awaitFinding(t *testing.T, node *servertest.Node, code, text string) {
	t.Helper()
	h := node.History()
	servertest.Eventually(t, func() error {
		var got []string
		for _, f := range diagnose(t, h, "").Findings {
			got = append(got, f.Code+": "+f.Text)
		}
		if !slices.ContainsFunc(got, func(finding string) bool { return strings.HasPrefix(finding, code+": "+text) }) {
			return fmt.Errorf("the findings are %q, want %s: %s", got, code, text)
		}
		return nil
	})
}

func healingFrom(addrs ...string) func(*server.Config) {
	return func(c *server.Config) {
		c.Peers = server.PeersConfig{Addrs: addrs, Period: 300 * time.Millisecond}
	}
}

func TestDoctorNamesABorrowedBrokerAndEveryNodeThatItMisses(t *testing.T) {
	t.Parallel()
	lender := servertest.Start(t)
	second := servertest.Start(t, healingFrom(lender.Addr))
	third := servertest.Start(t, healingFrom(lender.Addr, second.Addr))
	lender.Dial().Register(servertest.Broker("a", 0, 1), 1, "T", "U")

	awaitFinding(t, third, "borrowed",
		"a/0 (127.0.1.1:10911) does not reach this node or "+second.Addr+". This node borrows it from "+lender.Addr+".")
	third.AwaitMetric("routelog_brokers_borrowed", 1)
}

// startEmptyNameServer starts a made-up NameServer with no broker. It answers the exchange between peers as it is told.
func startEmptyNameServer(t *testing.T, code remoting.Code, body string) *servertest.Master {
	peer := servertest.StartMaster(t, "", nil)
	peer.Answer(func(req *remoting.Frame) remoting.Frame {
		reply := req.Reply(remoting.Success)
		switch req.Code {
		case remoting.GetClusterInfo:
			reply.Body = []byte(`{"brokerAddrTable":{},"clusterAddrTable":{}}`)
		case remoting.GetAllTopics:
			reply.Body = []byte(`{"topicList":[]}`)
		case remoting.GetKVList:
			reply.Code = remoting.NotFound
		case remoting.PeerExchange:
			reply.Code = code
			reply.Body = []byte(body)
		default:
			reply.Code = remoting.NotSupported
		}
		return reply
	})
	return peer
}

func TestDoctorNamesEachPeerThatCannotLend(t *testing.T) {
	t.Parallel()
	older := startEmptyNameServer(t, remoting.NotSupported, "")
	garbled := startEmptyNameServer(t, remoting.Success, "<html>")
	node := servertest.Start(t, healingFrom(older.Addr, garbled.Addr))
	awaitFinding(t, node, "peer_cannot_lend", "Peer "+older.Addr+" cannot lend brokers: it is Apache's NameServer, or another that does not lend.")
	awaitFinding(t, node, "peer_cannot_lend", "Peer "+garbled.Addr+" cannot lend brokers: its answer cannot be read")

	older.Freeze()
	defer older.Thaw()
	awaitFinding(t, node, "peer_unreachable", "Peer "+older.Addr+" is unreachable, and lends no broker: ")
}
