package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/probe"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// failoverFleet is three nodes with failover and healing, and their masters.
type failoverFleet struct {
	t     *testing.T
	addrs []string
	nodes []*servertest.Node
}

// newFailoverFleet starts the first of the three nodes, as many as asked.
func newFailoverFleet(t *testing.T, started int) *failoverFleet {
	f := &failoverFleet{t: t, addrs: []string{servertest.FreeAddr(t), servertest.FreeAddr(t), servertest.FreeAddr(t)}}
	for range started {
		f.startNode()
	}
	return f
}

func (f *failoverFleet) startNode() *servertest.Node {
	node := servertest.Start(f.t, withFailover(server.FailoverOn), func(c *server.Config) {
		c.Listen = f.addrs[len(f.nodes)]
		c.Peers.Addrs = f.addrs
	})
	f.nodes = append(f.nodes, node)
	return node
}

// connectedMaster also answers on its registration connections, as a real broker does, unless it hangs.
type connectedMaster struct {
	*servertest.Master
	conns []net.Conn // one for each node that it registered with
	hung  atomic.Bool
	pings atomic.Int64
}

// startMaster registers a master with some nodes, and returns once it has answered each of them.
func startMaster(t *testing.T, name string, nodes ...*servertest.Node) *connectedMaster {
	m := &connectedMaster{Master: servertest.StartMaster(t, name, nil)}
	for _, node := range nodes {
		conn, err := net.Dial("tcp", node.Addr)
		servertest.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		m.conns = append(m.conns, conn)
		go m.answerPings(conn)
		_, err = conn.Write(m.Register(servertest.Body(1, "orders", "refunds")).Append(nil))
		servertest.Check(t, err)
	}
	for _, node := range nodes {
		servertest.Eventually(t, func() error {
			saved, _ := os.ReadFile(filepath.Join(node.Config.DataDir, probe.AnsweredFile)) // it may not be there yet
			if !strings.Contains(string(saved), `"`+m.Addr+`"`) {
				return errors.New("the master has not answered the node")
			}
			return nil
		})
	}
	return m
}

func (m *connectedMaster) answerPings(conn net.Conn) {
	in := bufio.NewReader(conn)
	for {
		req, err := remoting.ReadFrame(in, remoting.DefaultMaxFrame)
		if err != nil {
			return
		}
		if !req.IsReply() && !m.hung.Load() {
			m.pings.Add(1)
			reply := req.Reply(remoting.NotSupported)
			_, _ = conn.Write(reply.Append(nil)) // the next read fails too
		}
	}
}

func (m *connectedMaster) hang() {
	m.hung.Store(true)
	m.Freeze()
}

func (m *connectedMaster) wake() {
	m.hung.Store(false)
	m.Thaw()
}

// permsOf returns the perms of orders by group name, such as "a4 b6".
func permsOf(t *testing.T, c *servertest.Conn) string {
	route, err := c.Route(t.Context(), "orders")
	if err != nil {
		return err.Error()
	}
	var perms []string
	for _, q := range route.QueueDatas {
		perms = append(perms, fmt.Sprint(q.BrokerName, q.Perm))
	}
	slices.Sort(perms)
	return strings.Join(perms, " ")
}

// awaitPerms waits for perms on each node. It fails at once if it sees any of the forbidden ones meanwhile.
func awaitPerms(t *testing.T, nodes []*servertest.Node, want string, forbidden ...string) {
	t.Helper()
	for _, node := range nodes {
		c := node.Dial()
		servertest.Eventually(t, func() error {
			got := permsOf(t, c)
			if slices.Contains(forbidden, got) {
				t.Fatalf("%s gave %q on the way to %q", node.Addr, got, want)
			}
			if got != want {
				return fmt.Errorf("%s gives %q, want %q", node.Addr, got, want)
			}
			return nil
		})
	}
}

// awaitDoctorSays waits until a finding says all the parts, and no other one blames the node.
func awaitDoctorSays(t *testing.T, node *servertest.Node, parts ...string) {
	t.Helper()
	h := node.History()
	servertest.Eventually(t, func() error {
		findings := diagnose(t, h, "").Findings
		found := false
		for _, f := range findings {
			matches := !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(f.Text, part) })
			if !matches && f.Code == "probes_failing" {
				return fmt.Errorf("the node says: %s", f.Text)
			}
			found = found || matches
		}
		if !found {
			return fmt.Errorf("no finding says %q: %+v", parts, findings)
		}
		return nil
	})
}

func TestAHungMasterIsBorrowedBackWithItsSuspicion(t *testing.T) {
	t.Parallel()
	f := newFailoverFleet(t, 3)
	a := startMaster(t, "a", f.nodes...)
	startMaster(t, "b", f.nodes...)
	startMaster(t, "c", f.nodes...)
	a.hang()
	awaitPerms(t, f.nodes, "a4 b6 c6")

	servertest.Check(t, a.conns[0].Close())
	awaitPerms(t, f.nodes[:1], "b6 c6")
	awaitPerms(t, f.nodes[:1], "a4 b6 c6", "a6 b6 c6")
	awaitDoctorSays(t, f.nodes[0], "a/0", "fails its probes (no answer, as the peer", "It is out of writes")

	f.nodes[0].Restart()
	awaitPerms(t, f.nodes[:1], "a4 b6 c6", "a6 b6 c6")
	a.wake()
	awaitPerms(t, f.nodes, "a6 b6 c6")
}

