package server_test

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// Requests to a broker, and its replies to a send.
const (
	sendMessage  remoting.Code = 310
	getStats     remoting.Code = 28
	flushTimeout remoting.Code = 10
	noSlave      remoting.Code = 11
	slaveTimeout remoting.Code = 12
	storeRefuses remoting.Code = 14
)

// storingMaster has the topic of its own name, and answers the sends to it with a code that a test sets.
type storingMaster struct {
	*servertest.Master
	code, delay, percentUsed, sends atomic.Int64
}

func startStoringMaster(t *testing.T, name string, nodes ...*servertest.Node) *storingMaster {
	m := &storingMaster{Master: servertest.StartMaster(t, name, nil)}
	m.Answer(func(req *remoting.Frame) remoting.Frame {
		reply := req.Reply(remoting.Success)
		switch {
		case req.Code == getStats:
			reply.Body = fmt.Appendf(nil, `{"table":{"commitLogDiskRatio":"0.%02d"}}`, m.percentUsed.Load())
		case req.Code == sendMessage && req.Fields.Get("b") == name:
			m.sends.Add(1)
			reply.Code = remoting.Code(m.code.Load())
			reply.Remark = "the broker's own words"
			time.Sleep(time.Duration(m.delay.Load()))
		}
		return reply
	})
	for _, node := range nodes {
		node.Dial().Register(m.Broker, 1, "orders", name)
	}
	m.awaitRequests(t, 3)
	return m
}

func (m *storingMaster) awaitRequests(t *testing.T, more int64) {
	want := m.Requests.Load() + more
	servertest.Eventually(t, func() error {
		if m.Requests.Load() < want {
			return errors.New("too few probes")
		}
		return nil
	})
}

// faultsOf returns the fault of each event that begins or revises a suspicion.
func faultsOf(node *servertest.Node) []event.SendFault {
	var faults []event.SendFault
	for _, e := range node.Events(string(event.BrokerSuspected)) {
		faults = append(faults, e.Data.(*event.Suspected).SendFault)
	}
	return faults
}

func TestAMasterWhoseSendsFailLeavesWritesWithItsOwnReason(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		code  remoting.Code
		delay time.Duration
	}{
		"refuses sends (it answers: the broker's own words)": {code: storeRefuses},
		"FLUSH_SLAVE_TIMEOUT":                                {code: slaveTimeout},
		"FLUSH_DISK_TIMEOUT":                                 {code: flushTimeout, delay: 800 * time.Millisecond}, // after the probe's patience
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			node := servertest.Start(t, withFailover(server.FailoverOn))
			nodes := []*servertest.Node{node}
			startStoringMaster(t, "c", node)
			// That most masters fail is no reason to doubt the network, since they answer.
			masters := []*storingMaster{startStoringMaster(t, "a", node), startStoringMaster(t, "b", node)}
			for _, m := range masters {
				m.code.Store(int64(c.code))
				m.delay.Store(int64(c.delay))
			}
			awaitPerms(t, nodes, "a4 b4 c6")
			awaitDoctorSays(t, node, "a/0", want, "It is out of writes")

			node.Restart()
			servertest.Equal(t, permsOf(t, node.Dial()), "a4 b4 c6")
			awaitDoctorSays(t, node, "a/0", want)
			for _, m := range masters {
				m.code.Store(int64(remoting.Success))
				m.delay.Store(0)
			}
			awaitPerms(t, nodes, "a6 b6 c6")
		})
	}
}

func TestAMissingSlaveBeginsNoSuspicionAndEndsNone(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	startStoringMaster(t, "b", node)
	a := startStoringMaster(t, "a", node)
	a.code.Store(int64(noSlave))
	a.awaitRequests(t, 10)
	servertest.Equal(t, faultsOf(node), nil)

	a.code.Store(int64(slaveTimeout))
	awaitAlarms(t, node, "sends_failing a/0")
	a.code.Store(int64(noSlave))
	a.awaitRequests(t, 6)
	servertest.Equal(t, permsOf(t, node.Dial()), "a4 b6")
	a.code.Store(int64(remoting.Success))
	awaitAlarms(t, node)
}

func TestOnlyAWritableTopicOfItsNameGetsRealSends(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverObserve), func(c *server.Config) { c.Failover.Sends = true })
	a := startStoringMaster(t, "a", node)
	b := startStoringMaster(t, "b", node)
	c := node.Dial()
	c.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"))
	readOnly := servertest.Body(2, "orders", "b")
	readOnly.Topics[1].Perm = 4
	c.Must(b.Register(readOnly))

	for _, m := range []*storingMaster{a, b} {
		m.awaitRequests(t, 2)
		sends := m.sends.Load()
		m.awaitRequests(t, 3)
		if sends == 0 || m.sends.Load() != sends {
			t.Errorf("%s had %d sends, and then %d", m.Name, sends, m.sends.Load())
		}
	}
	awaitDoctorSays(t, node, "b/0", "it takes no real sends")
}

func TestAFullDiskIsCriticalWithoutASendAndStaysInTheHistory(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) { c.Failover.SuspectAfter = time.Second })
	a := startStoringMaster(t, "a", node)
	a.percentUsed.Store(96)
	b := startStoringMaster(t, "b", node)
	b.percentUsed.Store(80)
	d := awaitAlarms(t, node, "sends_failing a/0", "disk_filling b/0")
	servertest.Contains(t, d.Findings[0].Text, "its disk is 96% full")
	servertest.Equal(t, permsOf(t, node.Dial()), "a6 b6")
	then := history.Position(strconv.FormatUint(node.Status().Seq, 10))

	node.Restart()
	a.awaitRequests(t, 6)
	servertest.Equal(t, len(node.Events(string(event.BrokerCleared))), 0)
	servertest.Equal(t, diagnose(t, node.History(), then).Findings[0], d.Findings[0])
	servertest.Equal(t, faultsOf(node), []event.SendFault{event.FaultStore})
	servertest.Equal(t, a.sends.Load(), 0)
}

func TestALoanBringsTheFaultOfItsSends(t *testing.T) {
	t.Parallel()
	f := newFailoverFleet(t, 2)
	startStoringMaster(t, "b", f.nodes...)
	a := startStoringMaster(t, "a", f.nodes...)
	a.code.Store(int64(storeRefuses))
	awaitPerms(t, f.nodes, "a4 b6")

	late := f.startNode()
	awaitPerms(t, f.nodes[2:], "a4 b6", "a6 b6")
	awaitDoctorSays(t, late, "a/0", "refuses sends", "the broker's own words")
	a.code.Store(int64(remoting.Success))
	awaitPerms(t, f.nodes, "a6 b6")
}

func TestByDefaultAMasterThatLogsARefusalIsLeftAloneUntilItReconnects(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) { c.Failover.SuspectAfter = time.Second })
	guarded := servertest.StartMaster(t, "guarded", nil)
	guarded.Answer(func(req *remoting.Frame) remoting.Frame {
		reply := req.Reply(remoting.SystemError)
		reply.Remark = "org.apache.rocketmq.acl.common.AclException: No accessKey is configured"
		return reply
	})
	c := node.Dial()
	for connections := range int64(2) {
		c.Register(guarded.Broker, 1, "orders", "refunds")
		awaitDoctorSays(t, node, "guarded/0", "its ACL refuses")
		startStoringMaster(t, fmt.Sprint("open-", connections), node)
		awaitAlarms(t, node)
		servertest.Equal(t, guarded.Requests.Load(), 1+connections)
		c.Must(guarded.Unregister())
		node.AwaitMetric("routelog_masters_unprobed", 0)
	}
}
