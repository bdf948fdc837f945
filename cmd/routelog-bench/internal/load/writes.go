package load

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Reregister sends n registrations, one at a time and from the brokers in turn. With newTopic each
// has a topic more than that broker's last, and a new dataVersion.
func (c *Cluster) Reregister(n int, newTopic bool) error {
	for i := range n {
		b := c.brokers[i%len(c.brokers)]
		if newTopic {
			b.addTopic()
		}
		if err := b.register(); err != nil {
			return err
		}
	}
	return nil
}

// Grow has each broker register with one new topic every period, for d. The brokers are spread evenly
// over the period.
func (c *Cluster) Grow(ctx context.Context, period, d time.Duration) error {
	began := time.Now()
	g, ctx := errgroup.WithContext(ctx)
	for i, b := range c.brokers {
		g.Go(func() error {
			for at := period * time.Duration(i) / time.Duration(len(c.brokers)); at < d && ctx.Err() == nil; at += period {
				time.Sleep(at - time.Since(began))
				b.addTopic()
				if err := b.register(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

// Heartbeats sends n heartbeats from all brokers at once. Each waits for one answer before it sends the next.
func (c *Cluster) Heartbeats(n int64) error {
	return c.flood(n, func(b *broker) func() error {
		req := encode(b.Heartbeat())
		return func() error {
			if err := b.conn.send(req); err != nil {
				return err
			}
			reply, err := b.conn.read()
			if err != nil {
				return err
			}
			return reply.Err()
		}
	})
}

// Repeat is Heartbeats with unchanged registrations.
func (c *Cluster) Repeat(n int64) error {
	return c.flood(n, func(b *broker) func() error { return b.register })
}

func (c *Cluster) flood(n int64, prepare func(*broker) func() error) error {
	var started atomic.Int64
	return c.each(len(c.brokers), func(b *broker) error {
		for request := prepare(b); started.Add(1) <= n; {
			if err := request(); err != nil {
				return fmt.Errorf("%s: %w", b.Name, err)
			}
		}
		return nil
	})
}
