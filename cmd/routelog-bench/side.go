package main

import (
	"context"
	"errors"
	"time"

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
	var flags []string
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
		err = family.measure(t, ctx)
		if err := errors.Join(err, server.Close()); err != nil {
			return out, err
		}
	}
	return out, nil
}

func (t trial) serving(ctx context.Context) error {
	if err := t.server.Start(ctx); err != nil {
		return err
	}
	s := serving{
		addr:     t.server.Addr,
		meter:    cpuMeter(t.server.PID),
		warm:     t.side.warm,
		duration: t.duration,
		profiler: t.profiler,
	}
	return s.run(ctx, t.picked, t.out)
}
