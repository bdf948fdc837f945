package agents

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/wait"
)

const (
	// longestWait is how long a request waits for a change. The agent gives up after 75 s.
	longestWait = 58 * time.Second
	// roundGap is the pause before each round of notices. Changes that come within it are told together.
	roundGap = 5 * time.Millisecond

	// Only maxTurns agents work on a notice at once, so that other callers' lookups stay quick. A turn ends with the
	// agent's next request, after turnSilence without a lookup, or after longestTurn.
	// Shorter times would end the turns of agents that a busy machine has only slowed, and so slow them further.
	maxTurns    = 256
	turnSilence = 500 * time.Millisecond
	longestTurn = 5 * time.Second

	// registerTime is the time in which a broker with the stock setting registers once.
	registerTime = 35 * time.Second

	// maxBatches bounds the writer's batches that wait for a round.
	maxBatches = 256
)

// Config configures a Hub. Every field is required.
type Config struct {
	Lookups *lookups.Recorder
	// State returns the tables that lookups see.
	State func() *projections.State
	// IdleTimeout is when the node closes a silent connection. A request is answered well before that.
	IdleTimeout time.Duration
}

// Hub holds the waiting requests of a node.
type Hub struct {
	config Config
	wake   chan struct{}

	mu      sync.Mutex // guards these, and a part of each Agent
	agents  map[*Agent]struct{}
	queue   []*Agent           // those that wait and are unchecked, the oldest first
	tables  *projections.State // after the writer's latest batch
	batches []batch
	dropped bool      // some batches were not kept, so the next round checks every topic
	wholeAt time.Time // see AwaitBrokers

	// Run owns these.
	flaps   flaps
	turns   []turn
	expired time.Time // when it last looked for requests that have waited long enough
}

// turn is an agent that has been sent a notice, with its counters as they were last seen.
type turn struct {
	agent             *Agent
	requests, lookups uint32
	began, active     time.Time
}

// New returns a Hub for a node that starts with these tables.
func New(config Config, tables *projections.State) *Hub {
	return &Hub{
		config: config,
		wake:   make(chan struct{}, 1),
		agents: map[*Agent]struct{}{},
		tables: tables,
		flaps:  newFlaps(),
	}
}

// AwaitBrokers says that the node has started without some of its brokers. Until each has had time to register,
// the routes that clients bring with them are better than the node's, so no agent is told to look them all up.
func (h *Hub) AwaitBrokers() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wholeAt = time.Now().Add(registerTime)
}

// Observe takes the changes of one batch, and the tables after it. It runs in the writer, and does not block.
func (h *Hub) Observe(changes []registry.Change, after *projections.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.tables
	h.tables = after
	switch {
	case before.Revision() == after.Revision():
	case len(h.agents) == 0 || len(h.batches) == maxBatches:
		h.dropped = true
	default:
		h.batches = append(h.batches, batch{before: before, after: after, changes: slices.Clone(changes)})
		h.signal()
	}
}

func (h *Hub) signal() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// enqueue gives an agent a place in the queue, if it needs one. The caller holds h.mu.
func (h *Hub) enqueue(a *Agent) {
	if a.reply != nil && a.unchecked && !a.queued {
		a.queued = true
		h.queue = append(h.queue, a)
		h.signal()
	}
}

// Run sends notices until the context ends.
func (h *Hub) Run(ctx context.Context) {
	var beat <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-beat:
		case <-h.wake:
			time.Sleep(roundGap)
		}

		beat = nil
		if hasAgents := h.round(time.Now()); hasAgents {
			beat = time.After(wait.ToBeat(time.Second))
		}
	}
}

func (h *Hub) round(now time.Time) (hasAgents bool) {
	h.mu.Lock()
	tables := h.tables
	batches := h.batches
	dropped := h.dropped
	h.batches = nil
	h.dropped = false
	h.mu.Unlock()

	changed := h.changedTopics(batches, now)
	if dropped {
		clear(h.flaps.delays) // a batch that was not kept may hold a loss
	}
	if dropped || len(changed.topics) > 0 {
		h.markUnchecked(changed, dropped)
	}
	h.endTurns(now)
	h.giveTurns(tables, now)

	h.mu.Lock()
	defer h.mu.Unlock()
	h.expire(now)
	if len(h.queue) > 0 {
		h.signal()
	}
	return len(h.agents) > 0
}

// markUnchecked marks the agents that have looked up a changed topic, or else all of them.
func (h *Hub) markUnchecked(changed changeSet, all bool) {
	h.mu.Lock()
	agents := slices.Collect(maps.Keys(h.agents))
	h.mu.Unlock()

	var topics lookups.TopicSet
	if !all {
		topics = lookups.NewTopicSet(slices.Collect(maps.Keys(changed.topics))...)
	}
	for _, a := range agents {
		if a.record.Load().Doubt(topics) {
			h.mu.Lock()
			a.unchecked = true
			a.gained = a.gained || changed.gained || all
			h.enqueue(a)
			h.mu.Unlock()
		}
	}
}

func (h *Hub) endTurns(now time.Time) {
	for i := range h.turns {
		t := &h.turns[i]
		if count := t.agent.lookups.Load(); count != t.lookups {
			t.lookups = count
			t.active = now
		}
	}
	h.turns = slices.DeleteFunc(h.turns, func(t turn) bool {
		return t.agent.requests.Load() != t.requests || now.Sub(t.active) >= turnSilence || now.Sub(t.began) >= longestTurn
	})
}

// giveTurns checks the agents of the queue, and tells those that hold an old route.
func (h *Hub) giveTurns(tables *projections.State, now time.Time) {
	writer := noticeWriter{recorder: h.config.Lookups, tables: tables, flaps: &h.flaps}
	h.mu.Lock()
	defer h.mu.Unlock()
	for n := len(h.queue); n > 0 && len(h.turns) < maxTurns; n-- {
		a := h.queue[0]
		h.queue[0] = nil
		h.queue = h.queue[1:]
		a.queued = false
		if a.reply == nil { // it is queued again when it asks again
			continue
		}
		a.unchecked = false
		gained := a.gained
		a.gained = false

		notice := noticeOfAll
		if h.isDueAll(a, now) {
			a.all = false
		} else {
			h.mu.Unlock() // this builds routes, and the writer must not wait for that
			notice = writer.notice(a.record.Load(), gained)
			h.mu.Lock()
		}

		if len(notice) > 0 {
			h.turns = append(h.turns, turn{
				agent:    a,
				requests: a.requests.Load(),
				lookups:  a.lookups.Load(),
				began:    now,
				active:   now,
			})
			a.answer(notice)
		}
	}
}

// isDueAll reports whether an agent should now look up all its topics. The caller holds h.mu.
func (h *Hub) isDueAll(a *Agent, now time.Time) bool { return a.all && !now.Before(h.wholeAt) }

// expire ends the waits that have lasted long enough. The caller holds h.mu.
func (h *Hub) expire(now time.Time) {
	if now.Sub(h.expired) < time.Second/2 {
		return
	}
	h.expired = now
	limit := min(longestWait, h.config.IdleTimeout/2)
	for a := range h.agents {
		if h.isDueAll(a, now) {
			a.unchecked = true
			h.enqueue(a)
		} else if now.Sub(a.since) >= limit {
			a.answer(nil)
		}
	}
}
