package load

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/remoting"
)

// Tally counts the replies to lookups, all of which were right.
type Tally struct {
	Replies int64
	Bytes   int64 // of their bodies
	Entries int64 // the groups in each route, added up
}

// Lookups asks for the topics in a random order, as fast as the server answers, from conns
// connections, depth requests a write.
func (c *Cluster) Lookups(ctx context.Context, conns, depth int, d time.Duration) (Tally, error) {
	topics := make([]topic, c.shape.Topics)
	for i, j := range seeded().Perm(len(topics)) {
		topics[i] = c.topics[j]
	}
	return c.lookups(ctx, topics, conns, depth, d)
}

// TemplateLookups asks a sparse cluster for TBW102, from conns connections, one request at a time.
func (c *Cluster) TemplateLookups(ctx context.Context, conns int, d time.Duration) (Tally, error) {
	return c.lookups(ctx, c.topics[c.shape.Topics:], conns, 1, d)
}

func (c *Cluster) lookups(ctx context.Context, topics []topic, conns, depth int, d time.Duration) (Tally, error) {
	requests := make([][]byte, len(topics))
	for i, t := range topics {
		requests[i] = lookup(t.name, i)
	}
	clients := make([]*pipeline, conns)
	deadline := time.Now().Add(d)
	g, ctx := errgroup.WithContext(ctx)
	for i := range clients {
		client := &pipeline{
			checker:  c.newChecker(),
			topics:   topics,
			requests: requests,
			waiting:  make([]bool, len(topics)),
			next:     i * len(topics) / conns,
		}
		clients[i] = client
		g.Go(func() error { return client.run(ctx, c.addr, min(depth, len(topics)), deadline) })
	}
	err := g.Wait()
	var total Tally
	for _, client := range clients {
		total.Replies += client.tally.Replies
		total.Bytes += client.tally.Bytes
		total.Entries += client.tally.Entries
	}
	return total, err
}

// pipeline is one client that asks for topics in turn. A request's opaque is an index of topics.
type pipeline struct {
	checker  *checker
	topics   []topic
	requests [][]byte // for each topic
	waiting  []bool   // for each topic
	next     int
	tally    Tally
}

// run sends one batch at least.
func (p *pipeline) run(ctx context.Context, addr string, depth int, deadline time.Time) error {
	client, err := dial(ctx, addr)
	if err != nil {
		return err
	}
	defer client.close()
	var batch []byte
	for {
		batch = batch[:0]
		for range depth {
			batch = append(batch, p.requests[p.next]...)
			p.waiting[p.next] = true
			p.next = (p.next + 1) % len(p.topics)
		}
		if err := p.exchange(client, batch, depth); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return nil
		}
	}
}

// exchange sends n requests in one write, and checks their replies.
func (p *pipeline) exchange(client *conn, batch []byte, n int) error {
	if err := client.send(batch); err != nil {
		return err
	}
	for range n {
		if err := p.receive(client); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) receive(client *conn) error {
	reply, err := client.read()
	if err != nil {
		return err
	}
	i := int(reply.Opaque)
	if i < 0 || i >= len(p.waiting) || !p.waiting[i] {
		return fmt.Errorf("a reply has opaque %d, which nothing waits for", i)
	}
	p.waiting[i] = false
	p.tally.Replies++
	p.tally.Bytes += int64(len(reply.Body))
	p.tally.Entries += int64(len(p.topics[i].entries))
	return p.checker.check(p.topics[i], reply)
}

func lookup(topic string, opaque int) []byte {
	req := remoting.NewRequest(remoting.GetRoute, "topic", topic)
	req.Opaque = int32(opaque)
	return encode(req)
}

// Latencies sends perSecond lookups for d, and returns how long each took. It sends on time whether
// or not replies have come, so a stall counts once for every lookup that it holds up.
func (c *Cluster) Latencies(ctx context.Context, perSecond int, d time.Duration) ([]time.Duration, error) {
	g, ctx := errgroup.WithContext(ctx)
	client, err := dial(ctx, c.addr)
	if err != nil {
		return nil, err
	}
	defer client.close()
	began := time.Now()
	sent := make([]atomic.Int64, max(1, int(d.Seconds()*float64(perSecond)))) // since began; 0: not waited for
	g.Go(func() error {
		for i := range sent {
			frame := lookup(c.topics[i%c.shape.Topics].name, i)
			sleepUntil(began.Add(time.Duration(i) * time.Second / time.Duration(perSecond)))
			sent[i].Store(max(1, int64(time.Since(began))))
			if err := client.send(frame); err != nil {
				return err
			}
		}
		return nil
	})
	var took []time.Duration
	checker := c.newChecker()
	g.Go(func() error {
		for range sent {
			reply, err := client.read()
			if err != nil {
				return err
			}
			now := time.Since(began)
			i := int(reply.Opaque)
			if i < 0 || i >= len(sent) || sent[i].Load() == 0 {
				return fmt.Errorf("a reply has opaque %d, which nothing waits for", i)
			}
			took = append(took, now-time.Duration(sent[i].Swap(0)))
			if err := checker.check(c.topics[i%c.shape.Topics], reply); err != nil {
				return err
			}
		}
		return nil
	})
	err = g.Wait()
	return took, err
}
