package history

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// starts remembers the node's latest start, which may lie months of log back.
type starts struct {
	known   atomic.Pointer[knownStart]
	reading singleflight.Group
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
		c.starts.known.Store(&knownStart{known.event, seq})
	}
	return known.event, nil
}

// lastStartPromptly makes do with what it remembers if the disk hangs, which is when status is wanted most.
func (c *call) lastStartPromptly() (*event.Event, error) {
	if c.live == nil {
		return c.lastStart(c.head.Position.Seq)
	}
	select {
	case read := <-c.starts.reading.DoChan("", func() (any, error) { return c.lastStart(c.head.Position.Seq) }):
		return read.Val.(*event.Event), read.Err
	case <-time.After(time.Second):
		return cmp.Or(c.starts.known.Load(), &knownStart{}).event, nil
	}
}

// defaultTimeout is assumed once the start that recorded the node's own has been trimmed.
const defaultTimeout = 120 * time.Second

// timeoutOf returns the silence after which a broker expires. The start may be nil.
func timeoutOf(b event.Live, started *event.Event) time.Duration {
	var ours time.Duration
	if started != nil {
		ours = millis(started.Data.(*event.Started).TimeoutMillis)
	}
	return projections.LeaseLength(b.Lease, cmp.Or(ours, defaultTimeout))
}
