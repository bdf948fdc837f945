package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/outage"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/remoting"
)

// faultRows are the rows of one kind of fault.
type faultRows struct {
	toRoute, stock, fast, fastLongest, keyed, plain, rebalances, lost, ordered *row
}

func newFaultRows(fault string, toRoute float64) faultRows {
	named := func(work, unit string, factor float64, limit *float64) *row {
		return &row{Work: fault + ": " + work, Unit: unit, Factor: factor, Limit: limit}
	}
	return faultRows{
		toRoute:     named("until the route changes", "s", 0, &toRoute),
		stock:       named("sends fail, 30 s poll", "s", 4, nil),
		fast:        named("sends fail, 1 s poll", "s", 10, nil),
		fastLongest: named("the same, at the longest", "s", 0, new(10.0)),
		keyed:       named("keyed sends that fail, 30 s poll", "a producer", 1, nil),
		plain:       named("plain sends that fail, 30 s poll", "a producer", 1, nil),
		rebalances:  named("consumer rebalances", "count", 0, new(0.0)),
		lost:        named("messages lost", "count", 0, new(0.0)),
		ordered:     named("ordered routes changed", "count", 0, new(0.0)),
	}
}

// figures gives the mean over the producers of each kind.
func (r faultRows) figures(round outage.Round) figures {
	out := figures{
		r.toRoute:    round.ToRoute.Seconds(),
		r.rebalances: float64(len(round.Rebalances)),
		r.lost:       float64(round.Lost),
		r.ordered:    0,
	}
	if round.OrderedChanged {
		out[r.ordered] = 1
	}
	for _, harm := range round.Harms {
		if harm.Fast {
			out[r.fast] += harm.Lasted.Seconds() / outage.FastProducers
			out[r.fastLongest] = max(out[r.fastLongest], harm.Lasted.Seconds())
			continue
		}
		out[r.stock] += harm.Lasted.Seconds() / outage.StockProducers
		out[r.keyed] += float64(harm.Keyed) / outage.StockProducers
		out[r.plain] += float64(harm.Plain) / outage.StockProducers
	}
	return out
}

// judgeAll holds every round to a limit, and not only the median.
func judgeAll(all []*row, routelog, apache []figures) []result {
	var results []result
	for _, r := range all {
		res := judge(r, routelog, apache)
		if res.Routelog != nil && r.Limit != nil && !r.More {
			res.Met = new(slices.Max(res.Routelog.Runs) <= *r.Limit)
		}
		results = append(results, res)
	}
	return results
}

func (f *failover) stop(cmd *cobra.Command) ([]result, error) {
	return f.compare(cmd, newFaultRows("SIGSTOP", 7), outage.Stop)
}

func (f *failover) drop(cmd *cobra.Command) ([]result, error) {
	return f.compare(cmd, newFaultRows("packets dropped", 7), outage.Drop)
}

func (f *failover) disk(cmd *cobra.Command) ([]result, error) {
	r := newFaultRows("disk frozen", 10)
	routelog, err := f.rounds(cmd, r, f.routelog, outage.FreezeDisk, true)
	return judgeAll([]*row{r.toRoute, r.rebalances, r.lost, r.ordered}, routelog, nil), err
}

func (f *failover) compare(cmd *cobra.Command, r faultRows, fault outage.Fault) ([]result, error) {
	apache, err := f.rounds(cmd, r, f.apache, fault, false)
	if err != nil {
		return nil, fmt.Errorf("on Apache's NameServer: %w", err)
	}
	routelog, err := f.rounds(cmd, r, f.routelog, fault, false)
	all := []*row{r.toRoute, r.stock, r.fast, r.fastLongest, r.keyed, r.plain, r.rebalances, r.lost, r.ordered}
	return judgeAll(all, routelog, apache), err
}

func (f *failover) rounds(
	cmd *cobra.Command, r faultRows, prepare preparer, fault outage.Fault, ownDisk bool,
) (runs []figures, err error) {
	options := outage.Options{OwnDisk: ownDisk}
	err = f.withRig(cmd.Context(), prepare, options, func(rig *outage.Rig, _ *subject.Server) error {
		for point := range f.points {
			// The extra second over all points spreads them over the probes' cycle too.
			round, err := rig.Round(cmd.Context(), fault, float64(point)/float64(f.points)*31/30)
			if err != nil {
				return err
			}
			runs = append(runs, r.figures(round))
			progress(cmd, "%s: %.1f s; sends failed for %.1f s",
				r.toRoute.Work, round.ToRoute.Seconds(), runs[point][r.stock])
			for _, line := range round.Rebalances {
				progress(cmd, "the consumer %s", line)
			}
		}
		return nil
	})
	return runs, err
}

