package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/outage"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/wait"
)

const (
	// wholePoll is long enough for every stock client to poll.
	wholePoll = 31 * time.Second
	// drainableAfter is how long drain --wait waits for a node that has just started, and for a client that has
	// hung up. The start of a rig has both.
	drainableAfter = 35 * time.Second
	flaps          = 40
)

func agentRow(work, unit string, limit *float64) *row {
	return &row{Work: "agent, " + work, Unit: unit, Limit: limit}
}

func (f *failover) agentRoutes(cmd *cobra.Command) ([]result, error) {
	ctx := cmd.Context()
	change := agentRow("a route changes: until every producer uses it", "ms", new(100.0))
	drain := agentRow("`drain --wait`: the whole command", "ms", new(1000.0))
	taken := agentRow("a new topic: until the consumer rebalances", "ms", new(500.0))
	consumed := agentRow("a new topic: until a message is consumed", "ms", new(500.0))
	var runs []figures
	err := f.withRig(ctx, f.routelog, outage.Options{Agent: f.agent}, func(rig *outage.Rig, s *subject.Server) error {
		if err := wait.For(ctx, drainableAfter); err != nil {
			return err
		}
		for range f.points {
			changed, changeErr := rig.Change(ctx)
			drained, drainErr := f.timeDrain(ctx, rig, s)
			if err := errors.Join(changeErr, drainErr); err != nil {
				return err
			}
			runs = append(runs, figures{change: millis(changed), drain: millis(drained)})
		}
		for point := range f.points {
			toQueues, toMessage, err := rig.NewTopic(ctx, fmt.Sprint("new-", point))
			if err != nil {
				return err
			}
			runs = append(runs, figures{taken: millis(toQueues), consumed: millis(toMessage)})
		}
		return nil
	})
	return judgeAll([]*row{change, drain, taken, consumed}, runs, nil), err
}

// timeDrain times the drain of a broker that the producers use, and then ends it.
func (f *failover) timeDrain(ctx context.Context, rig *outage.Rig, s *subject.Server) (time.Duration, error) {
	run := func(args ...string) error {
		args = append(args, outage.FirstBroker, "--nodes", s.Addr)
		if said, err := exec.CommandContext(ctx, f.binary, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", args[0], err, said)
		}
		return nil
	}
	if err := rig.AwaitProducers(ctx); err != nil {
		return 0, err
	}
	took, err := wallMeter(func() error { return run("drain", "--wait") })
	return took, errors.Join(err, run("undrain"))
}

// signalRows are the rows of one signal to a broker.
type signalRows struct {
	signal                     string
	lasted, keyed, plain, lost *row
}

func newSignalRows(signal string, limit float64) signalRows {
	name := "SIG" + signal + " of a broker: "
	return signalRows{
		signal: signal,
		lasted: agentRow(name+"sends fail", "s", &limit),
		keyed:  agentRow(name+"keyed sends that fail", "a producer", nil),
		plain:  agentRow(name+"plain sends that fail", "a producer", nil),
		lost:   agentRow(name+"messages lost", "count", new(0.0)),
	}
}

// figures has one run for each producer.
func (r signalRows) figures(harms []outage.Harm) (runs []figures) {
	for _, h := range harms {
		runs = append(runs, figures{r.lasted: h.Lasted.Seconds(), r.keyed: float64(h.Keyed), r.plain: float64(h.Plain)})
	}
	return runs
}

func (f *failover) agentKill(cmd *cobra.Command) ([]result, error) {
	return f.signalOnBoth(cmd.Context(), newSignalRows("KILL", 0.5))
}

func (f *failover) agentTerm(cmd *cobra.Command) ([]result, error) {
	return f.signalOnBoth(cmd.Context(), newSignalRows("TERM", 0.5))
}

func (f *failover) agentStop(cmd *cobra.Command) ([]result, error) {
	return f.signalOnRoutelog(cmd.Context(), newSignalRows("STOP", 7), nil)
}

