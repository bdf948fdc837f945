package incidents

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/routelog/routelog/server/wait"
	"github.com/routelog/routelog/snapshots"
)

// Work is counted in names, as query.Effort counts it.
const (
	// catchUpEvery is how often a running node looks for new events.
	catchUpEvery = time.Second
	// workAtOnce is what it reads before it rests for as long again, so that brokers and clients come first.
	workAtOnce = 100_000
	// leastSavedWork is what must have been read before a save is worth its cost. A larger scan waits for more.
	leastSavedWork = 50_000
)

// KeepUp keeps a running node's scan and its cache up to date, until ctx ends. It may hang with the disk.
func (h *Index) KeepUp(ctx context.Context, log *slog.Logger) {
	// The same events would be read again at each start, so a bug here must not end the process.
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("incidents are no longer kept up to date; please report this bug",
				"panic", cause, "stack", string(debug.Stack()))
		}
	}()
	for ctx.Err() == nil {
		began := time.Now()
		done, err := h.CatchUp(ctx)
		// An error may be the context's own. After any other, a question tries again and reports it.
		_ = wait.For(ctx, time.Since(began))
		if done || err != nil {
			_ = wait.ForBeat(ctx, catchUpEvery)
		}
	}
}

// CatchUp reads some of the events that the scan has not seen, and saves the scan if that is worth it.
// It reports whether there is nothing more to do for now.
func (h *Index) CatchUp(ctx context.Context) (done bool, err error) {
	c, err := h.events.NewReader(ctx)
	if err != nil {
		return false, err
	}
	defer c.Rest()

	var cache []byte
	err = h.withScan(c, func(s *scan) error {
		if !snapshots.FitsPastTables() {
			s.tables = nil
			done = true
			return nil
		}
		if err := s.advance(c, c.Head.Position.Seq, workAtOnce); err != nil {
			return err
		}
		done = s.Next > c.Head.Position.Seq
		if s.work < max(leastSavedWork, s.size()) {
			return nil
		}
		s.work = 0
		cache, err = s.encode(c)
		return err
	})
	if err != nil || cache == nil {
		return done, cmp.Or(err, ctx.Err())
	}
	c.Rest()
	return done, snapshots.WriteFile(filepath.Join(c.Store.Dir(), CacheFile), cache)
}
