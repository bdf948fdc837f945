//go:build apache && unix

package apachetest

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
)

// TestMigrationFailsNoSend follows docs/migrating.md with default flags, under a producer and with an old and a new broker.
func TestMigrationFailsNoSend(t *testing.T) {
	t.Parallel()
	nodes := []*node{newNode(t), newNode(t)}
	var addrs []string
	var apaches []*javaServer
	for _, n := range nodes {
		addrs = append(addrs, n.addr)
		apaches = append(apaches, startApacheAt(t, t.TempDir(), int(netip.MustParseAddrPort(n.addr).Port())))
	}
	list := strings.Join(addrs, ";")
	brokers := []*javaServer{startBroker(t, v4, list, "broker-a"), startBroker(t, newestBroker, list, "broker-b")}
	createTopic(t, startDriver(t, v5), addrs[0], "orders", brokers...)
	dial(t, addrs[1]).awaitRoute("orders", brokers[0].addr, brokers[1].addr)
	producer := startSteady(t, addrs)

	for i, n := range nodes {
		apaches[i].Kill()
		producer.awaitSends()
		n.Flags = []string{"--peers", strings.Join(addrs, ",")}
		n.Start()
		eventually(t, func() error {
			listed, err := n.History().Brokers(t.Context(), "")
			servertest.Check(t, err)
			if slices.ContainsFunc(listed.Brokers, func(b history.Broker) bool { return b.Recovered || b.Lender != "" }) {
				return errors.New("a broker has yet to register")
			}
			return nil
		})
		routelog(t, 0, "compare", list)
		producer.awaitSends()
	}

	producer.wantNoFailure()
	for _, n := range nodes {
		servertest.Equal(t, len(n.Events("request.refused", "broker.expired", "channel.closed")), 0)
		n.verify()
	}
}
