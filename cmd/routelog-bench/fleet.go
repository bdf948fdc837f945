package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/wait"
)

const fleetSize = 3

var fleetShapes = []string{"unlike", "sparse"}

var (
	rowPeerTraffic = &row{Name: "peer-traffic", Work: "Equal nodes: bytes between two of them, both ways",
		Unit: "KB/s", Limit: new(10.0)}
	rowPeerCPU = &row{Name: "peer-cpu", Work: "Equal nodes: CPU of the whole process", Unit: "% of a core",
		Limit: new(1.0)}
	rowPeerEvents = &row{Name: "peer-events", Work: "Equal nodes: events recorded", Unit: "events", Limit: new(0.0)}
	rowBorrow     = &row{Name: "borrow", Work: "A broker reaches one node: until every node routes it", Unit: "ms",
		Limit: new(3000.0)}
	rowFollowTopic = &row{Name: "follow-topic", Work: "It gains a topic: until the borrowers follow", Unit: "ms",
		Limit: new(2000.0)}
	rowFollowExit  = &row{Name: "follow-exit", Work: "It unregisters", Unit: "ms", Limit: new(2000.0)}
	rowFollowDeath = &row{Name: "follow-death", Work: "It dies", Unit: "ms", Limit: new(2000.0)}
	rowDropped     = &row{Name: "dropped",
		Work: "It has reached all, its packets to two are dropped, and it gains a " +
			"topic", Unit: "ms", Limit: new(3000.0)}
	rowBorrowAll = &row{Name: "borrow-all",
		Work: "Every broker reaches only one node: until every node routes them", Unit: "ms"}

	fleetRows = []*row{
		rowPeerTraffic, rowPeerCPU, rowPeerEvents,
		rowBorrow, rowFollowTopic, rowFollowExit, rowFollowDeath, rowDropped, rowBorrowAll,
	}
)

type fleet struct {
	common
	shape    load.Shape
	duration time.Duration
	runs     int
	shapes   []string

	clients, clientTopics int

	*subject.Fleet
}

func newFleet() *cobra.Command {
	f := fleet{shape: load.Shape{Mix: load.Unlike, Timeout: subject.Silence}}
	cmd := &cobra.Command{
		Use:   "fleet",
		Short: "Measure what --peers-heal costs, and how soon it heals",
		Long: `Fleet starts three nodes with --peers-heal, and a cluster in which no two routes are alike. The
brokers first register with one node only, and then with all. Then it measures the equal nodes at
rest, and has one more broker with every topic reach only the first node.

Then it starts two nodes with --failover on and the sparse cluster, whose masters answer probes.
It drains one group on the second node, and measures the first until that reports the difference, with
--peers-period 3s. Last, it measures that node at rest: every 30 s, each master registers and each client polls.`,
		Example: "  routelog-bench fleet",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.shape.Groups < 1 || f.shape.Topics < 1 || f.runs < 1 || f.duration < time.Second {
				return errors.New("--groups, --topics and --runs must be above zero, and --duration a second or more")
			}
			if f.clients < 1 || f.clientTopics < 1 || f.clientTopics > sparseShape.Topics {
				return fmt.Errorf("--clients must be above zero, and --client-topics from 1 to %d", sparseShape.Topics)
			}
			isUnknown := func(shape string) bool { return !slices.Contains(fleetShapes, shape) }
			if len(f.shapes) == 0 || slices.ContainsFunc(f.shapes, isUnknown) {
				return errors.New("--shapes takes unlike, sparse or both")
			}
			return f.withRoutelog(cmd, f.run)
		},
	}
	f.addFlags(cmd)
	cmd.Flags().IntVar(&f.shape.Groups, "groups", 100, "how many broker groups there are")
	cmd.Flags().IntVar(&f.shape.Topics, "topics", 10_000, "how many topics each group has")
	cmd.Flags().DurationVar(&f.duration, "duration", 30*time.Second, "how long the equal nodes are measured")
	cmd.Flags().IntVar(&f.runs, "runs", 3, "how many times the one broker comes and goes")
	cmd.Flags().StringSliceVar(&f.shapes, "shapes", fleetShapes, "the `shapes` of cluster to measure")
	cmd.Flags().IntVar(&f.clients, "clients", madeUpAgents, "how many clients poll the sparse node")
	cmd.Flags().IntVar(&f.clientTopics, "client-topics", 10, "how many topics each of them polls")
	return cmd
}

