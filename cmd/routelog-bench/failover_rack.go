package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/wait"
)

// hungMasters is just under half of the sparse cluster. With more, a lone node would blame itself.
const hungMasters = 490

// rackRows are the rows of a hung rack, for one number of nodes.
type rackRows struct{ out, registration, removal, lookup, back, waitOnReturn *row }

func newRackRows(nodes string) rackRows {
	name := "hung rack, " + nodes + ": "
	return rackRows{
		out:          &row{Work: name + "all 490 are out of writes", Unit: "s", Limit: new(8.0)},
		registration: &row{Work: name + "longest registration meanwhile", Unit: "ms", Limit: new(500.0)},
		removal:      &row{Work: name + "longest removal of a crashed broker", Unit: "ms", Limit: new(500.0)},
		lookup:       &row{Work: name + "longest lookup", Unit: "ms", Limit: new(500.0)},
		back:         &row{Work: name + "it wakes, until all take writes", Unit: "s"},
		waitOnReturn: &row{Work: name + "longest of those three waits then", Unit: "ms", Limit: new(500.0)},
	}
}

func (f *failover) rack(cmd *cobra.Command) ([]result, error) {
	return f.hungRack(cmd, 1, newRackRows("one node"))
}

func (f *failover) rackOfFleet(cmd *cobra.Command) ([]result, error) {
	return f.hungRack(cmd, fleetSize, newRackRows("three nodes"))
}

func (f *failover) hungRack(cmd *cobra.Command, nodes int, r rackRows) ([]result, error) {
	// The made-up masters register from 127.0.0.1, and each has an address of its own.
	options := subject.FleetOptions{Size: nodes, Flags: []string{"--failover", "on", "--probe-networks", "127.0.0.0/8"}}
	var runs []figures
	for run := range f.points {
		progress(cmd, "hung rack: run %d of %d", run+1, f.points)
		err := subject.WithFleet(cmd.Context(), f.binary, options, func(fleet *subject.Fleet) error {
			out, err := hangOnce(cmd.Context(), fleet.Nodes, r)
			runs = append(runs, out)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return judgeAll([]*row{r.out, r.registration, r.removal, r.lookup, r.back, r.waitOnReturn}, runs, nil), nil
}

func hangOnce(ctx context.Context, nodes []*subject.Server, r rackRows) (figures, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	clusters := []*load.Cluster{load.NewCluster(nodes[0].Addr, "sparse", sparseShape)}
	for _, node := range nodes[1:] {
		clusters = append(clusters, clusters[0].Mirror(node.Addr))
	}
	rack, err := load.NewHungRack(ctx, clusters, hungMasters)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if err := awaitProbesOnly(ctx, node); err != nil {
			return nil, err
		}
	}

	// Probes go out on the second. A hang that begins just after them takes longest to find.
	time.Sleep(wait.ToBeat(time.Second) + 100*time.Millisecond)
	hang, hangErr := rack.Hang(ctx)
	wake, wakeErr := rack.Wake(ctx)
	return figures{
		r.out:          hang.Took.Seconds(),
		r.registration: millis(hang.Registration),
		r.removal:      millis(hang.Removal),
		r.lookup:       millis(hang.Lookup),
		r.back:         wake.Took.Seconds(),
		r.waitOnReturn: millis(max(wake.Registration, wake.Removal, wake.Lookup)),
	}, errors.Join(hangErr, wakeErr)
}

// awaitProbesOnly waits until a node probes every master, and has finished the work of their registrations.
func awaitProbesOnly(ctx context.Context, node *subject.Server) error {
	const busy = 200 * time.Millisecond // of CPU in a second; the probes alone take a quarter of that
	return subject.Await(ctx, node.Addr+" to come to rest", 0, func() (bool, error) {
		used, usedErr := cpuOf(node.PID, func() error { return wait.For(ctx, time.Second) })
		probed, probedErr := node.Metric(ctx, "routelog_masters_probed")
		return used < busy && int(probed) == sparseShape.Groups, errors.Join(usedErr, probedErr)
	})
}
