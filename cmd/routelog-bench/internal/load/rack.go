package load

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

// Rack is groups that fail together. Their cluster has no slaves, and keeps a group for every topic.
type Rack struct {
	cluster *Cluster
	brokers []*broker
}

// Rack picks n random groups.
func (c *Cluster) Rack(n int) Rack {
	return Rack{cluster: c, brokers: c.randomMasters(n)}
}

// groupsLeft returns, for each topic, how many groups its route has without the rack.
func (r Rack) groupsLeft() []int {
	inRack := map[*group]bool{}
	for _, b := range r.brokers {
		inRack[b.group] = true
	}
	left := make([]int, len(r.cluster.topics))
	for i, t := range r.cluster.topics {
		for _, e := range t.entries {
			if !inRack[r.cluster.groups[e.group]] {
				left[i]++
			}
		}
	}
	return left
}

// Drop closes the rack's connections at once. It returns the time until routes show that. A peer shares the
// cores, so its connections are closed only then.
func (r Rack) Drop(ctx context.Context) (time.Duration, error) {
	// Several topics are watched, because a server need not change all routes at one moment.
	const watched = 8
	client, err := dial(ctx, r.cluster.addr)
	if err != nil {
		return 0, err
	}
	defer client.close()
	k := r.cluster.newChecker()
	topics := r.cluster.topics

	began := time.Now()
	for _, b := range r.brokers {
		b.disconnect()
		b.group.gone = true
	}
	for i := range watched {
		if err := awaitRoute(client, k, topics[i*(len(topics)-1)/(watched-1)]); err != nil {
			return 0, err
		}
	}
	took := time.Since(began)

	for _, b := range r.brokers {
		b.peer.disconnect()
	}
	return took, nil
}

// awaitRoute asks for a topic until its route has no more groups than it should, and checks that route.
func awaitRoute(client *conn, k *checker, t topic) error {
	req := request{lookup(t.name, 0)}
	want := len(k.present(t))
	deadline := time.Now().Add(patience)
	for time.Now().Before(deadline) {
		reply, err := client.call(req)
		if err != nil {
			return err
		}
		if bytes.Count(reply.Body, []byte(lastField)) <= want {
			return k.check(t, reply)
		}
		time.Sleep(2 * time.Millisecond)
	}
	return fmt.Errorf("%w: %s still has brokers %v after they left", ErrWrong, t.name, patience)
}

// Return has the rack's brokers register at once. It returns the time until all are answered. Then they
// register with a peer.
func (r Rack) Return(ctx context.Context) (time.Duration, error) {
	requests := map[*broker]request{}
	for _, b := range r.brokers {
		requests[b] = b.registration()
		b.group.gone = false
	}
	began := time.Now()
	err := each(r.brokers, len(r.brokers), func(b *broker) error {
		if err := b.connect(ctx, r.cluster.addr); err != nil {
			return err
		}
		return b.register(requests[b])
	})
	took := time.Since(began)
	if err != nil {
		return 0, err
	}

	return took, each(r.brokers, len(r.brokers), func(b *broker) error {
		if err := b.peer.connect(ctx); err != nil {
			return err
		}
		if err := b.peer.send(requests[b]); err != nil {
			return err
		}
		return b.peer.awaitSuccess()
	})
}