func TestABorrowedMasterThatHangsLeavesWrites(t *testing.T) {
	t.Parallel()
	f := newFailoverFleet(t, 3)
	a := startMaster(t, "a", f.nodes[0])
	startMaster(t, "b", f.nodes...)
	awaitPerms(t, f.nodes, "a6 b6")

	a.hang()
	awaitPerms(t, f.nodes, "a4 b6")
	awaitDoctorSays(t, f.nodes[2], "a/0", "as the peer "+f.addrs[0]+" reports")

	// The two borrowers do not keep each other's suspicion alive.
	a.wake()
	awaitPerms(t, f.nodes, "a6 b6")
}

func TestANodeThatStartsFromAPeerTakesItsSuspicion(t *testing.T) {
	t.Parallel()
	f := newFailoverFleet(t, 2)
	a := startMaster(t, "a", f.nodes...)
	b := startMaster(t, "b", f.nodes...)
	startMaster(t, "c", f.nodes...)
	a.hang()
	awaitPerms(t, f.nodes, "a4 b6 c6")

	late := f.startNode()
	awaitPerms(t, f.nodes[2:], "a4 b6 c6", "a6 b6 c6")
	awaitDoctorSays(t, late, "a/0", "It is out of writes")

	// It also covers a master that has not registered with it.
	a.wake()
	awaitPerms(t, f.nodes, "a6 b6 c6")
	b.hang()
	defer b.wake()
	awaitPerms(t, f.nodes, "a6 b4 c6")
}

func TestAMasterThatHangsWhileTheOnlyNodeIsDownLeavesWrites(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	a := startMaster(t, "a", node)
	startMaster(t, "b", node)
	node.Stop()
	a.hang()
	defer a.wake()

	// The fact outlasts a run in which the master never answered.
	node.Start()
	node.Restart()
	awaitPerms(t, []*servertest.Node{node}, "a4 b6")
	awaitDoctorSays(t, node, "a/0", "It is out of writes")
}

func TestADamagedListOfAnswersStopsNothing(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	node.Stop()
	servertest.Check(t, os.WriteFile(filepath.Join(node.Config.DataDir, probe.AnsweredFile), []byte(`[{"na`), 0o600))
	node.Start()
	startMaster(t, "a", node)
	servertest.Contains(t, node.Log.String(), "cannot read which masters have answered probes")
}

func TestMastersThatNeverAnsweredHaveNoVote(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	c, a := threeMasters(t, node)
	for _, name := range []string{"x", "y", "z"} {
		m := servertest.StartMaster(t, name, nil)
		m.Freeze()
		t.Cleanup(m.Thaw)
		c.Register(m.Broker, 1, "logs", "traces")
	}
	node.AwaitMetric("routelog_masters_unprobed", 3)

	a.Freeze()
	defer a.Thaw()
	awaitPermOfA(t, c, 4)
	awaitDoctorSays(t, node, "a/0", "It is out of writes")
	awaitDoctorSays(t, node, "Probes do not cover z/0", "it has not answered any probe well")
}

func TestMostMastersLeaveWritesIfThePeersSeeThemHangToo(t *testing.T) {
	t.Parallel()
	f := newFailoverFleet(t, 3)
	a := startMaster(t, "a", f.nodes...)
	b := startMaster(t, "b", f.nodes...)
	startMaster(t, "c", f.nodes...)
	a.hang()
	b.hang()
	awaitPerms(t, f.nodes, "a4 b4 c6")
	for _, node := range f.nodes {
		awaitDoctorSays(t, node, "b/0", "the fault is not this node's", "It is out of writes")
	}

	f.nodes[1].Restart()
	awaitPerms(t, f.nodes, "a4 b4 c6", "a6 b6 c6", "a4 b6 c6", "a6 b4 c6")
	a.wake()
	b.wake()
	awaitPerms(t, f.nodes, "a6 b6 c6")
}

func TestAFirewallInFrontOfAllNodesChangesNoRoute(t *testing.T) {
	t.Parallel()
	f := newFailoverFleet(t, 3)
	a := startMaster(t, "a", f.nodes...)
	b := startMaster(t, "b", f.nodes...)
	startMaster(t, "c", f.nodes...)
	for _, m := range []*connectedMaster{a, b} {
		m.Freeze()
		t.Cleanup(m.Thaw)
	}

	for _, node := range f.nodes {
		awaitDoctorSays(t, node, "No route changes for a and b", "a firewall in front of all nodes")
		for _, e := range node.Events(string(event.BrokerSuspected)) {
			servertest.Equal(t, e.Data.(*event.Suspected).Restraint, event.RestraintMajority)
		}
	}
	// A broker logs an error for each of these.
	if pings := a.pings.Load(); pings < 1 || pings > 6 {
		t.Errorf("a got %d pings", pings)
	}
}
