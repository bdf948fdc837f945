package chaos

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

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

	hangUp func() // closes its port, and the connections to it
}

// link is a broker's connection to one node.
type link struct {
	condition
	reset atomic.Bool
}

func newBroker(name string) (*broker, error) {
	addr, err := subject.FreeAddr()
	b := &broker{Broker: remoting.Broker{Cluster: "chaos", Name: name, Addr: addr}}
	b.set(Crash)
	return b, err
}

// start lets a broker that is down or hung work again.
func (b *broker) start(ctx context.Context) error {
	if b.get() == Hang {
		b.set(none)
		return nil
	}
	port, err := net.Listen("tcp", b.Addr)
	if err != nil {
		return err
	}
	b.set(none)
	b.hangUp = subject.AnswerProbes(ctx, port, func(ctx context.Context) {
		for b.get() == Hang && ctx.Err() == nil {
			time.Sleep(tick)
		}
	})
	return nil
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
		case time.Since(registered) >= registerEvery:
			registered = time.Now()
			table := &remoting.Registration{Topics: remoting.Topics(4, sharedTopic, b.Name)}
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
