package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/remoting"
)

// Storm is a sparse cluster on short leases, some of whose connections are reset at one moment.
// Every broker is healthy throughout: it sends ten one-way heartbeats in each lease, and a
// registration in every third lease, on one connection. A peer gets the same, and its few replies stay unread.
type Storm struct {
	Lease  time.Duration
	Resets int
}

// Outcome is what clients saw of a Storm.
type Outcome struct {
	// Lost counts the brokers that were missing from a route although their connections were not reset.
	Lost int
	// Whole says whether the routes had every broker at the end. The watch ends after four leases.
	Whole bool
	// Took is the time from the reset until the routes had every broker for good, or the watch ended.
	Took time.Duration
}

// stormBroker is a broker that does not wait for replies, so that its heartbeats follow a
// registration that the server has yet to read.
type stormBroker struct {
	*broker
	lease    time.Duration
	reset    chan struct{} // nil for a broker whose connection is left alone
	answered atomic.Bool   // a registration was accepted, since the start or since its reset
}

// Storm plays a storm on a cluster that is registered, which is then good only for Verify and Close.
func (c *Cluster) Storm(ctx context.Context, s Storm) (Outcome, error) {
	reset := make(chan struct{})
	var brokers []*stormBroker
	for i, b := range c.randomMasters(len(c.groups)) {
		b.Timeout = s.Lease
		brokers = append(brokers, &stormBroker{broker: b, lease: s.Lease})
		if i < s.Resets {
			brokers[i].reset = reset
		}
	}

	playing, stop := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop(nil)
	for i, b := range brokers {
		phase := float64(i*7919%len(brokers)) / float64(len(brokers)) // unrelated to who is reset
		wg.Go(func() {
			if err := b.play(ctx, playing.Done(), c.addr, phase); err != nil {
				stop(fmt.Errorf("%s: %w", b.Name, err))
			}
		})
	}

	err := subject.Await(playing, "every broker to register", s.Lease/100, func() (bool, error) {
		return allAnswered(brokers), nil
	})
	if err != nil {
		return Outcome{}, cmp.Or(context.Cause(playing), err)
	}
	for _, b := range brokers[:s.Resets] {
		b.answered.Store(false)
	}
	close(reset)
	outcome, err := c.watchStorm(playing, s, brokers)
	if playing.Err() != nil {
		return outcome, context.Cause(playing)
	}
	return outcome, err
}

func allAnswered(brokers []*stormBroker) bool {
	return !slices.ContainsFunc(brokers, func(b *stormBroker) bool { return !b.answered.Load() })
}

// watchStorm looks up the template, which every group holds. It goes on for more than a lease, since
// a lease that the storm has kept from being renewed takes that long to end.
func (c *Cluster) watchStorm(ctx context.Context, s Storm, brokers []*stormBroker) (Outcome, error) {
	began := time.Now()
	client, err := dial(ctx, c.addr)
	if err != nil {
		return Outcome{}, err
	}
	defer client.close()
	k := c.newChecker()
	watched := c.topics[c.shape.Topics]
	req := request{lookup(watched.name, 0)}
	lost := map[string]bool{}
	var outcome Outcome
	for time.Since(began) < s.Lease*12/10 || !outcome.Whole && time.Since(began) < 4*s.Lease {
		time.Sleep(s.Lease / 100)
		back := allAnswered(brokers)
		reply, err := client.call(req)
		if err != nil {
			return outcome, err
		}
		whole := back && k.matches(watched, reply.Body)
		if !whole || !outcome.Whole {
			outcome.Took = time.Since(began)
		}
		outcome.Whole = whole
		if whole {
			continue
		}
		routed := groupsIn(reply)
		for _, b := range brokers[s.Resets:] {
			if !routed[b.Name] {
				lost[b.Name] = true
			}
		}
	}
	outcome.Lost = len(lost)
	return outcome, nil
}

func groupsIn(reply *remoting.Frame) map[string]bool {
	names := map[string]bool{}
	for rest := range bytes.SplitSeq(reply.Body, []byte(nameField)) {
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		names[string(name)] = true
	}
	return names
}

// play runs until done is closed. The phase, from 0 to 1, spreads the brokers over each period.
func (b *stormBroker) play(ctx context.Context, done <-chan struct{}, addr string, phase float64) error {
	heartbeat := b.oneWayHeartbeat()
	registration := b.registration()
	period := 3 * b.lease

	// The first registration starts the short lease.
	time.Sleep(time.Duration(phase * float64(b.lease) / 5))
	err := b.send(registration)
	go b.countAnswers(b.conn) // only now, because the deadline of the connection's last use may have passed
	beats := time.Tick(b.lease / 10)
	turn := time.After(time.Duration(phase * float64(period)))
	for {
		if err != nil {
			// The server hung up. A real broker dials again, and registers at its next turn.
			if err := b.redial(ctx, addr); err != nil {
				return err
			}
		}
		select {
		case <-done:
			return nil
		case <-beats:
			err = b.send(heartbeat)
		case <-turn:
			turn = time.After(period)
			err = b.send(b.registration())
		case <-b.reset:
			b.reset = nil
			b.conn.reset()
			b.peer.conn.reset()
			registration = b.registration()
			// The server has time to see the reset. Else this would be an unchanged registration.
			time.Sleep(b.lease / 40)
			b.answered.Store(false)
			if err := b.redial(ctx, addr); err != nil {
				return err
			}
			err = b.send(registration)
		}
	}
}

func (b *stormBroker) redial(ctx context.Context, addr string) error {
	b.disconnect()
	b.peer.disconnect()
	if err := errors.Join(b.connect(ctx, addr), b.peer.connect(ctx)); err != nil {
		return err
	}
	go b.countAnswers(b.conn)
	return nil
}

// countAnswers reads replies until the connection ends.
func (b *stormBroker) countAnswers(c *conn) {
	for {
		reply, err := c.read()
		if err != nil {
			return
		}
		if reply.Code == remoting.Success {
			b.answered.Store(true)
		}
	}
}
