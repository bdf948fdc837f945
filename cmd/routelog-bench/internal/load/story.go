package load

import (
	"fmt"

	"github.com/routelog/routelog/server/remoting"
)

// RackOf returns the rack that has only one group. The numbers begin again after the last group.
func (c *Cluster) RackOf(group int) Rack {
	return Rack{cluster: c, brokers: []*broker{c.brokers[group%len(c.brokers)]}}
}

// Topic returns the name of one of the cluster's topics.
func (c *Cluster) Topic(i int) string { return c.topics[i].name }

// Share returns one of n equal parts of the clients. The numbers begin again after the last part.
func (a *Applications) Share(part, n int) *Applications {
	from := len(a.conns) * (part % n) / n
	to := len(a.conns) * (part%n + 1) / n
	return &Applications{conns: a.conns[from:to], topics: a.topics[from:to]}
}

// Miss has each client ask for a topic that has no route.
func (a *Applications) Miss(topic string) error {
	for _, client := range a.conns {
		reply, err := client.call(request{lookup(topic, 0)})
		if err != nil {
			return err
		}
		if reply.Code != remoting.NoTopic {
			return fmt.Errorf("%w: %s has no broker, and was answered with code %d", ErrWrong, topic, reply.Code)
		}
	}
	return nil
}
