package outage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

// Round is what one fault cost.
type Round struct {
	ToRoute        time.Duration // from the fault until the route no longer lets producers write to the broker
	Harms          []Harm
	Rebalances     []string // as the consumer tells them, from the fault until the broker is back in use
	Lost           int      // acknowledged messages that the consumer never got
	OrderedChanged bool
}

// Round applies a fault at a point of the 30 s cycle, from 0 to 1. It undoes the fault once every producer has polled
// the changed route, and returns once every producer writes to both brokers again.
func (r *Rig) Round(ctx context.Context, fault Fault, point float64) (round Round, err error) {
	at := r.began.Add(time.Duration(point * float64(stockPoll)))
	for time.Until(at) < 0 {
		at = at.Add(stockPoll)
	}
	if err := wait.For(ctx, time.Until(at)); err != nil {
		return round, err
	}
	ordered, err := r.route(ctx, orderedTopic)
	if err != nil {
		return round, err
	}
	rebalances := len(r.traffic.allRebalances())

	began := time.Now()
	err = r.during(fault, func() error {
		if err := r.awaitWriters(ctx, 1); err != nil {
			return err
		}
		round.ToRoute = time.Since(began)
		if err := wait.For(ctx, stockPoll+2*sendTimeout); err != nil {
			return err
		}
		orderedNow, err := r.route(ctx, orderedTopic)
		round.OrderedChanged = !bytes.Equal(ordered, orderedNow)
		return err
	})
	if err != nil {
		return round, err
	}
	undone := time.Now()
	round.Harms = r.traffic.harmSince(began)
	if len(round.Harms) != StockProducers+FastProducers {
		return round, fmt.Errorf("only %d producers felt the fault", len(round.Harms))
	}

	if err := r.awaitWriters(ctx, 2); err != nil {
		return round, err
	}
	if err := wait.For(ctx, stockPoll+time.Second); err != nil {
		return round, err
	}
	round.Lost, err = r.traffic.lost(ctx, undone)
	round.Rebalances = r.traffic.allRebalances()[rebalances:]
	return round, err
}

func (r *Rig) during(fault Fault, work func() error) error {
	undo, err := fault(r)
	if err != nil {
		return err
	}
	err = work()
	return errors.Join(err, undo())
}

// CutOff drops the packets of every broker's port for 20 s, and then calls look. It counts how often it finds the
// route changed, from the cut until 20 s after its end.
func (r *Rig) CutOff(ctx context.Context, look func() error) (changes int, err error) {
	before, err := r.route(ctx, plainTopic)
	if err != nil {
		return 0, err
	}
	watch := func() error {
		end := time.Now().Add(20 * time.Second)
		return await(ctx, "the end of the cut", func() (bool, error) {
			now, err := r.route(ctx, plainTopic)
			if !bytes.Equal(before, now) {
				changes++
			}
			before = now
			return time.Now().After(end), err
		})
	}
	err = r.during(cut, func() error { return errors.Join(watch(), look()) })
	if err == nil {
		err = watch()
	}
	return changes, err
}

// Soak is what happened while the brokers were at their limit.
type Soak struct {
	Taken, TurnedAway        int64 // sends
	BrokerPauses, NodePauses int
}

const (
	floodInFlight = 256 // sends for each broker
	brokerPause   = 3 * time.Second
	nodePause     = 10 * time.Second
)

// Soak sends to both brokers as fast as they answer. Meanwhile it pauses a broker or the NameServer every 5 to 25 s.
func (r *Rig) Soak(ctx context.Context, d time.Duration) (Soak, error) {
	var soak Soak
	var taken, turnedAway atomic.Int64
	end := time.Now().Add(d)
	g, ctx := errgroup.WithContext(ctx)
	for _, b := range r.brokers {
		g.Go(func() error { return flood(ctx, b.Addr, end, &taken, &turnedAway) })
	}
	g.Go(func() error {
		random := rand.New(rand.NewPCG(1, 2))
		for time.Now().Before(end) {
			if err := wait.For(ctx, time.Duration(5+random.IntN(21))*time.Second); err != nil {
				return err
			}
			var err error
			if which := random.IntN(len(r.brokers) + 1); which < len(r.brokers) {
				soak.BrokerPauses++
				err = r.pauseFor(ctx, r.brokers[which].PID, brokerPause)
			} else {
				soak.NodePauses++
				err = r.pauseFor(ctx, r.namesrv.PID, nodePause)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	err := g.Wait()
	soak.Taken = taken.Load()
	soak.TurnedAway = turnedAway.Load()
	return soak, err
}

func (r *Rig) pauseFor(ctx context.Context, pid subject.PID, d time.Duration) error {
	return r.during(func(*Rig) (func() error, error) { return pause(pid) }, func() error { return wait.For(ctx, d) })
}

func flood(ctx context.Context, addr string, end time.Time, taken, turnedAway *atomic.Int64) error {
	client, err := remoting.Dial(ctx, addr, remoting.Options{Binary: true})
	if err != nil {
		return err
	}
	defer client.Close()
	var g errgroup.Group
	for i := range floodInFlight {
		req := remoting.NewRequest(310, "a", "flood", "b", floodTopic, "c", "TBW102", "d", "4",
			"e", fmt.Sprint(i%4), "f", "0", "g", "1", "h", "0", "j", "0", "k", "false", "m", "false")
		req.Body = []byte("flood")
		g.Go(func() error {
			for time.Now().Before(end) {
				reply, err := client.Call(ctx, req)
				switch {
				case err != nil:
					return err
				case reply.Code == remoting.Success:
					taken.Add(1)
				case reply.Code == remoting.Busy:
					turnedAway.Add(1)
				default:
					return reply.Err()
				}
			}
			return nil
		})
	}
	return g.Wait()
}
