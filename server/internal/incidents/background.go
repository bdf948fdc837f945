package incidents

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/wait"
	"github.com/routelog/routelog/snapshots"
)

const (
	// A running node reads new events once its tables have not changed for quietFor, so that it never adds to a storm.
	// If they go on changing, it reads them after longestWait.
	quietFor    = 15 * time.Second
	longestWait = 2 * time.Minute
	// stopPatience is how long it may go on reading when the node stops.
	stopPatience = 800 * time.Millisecond
)

// Work is counted in names, as query.Effort counts it.
const (
	// workAtOnce is what is read before a question gets its turn.
	workAtOnce = 100_000
	// leastSavedWork is what must have been read before a save is worth its cost. A larger scan waits for more.
	leastSavedWork = 50_000
	// savedPerWork is about how much of a scan's size can be saved in the time that one name takes to replay.
	savedPerWork = 16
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
	for h.awaitQuiet(ctx) == nil {
		h.catchUp(ctx)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	h.catchUp(last)
}

func (h *Index) awaitQuiet(ctx context.Context) error {
	for range longestWait / quietFor {
		revision := h.events.Store.Head().State.Revision()
		if err := wait.For(ctx, quietFor); err != nil || h.events.Store.Head().State.Revision() == revision {
			return err
		}
	}
	return nil
}

// catchUp gives up at an error. A question then tries again, and reports it.
func (h *Index) catchUp(ctx context.Context) {
	for {
		if done, err := h.readSome(ctx); done || err != nil {
			return
		}
	}
}

// readSome reads some of the events that the scan has not seen, and saves the scan if that is worth it.
// It reports whether there is nothing more to do for now.
func (h *Index) readSome(ctx context.Context) (done bool, err error) {
	c, err := h.events.NewReader(ctx)
	if err != nil {
		return false, err
	}
	defer c.Rest()

	if !snapshots.FitsPastTables() {
		return true, h.dropTables(c)
	}
	var cache []byte
	err = h.withScan(c, func(s *scan) error {
		if err := s.advance(c, c.Head.Position.Seq, workAtOnce); err != nil {
			return err
		}
		done = s.Next > c.Head.Position.Seq
		worthSaving := s.size() // while there is more to read, saves must be a small part of the work
		if done {
			worthSaving /= savedPerWork
		}
		if s.work < max(leastSavedWork, worthSaving) {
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

// dropTables frees the tables that the scan keeps. It loads no scan, because memory is short.
func (h *Index) dropTables(c *query.Reader) error {
	if err := h.takeTurn(c); err != nil {
		return err
	}
	defer h.endTurn()

	if h.scan != nil {
		h.scan.tables = nil
	}
	return nil
}
