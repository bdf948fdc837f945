// Package query reads one node's event log: positions, the tables at any moment, events and differences.
//
// A Source is shared by all questions. Each question gets a Reader, and takes turns with the others.
package query

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/snapshots"
)

// Source answers from a store.
type Source struct {
	Store *snapshots.Store
	Live  func() Live // nil for a data directory
	// turns holds a token for each question that is computing. Half the processors are left to lookups.
	turns   chan struct{}
	recent  recent
	starts  latestEvent
	wakings latestEvent // starts, and ends of pauses

	dir    string
	damage error // why dir has no store; only Verify can then be answered
}

// Open returns the source of a stopped server's data directory. It never writes there.
func Open(dataDir string) (*Source, error) {
	store, err := snapshots.OpenReadOnly(dataDir)
	if errors.As(err, new(*eventlog.DamageError)) {
		return &Source{dir: dataDir, damage: err}, nil
	}
	if err != nil {
		return nil, err
	}
	return &Source{Store: store, turns: make(chan struct{}, runtime.GOMAXPROCS(0))}, nil
}

// NewSource returns the source of a running server's store. Closing it leaves the store open.
func NewSource(store *snapshots.Store, live func() Live) *Source {
	return &Source{Store: store, Live: live, turns: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

// Close releases the directory that Open took.
func (h *Source) Close() error {
	if h.Live != nil || h.damage != nil {
		return nil
	}
	return h.Store.Close()
}

// turnLength is how long a question computes before it lets those that wait go first.
const turnLength = 20 * time.Millisecond

// Reader is one question being answered, from the event log as it stood when the question began.
type Reader struct {
	*Source
	Ctx    context.Context
	Log    *eventlog.Log
	Head   snapshots.Image
	oldest uint64 // the number of the oldest event kept, or 1 in an empty event log
	Now    time.Time
	since  time.Time // when its turn began; zero while it has none
}

func (h *Source) NewReader(ctx context.Context) (*Reader, error) {
	if h.damage != nil {
		return nil, h.damage
	}
	c := &Reader{Source: h, Ctx: ctx, Log: h.Store.Log(), Now: time.Now()}
	c.oldest = max(1, c.Log.First().Seq)
	c.Head = h.Store.Head()
	return c, nil
}

// Answer runs a question in its turn. If retention takes events away from under the question, it runs
// the question again on what is left, so ask must change nothing outside its answer.
func Answer[T any](ctx context.Context, h *Source, ask func(*Reader) (*T, error)) (*T, error) {
	for {
		overtaken := false
		result, err := answerOnce(ctx, h, func(c *Reader) (*T, error) {
			result, err := ask(c)
			overtaken = err != nil && c.Log.First().Seq > c.oldest
			return result, err
		})
		if !overtaken {
			return result, err
		}
	}
}

// answerOnce runs a question in its turn.
func answerOnce[T any](ctx context.Context, h *Source, ask func(*Reader) (*T, error)) (*T, error) {
	c, err := h.NewReader(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Rest()
	if err := c.Pace(); err != nil {
		return nil, err
	}
	return ask(c)
}

// AnswerAt runs a question about the tables at a position.
func AnswerAt[T any](ctx context.Context, h *Source, at Position, ask func(*Reader, View) (*T, error)) (*T, error) {
	return Answer(ctx, h, func(c *Reader) (*T, error) {
		v, err := c.ViewAt(at)
		if err != nil {
			return nil, err
		}
		return ask(c, v)
	})
}

// Pace returns once it is the call's turn, or with an error if the caller has gone. Long loops call it.
func (c *Reader) Pace() error {
	if err := c.Ctx.Err(); err != nil || time.Since(c.since) < turnLength {
		return err
	}
	c.Rest()
	select {
	case c.turns <- struct{}{}:
		c.since = time.Now()
		return nil
	case <-c.Ctx.Done():
		return c.Ctx.Err()
	}
}

// Rest gives up the turn. A call must rest before it waits for anything, its caller above all.
func (c *Reader) Rest() {
	if !c.since.IsZero() {
		c.since = time.Time{}
		<-c.turns
	}
}

// Paced shares the processor while it yields the events, and ends with an error if the caller leaves.
func (c *Reader) Paced(events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for e, err := range events {
			if err == nil {
				err = c.Pace()
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}
