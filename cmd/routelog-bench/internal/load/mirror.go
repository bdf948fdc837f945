package load

import (
	"context"
	"errors"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// Mirror returns the cluster as it is now, for another NameServer. Its brokers have yet to connect there.
func (c *Cluster) Mirror(addr string) *Cluster {
	mirror := &Cluster{addr: addr, shape: c.shape, topics: c.topics, groups: c.groups}
	for _, b := range c.brokers {
		twin := *b
		twin.conn = nil
		twin.peer = peerLink{}
		mirror.brokers = append(mirror.brokers, &twin)
	}
	return mirror
}

// AddPeer has the brokers register with a second NameServer too. Only the first is checked and timed.
func (c *Cluster) AddPeer(addr string) {
	for _, b := range c.brokers {
		b.peer.addr = addr
	}
}

// GainTopic has the first broker register again, with one more topic.
func (c *Cluster) GainTopic() error {
	b := c.brokers[0]
	b.addTopic()
	return b.register(b.registration())
}

// AwaitRight waits until Verify finds the first n topics right.
func (c *Cluster) AwaitRight(ctx context.Context, n int) error {
	var wrong error
	err := subject.Await(ctx, "the right routes", 20*time.Millisecond, func() (bool, error) {
		wrong = c.Verify(ctx, n)
		return !errors.Is(wrong, ErrWrong), nil
	})
	return errors.Join(err, wrong)
}
