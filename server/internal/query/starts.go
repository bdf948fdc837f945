package query

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

// latestEvent remembers the latest of one sort of the node's own events, which may lie months back in the event log.
type latestEvent struct {
	known atomic.Pointer[knownEvent]
}

type knownEvent struct {
	event *event.Event // nil if none is kept
	upTo  uint64       // no later one lies at or before this
}

// LastStart returns the latest node.started at or before seq, or nil if none is kept.
func (c *Reader) LastStart(seq uint64) (*event.Event, error) {
	return c.lastNodeEvent(&c.starts, seq, func(e event.Event) bool { return e.Kind() == event.NodeStarted })
}

// ListeningSince returns when the node had last started or woken, as of event seq. It is zero if neither is kept.
func (c *Reader) ListeningSince(seq uint64) (time.Time, error) {
	began, err := c.lastNodeEvent(&c.wakings, seq, func(e event.Event) bool {
		return e.Kind() == event.NodeStarted || e.Kind() == event.KindNodePaused
	})
	if began == nil {
		return time.Time{}, err
	}
	return began.Time, nil
}

func (c *Reader) lastNodeEvent(memory *latestEvent, seq uint64, fits func(event.Event) bool) (*event.Event, error) {
	latest := *cmp.Or(memory.known.Load(), &knownEvent{})
	known := latest
	switch {
	case known.event == nil:
	case known.event.Seq > seq:
		known = knownEvent{}
	case known.event.Seq < c.First():
		known.event = nil
	}
	if from := max(known.upTo+1, c.First()); from <= seq {
		for e, err := range c.Log.TaggedBackward(from, seq, eventlog.NodeTag) {
			if errors.Is(err, eventlog.ErrTrimmed) {
				known.event = nil // retention has just taken all that is older
				break
			}
			if err != nil {
				return nil, err
			}
			if fits(e) {
				known.event = &e
				break
			}
		}
	}
	if seq > latest.upTo {
		memory.known.Store(&knownEvent{event: known.event, upTo: seq})
	}
	return known.event, nil
}

// Latest returns the newest of a group's events at or before seq that fits, or nil if none is near.
// The event's writes name no topics.
func (c *Reader) Latest(seq uint64, group string, fits func(event.Event) bool) (*event.Event, error) {
	read := 0
	for e, err := range c.Paced(c.Log.Narrow("").TaggedBackward(0, seq, eventlog.GroupTag(group))) {
		if err != nil {
			return nil, err
		}
		if fits(e) {
			e, err = WithLastHeard(c.Ctx, c.Store, e)
			return &e, err
		}
		read++
		if read == MaxLookBack {
			break
		}
	}
	return nil, nil
}

// MaxLookBack is the most events that one search backwards reads.
const MaxLookBack = 500
