package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/remoting"
)

// Shape is the size and the kind of a cluster.
type Shape struct {
	Groups, Topics int
	Mix            Mix
	Slaves         int           // in each group
	Timeout        time.Duration // of each broker's lease; 0: the server's own
	// Network, from 1 to 99, gives the brokers the same addresses in every run. 0: addresses that no other cluster has.
	Network uint32
}

// Cluster is made-up brokers, a connection each, and what a NameServer must say about them.
type Cluster struct {
	addr    string
	shape   Shape
	topics  []topic
	groups  []*group // every group that is in the topics' routes
	brokers []*broker
}

// group is the brokers that share a name.
type group struct {
	name  string
	addrs map[int64]string
	gone  bool   // its brokers have hung up, so it must be in no route
	json  []byte // its member of a route's brokerDatas
}

// clusters gives each cluster loopback addresses of its own.
var clusters atomic.Uint32

// firstPortBlock lets several benchmarks on one machine listen on their brokers' addresses.
var firstPortBlock = rand.Uint32N(1000)

// NewCluster prepares a cluster for the NameServer at addr. Its names start with "bench-" and name,
// apart from TBW102.
func NewCluster(addr, name string, shape Shape) *Cluster {
	c := &Cluster{addr: addr, shape: shape, topics: newTopics(name, shape)}
	c.addGroups(name, newTables(c.topics, shape.Groups))
	return c
}

// Guest prepares one more group that holds c's first topics. It expects c's groups in their routes too.
func (c *Cluster) Guest(name string, topics int) *Cluster {
	guest := &Cluster{
		addr:   c.addr,
		shape:  Shape{Groups: 1, Topics: topics, Timeout: c.shape.Timeout},
		topics: slices.Clone(c.topics[:topics]),
		groups: slices.Clone(c.groups),
	}
	var members []byte
	for i := range guest.topics {
		t := &guest.topics[i]
		own := entry{group: int32(len(c.groups)), queues: queueCounts[i%len(queueCounts)]}
		t.entries = append(slices.Clone(t.entries), own)
		members = appendTopic(members, t.name, t.perm, own.queues)
	}
	guest.addGroups(name, []table{{members}})
	return guest
}

// addGroups makes a group for each table.
func (c *Cluster) addGroups(name string, tables []table) {
	serial := c.shape.Network
	if serial == 0 {
		serial = clusters.Add(1)
	}
	cluster := "bench-" + name
	for i, table := range tables {
		g := &group{name: fmt.Sprintf("%s-%d", cluster, i), addrs: map[int64]string{}}
		host := fmt.Sprintf("127.%d.%d.%d", serial%100+100, i/250, i%250+1)
		for id := range int64(c.shape.Slaves + 1) {
			g.addrs[id] = fmt.Sprintf("%s:%d", host, 10000+int64((firstPortBlock+serial/100)%5000)*10+id)
			c.brokers = append(c.brokers, &broker{
				Broker: remoting.Broker{
					Cluster: cluster,
					Name:    g.name,
					ID:      id,
					Addr:    g.addrs[id],
					Timeout: c.shape.Timeout,
				},
				group:   g,
				table:   table,
				version: remoting.DataVersion{Timestamp: time.Now().UnixMilli()},
			})
		}
		g.json = brokerData(cluster, g)
		c.groups = append(c.groups, g)
	}
}

// Register has the brokers register in turn, and connect first if need be. Connections end with ctx.
func (c *Cluster) Register(ctx context.Context) error { return c.RegisterAtOnce(ctx, 1) }

// RegisterAtOnce is Register with n registrations under way at a time.
func (c *Cluster) RegisterAtOnce(ctx context.Context, n int) error {
	return each(c.brokers, n, func(b *broker) error { return b.join(ctx, c.addr) })
}

// Unregister has every broker say that it is leaving.
func (c *Cluster) Unregister() error {
	return each(c.brokers, 8, func(b *broker) error {
		if err := b.conn.do(newRequest(b.Unregister())); err != nil {
			return fmt.Errorf("unregister %s: %w", b.Name, err)
		}
		return nil
	})
}

// Close drops the brokers' connections.
func (c *Cluster) Close() {
	for _, b := range c.brokers {
		b.disconnect()
		b.peer.disconnect()
	}
}

// Disconnect is Close, but for the connections to a peer.
func (c *Cluster) Disconnect() {
	for _, b := range c.brokers {
		b.disconnect()
	}
}

// AnswerProbes has every broker answer probes on its address, until ctx ends.
func (c *Cluster) AnswerProbes(ctx context.Context) error {
	return c.answerProbes(ctx, func(*broker) {})
}

// answerProbes calls hold before each answer.
func (c *Cluster) answerProbes(ctx context.Context, hold func(*broker)) error {
	for _, b := range c.brokers {
		port, err := net.Listen("tcp", b.Addr)
		if err != nil {
			return err
		}
		subject.AnswerProbes(ctx, port, func(context.Context) { hold(b) })
	}
	return nil
}

// randomMasters returns the masters of n groups, the same in every run.
func (c *Cluster) randomMasters(n int) []*broker {
	masters := slices.DeleteFunc(slices.Clone(c.brokers), func(b *broker) bool { return b.ID != 0 })
	seeded().Shuffle(len(masters), func(i, j int) {
		masters[i], masters[j] = masters[j], masters[i]
	})
	return masters[:n]
}

func each(brokers []*broker, atOnce int, do func(*broker) error) error {
	var g errgroup.Group
	g.SetLimit(atOnce)
	for _, b := range brokers {
		g.Go(func() error { return do(b) })
	}
	return g.Wait()
}
