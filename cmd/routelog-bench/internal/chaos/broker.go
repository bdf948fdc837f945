package chaos

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

const sendMessage remoting.Code = 310

// sendFailure is how a real broker answers a send under a fault, and how long it takes to.
type sendFailure struct {
	code   remoting.Code
	remark string
	after  time.Duration
}

var sendFailures = map[Kind]sendFailure{
	FullDisk:     {code: 14, remark: "service not available now. It may be that the broker's disk is full"},
	StalledFlush: {code: 10, after: 5 * time.Second},
	FrozenSlave:  {code: 12, after: 3 * time.Second},
}

// condition is what a broker or a link is doing: the kind of its fault, or none.
type condition struct{ kind atomic.Pointer[Kind] }

func (c *condition) set(kind Kind) { c.kind.Store(&kind) }

func (c *condition) get() Kind {
	if kind := c.kind.Load(); kind != nil {
		return *kind
	}
	return none
}

// broker is a made-up master that answers probes, and registers with every node.
type broker struct {
	remoting.Broker
	condition
	links [nodeCount]link
	sole  string // the topic that only it has; empty if there is none
	table atomic.Pointer[remoting.Registration]

	hangUp func() // closes its port, and the connections to it
}

// link is a broker's connection to one node.
type link struct {
	condition
	reset atomic.Bool
}

func newBroker(i int) (*broker, error) {
	addr, err := subject.FreeAddr()
	b := &broker{Broker: remoting.Broker{Cluster: "chaos", Name: brokerName(i), Addr: addr}}
	if i < soleCount {
		b.sole = soleTopic(i)
	}
	b.set(Crash)
	b.setTable(none)
	return b, err
}

// setTable gives the broker the topics that it has under one of topicFaults, or under none.
func (b *broker) setTable(fault Kind) {
	names := []string{b.Name, b.Cluster}
	if fault != EmptyStore {
		names = append(names, sharedTopic)
	}
	if b.sole != "" && fault != EmptyStore && fault != Deletion {
		names = append(names, b.sole)
	}
	table := &remoting.Registration{Topics: remoting.Topics(4, names...)}
	table.DataVersion.Timestamp = time.Now().UnixNano()
	if fault == ReadOnly {
		for i := range table.Topics {
			table.Topics[i].Perm = event.PermRead
		}
	}
	b.table.Store(table)
}

// takes reports whether the broker would now acknowledge a send to the topic.
func (b *broker) takes(topic string) bool {
	writable := func(t remoting.TopicConfig) bool { return t.Name == topic && t.Perm&event.PermWrite != 0 }
	return b.get() == none && slices.ContainsFunc(b.table.Load().Topics, writable)
}

// start opens the port of a broker that is down.
func (b *broker) start(ctx context.Context) error {
	port, err := net.Listen("tcp", b.Addr)
	if err != nil {
		return err
	}
	b.set(none)
	b.hangUp = subject.Serve(ctx, port, b.answer)
	return nil
}

func (b *broker) answer(ctx context.Context, req *remoting.Frame) remoting.Frame {
	isRealSend := req.Code == sendMessage && req.Fields.Get("b") == b.Name
	for began := time.Now(); ctx.Err() == nil; time.Sleep(tick) {
		state := b.get()
		failure, fails := sendFailures[state]
		switch {
		case state == Hang:
		case req.Code != sendMessage:
			return req.Reply(remoting.NotSupported)
		case !isRealSend:
			return subject.RefuseBlankTopic(req)
		case !fails && b.takes(b.Name):
			return req.Reply(remoting.Success)
		case !fails:
			return req.Reply(remoting.NoPermission)
		case time.Since(began) >= failure.after:
			reply := req.Reply(failure.code)
			reply.Remark = failure.remark
			return reply
		}
	}
	return remoting.Frame{}
}

// end is a Crash or a Stop.
func (b *broker) end(how Kind) {
	b.set(how)
	b.hangUp()
}

// keepLink does on one link what the broker's and the link's conditions call for, until ctx ends.
func (b *broker) keepLink(ctx context.Context, l *link, nodeAddr string) {
	conn := &connection{addr: nodeAddr}
	defer conn.close()
	var registered time.Time
	var table *remoting.Registration // the last that it sent
	for wait.For(ctx, tick) == nil {
		if l.reset.Swap(false) {
			conn.close()
		}
		switch state := b.get(); {
		case l.get() == LinkDrop, state == Hang && l.get() == none:
		case l.get() == LinkDown, state == Crash:
			conn.close()
			registered = time.Time{}
		case state == Stop:
			if !registered.IsZero() {
				_, _ = conn.call(ctx, b.Unregister()) // a node that misses it must find out by itself
			}
			conn.close()
			registered = time.Time{}
		case time.Since(registered) >= registerEvery, table != b.table.Load():
			registered = time.Now()
			table = b.table.Load()
			_, _ = conn.call(ctx, b.Register(table)) // as a real broker does, it tries again at its next turn
		}
	}
}

// connection dials when it is needed. Like a Java caller, it hangs up on a node that does not answer.
type connection struct {
	addr   string
	client *remoting.Client
}

func (c *connection) call(ctx context.Context, req *remoting.Frame) (reply *remoting.Frame, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if c.client == nil {
		if c.client, err = remoting.Dial(ctx, c.addr, remoting.Options{}); err != nil {
			return nil, err
		}
	}
	if reply, err = c.client.Call(ctx, req); err != nil {
		c.close()
	}
	return reply, err
}

func (c *connection) close() {
	if c.client != nil {
		_ = c.client.Close() // it cannot fail
		c.client = nil
	}
}
