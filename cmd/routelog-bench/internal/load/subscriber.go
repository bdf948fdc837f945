package load

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/feed"
)

// Subscriber follows a cluster's routes on routelog's feed.
type Subscriber struct {
	cluster *Cluster
	watched topic
	cancel  context.CancelFunc
	ended   chan struct{}

	mu     sync.Mutex     // guards the rest
	groups map[string]int // how many are in each topic's route; nil before the first batch
	err    error
}

// Subscribe returns when the subscriber has the current routes. The node sends it every change. Unless routes are
// alike, it builds only the route of the last topic, which every group holds: the others would take the cores from the
// server.
func (c *Cluster) Subscribe(ctx context.Context, url string) (*Subscriber, error) {
	s := &Subscriber{cluster: c, watched: c.topics[len(c.topics)-1], ended: make(chan struct{})}
	options := feed.Options{URL: url}
	if c.shape.Mix != Alike {
		options.Topics = []string{s.watched.name}
	}
	var watching context.Context
	watching, s.cancel = context.WithCancel(ctx)
	go func() {
		defer close(s.ended)
		err := feed.Watch(watching, options, s.take)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = errors.Join(errors.New("the subscriber has ended"), err)
	}()

	if err := s.await(ctx, func() bool { return s.groups != nil }); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Subscriber) take(b feed.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups == nil {
		s.groups = map[string]int{}
	} else if b.Break != "" {
		return fmt.Errorf("it missed changes: %s", b.Break)
	}
	for _, u := range b.Updates {
		if u.Change == feed.Deleted {
			delete(s.groups, u.Topic)
		} else {
			s.groups[u.Topic] = len(u.Route.QueueDatas)
		}
	}
	return nil
}

// Await waits until the subscriber has as many groups as there are now, and every topic that a master has gained.
// It fails if the subscriber has missed a change. A nil Subscriber waits for nothing.
func (s *Subscriber) Await(ctx context.Context) error {
	if s == nil {
		return nil
	}
	present := len(s.cluster.newChecker().present(s.watched))
	return s.await(ctx, func() bool {
		for _, b := range s.cluster.brokers {
			for _, name := range b.added {
				if s.groups[name] != 1 {
					return false
				}
			}
		}
		return s.groups[s.watched.name] == present
	})
}

func (s *Subscriber) await(ctx context.Context, done func() bool) error {
	return subject.Await(ctx, "the subscriber to get the routes", 10*time.Millisecond, func() (bool, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return done(), s.err
	})
}

// Close ends the subscription.
func (s *Subscriber) Close() {
	s.cancel()
	<-s.ended
}
