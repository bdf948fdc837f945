package peers_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/internal/transport/certtest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

func init() { wiretest.InstallDNS() }

// samePort returns addresses that differ only in their host, and that nothing listens on. They are sorted.
func samePort(t *testing.T, count int) (addrs []string, port string) {
	_, port, _ = net.SplitHostPort(servertest.FreeAddr(t))
	for range count {
		host, _, _ := net.SplitHostPort(servertest.AnyPort())
		addrs = append(addrs, net.JoinHostPort(host, port))
	}
	slices.Sort(addrs)
	return addrs, port
}

func listenOn(addr string) func(*server.Config) {
	return func(c *server.Config) { c.Listen = addr }
}

// awaitAgreeing waits until a node has just these peers, and agrees with each.
func awaitAgreeing(t *testing.T, n *servertest.Node, want ...string) {
	t.Helper()
	servertest.Eventually(t, func() error {
		peers := n.Status().Live.Peers
		var got []string
		for _, p := range peers {
			if agrees(p) {
				got = append(got, p.Addr)
			}
		}
		slices.Sort(got)
		if len(peers) != len(want) || !slices.Equal(got, want) {
			return fmt.Errorf("the peers are %+v, want %s", peers, want)
		}
		return nil
	})
}

func TestOneNameForAllNodes(t *testing.T) {
	t.Parallel()
	addrs, port := samePort(t, 3)
	start := func(addr string) *servertest.Node {
		return servertest.Start(t, listenOn(addr), withPeers("all.test:"+port), withPeriod(300*time.Millisecond))
	}
	wiretest.SetName("all.test", addrs[0])
	first := start(addrs[0])
	first.Dial().Register(masterA, 1, "orders", "refunds")
	servertest.Eventually(t, func() error {
		problems := first.Status().Problems
		if !slices.Contains(problems, "--peers all.test:"+port+" means no node but this one.") {
			return fmt.Errorf("the problems are %q", problems)
		}
		return nil
	})

	// New nodes start from the first, which finds them without a restart.
	wiretest.SetName("all.test", addrs...)
	second := start(addrs[1])
	servertest.Equal(t, second.Peer, addrs[0])
	third := start(addrs[2])
	awaitAgreeing(t, first, addrs[1], addrs[2])

	second.Dial().Register(masterB, 1, "audit", "billing")
	third.Dial().Register(masterB, 1, "audit", "billing")
	first.Dial().AwaitRoute("audit", groupB)

	// The loan outlasts a lender that leaves the name.
	lender, other := second, third
	if last[*event.Registered](t, first, event.BrokerRegistered).Lease.Lender == third.Addr {
		lender, other = third, second
	}
	wiretest.SetName("all.test", first.Addr, other.Addr)
	awaitAgreeing(t, first, other.Addr)
	lender.Stop()
	other.Dial().Register(masterB, 2, "audit", "billing", "later")
	first.Dial().AwaitRoute("later", groupB)
}

func TestPeerWithSeveralAddressesCountsOnce(t *testing.T) {
	t.Parallel()
	addrs, port := samePort(t, 2)
	peer := servertest.Start(t, listenOn(addrs[0]))
	wiretest.Serve(t, addrs[1], func(conn net.Conn) {
		upstream, err := net.Dial("tcp", peer.Addr)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(upstream, conn)
			_ = upstream.Close()
		}()
		_, _ = io.Copy(conn, upstream)
	})
	wiretest.SetName("twice.test", addrs[0], addrs[1], "::1")
	n := servertest.Start(t, withPeers("twice.test:"+port), withPeriod(300*time.Millisecond))
	awaitAgreeing(t, n, "twice.test:"+port)
}

func TestLoadBalancerThatLeadsBackIsNoPeer(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	balancer := wiretest.Tap(t, n.Addr, func(_, _ *remoting.Frame) bool { return true })
	n.Config.Peers.Addrs = []string{balancer}
	n.Restart()
	awaitPeer(t, n, func(p history.Peer) bool { return p.Error == "it means no node but this one" })
}

func TestCertificateIsCheckedAgainstTheName(t *testing.T) {
	t.Parallel()
	addrs, port := samePort(t, 2)
	ca := certtest.New(t)
	for _, addr := range addrs {
		servertest.Start(t, listenOn(addr), func(c *server.Config) {
			c.TLS.CertFile, c.TLS.KeyFile = ca.IssueFiles(t.TempDir(), "node", "signed.test")
		})
	}
	wiretest.SetName("signed.test", addrs...)
	wiretest.SetName("other.test", addrs...)
	options := patient
	options.Client.TLS = &tls.Config{RootCAs: ca.Client().RootCAs}

	report := compare(t, options, "signed.test:"+port)
	wantAgreement(t, report)
	servertest.Equal(t, len(report.Nodes), 2)
	for _, n := range compare(t, options, "other.test:"+port).Nodes {
		servertest.Contains(t, n.Error, "valid for signed.test, not other.test")
	}

	n := servertest.Start(t, withPeers("signed.test:"+port), func(c *server.Config) { c.Peers.Client = options.Client })
	awaitAgreeing(t, n, addrs...)
}
