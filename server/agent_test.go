package server_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// awaitChange sends the Java agent's request. The channel gets the sorted lines of the notice, or the error.
func awaitChange(t *testing.T, c *servertest.Conn, body string) <-chan string {
	req := remoting.NewRequest(remoting.AwaitChange)
	req.Body = []byte(body)
	ctx := servertest.Context(t)
	notice := make(chan string, 1)
	go func() {
		reply, err := c.Do(ctx, req)
		if err != nil {
			notice <- "error: " + err.Error()
			return
		}
		notice <- strings.Join(slices.Sorted(strings.Lines(string(reply.Body))), "")
	}()
	return notice
}

// topicsIn drops the line that a node adds whenever it is not sure.
func topicsIn(notice string) string { return strings.TrimPrefix(notice, "gained\n") }

// startWithTwoBrokers returns the connection of broker a. It has orders, refunds and audit, and b has the first two.
func startWithTwoBrokers(t *testing.T, edits ...func(*server.Config)) (*servertest.Node, *servertest.Conn) {
	node := servertest.Start(t, edits...)
	a := node.Dial()
	a.Register(servertest.Broker("a", 0, 1), 1, "orders", "refunds", "audit")
	node.Dial().Register(servertest.Broker("b", 0, 2), 1, "orders", "refunds")
	return node, a
}

func TestAnAgentIsToldOfItsOwnTopicsOnly(t *testing.T) {
	t.Parallel()
	node, a := startWithTwoBrokers(t, withOutside)
	inside := application(t, node, "shop", 513, "orders", "audit")
	old := application(t, node, "billing", 317, "refunds")
	outside := servertest.Dial(t, node.OutsideAddr, remoting.Options{})
	outside.Lookup("orders")
	insideNotice := awaitChange(t, inside, "")
	oldNotice := awaitChange(t, old, "")
	outsideNotice := awaitChange(t, outside, "")

	_ = a.Close()
	servertest.Equal(t, topicsIn(<-insideNotice), "topic orders\n") // for audit it would only be told to keep what it has
	servertest.Equal(t, topicsIn(<-oldNotice), "topic refunds\n")
	servertest.Equal(t, topicsIn(<-outsideNotice), "topic orders\n")
}

func TestAChangeBetweenTwoRequestsIsNotLost(t *testing.T) {
	t.Parallel()
	node, a := startWithTwoBrokers(t)
	app := application(t, node, "shop", 513, "orders", "later")
	a.Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"))
	servertest.Equal(t, topicsIn(<-awaitChange(t, app, "")), "topic orders\n")

	app.Lookup("orders")
	node.Dial().Register(servertest.Broker("c", 0, 3), 1, "later", "other")
	servertest.Equal(t, <-awaitChange(t, app, "resumed"), "gained\ntopic later\n")
}

func TestANoticeThatCameTooLateIsMadeUpFor(t *testing.T) {
	t.Parallel()
	node, _ := startWithTwoBrokers(t)
	node.Restart() // a node that has started without brokers would first wait for them
	app := application(t, node, "shop", 513, "orders")
	givenUp := awaitChange(t, app, "")
	node.Dial().Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"))
	servertest.Equal(t, topicsIn(<-givenUp), "topic orders\n")
	servertest.Equal(t, <-awaitChange(t, app, "failed"), "all\ngained\n")
}

func TestAStopHangsUpOnAgentsAndTheyResume(t *testing.T) {
	t.Parallel()
	node, _ := startWithTwoBrokers(t)
	waiting := awaitChange(t, application(t, node, "shop", 513, "orders"), "")
	node.AwaitMetric(`routelog_requests_total{code="29105",reply="0"}`, 1)
	node.Restart()
	servertest.Contains(t, <-waiting, "error")
	if log := node.Log.String(); strings.Contains(log, "did not end in time") {
		t.Errorf("the waiting request held up the stop:\n%s", log)
	}

	app := application(t, node, "shop", 513)
	servertest.Equal(t, <-awaitChange(t, app, "resumed"), "all\ngained\n")
	app.Lookup("orders")
	node.Dial().Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "a"))
	servertest.Equal(t, topicsIn(<-awaitChange(t, app, "resumed")), "topic orders\n")
}

