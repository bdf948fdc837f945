package history

import (
	"cmp"
	"errors"
	"sync/atomic"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

// starts remembers the node's latest start, which may lie months back in the event log.
type starts struct {
	known atomic.Pointer[knownStart]
}

type knownStart struct {
	event *event.Event // nil if none is kept
	upTo  uint64       // no later start lies at or before this
}

// lastStart returns the latest node.started at or before seq, or nil if none is kept.
func (c *call) lastStart(seq uint64) (*event.Event, error) {
	latest := *cmp.Or(c.starts.known.Load(), &knownStart{})
	known := latest
	switch {
	case known.event == nil:
	case known.event.Seq > seq:
		known = knownStart{}
	case known.event.Seq < c.first():
		known.event = nil
	}
	if from := max(known.upTo+1, c.first()); from <= seq {
		for e, err := range c.log.TaggedBackward(from, seq, eventlog.NodeTag) {
			if errors.Is(err, eventlog.ErrTrimmed) {
				known.event = nil // retention has just taken all that is older
				break
			}
			if err != nil {
				return nil, err
			}
			if e.Kind() == event.NodeStarted {
				known.event = &e
				break
			}
		}
	}
	if seq > latest.upTo {
		c.starts.known.Store(&knownStart{event: known.event, upTo: seq})
	}
	return known.event, nil
}