func (f *failover) cut(cmd *cobra.Command) ([]result, error) {
	changes := &row{Work: "cut off from every broker's port: route changes", Unit: "count", Limit: new(0.0)}
	told := &row{Work: "the same: `doctor` blames the node's own network", Unit: "findings",
		Limit: new(1.0), More: true}
	out := figures{}
	err := f.withRig(cmd.Context(), f.routelog, outage.Options{}, func(rig *outage.Rig, s *subject.Server) error {
		count, err := rig.CutOff(cmd.Context(), func() error {
			said, err := s.Get(cmd.Context(), "/v1/doctor")
			out[told] = float64(strings.Count(string(said), `"probes_failing"`))
			return err
		})
		out[changes] = float64(count)
		return err
	})
	return judgeAll([]*row{changes, told}, []figures{out}, nil), err
}

func (f *failover) soak(cmd *cobra.Command) ([]result, error) {
	suspicions := &row{Unit: "count", Limit: new(0.0)}
	out := figures{}
	err := f.withRig(cmd.Context(), f.routelog, outage.Options{}, func(rig *outage.Rig, s *subject.Server) error {
		soak, err := rig.Soak(cmd.Context(), f.length)
		if err != nil {
			return err
		}
		suspicions.Work = fmt.Sprintf("suspicions in %s min at the brokers' limit (%s sends taken, %s turned away; "+
			"%d broker pauses, %d of ours)",
			number(f.length.Minutes()), number(float64(soak.Taken)), number(float64(soak.TurnedAway)),
			soak.BrokerPauses, soak.NodePauses)
		events, err := s.Get(cmd.Context(), "/v1/events?kind=broker.suspected")
		if out[suspicions] = float64(strings.Count(string(events), `"broker.suspected"`)); out[suspicions] > 0 {
			progress(cmd, "%s", events)
		}
		return err
	})
	return judgeAll([]*row{suspicions}, []figures{out}, nil), err
}

const probedMasters = 1000

func (f *failover) masters(cmd *cobra.Command) ([]result, error) {
	cpu := &row{Work: "probing 1,000 masters: CPU", Unit: "% of a core", Limit: new(5.0)}
	memory := &row{Work: "probing 1,000 masters: memory", Unit: "MiB", Limit: new(50.0)}
	off, err := f.costOfMasters(cmd.Context(), "off")
	if err != nil {
		return nil, err
	}
	on, err := f.costOfMasters(cmd.Context(), "on")
	if err == nil && on.probesASecond < 0.95*probedMasters {
		err = fmt.Errorf("only %.0f probes came a second", on.probesASecond)
	}
	out := figures{cpu: on.percent - off.percent, memory: on.mebibytes - off.mebibytes}
	return judgeAll([]*row{cpu, memory}, []figures{out}, nil), err
}

type idleCost struct{ percent, mebibytes, probesASecond float64 }

func (f *failover) costOfMasters(ctx context.Context, mode string) (cost idleCost, err error) {
	const window = 30 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = withServer(ctx, f.routelogWith("--failover", mode), func(s *subject.Server) error {
		var probes atomic.Int64
		if err := registerMasters(ctx, s.Addr, &probes); err != nil {
			return err
		}
		time.Sleep(settle)
		probes.Store(0)
		used, err := cpuMeter(s.PID)(func() error {
			time.Sleep(window)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		cost.percent = 100 * used.Seconds() / window.Seconds()
		cost.probesASecond = float64(probes.Load()) / window.Seconds()
		resident, err := s.PeakResident()
		cost.mebibytes = mebibytes(resident)
		return err
	})
	return cost, err
}

// registerMasters starts made-up masters that count their probes, each on a port of its own. They last until ctx ends.
func registerMasters(ctx context.Context, namesrv string, probes *atomic.Int64) error {
	client, err := remoting.Dial(ctx, namesrv, remoting.Options{})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = client.Close() })
	for i := range probedMasters {
		port, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		subject.AnswerProbes(ctx, port, func(context.Context) { probes.Add(1) })

		b := remoting.Broker{
			Cluster: "probed",
			Name:    fmt.Sprint("broker-", i),
			Addr:    port.Addr().String(),
			Timeout: subject.Patience,
		}
		topics := remoting.Topics(4, fmt.Sprint("topic-", i), fmt.Sprint("topic-", (i+1)%probedMasters))
		if _, err := client.Do(ctx, b.Register(&remoting.Registration{Topics: topics})); err != nil {
			return err
		}
	}
	return nil
}
