package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// Answer makes one lookup on an empty server, and checks that it finds nothing.
func Answer(ctx context.Context, addr string) error {
	err := NewCluster(addr, "absent", Shape{Groups: 1, Topics: 1}).Verify(ctx, 1)
	if errors.Is(err, ErrNoRoute) {
		return nil
	}
	return errors.Join(errors.New("a topic that nobody registered was not answered with code 17"), err)
}

// Visit plays the whole life of a group whose names and addresses are new: it registers, gains a
// topic, is drained and restored, and loses a topic. Then, by its number, it unregisters, drops its
// connections or falls silent. A server that keeps anything of it leaks.
func Visit(ctx context.Context, addr string, number int) error {
	const topics = 50
	shape := Shape{Groups: 1, Slaves: 1, Topics: topics, Timeout: 10 * time.Second}
	c := NewCluster(addr, fmt.Sprint("visit", number), shape)
	defer c.Close()
	if err := c.Register(ctx); err != nil {
		return err
	}
	if err := c.Reregister(len(c.brokers), true); err != nil {
		return err
	}
	admin, err := dial(ctx, addr)
	if err != nil {
		return err
	}
	defer admin.close()
	for _, req := range []*remoting.Frame{
		remoting.NewRequest(remoting.WipeWritePerm, "brokerName", c.brokers[0].Name),
		remoting.NewRequest(remoting.AddWritePerm, "brokerName", c.brokers[0].Name),
		remoting.NewRequest(remoting.DeleteTopic, "topic", c.topics[topics-1].name),
	} {
		if err := admin.do(newRequest(req)); err != nil {
			return fmt.Errorf("request %d: %w", req.Code, err)
		}
	}
	if err := c.Verify(ctx, topics-1); err != nil {
		return err
	}
	switch number % 3 {
	case 0:
		err = c.Unregister()
	case 1:
		c.Close()
	}
	return errors.Join(err, c.AwaitGone(ctx))
}
