//go:build apache && unix

package apachetest

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestAgentOutlivesItsNode(t *testing.T) {
	eachClient(t, func(t *testing.T, version string) {
		node := startNodeWithBroker(t)
		a := startApp(t, version)
		a.startProducer(node.addr)
		a.follows(node.addr, "broker-b")

		node.Freeze()
		servertest.Equal(t, a.ask("brokers", "orders"), "broker-a")
		node.Thaw()
		a.follows(node.addr, "broker-c")

		servertest.Equal(t, node.Stop(), 0)
		servertest.Equal(t, a.ask("brokers", "orders"), "broker-a")
		node.Start()
		a.follows(node.addr, "broker-d")

		node.Kill()
		servertest.Equal(t, a.ask("brokers", "orders"), "broker-a")
		node.Start()
		a.follows(node.addr, "broker-e")

		node.Freeze()
		a.exit()
	})
}

// startTwoNodes gives each node another route, to see which one a client uses. The keys are the routes' brokers.
func startTwoNodes(t *testing.T) map[string]*node {
	t.Helper()
	nodes := map[string]*node{}
	for _, name := range []string{"broker-x", "broker-y"} {
		n := startNodeWithBroker(t)
		joinMadeUp(t, n.addr, name)
		nodes["broker-a,"+name] = n
	}
	return nodes
}

// followsOneOf checks that the producer sees a broker join at the node that it has chosen, and returns that node's key.
func (a *app) followsOneOf(nodes map[string]*node) (route string) {
	a.t.Helper()
	servertest.Eventually(a.t, func() error {
		route = a.ask("brokers", "orders")
		return contains(route, "broker-a")
	})
	joinMadeUp(a.t, nodes[route].addr, "broker-z")
	a.awaitBrokers(route + ",broker-z")
	return route
}

func TestAgentMovesToAnotherNode(t *testing.T) {
	eachClient(t, func(t *testing.T, version string) {
		nodes := startTwoNodes(t)
		var addrs []string
		for _, n := range nodes {
			addrs = append(addrs, n.addr)
		}
		a := startApp(t, version)
		a.must("producer", strings.Join(addrs, ";"))
		first := a.followsOneOf(nodes)

		nodes[first].Kill()
		delete(nodes, first)
		for route, other := range nodes {
			a.awaitBrokers(route)
			joinMadeUp(t, other.addr, "broker-z")
			a.awaitBrokers(route + ",broker-z")
		}
	})
}

// TestAgentWithoutHelp has NameServers that do not know the agent's request. Each is then replaced at its address.
func TestAgentWithoutHelp(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{v5, v4, "--no-clients"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			node := startNodeWithBroker(t) // or it would later wait for brokers before it tells a client that has moved
			node.Kill()
			var apache *javaServer
			var atStart []string
			if kind == "--no-clients" {
				node.Flags = []string{kind}
				node.Start()
			} else {
				apache = startApacheRelease(t, kind, t.TempDir(), int(netip.MustParseAddrPort(node.addr).Port()))
				atStart = complaints(t, apache.home)
			}
			joinMadeUp(t, node.addr, "broker-a")

			apps := map[*app]*tap{}
			for version := range strings.SplitSeq(*agentClients, ",") {
				a, line := startOnOneConnection(t, version, node.addr)
				apps[a] = line
			}
			for a, line := range apps {
				servertest.Equal(t, a.ask("brokers", "filler"), "broker-a")
				wantOneRequestPerConnection(t, line)
				line.cut.Store(false)
			}

			if apache != nil {
				servertest.Equal(t, complaints(t, apache.home), atStart)
				apache.Kill()
			} else {
				node.Kill()
			}
			node.Flags = nil
			node.Start()
			joinMadeUp(t, node.addr, "broker-a")
			joinMadeUp(t, node.addr, "broker-b")
			for a := range apps {
				a.awaitAnswer("broker-a,broker-b", "brokers", "shop%orders") // the client connects, as at its next poll
				a.awaitBrokers("broker-a,broker-b")
			}
		})
	}
}

// TestAgentAfterATimeout waits for the client to give the agent's request up. Apache's 4.x never answers it, and the
// client must keep its connection. A node that was only paused must be asked again.
func TestAgentAfterATimeout(t *testing.T) {
	t.Parallel()
	awaitTimeout := func(a *app) {
		eventually(t, func() error {
			return contains(strings.Join(complaints(t, a.home), ""), "remove timeout request")
		})
	}

	node := startNodeWithBroker(t)
	paused, line := startOnOneConnection(t, newestClient, node.addr)
	joinMadeUp(t, node.addr, "broker-b")
	paused.awaitBrokers("broker-a,broker-b")
	line.await(t, remoting.AwaitChange, func(f *remoting.Frame) bool { return len(f.Body) > 0 })
	node.Freeze()

	apache := startApacheRelease(t, v4, t.TempDir(), freePort())
	joinMadeUp(t, apache.addr, "broker-a")
	older, olderLine := startOnOneConnection(t, v4, apache.addr)
	newer, newerLine := startOnOneConnection(t, newestClient, apache.addr)

	awaitTimeout(paused)
	node.Thaw()
	joinMadeUp(t, node.addr, "broker-c") // its notice may answer the request that the client has given up
	paused.awaitBrokers("broker-a,broker-b,broker-c")

	wantConnectionKept := func(a *app, line *tap) {
		awaitTimeout(a)
		joinMadeUp(t, apache.addr, "broker-a") // Apache's 4.x keeps a broker for only 120 s
		servertest.Equal(t, a.ask("brokers", "filler"), "broker-a")
		wantOneRequestPerConnection(t, line)
	}
	wantConnectionKept(older, olderLine)
	wantConnectionKept(newer, newerLine)
}

// startOnOneConnection returns a producer whose agent has asked, and its tap, which refuses a second connection.
func startOnOneConnection(t *testing.T, version, namesrv string) (*app, *tap) {
	t.Helper()
	line := startTap(t, namesrv)
	a := startApp(t, version)
	a.startProducer(line.addr)
	line.await(t, remoting.AwaitChange, func(*remoting.Frame) bool { return true })
	line.cut.Store(true)
	return a, line
}

// wantOneRequestPerConnection allows for a client on a busy machine, which connects again when a lookup times out.
func wantOneRequestPerConnection(t *testing.T, line *tap) {
	t.Helper()
	requests := len(line.seen(remoting.AwaitChange))
	if connections := int(line.opened.Load()); requests > connections {
		t.Errorf("the agent asked %d times on %d connections", requests, connections)
	}
}