func TestOnlyOneRequestWaitsOnAConnection(t *testing.T) {
	t.Parallel()
	node, a := startWithTwoBrokers(t)
	app := application(t, node, "shop", 513, "orders")
	first := awaitChange(t, app, "")
	node.AwaitMetric(`routelog_requests_total{code="29105",reply="0"}`, 1)
	second := awaitChange(t, app, "resumed")
	servertest.Equal(t, <-first, "")
	_ = a.Close()
	servertest.Equal(t, topicsIn(<-second), "topic orders\n")
}

func TestAWaitingRequestIsAnsweredBeforeItsConnectionIsIdle(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) { c.IdleTimeout = 6 * time.Second })
	servertest.Equal(t, <-awaitChange(t, application(t, node, "shop", 513, "orders"), ""), "")
}

func TestWhoMayNotWait(t *testing.T) {
	t.Parallel()
	await := remoting.NewRequest(remoting.AwaitChange)
	off := servertest.Start(t, func(c *server.Config) { c.Clients.Off = true })
	servertest.WantReply(t, off.Dial().Ask(await), remoting.NotSupported, "no record of clients")

	tool := servertest.Start(t).Dial()
	tool.Must(remoting.NewRequest(remoting.GetAllTopics))
	servertest.WantReply(t, tool.Ask(await), remoting.NotSupported, "tool")

	closed := servertest.Start(t, func(c *server.Config) { c.Access.Clients = []string{"127.9.9.9"} })
	servertest.WantReply(t, closed.Dial().Ask(await), remoting.NoPermission, "--allow-clients")
}

// follower is a made-up application that has the agent, and never polls.
type follower struct {
	conn *servertest.Conn

	mu     sync.Mutex // guards routes
	routes map[string]string
}

func (f *follower) lookUp(t *testing.T, topic string) {
	reply, err := f.conn.Call(t.Context(), remoting.NewRequest(remoting.GetRoute, "topic", topic))
	if err == nil && reply.Code == remoting.Success {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.routes[topic] = string(reply.Body)
	}
}

func (f *follower) follow(t *testing.T) {
	for {
		reply, err := f.conn.Do(t.Context(), remoting.NewRequest(remoting.AwaitChange))
		if err != nil {
			return
		}
		for line := range strings.Lines(string(reply.Body)) {
			if topic, named := strings.CutPrefix(line, "topic "); named {
				f.lookUp(t, strings.TrimSpace(topic))
			}
		}
	}
}

// Lookups, notices and changes race here. There are more agents than may work on a notice at once.
func TestAgentsEndUpWithThePresentRoutes(t *testing.T) {
	t.Parallel()
	node, admin := startWithTwoBrokers(t)
	topics := []string{"orders", "refunds", "audit"}
	followers := make([]*follower, 600)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for i := range followers {
		f := &follower{conn: node.Dial(), routes: map[string]string{}}
		followers[i] = f
		running.Go(func() {
			f.lookUp(t, topics[i%len(topics)])
			f.follow(t)
		})
	}

	r := rand.New(rand.NewPCG(1, 0))
	slave := servertest.Broker("a", 1, 9)
	for range 60 {
		group := []string{"a", "b"}[r.IntN(2)]
		admin.Must([]*remoting.Frame{
			remoting.NewRequest(remoting.WipeWritePerm, "brokerName", group),
			remoting.NewRequest(remoting.AddWritePerm, "brokerName", group),
			slave.Register(servertest.Body(1, topics...)),
			slave.Unregister(),
		}[r.IntN(4)])
	}

	for i, f := range followers {
		topic := topics[i%len(topics)]
		want := admin.Lookup(topic)
		servertest.Eventually(t, func() error {
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.routes[topic] != want {
				return fmt.Errorf("agent %d holds %s, want %s", i, f.routes[topic], want)
			}
			return nil
		})
	}
}