func (f *fleet) run(cmd *cobra.Command) error {
	var results []result
	if slices.Contains(f.shapes, "unlike") {
		options := subject.FleetOptions{Size: fleetSize, Relayed: true}
		err := subject.WithFleet(cmd.Context(), f.binary, options, func(started *subject.Fleet) error {
			f.Fleet = started
			runs, err := f.unlike(cmd)
			results = judgeAll(fleetRows, runs, nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	if slices.Contains(f.shapes, "sparse") {
		progress(cmd, "two sparse nodes")
		run, err := f.sparse(cmd.Context())
		if err != nil {
			return err
		}
		results = append(results, judgeAll(sparseFleetRows, []figures{run}, nil)...)
	}

	note := fmt.Sprintf("Three nodes with %d groups and %d topics, "+
		"and two sparse nodes with %d clients of %d topics, on %s.",
		f.shape.Groups, f.shape.Topics, f.clients, f.clientTopics, subject.Machine())
	table := resultReport(results, results, "", note)
	table.partial = true
	return table.publish(cmd, f.common)
}

// unlike returns the figures of each run.
func (f *fleet) unlike(cmd *cobra.Command) (_ []figures, err error) {
	ctx := cmd.Context()
	c := load.NewCluster(f.Nodes[0].Addr, "fleet", f.shape)
	defer c.Close()
	progress(cmd, "every broker registers with one node")
	first := figures{}
	first[rowBorrowAll], err = f.follow(ctx, c, func() error { return c.RegisterAtOnce(ctx, 8) })
	if err != nil {
		return nil, err
	}
	for _, node := range f.Nodes[1:] {
		mirror := c.Mirror(node.Addr)
		defer mirror.Close()
		if err := mirror.Register(ctx); err != nil {
			return nil, err
		}
	}

	progress(cmd, "equal nodes, for %v", f.duration)
	atRest, err := f.rest(ctx)
	if err != nil {
		return nil, err
	}
	runs := append(atRest, first)
	for i := range f.runs {
		progress(cmd, "one broker comes and goes, run %d", i+1)
		run, err := f.visit(ctx, c, fmt.Sprint("guest", i))
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// follow returns the milliseconds from the start of a change on the first node until the others route just a cluster.
func (f *fleet) follow(ctx context.Context, want *load.Cluster, change func() error) (float64, error) {
	took, err := wallMeter(func() error {
		err := change()
		for _, node := range f.Nodes[1:] {
			if err == nil {
				err = want.Mirror(node.Addr).AwaitRight(ctx, 1)
			}
		}
		return err
	})
	for _, node := range f.Nodes {
		if err == nil {
			err = want.Mirror(node.Addr).Verify(ctx, sample)
		}
	}
	return millis(took), err
}

// visit has one more broker reach the first node only.
func (f *fleet) visit(ctx context.Context, c *load.Cluster, name string) (figures, error) {
	guest := c.Guest(name, f.shape.Topics)
	defer guest.Close()
	register := func() error { return guest.Register(ctx) }
	die := func() error {
		guest.Close()
		return nil
	}
	out := figures{}
	for _, step := range []struct {
		row    *row
		change func() error
		want   *load.Cluster
	}{
		{row: rowBorrow, change: register, want: guest},
		{row: rowFollowTopic, change: guest.GainTopic, want: guest},
		{row: rowFollowExit, change: guest.Unregister, want: c},
		{row: rowBorrow, change: register, want: guest},
		{row: rowFollowDeath, change: die, want: c},
	} {
		took, err := f.follow(ctx, step.want, step.change)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", step.row.Name, err)
		}
		out[step.row] = max(out[step.row], took)
	}

	took, err := f.visitBehindDroppedPackets(ctx, c, guest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", rowDropped.Name, err)
	}
	out[rowDropped] = took
	return out, nil
}

// visitBehindDroppedPackets has a guest register with every node, and then speak only to the first. The other
// connections stay open.
func (f *fleet) visitBehindDroppedPackets(ctx context.Context, c, guest *load.Cluster) (float64, error) {
	if err := guest.Register(ctx); err != nil {
		return 0, err
	}
	for _, node := range f.Nodes[1:] {
		mirror := guest.Mirror(node.Addr)
		defer mirror.Close()
		if err := mirror.Register(ctx); err != nil {
			return 0, err
		}
	}
	took, err := f.follow(ctx, guest, guest.GainTopic)
	if err != nil {
		return 0, err
	}
	_, err = f.follow(ctx, c, guest.Unregister)
	return took, err
}

// rest returns each node's figures while nothing changes.
func (f *fleet) rest(ctx context.Context) ([]figures, error) {
	for _, node := range f.Nodes {
		if err := awaitIdle(node.PID); err != nil {
			return nil, err
		}
	}
	before, err := f.totals(ctx)
	if err != nil {
		return nil, err
	}
	if err := wait.For(ctx, f.duration); err != nil {
		return nil, err
	}
	after, err := f.totals(ctx)
	for i, node := range after {
		node[rowPeerEvents] -= before[i][rowPeerEvents]
		node[rowPeerCPU] = (node[rowPeerCPU] - before[i][rowPeerCPU]) / f.duration.Seconds()
		node[rowPeerTraffic] = (node[rowPeerTraffic] - before[i][rowPeerTraffic]) / f.duration.Seconds()
	}
	return after, err
}

func (f *fleet) totals(ctx context.Context) ([]figures, error) {
	var all []figures
	for i, node := range f.Nodes {
		seq, seqErr := node.Seq(ctx)
		cpu, cpuErr := node.CPU()
		if err := errors.Join(seqErr, cpuErr); err != nil {
			return nil, err
		}
		relays := f.Between(i, (i+1)%fleetSize)
		all = append(all, figures{
			rowPeerEvents:  float64(seq),
			rowPeerCPU:     100 * cpu.Seconds(),
			rowPeerTraffic: float64(relays[0].Bytes()+relays[1].Bytes()) / 1000,
		})
	}
	return all, nil
}
