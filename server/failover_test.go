package server_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func withFailover(mode server.FailoverMode) func(*server.Config) {
	return func(c *server.Config) {
		c.Failover = server.FailoverConfig{Mode: mode, SuspectAfter: time.Second, Exempt: []string{" pay-*，other\n"}}
	}
}

// threeMasters registers masters that have the same topics, and returns once a node with failover knows that they answer.
func threeMasters(t *testing.T, node *servertest.Node) (c *servertest.Conn, first *servertest.Master) {
	c = node.Dial()
	body := servertest.Body(1, "orders", "pay-eu", "fifo")
	body.Topics[2].Ordered = true
	for _, name := range []string{"c", "b", "a"} {
		first = servertest.StartMaster(t, name, nil)
		first.Zone = "zone-" + name
		c.Must(first.Register(body))
	}
	if node.Config.Failover.Mode != server.FailoverOff {
		servertest.Eventually(t, func() error {
			if first.Requests.Load() < 2 {
				return errors.New("the master has not been probed twice")
			}
			return nil
		})
	}
	return c, first
}

func permOfA(t *testing.T, c *servertest.Conn, fields ...string) int32 {
	route, err := remoting.ParseRoute(c.Must(remoting.NewRequest(remoting.GetRoute, fields...)).Body)
	servertest.Check(t, err)
	for _, q := range route.QueueDatas {
		if q.BrokerName == "a" {
			return q.Perm
		}
	}
	return -1
}

func awaitPermOfA(t *testing.T, c *servertest.Conn, want int32) {
	t.Helper()
	servertest.Eventually(t, func() error {
		if got := permOfA(t, c, "topic", "orders"); got != want {
			return fmt.Errorf("a has perm %d, want %d", got, want)
		}
		return nil
	})
}

func TestAHungMasterLeavesWritesAndComesBack(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	c, a := threeMasters(t, node)
	a.Freeze()
	awaitPermOfA(t, c, 4)
	servertest.Equal(t, permOfA(t, c, "topic", "fifo"), 6)
	servertest.Equal(t, permOfA(t, c, "topic", "pay-eu"), 6)
	// In its zone it is the last writable broker.
	servertest.Equal(t, permOfA(t, c, "topic", "orders", "__ZONE_MODE", "true", "__ZONE_NAME", "zone-a"), 6)

	node.Restart()
	c = node.Dial()
	servertest.Equal(t, permOfA(t, c, "topic", "orders"), 4)
	a.Thaw()
	awaitPermOfA(t, c, 6)
}

func TestTurningFailoverDownGivesWritesBackBeforeTheFirstLookup(t *testing.T) {
	t.Parallel()
	for _, mode := range []server.FailoverMode{server.FailoverOff, server.FailoverObserve} {
		node := servertest.Start(t, withFailover(server.FailoverOn))
		c, a := threeMasters(t, node)
		a.Freeze()
		awaitPermOfA(t, c, 4)
		node.Config.Failover.Mode = mode
		node.Restart()
		servertest.Equal(t, permOfA(t, node.Dial(), "topic", "orders"), 6)
		a.Thaw()
	}
}

func TestObservingChangesNoRoute(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverObserve))
	c, a := threeMasters(t, node)
	before := c.Lookup("orders")
	a.Answer(func(req *remoting.Frame) remoting.Frame { return req.Reply(remoting.Busy) })
	servertest.Eventually(t, func() error {
		for _, e := range node.Events(string(event.BrokerSuspected)) {
			d := e.Data.(*event.Suspected)
			if d.Broker.Name == "a" && d.Restraint == event.RestraintObserve && d.Withheld == 1 && d.Ordered == 2 {
				return nil
			}
		}
		return errors.New("no event says what would have been done")
	})
	servertest.Equal(t, c.Lookup("orders"), before)
}

func TestAProbesAnswerRenewsNoLease(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOn))
	a := servertest.StartMaster(t, "a", nil)
	a.Timeout = time.Second
	node.Dial().Register(a.Broker, 1, "orders", "refunds")
	node.Dial().AwaitRoute("orders", "")
	servertest.Equal(t, len(node.Events(string(event.BrokerExpired))), 1)
}

func TestWithoutFailoverNobodyIsDialled(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withFailover(server.FailoverOff))
	_, a := threeMasters(t, node)
	// A node that probes shows when the other would have dialled.
	threeMasters(t, servertest.Start(t, withFailover(server.FailoverOn)))
	servertest.Equal(t, a.Connections.Load(), 0)
}

func TestBadFailoverSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for want, failover := range map[string]server.FailoverConfig{
		"off, observe or on":  {Mode: "true"},
		"--suspect-after":     {SuspectAfter: time.Millisecond},
		`"orders-[" is not`:   {Exempt: []string{"orders-["}},
		`"orders.*" is not`:   {Exempt: []string{"orders.*"}},
		"the limit is 100":    {Exempt: []string{strings.Repeat("t,", 101)}},
		"--probe-networks":    {Networks: []string{"127.0.0.0/33"}},
		"--probe-sends needs": {Mode: server.FailoverOff, Sends: true},
		"go together":         {Client: remoting.Options{AccessKey: "probe"}},
	} {
		_, err := server.Start(t.Context(), server.Config{Listen: servertest.AnyPort(), DataDir: t.TempDir(), Failover: failover})
		if !errors.Is(err, server.ErrConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", failover, err, want)
		}
	}
}
