package outage

import (
	"context"
	"errors"
	"time"

	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// Clients that have the agent send often, since a send is what shows the route that they use.
const (
	agentProducers = 3
	agentSendEvery = 20 * time.Millisecond
)

const updateBrokerConfig remoting.Code = 25

// AwaitProducers waits until every producer writes to both brokers.
func (r *Rig) AwaitProducers(ctx context.Context) error {
	_, err := r.traffic.awaitRoute(ctx, 2)
	return err
}

// Change takes the first broker out of writes, and gives them back. It returns the time from the first request until
// the last producer used its route.
func (r *Rig) Change(ctx context.Context) (time.Duration, error) {
	if err := r.AwaitProducers(ctx); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := r.admin(ctx, remoting.WipeWritePerm); err != nil {
		return 0, err
	}
	used, err := r.traffic.awaitRoute(ctx, 1)
	return used.Sub(began), errors.Join(err, r.admin(ctx, remoting.AddWritePerm))
}

func (r *Rig) admin(ctx context.Context, code remoting.Code) error {
	_, err := call(ctx, r.namesrv.Addr, remoting.NewRequest(code, "brokerName", FirstBroker))
	return err
}

// NewTopic starts a producer and a consumer of a topic that does not exist, and then creates it on both brokers. It
// returns the times from the first request until the consumer rebalances, and until it has a message.
func (r *Rig) NewTopic(ctx context.Context, topic string) (toQueues, toMessage time.Duration, err error) {
	t, err := r.startTraffic(ctx, clients{topic: topic, stock: 1, sendEvery: agentSendEvery, agent: r.Agent})
	if err != nil {
		return 0, 0, err
	}
	const fiveSeconds = int(2 * 5 * time.Second / agentSendEvery) // of keyed and plain sends
	if err := t.await(ctx, "sends to fail", func() bool { return len(t.failed) >= fiveSeconds }); err != nil {
		return 0, 0, err
	}

	began := time.Now()
	for _, b := range r.brokers {
		if err := createTopics(ctx, b, topic); err != nil {
			return 0, 0, err
		}
	}
	if err := t.await(ctx, "a message of "+topic, func() bool { return !t.firstRead.IsZero() }); err != nil {
		return 0, 0, err
	}
	return t.firstTaken.Sub(began), t.firstRead.Sub(began), t.stop()
}

// SignalBroker sends "KILL", "TERM" or "STOP" to the first broker, once the producers use it. It returns a Harm for
// each producer, when all have left the broker and their sends have ended. Revive undoes it.
func (r *Rig) SignalBroker(ctx context.Context, signal string) ([]Harm, error) {
	if err := r.AwaitProducers(ctx); err != nil {
		return nil, err
	}

	// Sends that failed before the signal must not count. Probes go out on the second, so a hang that begins just
	// after them takes longest to find.
	if err := wait.For(ctx, sendTimeout+wait.ToBeat(time.Second)+100*time.Millisecond); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := r.brokers[0].Signal(signal); err != nil {
		return nil, err
	}
	if _, err := r.traffic.awaitRoute(ctx, 1); err != nil {
		return nil, err
	}
	err := wait.For(ctx, sendTimeout+time.Second)

	harms := make([]Harm, agentProducers) // a producer may come to no harm
	copy(harms, r.traffic.harmSince(began))
	return harms, err
}

// Revive brings the first broker back after a signal.
func (r *Rig) Revive(ctx context.Context, signal string) error {
	if signal == "STOP" {
		return r.brokers[0].Signal("CONT")
	}
	r.brokers[0].Wait()
	return r.brokers[0].Start(ctx)
}

// Lost waits for the consumer, and counts the messages acknowledged so far that it never gets.
func (r *Rig) Lost(ctx context.Context) (int, error) { return r.traffic.lost(ctx, time.Now()) }

// Flap ends the first broker's connection to the NameServer once a second, and has it register again half a second
// later. It checks each step in the route, and returns when the producers use the broker again.
func (r *Rig) Flap(ctx context.Context, times int) error {
	// A broker registers when it is told its permission. A relay that is cut ends the connection at that.
	register := remoting.NewRequest(updateBrokerConfig)
	register.Body = []byte("brokerPermission=6")
	steps := time.NewTicker(time.Second / 2)
	defer steps.Stop()
	for step := range 2 * times {
		<-steps.C
		r.relay.Cut(step%2 == 0)
		_, err := call(ctx, r.brokers[0].Addr, register)
		if err := errors.Join(err, r.awaitWriters(ctx, 1+step%2)); err != nil {
			return err
		}
	}
	return r.AwaitProducers(ctx)
}

// Trouble is what befell the clients of one JVM.
type Trouble struct{ FailedSends, Rebalances int }

// Compare returns the trouble during some work, with the agent and without it. The Rig must have Options.Control.
func (r *Rig) Compare(ctx context.Context, work func() error) (with, without Trouble, err error) {
	if _, err := r.control.awaitRoute(ctx, 2); err != nil {
		return with, without, err
	}
	withSince := r.traffic.countTrouble()
	withoutSince := r.control.countTrouble()
	if err := work(); err != nil {
		return with, without, err
	}
	err = wait.For(ctx, sendTimeout)
	return withSince(), withoutSince(), err
}

// countTrouble returns a function that gives the trouble from now until its call.
func (t *traffic) countTrouble() func() Trouble {
	total := func() Trouble {
		t.mu.Lock()
		defer t.mu.Unlock()
		return Trouble{FailedSends: len(t.failed), Rebalances: len(t.rebalances)}
	}
	before := total()
	return func() Trouble {
		now := total()
		return Trouble{
			FailedSends: now.FailedSends - before.FailedSends,
			Rebalances:  now.Rebalances - before.Rebalances,
		}
	}
}
