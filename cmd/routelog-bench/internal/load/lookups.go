package load

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// requests encodes a lookup of each topic. A request's opaque is its topic's number.
func (c *Cluster) requests() [][]byte {
	requests := make([][]byte, c.topics.count)
	for i := range requests {
		req := lookup(c.topics.name(i))
		req.Opaque = int32(i)
		requests[i] = encode(req)
	}
	return requests
}

// Lookups asks as fast as the server answers, from conns connections, depth requests a write.
// It returns the number of replies, all of which were right.
func (c *Cluster) Lookups(ctx context.Context, conns, depth int, d time.Duration) (int64, error) {
	requests := c.requests()
	depth = min(depth, len(requests))
	var total atomic.Int64
	deadline := time.Now().Add(d)
	g, ctx := errgroup.WithContext(ctx)
	for worker := range conns {
		g.Go(func() error {
			client, err := dial(ctx, c.addr)
			if err != nil {
				return err
			}
			defer client.close()
			var batch []byte
			waiting := make([]bool, len(requests))
			next := worker * len(requests) / conns
			for more := true; more; more = time.Now().Before(deadline) {
				batch = batch[:0]
				for range depth {
					batch, waiting[next] = append(batch, requests[next]...), true
					next = (next + 1) % len(requests)
				}
				if err := client.send(batch); err != nil {
					return err
				}
				for range depth {
					reply, err := client.read()
					if err != nil {
						return err
					}
					i := int(reply.Opaque)
					if i < 0 || i >= len(waiting) || !waiting[i] {
						return fmt.Errorf("a reply has opaque %d, which nothing waits for", i)
					}
					waiting[i] = false
					if err := c.check(i, reply); err != nil {
						return err
					}
				}
				total.Add(int64(depth))
			}
			return nil
		})
	}
	err := g.Wait()
	return total.Load(), err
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
			req := lookup(c.topics.name(i % c.topics.count))
			req.Opaque = int32(i)
			frame := encode(req)
			time.Sleep(time.Duration(i)*time.Second/time.Duration(perSecond) - time.Since(began))
			sent[i].Store(max(1, int64(time.Since(began))))
			if err := client.send(frame); err != nil {
				return err
			}
		}
		return nil
	})
	var took []time.Duration
	g.Go(func() error {
		for range sent {
			reply, err := client.read()
			if err != nil {
				return err
			}
			now, i := time.Since(began), int(reply.Opaque)
			if i < 0 || i >= len(sent) || sent[i].Load() == 0 {
				return fmt.Errorf("a reply has opaque %d, which nothing waits for", i)
			}
			took = append(took, now-time.Duration(sent[i].Swap(0)))
			if err := c.check(i%c.topics.count, reply); err != nil {
				return err
			}
		}
		return nil
	})
	err = g.Wait()
	return took, err
}
