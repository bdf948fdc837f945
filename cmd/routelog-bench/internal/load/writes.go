package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// Reregister sends n registrations, one at a time and from the brokers in turn. With newTopic each
// has a topic more than that broker's last, and a new dataVersion.
func (c *Cluster) Reregister(n int, newTopic bool) error {
	for i := range n {
		b := c.brokers[i%len(c.brokers)]
		if newTopic {
			b.addTopic()
		}
		if err := b.register(b.registration()); err != nil {
			return err
		}
	}
	return nil
}

// KeepRegistering has each broker register every 30 s, as a real one does, until ctx ends.
func (c *Cluster) KeepRegistering(ctx context.Context) error {
	const period = 30 * time.Second
	began := time.Now()
	for i := 0; ; i++ {
		due := began.Add(period / time.Duration(len(c.brokers)) * time.Duration(i))
		if wait.For(ctx, time.Until(due)) != nil {
			return nil
		}
		b := c.brokers[i%len(c.brokers)]
		if err := b.register(b.registration()); err != nil {
			return err
		}
	}
}

// Grow has each broker register with one new topic every period, for d. The brokers are spread evenly
// over the period.
func (c *Cluster) Grow(ctx context.Context, period, d time.Duration) error {
	began := time.Now()
	g, ctx := errgroup.WithContext(ctx)
	for i, b := range c.brokers {
		g.Go(func() error {
			first := period * time.Duration(i) / time.Duration(len(c.brokers))
			for at := first; at < d && ctx.Err() == nil; at += period {
				sleepUntil(began.Add(at))
				b.addTopic()
				if err := b.register(b.registration()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

// NewTopics sends n whole registrations from random masters, evenly spaced, each with one new topic.
// It returns how long after its due time each was answered. A registration that is refused is left out.
func (c *Cluster) NewTopics(n, perSecond int) ([]time.Duration, error) {
	type turn struct {
		due   time.Duration
		topic string
		req   request
	}
	turns := map[*broker][]turn{}
	masters := c.randomMasters(len(c.groups))
	for i := range n {
		b := masters[i%len(masters)]
		topic := b.addTopic()
		due := time.Duration(i) * time.Second / time.Duration(perSecond)
		turns[b] = append(turns[b], turn{due: due, topic: topic, req: b.registration()})
	}

	var mu sync.Mutex // guards took
	var took []time.Duration
	began := time.Now()
	err := each(masters, len(masters), func(b *broker) error {
		for _, t := range turns[b] {
			sleepUntil(began.Add(t.due))
			if err := b.send(t.req); err != nil {
				return fmt.Errorf("register %s: %w", b.Name, err)
			}
			reply, err := b.conn.read()
			late := time.Since(began) - t.due
			if err := errors.Join(err, b.peer.awaitSuccess()); err != nil {
				return fmt.Errorf("register %s: %w", b.Name, err)
			}
			if reply.Code != remoting.Success {
				b.added = slices.DeleteFunc(b.added, func(name string) bool { return name == t.topic })
				continue
			}
			mu.Lock()
			took = append(took, late)
			mu.Unlock()
		}
		return nil
	})
	return took, err
}

// Heartbeats sends n heartbeats from all brokers at once. Each waits for one answer before it sends the next.
// A peer gets none.
func (c *Cluster) Heartbeats(n int64) error {
	return c.flood(n, func(b *broker) func() error {
		req := newRequest(b.Heartbeat())
		return func() error { return b.conn.do(req) }
	})
}

// OneWayHeartbeats sends n heartbeats that have no reply, evenly spaced, from the brokers in turn.
func (c *Cluster) OneWayHeartbeats(n int64, perSecond int) error {
	began := time.Now()
	for i := range n {
		b := c.brokers[int(i)%len(c.brokers)]
		sleepUntil(began.Add(time.Duration(i) * time.Second / time.Duration(perSecond)))
		if err := b.send(b.oneWayHeartbeat()); err != nil {
			return fmt.Errorf("%s: %w", b.Name, err)
		}
	}
	return nil
}

func sleepUntil(t time.Time) { time.Sleep(time.Until(t)) }

// Repeat is Heartbeats with unchanged registrations.
func (c *Cluster) Repeat(n int64) error {
	return c.flood(n, func(b *broker) func() error {
		return func() error { return b.register(b.registration()) }
	})
}

func (c *Cluster) flood(n int64, prepare func(*broker) func() error) error {
	var started atomic.Int64
	return each(c.brokers, len(c.brokers), func(b *broker) error {
		send := prepare(b)
		for started.Add(1) <= n {
			if err := send(); err != nil {
				return fmt.Errorf("%s: %w", b.Name, err)
			}
		}
		return nil
	})
}
