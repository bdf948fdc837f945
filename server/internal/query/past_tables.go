package query

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/snapshots"
)

// StateAt returns the whole tables after event seq.
func (c *Reader) StateAt(seq uint64) (*projections.State, error) {
	if state := c.stateAtHand(seq); state != nil {
		return state, nil
	}
	image, err := c.Store.At(c.Ctx, seq)
	if err != nil {
		return nil, err
	}
	if c.Live != nil {
		c.recent.put(seq, image.State)
	}
	return image.State, c.Pace()
}

// TopicStateAt returns tables that are exact but for other topics, which they may lack, and for when each
// broker was last heard. They cost far less than the whole. The topic may be empty.
func (c *Reader) TopicStateAt(seq uint64, topic string) (*projections.State, error) {
	if state := c.stateAtHand(seq); state != nil {
		return state, nil
	}
	state, err := c.Store.RouteAt(c.Ctx, seq, topic)
	if err != nil {
		return nil, err
	}
	return state, c.Pace()
}

// TopicView returns a moment's tables, which may lack every other topic. Unlike topicStateAt, it is exact
// about when each broker was last heard.
func (c *Reader) TopicView(m Moment, topic string) (View, error) {
	if state := c.stateAtHand(m.Seq); state != nil {
		return View{Moment: m, State: state}, nil
	}
	state, err := c.Store.TopicAt(c.Ctx, m.Seq, topic)
	if err != nil {
		return View{}, err
	}
	return View{Moment: m, State: state}, c.Pace()
}

// stateAtHand returns the tables after event seq if that costs nothing, or else nil.
func (c *Reader) stateAtHand(seq uint64) *projections.State {
	switch seq {
	case c.Head.Position.Seq:
		return c.Head.State
	case 0:
		return projections.Empty()
	}
	return c.recent.get(seq)
}

const recentFor = 30 * time.Second

// recent keeps the last few past states for a short while: a console asks several questions about one
// moment, and a long answer is fetched in pages.
type recent struct {
	mu    sync.Mutex // guards slots and puts
	slots [3]struct {
		seq   uint64
		state *projections.State
	}
	puts int
}

func (r *recent) get(seq uint64) *projections.State {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, slot := range r.slots {
		if slot.seq == seq {
			return slot.state
		}
	}
	return nil
}

func (r *recent) put(seq uint64, state *projections.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	slot := &r.slots[r.puts%len(r.slots)]
	slot.seq = seq
	slot.state = state
	r.puts++
	time.AfterFunc(recentFor, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if slot.seq == seq {
			slot.seq = 0
			slot.state = nil
		}
	})
}

// WithLastHeard adds to a record of format 1 or 2 when the brokers of an idle connection were last heard.
// Any other event is returned as it is.
func WithLastHeard(ctx context.Context, store *snapshots.Store, e event.Event) (event.Event, error) {
	closed, ok := e.Data.(*event.Closed)
	if !ok || closed.Reason != event.ReasonIdle || len(closed.Removed) == 0 || !closed.Removed[0].LastHeard.IsZero() {
		return e, nil
	}
	before, err := store.TopicAt(ctx, e.Seq-1, "")
	if err != nil {
		return e, err
	}
	completed := *closed
	completed.Removed = slices.Clone(closed.Removed)
	for i, removal := range completed.Removed {
		live, _ := before.BrokerNamed(removal.Broker.Cluster, removal.Broker.Addr, removal.Broker.Name)
		completed.Removed[i].LastHeard = live.LastSeen
	}
	e.Data = &completed
	return e, nil
}
