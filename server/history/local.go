package history

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/server/internal/monitor"
	"github.com/routelog/routelog/snapshots"
)

// local answers from a store.
type local struct {
	store *snapshots.Store
	live  func() Live // nil for a data directory
	// turns holds a token for each question that is computing. Half the processors are left to lookups.
	turns   chan struct{}
	recent  recent
	starts  latestEvent
	wakings latestEvent // starts, and ends of pauses
	lanes   laneCache

	incidents incidentIndex

	monitor     *monitor.Monitor // judges the present; nil unless this is a whole server
	forgetAfter time.Duration    // 0: the default

	lookups lookupRecord

	dir    string
	damage error // why dir has no store; only Verify can then be answered
}

// Open returns the history in a stopped server's data directory, or in a copy. It never writes there.
// A directory too damaged to read opens all the same, so that Verify can say what is wrong with it.
func Open(dataDir string) (History, error) {
	store, err := snapshots.OpenReadOnly(dataDir)
	if errors.As(err, new(*eventlog.DamageError)) {
		return &local{dir: dataDir, damage: err}, nil
	}
	if err != nil {
		return nil, err
	}
	return &local{store: store, turns: make(chan struct{}, runtime.GOMAXPROCS(0)), lookups: lookupsIn(dataDir)}, nil
}

// New returns the history of a running server's store. Closing it leaves the store open.
func New(store *snapshots.Store, live func() Live) History {
	return &local{store: store, live: live, turns: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

func (h *local) Close() error {
	if h.live != nil || h.damage != nil {
		return nil
	}
	return h.store.Close()
}

// turnLength is how long a question computes before it lets those that wait go first.
const turnLength = 20 * time.Millisecond

// call is one question being answered, from the event log as it stood when the question began.
type call struct {
	*local
	ctx    context.Context
	log    *eventlog.Log
	head   snapshots.Image
	oldest uint64 // the number of the oldest event kept, or 1 in an empty event log
	now    time.Time
	since  time.Time // when its turn began; zero while it has none
}

func (h *local) newCall(ctx context.Context) (*call, error) {
	if h.damage != nil {
		return nil, h.damage
	}
	c := &call{local: h, ctx: ctx, log: h.store.Log(), now: time.Now()}
	c.oldest = max(1, c.log.First().Seq)
	c.head = h.store.Head()
	return c, nil
}

// answer runs a question in its turn. If retention takes events away from under the question, it runs
// the question again on what is left, so ask must change nothing outside its answer.
func answer[Answer any](ctx context.Context, h *local, ask func(*call) (*Answer, error)) (*Answer, error) {
	for {
		overtaken := false
		result, err := answerOnce(ctx, h, func(c *call) (*Answer, error) {
			result, err := ask(c)
			overtaken = err != nil && c.log.First().Seq > c.oldest
			return result, err
		})
		if !overtaken {
			return result, err
		}
	}
}

// answerOnce runs a question in its turn.
func answerOnce[Answer any](ctx context.Context, h *local, ask func(*call) (*Answer, error)) (*Answer, error) {
	c, err := h.newCall(ctx)
	if err != nil {
		return nil, err
	}
	defer c.rest()
	if err := c.pace(); err != nil {
		return nil, err
	}
	return ask(c)
}

// answerAt runs a question about the tables at a position.
func answerAt[Answer any](ctx context.Context, h *local, at Position, ask func(*call, view) (*Answer, error)) (*Answer, error) {
	return answer(ctx, h, func(c *call) (*Answer, error) {
		v, err := c.view(at)
		if err != nil {
			return nil, err
		}
		return ask(c, v)
	})
}

// pace returns once it is the call's turn, or with an error if the caller has gone. Long loops call it.
func (c *call) pace() error {
	if err := c.ctx.Err(); err != nil || time.Since(c.since) < turnLength {
		return err
	}
	c.rest()
	select {
	case c.turns <- struct{}{}:
		c.since = time.Now()
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

// rest gives up the turn. A call must rest before it waits for anything, its caller above all.
func (c *call) rest() {
	if !c.since.IsZero() {
		c.since = time.Time{}
		<-c.turns
	}
}

func (p Page) limit() (int, error) {
	switch {
	case p.Limit < 0:
		return 0, invalid("the limit cannot be %d", p.Limit)
	case p.Limit == 0:
		return DefaultLimit, nil
	}
	return min(p.Limit, MaxLimit), nil
}
