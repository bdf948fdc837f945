package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// profiler saves routelog's profiles, a file for each row. A nil one does nothing.
type profiler struct {
	server *subject.Server
	dir    string
}

// cpu repeats a row's work while a profile is taken. Call it after the row is measured, since profiling costs.
func (p *profiler) cpu(ctx context.Context, r *row, d time.Duration, work func() error) error {
	if p == nil {
		return nil
	}
	end := time.Now().Add(d + time.Second) // a profile's length is rounded up to seconds
	return p.during(ctx, r, d, func() (err error) {
		for err == nil && time.Now().Before(end) {
			err = work()
		}
		return err
	})
}

// during profiles d from the start of work that cannot be repeated. The row's figure includes the profiling.
func (p *profiler) during(ctx context.Context, r *row, d time.Duration, work func() error) error {
	if p == nil {
		return work()
	}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		profile, err := p.server.CPUProfile(ctx, d)
		return p.save(r, profile, err)
	})
	g.Go(work)
	return g.Wait()
}

func (p *profiler) heap(ctx context.Context, r *row) error {
	if p == nil {
		return nil
	}
	profile, err := p.server.HeapProfile(ctx)
	return p.save(r, profile, err)
}

func (p *profiler) save(r *row, profile []byte, err error) error {
	if err = errors.Join(err, os.MkdirAll(p.dir, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.dir, r.Name+".pprof"), profile, 0o644)
}
