package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/wait"
)

const (
	madeUpAgents = 10_000
	agentsRack   = 50
	// overOneHold is longer than the node holds an agent's request.
	overOneHold = 65 * time.Second
)

// withAgents starts a node with a cluster, and made-up clients that have polled once.
func (f *failover) withAgents(
	ctx context.Context, shape load.Shape, withAgent bool, use func(*subject.Server, *load.Cluster, *load.Agents) error,
) error {
	ctx, cancel := context.WithCancel(ctx) // it ends every connection
	defer cancel()
	return withServer(ctx, f.routelogWith(), func(s *subject.Server) error {
		cluster := load.NewCluster(s.Addr, "agents", shape)
		if err := errors.Join(cluster.Register(ctx), awaitIdle(s.PID)); err != nil {
			return err
		}
		applications, err := cluster.Applications(ctx, madeUpAgents, topicsOfClient)
		if err != nil {
			return err
		}
		agents, err := applications.Run(ctx, cluster, withAgent)
		if err != nil {
			return err
		}
		if err := wait.For(ctx, clientsSavedWithin); err != nil {
			return err
		}
		return use(s, cluster, agents)
	})
}

func (f *failover) agentIdle(cmd *cobra.Command) (results []result, err error) {
	ctx := cmd.Context()
	const name = "10,000 idle clients: "
	polling := agentRow(name+"more CPU", "% of a core", new(1.0))
	quiet := agentRow(name+"more CPU, with their polls left out", "% of a core", new(1.0))
	memory := agentRow(name+"more memory", "MiB", new(30.0))
	stop := agentRow(name+"more time for the node to stop", "s", new(0.5))

	costs := map[bool]figures{}
	for withAgent, quietWindow := range map[bool]time.Duration{false: 15 * time.Second, true: overOneHold} {
		measure := func(s *subject.Server, _ *load.Cluster, a *load.Agents) error {
			whilePolling, pollingErr := meanCost(ctx, s, overOneHold)
			a.Quiet.Store(true)
			whileQuiet, quietErr := meanCost(ctx, s, quietWindow)
			if err := errors.Join(pollingErr, quietErr, a.Err()); err != nil {
				return err
			}
			if withAgent && a.Answers.Load() < 2*madeUpAgents {
				return fmt.Errorf("only %d requests were answered in two holds", a.Answers.Load())
			}
			took, err := s.Terminate()
			costs[withAgent] = figures{
				polling: whilePolling.percent,
				quiet:   whileQuiet.percent,
				memory:  whilePolling.mebibytes,
				stop:    took.Seconds(),
			}
			return err
		}
		if err := f.withAgents(ctx, polledShape, withAgent, measure); err != nil {
			return nil, err
		}
	}
	for _, r := range []*row{polling, quiet, memory, stop} {
		r.Work += fmt.Sprintf(" (than %s without the agent)", number(costs[false][r]))
		results = append(results, measured(r, costs[true][r]-costs[false][r]))
	}
	return results, nil
}

// meanCost watches a server for a while. It reads the memory each second, since the collector makes it vary.
func meanCost(ctx context.Context, s *subject.Server, window time.Duration) (cost idleCost, err error) {
	used, err := cpuOf(s.PID, func() error {
		for range window / time.Second {
			resident, err := s.Resident()
			if err := errors.Join(err, wait.For(ctx, time.Second)); err != nil {
				return err
			}
			cost.mebibytes += mebibytes(resident) / window.Seconds()
		}
		return nil
	})
	cost.percent = 100 * used.Seconds() / (window + afterwork).Seconds()
	return cost, err
}

func (f *failover) agentRack(cmd *cobra.Command) ([]result, error) {
	sparse, err := f.failRack(cmd, "sparse", sparseShape)
	if err != nil {
		return nil, err
	}
	unlike, err := f.failRack(cmd, "unlike", unlikeShape)
	return append(sparse, unlike...), err
}

func (f *failover) failRack(cmd *cobra.Command, name string, shape load.Shape) ([]result, error) {
	ctx := cmd.Context()
	name = "50 brokers fail, " + name + ": "
	changed := agentRow(name+"routes that change", "a client", nil)
	told := agentRow(name+"all 10,000 clients are told", "s", new(2.0))
	lookedUp := agentRow(name+"all have their new routes", "s", nil)
	lookup := agentRow(name+"p99 of their lookups", "ms", new(50.0))
	cpu := agentRow(name+"CPU of the node", "s", nil)
	var runs []figures
	for run := range f.points {
		progress(cmd, "%srun %d of %d", name, run+1, f.points)
		err := f.withAgents(ctx, shape, true, func(s *subject.Server, c *load.Cluster, a *load.Agents) error {
			var r load.Recovery
			used, err := cpuOf(s.PID, func() (err error) {
				r, err = a.Fail(ctx, c.Rack(agentsRack))
				return err
			})
			if err != nil {
				return err
			}
			runs = append(runs, figures{
				changed:  float64(r.Changed) / madeUpAgents,
				told:     r.Told.Seconds(),
				lookedUp: r.LookedUp.Seconds(),
				lookup:   millis(p99(r.Lookups)),
				cpu:      used.Seconds(),
			})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return judgeAll([]*row{changed, told, lookedUp, lookup, cpu}, runs, nil), nil
}
