package load

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// Mirror returns the cluster as it is now, for another NameServer. Its brokers have yet to connect there.
func (c *Cluster) Mirror(addr string) *Cluster {
	mirror := &Cluster{addr: addr, shape: c.shape, topics: c.topics, groups: c.groups}
	for _, b := range c.brokers {
		twin := *b
		twin.conn = nil
		mirror.brokers = append(mirror.brokers, &twin)
	}
	return mirror
}

// GainTopic has the first broker register again, with one more topic.
func (c *Cluster) GainTopic() error {
	b := c.brokers[0]
	b.addTopic()
	return b.register(b.registration())
}

// AwaitRight waits until Verify finds the first n topics right.
func (c *Cluster) AwaitRight(ctx context.Context, n int) error {
	deadline := time.Now().Add(patience)
	for {
		err := c.Verify(ctx, n)
		if !errors.Is(err, ErrWrong) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// RegisterWithAll takes a cluster and its mirrors. Each broker registers with all their NameServers at once,
// as a real one does.
func RegisterWithAll(ctx context.Context, nodes []*Cluster) error {
	for i := range nodes[0].brokers {
		var all errgroup.Group
		for _, node := range nodes {
			b := node.brokers[i]
			all.Go(func() error {
				if err := b.connect(ctx, node.addr); err != nil {
					return err
				}
				return b.register(b.registration())
			})
		}
		if err := all.Wait(); err != nil {
			return err
		}
	}
	return nil
}
