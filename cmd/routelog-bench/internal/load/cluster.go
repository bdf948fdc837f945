package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/remoting"
)

// Shape is the size of a cluster. Every group holds every topic.
type Shape struct {
	Groups, Topics int
	Slaves         int           // in each group
	Timeout        time.Duration // of each broker's lease; 0: the server's own
}

// Cluster is made-up brokers, a connection each, and what a NameServer must say about them.
type Cluster struct {
	addr    string
	topics  *topics
	brokers []*broker
	groups  map[string]map[int64]string
	right   [len(queueCounts)]atomic.Pointer[[]byte] // for each queue count, a body that passed the full check
}

// clusters gives each cluster loopback addresses of its own.
var clusters atomic.Uint32

// NewCluster prepares a cluster for the NameServer at addr. All its names start with "bench-" and name.
func NewCluster(addr, name string, shape Shape) *Cluster {
	return newCluster(addr, name, shape, newTopics(name, shape.Topics))
}

// Guest prepares one more group that holds c's first topics. It expects c's groups in their routes too.
func (c *Cluster) Guest(name string, topics int) *Cluster {
	guest := newCluster(c.addr, name, Shape{Groups: 1}, newTopics(c.topics.prefix, topics))
	maps.Copy(guest.groups, c.groups)
	return guest
}

func newCluster(addr, name string, shape Shape, topics *topics) *Cluster {
	c := &Cluster{addr: addr, topics: topics, groups: map[string]map[int64]string{}}
	serial := clusters.Add(1)
	for g := range shape.Groups {
		group := fmt.Sprintf("bench-%s-%d", name, g)
		c.groups[group] = map[int64]string{}
		for id := range int64(shape.Slaves + 1) {
			host := fmt.Sprintf("127.%d.%d.%d", serial%100+100, g/250, g%250+1)
			b := &broker{table: c.topics.table, version: remoting.DataVersion{Timestamp: time.Now().UnixMilli()}}
			b.Broker = remoting.Broker{
				Cluster: "bench-" + name, Name: group, ID: id, Timeout: shape.Timeout,
				Addr: fmt.Sprintf("%s:%d", host, 10000+int64(serial/100%5000)*10+id),
			}
			c.brokers, c.groups[group][id] = append(c.brokers, b), b.Addr
		}
	}
	return c
}

// Register has the brokers register in turn, and connect first if need be. Connections end with ctx.
func (c *Cluster) Register(ctx context.Context) error { return c.register(ctx, 1) }

// Rush is Register from enough brokers at once to keep a server busy. A hundred large bodies at once
// would not fit a small Java heap.
func (c *Cluster) Rush(ctx context.Context) error { return c.register(ctx, 8) }

func (c *Cluster) register(ctx context.Context, atOnce int) error {
	return c.each(atOnce, func(b *broker) (err error) {
		if b.conn == nil {
			if b.conn, err = dial(ctx, c.addr); err != nil {
				return err
			}
		}
		return b.register()
	})
}

// Unregister has every broker say that it is leaving.
func (c *Cluster) Unregister() error {
	return c.each(8, func(b *broker) error { return b.conn.do(b.Unregister()) })
}

// Close drops the brokers' connections.
func (c *Cluster) Close() {
	for _, b := range c.brokers {
		b.conn.close()
		b.conn = nil
	}
}

func (c *Cluster) each(atOnce int, do func(*broker) error) error {
	var g errgroup.Group
	g.SetLimit(atOnce)
	for _, b := range c.brokers {
		g.Go(func() error { return do(b) })
	}
	return g.Wait()
}

// ErrWrong is a reply to a lookup that is not the whole, right route.
var ErrWrong = errors.New("wrong route")

// ErrNoRoute is the ErrWrong of a topic that has no route at all.
var ErrNoRoute = fmt.Errorf("%w: there is none", ErrWrong)

// check judges the reply about topic i.
func (c *Cluster) check(i int, reply *remoting.Frame) error {
	right := &c.right[i%len(queueCounts)]
	if body := right.Load(); body != nil && reply.Code == remoting.Success && bytes.Equal(*body, reply.Body) {
		return nil
	}
	if err := checkRoute(reply, c.groups, queues(i)); err != nil {
		return fmt.Errorf("look up %s: %w", c.topics.name(i), err)
	}
	right.Store(new(bytes.Clone(reply.Body)))
	return nil
}

func checkRoute(reply *remoting.Frame, groups map[string]map[int64]string, queues int32) error {
	if reply.Code == remoting.NoTopic {
		return ErrNoRoute
	} else if err := reply.Err(); err != nil {
		return err
	}
	route, err := remoting.ParseRoute(reply.Body)
	if err != nil {
		return err
	}
	rightBrokers, rightQueues := map[string]bool{}, map[string]bool{}
	for _, b := range route.BrokerDatas {
		if want, ok := groups[b.Name]; ok && maps.Equal(b.Addrs, want) {
			rightBrokers[b.Name] = true
		}
	}
	for _, q := range route.QueueDatas {
		if rightBrokers[q.BrokerName] && q == (remoting.QueueData{BrokerName: q.BrokerName, Perm: 6, Read: queues, Write: queues}) {
			rightQueues[q.BrokerName] = true
		}
	}
	if n := len(groups); len(rightQueues) != n || len(route.QueueDatas) != n || len(route.BrokerDatas) != n {
		return fmt.Errorf("%w: %d of %d groups are right in %.300s", ErrWrong, len(rightQueues), n, reply.Body)
	}
	return nil
}

// Verify looks up the first n topics, and the newest that each master has added.
func (c *Cluster) Verify(ctx context.Context, n int) error {
	client, err := dial(ctx, c.addr)
	if err != nil {
		return err
	}
	defer client.close()
	for i := range min(n, c.topics.count) {
		reply, err := client.call(lookup(c.topics.name(i)))
		if err == nil {
			err = c.check(i, reply)
		}
		if err != nil {
			return err
		}
	}
	for _, b := range c.brokers {
		if b.added == 0 || b.ID != 0 {
			continue
		}
		reply, err := client.call(lookup(b.newestTopic()))
		if err == nil {
			err = checkRoute(reply, map[string]map[int64]string{b.Name: c.groups[b.Name]}, 8)
		}
		if err != nil {
			return fmt.Errorf("look up %s: %w", b.newestTopic(), err)
		}
	}
	return nil
}

// AwaitGone waits until the cluster's first topic has no route.
func (c *Cluster) AwaitGone(ctx context.Context) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		if err := c.Verify(ctx, 1); errors.Is(err, ErrNoRoute) {
			return nil
		} else if err != nil && !errors.Is(err, ErrWrong) {
			return err
		}
	}
	return fmt.Errorf("%s still has a route %v after its brokers left", c.topics.name(0), patience)
}

func lookup(topic string) *remoting.Frame {
	return remoting.NewRequest(remoting.GetRoute, "topic", topic)
}
