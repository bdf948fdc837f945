package main

import (
	"context"
	"errors"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// side is one of the two servers.
type side struct {
	name    string
	prepare func(heap ...string) (*subject.Server, error) // routelog ignores Java's heap flags
	warm    time.Duration                                 // before the serving rows
	// It is warmed for every row, and is given only the rows that compare.
	java     bool
	profiles string // the folder for them; empty: none
	runs     []figures
}

func (v *versus) routelog() *side {
	// The made-up brokers register from 127.0.0.1, and each has an address of its own.
	flags := []string{"--probe-networks", "127.0.0.0/8"}
	if v.noClients {
		flags = append(flags, "--no-clients")
	}
	prepare := func(...string) (*subject.Server, error) {
		if v.profiles != "" {
			return subject.ProfiledRoutelog(v.binary, flags...)
		}
		return subject.Routelog(v.binary, flags...)
	}
	return &side{name: "routelog", prepare: prepare, warm: min(v.duration, 3*time.Second), profiles: v.profiles}
}

func (v *versus) apache() *side {
	prepare := func(heap ...string) (*subject.Server, error) {
		return subject.Apache(v.jars, subject.Silence, heap...)
	}
	return &side{name: "apache", prepare: prepare, warm: 25 * time.Second, java: true}
}

// trial is one family of rows on one process, which has not been started.
type trial struct {
	side     *side
	server   *subject.Server
	peer     *subject.Server // of routelog; it runs already
	profiler *profiler
	duration time.Duration
	picked   rows
	out      figures
}

// families lists each family of rows, with Java's heap for it.
var families = []struct {
	rows    rows
	heap    []string
	measure func(trial, context.Context) error
}{
	{rows: unlikeRows, heap: []string{"-Xmx1g"}, measure: trial.unlike},
	{rows: limitedRows, measure: trial.limited},
	{rows: sparseFeedRows, measure: trial.sparseWithSubscriber},
	{rows: sparseRows, heap: []string{"-Xmx2g"}, measure: trial.sparse},
	{rows: servingRows, heap: []string{"-Xms4g", "-Xmx4g"}, measure: trial.serving},
	{rows: processRows, heap: []string{"-Xmx512m"}, measure: trial.process},
	{rows: logRows, measure: trial.recording},
}

// measure is one run. Each family of rows has a new process. After an error, it returns the figures so far.
func (s *side) measure(ctx context.Context, picked rows, d time.Duration) (figures, error) {
	if s.java {
		picked = picked.compared()
	}
	out := figures{}
	for _, family := range families {
		if !picked.hasAny(family.rows...) {
			continue
		}
		server, err := s.prepare(family.heap...)
		if err != nil {
			return nil, err
		}
		t := trial{side: s, server: server, duration: d, picked: picked, out: out}
		if s.profiles != "" {
			t.profiler = &profiler{server: server, dir: s.profiles}
		}
		err = t.run(ctx, family.measure)
		if err := errors.Join(err, server.Close()); err != nil {
			return out, err
		}
	}
	return out, nil
}

// run measures a family of rows. routelog gets a peer for them.
func (t trial) run(ctx context.Context, measure func(trial, context.Context) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.side.java {
		return measure(t, ctx)
	}

	t.peer, err = t.side.prepare()
	if err != nil {
		return err
	}
	t.server.SetPeers("measured", t.peer.Addr)
	t.peer.SetPeers("peer", t.server.Addr)
	err = t.peer.StartReady(ctx)
	if err == nil {
		err = measure(t, ctx)
	}
	return errors.Join(err, t.peer.Close())
}

func (t trial) start(ctx context.Context) error {
	if t.side.java {
		return t.server.Start(ctx)
	}
	return t.server.StartReady(ctx)
}

// cluster prepares brokers for the server. Those of routelog also register with its peer, and answer probes.
func (t trial) cluster(ctx context.Context, name string, shape load.Shape) (*load.Cluster, error) {
	c := load.NewCluster(t.server.Addr, name, shape)
	if t.side.java {
		return c, nil
	}
	c.AddPeer(t.peer.Addr)
	return c, c.AnswerProbes(ctx)
}

// awaitFleet waits until routelog has had answers to its probes, and checks that its peer has a cluster's routes. The
// limit on open files may keep routelog from probing every master.
func (t trial) awaitFleet(ctx context.Context, c *load.Cluster) error {
	if t.side.java {
		return nil
	}
	err := subject.Await(ctx, "answers to probes", afterwork, func() (bool, error) {
		probed, probedErr := t.server.Metric(ctx, "routelog_masters_probed")
		answers, answersErr := t.server.Metric(ctx, `routelog_probes_total{result="good"}`)
		return probed > 0 && answers >= probed, errors.Join(probedErr, answersErr)
	})
	return errors.Join(err, c.Mirror(t.peer.Addr).Verify(ctx, sample))
}

func (t trial) serving(ctx context.Context) error {
	light, lightErr := t.cluster(ctx, "light", lookupShape)
	heavy, heavyErr := t.cluster(ctx, "heavy", heavyShape)
	if err := errors.Join(lightErr, heavyErr, t.start(ctx)); err != nil {
		return err
	}
	s := serving{
		light:    light,
		heavy:    heavy,
		feedURL:  t.server.NATSURL(),
		meter:    cpuMeter(t.server.PID),
		warm:     t.side.warm,
		duration: t.duration,
		profiler: t.profiler,
	}
	return s.run(ctx, t.picked, t.out)
}