// signalOnBoth gives Apache's NameServer one round, since the producers poll at different points of their cycle.
func (f *failover) signalOnBoth(ctx context.Context, r signalRows) ([]result, error) {
	var apache []figures
	err := f.withRig(ctx, f.apache, outage.Options{Agent: f.agent}, func(rig *outage.Rig, _ *subject.Server) error {
		harms, err := rig.SignalBroker(ctx, r.signal)
		apache = r.figures(harms)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("on Apache's NameServer: %w", err)
	}
	return f.signalOnRoutelog(ctx, r, apache)
}

func (f *failover) signalOnRoutelog(ctx context.Context, r signalRows, apache []figures) ([]result, error) {
	var runs []figures
	err := f.withRig(ctx, f.routelog, outage.Options{Agent: f.agent}, func(rig *outage.Rig, _ *subject.Server) error {
		for range f.points {
			harms, err := rig.SignalBroker(ctx, r.signal)
			if err != nil {
				return err
			}
			runs = append(runs, r.figures(harms)...)
			if err := rig.Revive(ctx, r.signal); err != nil {
				return err
			}
		}
		lost, err := rig.Lost(ctx)
		runs = append(runs, figures{r.lost: float64(lost)})
		return err
	})
	return judgeAll([]*row{r.lasted, r.keyed, r.plain, r.lost}, runs, apache), err
}

// withControl starts a rig that has the clients both with the agent and without it.
func (f *failover) withControl(
	ctx context.Context, prepare preparer, use func(*outage.Rig, *subject.Server) error,
) error {
	return f.withRig(ctx, prepare, outage.Options{Agent: f.agent, Control: true}, use)
}

// measured judges one figure.
func measured(r *row, value float64) result {
	return judgeAll([]*row{r}, []figures{{r: value}}, nil)[0]
}

func (f *failover) agentFlap(cmd *cobra.Command) (results []result, err error) {
	ctx := cmd.Context()
	err = f.withControl(ctx, f.routelog, func(rig *outage.Rig, _ *subject.Server) error {
		with, without, err := rig.Compare(ctx, func() error { return rig.Flap(ctx, flaps) })
		if err != nil {
			return err
		}
		lost, err := rig.Lost(ctx)
		name := fmt.Sprint(flaps, " flaps, one a second: ")
		rebalances := fmt.Sprintf("%sconsumer rebalances (%d without the agent)", name, without.Rebalances)
		results = []result{
			measured(agentRow(rebalances, "count", new(flaps/4.0)), float64(with.Rebalances)),
			measured(agentRow(name+"messages lost", "count", new(0.0)), float64(lost)),
			noWorse(name, with, without),
		}
		return err
	})
	return results, err
}

// noWorse judges the failed sends of clients with the agent by those of clients without it.
func noWorse(name string, with, without outage.Trouble) result {
	work := fmt.Sprintf("%sfailed sends (%d without the agent)", name, without.FailedSends)
	return measured(agentRow(work, "count", new(float64(without.FailedSends))), float64(with.FailedSends))
}

// compareThenChange does something to the node, and then changes a route. The clients must follow within their poll.
func compareThenChange(ctx context.Context, rig *outage.Rig, name string, fault func() error) ([]result, error) {
	var took time.Duration
	with, without, err := rig.Compare(ctx, func() (err error) {
		if err = fault(); err == nil {
			took, err = rig.Change(ctx)
		}
		return err
	})
	follows := agentRow(name+": the next change is in use", "s", new(wholePoll.Seconds()))
	return []result{noWorse(name+": ", with, without), measured(follows, took.Seconds())}, err
}

func (f *failover) agentNode(cmd *cobra.Command) (results []result, err error) {
	ctx := cmd.Context()
	stop := agentRow("the node gets SIGTERM: until it has ended", "s", new(1.0))
	var stops []figures
	err = f.withControl(ctx, f.routelog, func(rig *outage.Rig, s *subject.Server) error {
		terminate := func() error {
			took, err := s.Terminate()
			stops = append(stops, figures{stop: took.Seconds()})
			return err
		}
		kill := func() error {
			s.Kill()
			return nil
		}
		start := func() error { return s.Start(ctx) }
		pause := func() error { return s.Signal("STOP") }
		resume := func() error { return s.Signal("CONT") }

		for _, fault := range []struct {
			name       string
			begin, end func() error
			lasts      time.Duration
		}{
			{name: "the node is restarted", begin: terminate, end: start},
			{name: "the node is paused for 31 s", begin: pause, end: resume, lasts: wholePoll},
			{name: "the node is stopped for 31 s", begin: terminate, end: start, lasts: wholePoll},
			{name: "the node is killed for 31 s", begin: kill, end: start, lasts: wholePoll},
		} {
			compared, err := compareThenChange(ctx, rig, fault.name, func() error {
				return errors.Join(fault.begin(), wait.For(ctx, fault.lasts), fault.end())
			})
			if err != nil {
				return fmt.Errorf("%s: %w", fault.name, err)
			}
			results = append(results, compared...)
		}
		return nil
	})
	return append(results, judgeAll([]*row{stop}, stops, nil)...), err
}

func (f *failover) agentRefused(cmd *cobra.Command) (results []result, err error) {
	ctx := cmd.Context()
	compare := func(name string, prepare preparer) error {
		return f.withControl(ctx, prepare, func(rig *outage.Rig, _ *subject.Server) error {
			compared, err := compareThenChange(ctx, rig, name, func() error { return nil })
			results = append(results, compared...)
			return err
		})
	}
	err = errors.Join(
		compare("the node is Apache's", f.apache),
		compare("the node has `--no-clients`", f.routelogWith("--no-clients")))
	return results, err
}
