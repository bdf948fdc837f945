package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/wait"
)

var (
	rowDrainCPU = &row{Name: "drain-cpu", Work: "Sparse: a drain on one of two nodes: CPU until it is reported",
		Unit: "ms", Limit: new(1000.0)}
	rowRestPolled = &row{Name: "rest-polled", Work: "Sparse, with failover and polling clients: CPU at rest",
		Unit: "% of a core", Limit: new(10.5)}
	rowRestQuiet = &row{Name: "rest-quiet", Work: "The same, with their polls left out", Unit: "% of a core"}

	sparseFleetRows = rows{rowDrainCPU, rowRestPolled, rowRestQuiet}
)

// sparse measures the first of two equal nodes that have --failover on.
func (f *fleet) sparse(ctx context.Context) (figures, error) {
	ctx, cancel := context.WithCancel(ctx) // it ends every connection
	defer cancel()
	flags := []string{"--failover", "on", "--probe-networks", "127.0.0.0/8", "--peers-period", "3s"}
	out := figures{}
	options := subject.FleetOptions{Size: 2, Flags: flags}
	return out, subject.WithFleet(ctx, f.binary, options, func(pair *subject.Fleet) error {
		node := pair.Nodes[0]
		peer := pair.Nodes[1]
		c := load.NewCluster(node.Addr, "sparse", sparseShape)
		c.AddPeer(peer.Addr)
		if err := errors.Join(c.AnswerProbes(ctx), c.RegisterAtOnce(ctx, sparseAtOnce)); err != nil {
			return err
		}
		if err := awaitProbesOnly(ctx, node); err != nil {
			return err
		}
		if err := f.differByDrain(ctx, node, peer, out); err != nil {
			return err
		}
		return f.restWithClients(ctx, node, c, out)
	})
}

// differByDrain drains a group on the peer until the node has reported that.
func (f *fleet) differByDrain(ctx context.Context, node, peer *subject.Server, out figures) error {
	order := func(command string, differences float64) error {
		cmd := exec.CommandContext(ctx, f.binary, command, "bench-sparse-0", "--nodes", peer.Addr)
		if said, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("routelog %s: %w: %s", command, err, said)
		}
		return subject.Await(ctx, "the node to notice the "+command, time.Second, func() (bool, error) {
			count, err := node.Metric(ctx, fmt.Sprintf("routelog_peer_differences{peer=%q}", peer.Addr))
			return count == differences, err
		})
	}

	cost, err := cpuOf(node.PID, func() error { return order("drain", 1) })
	if err != nil {
		return err
	}
	out[rowDrainCPU] = millis(cost)
	return order("undrain", 0)
}

func (f *fleet) restWithClients(ctx context.Context, node *subject.Server, c *load.Cluster, out figures) error {
	// A node learns what a broker repeats from its second registration.
	if err := c.RegisterAtOnce(ctx, sparseAtOnce); err != nil {
		return err
	}
	applications, err := c.Applications(ctx, f.clients, f.clientTopics)
	if err != nil {
		return err
	}
	clients, err := applications.Run(ctx, c, false)
	if err != nil {
		return err
	}
	registering, stop := context.WithCancel(ctx)
	defer stop()
	var brokers errgroup.Group
	brokers.Go(func() error { return c.KeepRegistering(registering) })

	settleErr := wait.For(ctx, min(clientsSavedWithin, f.duration))
	polled, polledErr := meanCost(ctx, node, f.duration)
	clients.Quiet.Store(true)
	quiet, quietErr := meanCost(ctx, node, f.duration)
	out[rowRestPolled] = polled.percent
	out[rowRestQuiet] = quiet.percent
	stop()
	return errors.Join(settleErr, polledErr, quietErr, clients.Err(), brokers.Wait())
}
