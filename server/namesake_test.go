package server_test

import (
	"bufio"
	"fmt"
	"net"
	"testing"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func routeTo(m *st.Master) string { return "a q4 p6 0=" + m.Addr }

func wantKeptOut(t *testing.T, c *st.Conn, namesake remoting.Broker, sitting string) {
	t.Helper()
	st.WantReply(t, c.Ask(namesake.Register(st.Body(1, "T", "U", "test"))), remoting.SystemError, sitting)
}

func TestANamesakeIsKeptOutAndShownEverywhere(t *testing.T) {
	t.Parallel()
	n := st.Start(t, st.WithNATS, withFailover(server.FailoverOn))
	master := st.StartMaster(t, "a", nil)
	namesake := st.StartMaster(t, "a", nil)
	n.Dial().Register(master.Broker, 1, "T", "U")
	n.Restart()
	wantKeptOut(t, n.Dial(), namesake.Broker, master.Addr)
	n.Dial().Register(master.Broker, 1, "T", "U")
	n.Restart()

	c := n.Dial()
	wantKeptOut(t, c, namesake.Broker, master.Addr)
	c.WantRoute("T", routeTo(master))
	c.WantRoute("test", "")

	brokers, err := n.History().Brokers(t.Context(), "")
	st.Check(t, err)
	st.Equal(t, []string{brokers.Brokers[0].Addr, brokers.Contests[0].Namesake.Addr}, []string{master.Addr, namesake.Addr})
	during := history.Position(fmt.Sprint(brokers.Seq))
	for _, at := range []history.Position{"", during} {
		diagnosis := diagnose(t, n.History(), at)
		st.Equal(t, alarms(diagnosis), []string{"id_contested a/0"})
		st.Equal(t, diagnosis.Findings[0].Severity, history.SeverityCritical)
		st.Contains(t, diagnosis.Findings[0].Text, master.Addr, namesake.Addr)
	}

	c.Must(namesake.Unregister())
	c.WantRoute("T", routeTo(master))
	st.Equal(t, alarms(diagnose(t, n.History(), "")), []string{})
	found, err := n.History().Incidents(t.Context(), history.IncidentQuery{})
	st.Check(t, err)
	if len(found.Incidents) != 1 || found.Incidents[0].End.IsZero() {
		t.Fatalf("the incidents are %+v", found.Incidents)
	}
	st.Contains(t, found.Incidents[0].Cause+found.Incidents[0].Summary, "namesake", master.Addr, namesake.Addr)
}

func TestAMasterBehindANATIsAskedDownItsConnection(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	conn, err := net.Dial("tcp", n.Addr)
	st.Check(t, err)
	defer conn.Close()
	_, err = conn.Write(masterA.Register(st.Body(1, "T", "U")).Append(nil))
	st.Check(t, err)
	go func() {
		in := bufio.NewReader(conn)
		for {
			frame, err := remoting.ReadFrame(in, remoting.DefaultMaxFrame)
			if err != nil {
				return
			}
			if !frame.IsReply() {
				reply := frame.Reply(remoting.NotSupported)
				_, _ = conn.Write(reply.Append(nil)) // the next read fails too
			}
		}
	}()

	c := n.Dial()
	c.AwaitRoute("T", onlyA)
	wantKeptOut(t, c, withID(slaveA, 0), masterA.Addr)
	c.WantRoute("T", onlyA)
}

func TestAFrozenMasterIsReplacedAndReturns(t *testing.T) {
	t.Parallel()
	n := st.Start(t)
	master := st.StartMaster(t, "a", nil)
	newcomer := st.StartMaster(t, "a", nil)
	old, c := n.Dial(), n.Dial()
	old.Register(master.Broker, 1, "T", "U")
	master.Freeze()
	c.Register(newcomer.Broker, 1, "T", "U")
	c.WantRoute("T", routeTo(newcomer))
	st.Equal(t, alarms(diagnose(t, n.History(), "")), []string{})

	master.Thaw()
	old.Register(master.Broker, 1, "T", "U")
	wantKeptOut(t, c, newcomer.Broker, master.Addr)
	c.WantRoute("T", routeTo(master))
	st.Equal(t, alarms(diagnose(t, n.History(), "")), []string{"id_contested a/0"})
}

func TestANodeThatStartsEmptyChoosesAsItsPeerDid(t *testing.T) {
	t.Parallel()
	peer := st.Start(t)
	master := st.StartMaster(t, "a", nil)
	peer.Dial().Register(master.Broker, 1, "T", "U")

	n := st.Start(t, func(c *server.Config) { c.Peers.Addrs = []string{peer.Addr} })
	c := n.Dial()
	wantKeptOut(t, c, st.StartMaster(t, "a", nil).Broker, master.Addr)
	c.WantRoute("T", routeTo(master))
}

func TestPeersThatChoseDifferentlyAgreeOnTheEarlierMaster(t *testing.T) {
	t.Parallel()
	masters := []*st.Master{st.StartMaster(t, "a", nil), st.StartMaster(t, "a", nil)}
	nodes := []*st.Node{st.Start(t), st.Start(t)}
	for i, n := range nodes {
		n.Dial().Register(masters[i].Broker, 1, "T", "U")
		n.Stop()
	}
	for i, n := range nodes {
		n.Config.Peers.Addrs = []string{nodes[1-i].Addr}
		n.Start()
	}

	var conns []*st.Conn
	for _, n := range nodes {
		conns = append(conns, n.Dial(), n.Dial())
	}
	st.Eventually(t, func() error {
		for i, c := range conns {
			c.Ask(masters[i%2].Register(st.Body(1, "T", "U")))
		}
		for _, c := range conns {
			if route := c.Sketch("T"); route != routeTo(masters[0]) {
				return fmt.Errorf("a node has the route %s", route)
			}
		}
		return nil
	})
}
