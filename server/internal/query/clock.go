package query

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
)

// The event log finds a time by its events' IDs, and IDs only rise. After the node's clock has been set
// back, the IDs stay at the latest time that the clock ever showed, until it catches up. Events of such a
// stretch are found by their own times, which is what this file does.

const (
	// A clock that is set back by less than this is taken to have stood still.
	clockTolerance = time.Second
	// A silence between two events that is shorter than this is never taken for a jump of the clock.
	ordinarySilence = time.Minute
	// maxPassages bounds the search in an event log whose clock went to and fro.
	maxPassages = 16
)

// timeCrossing is a place in the event log where the clock reached a time, or jumped over it.
type timeCrossing struct {
	seq uint64        // the last event before the clock passed the time
	gap time.Duration // from that event to the next
}

// SeqAt returns the last event at or before t. If the clock showed t more than once, it takes the last
// occasion and reports that it is unsure; likewise if the clock was behind and jumped over t.
// Its errors are those of Log.SeqAt.
func (c *Reader) SeqAt(t time.Time) (seq uint64, unsure bool, err error) {
	byID, errByID := c.Log.SeqAt(t)
	if errors.Is(errByID, eventlog.ErrTrimmed) {
		byID = 0
	} else if errByID != nil {
		return 0, false, errByID
	}
	byID = min(byID, c.Head.Position.Seq)

	passages, err := c.passagesAfter(max(byID, c.First()-1), t)
	if err != nil {
		return 0, false, err
	}
	if len(passages) == 0 && errByID != nil {
		return 0, false, errByID
	}
	if len(passages) == 0 {
		return c.onlyPassage(byID, t)
	}
	if byID >= c.First() {
		first, err := c.passageAt(byID, t)
		if err != nil {
			return 0, false, err
		}
		passages = slices.Insert(passages, 0, first)
	}
	passages = withoutJumps(passages)
	return passages[len(passages)-1].seq, len(passages) > 1, nil
}

// onlyPassage judges the event that the IDs give for t, when the clock never came back to t after it.
func (c *Reader) onlyPassage(seq uint64, t time.Time) (_ uint64, unsure bool, err error) {
	last, err := c.Log.Position(seq)
	if err != nil || seq == 0 || last.ID.Timestamp().Sub(last.Time) <= ordinarySilence {
		return seq, false, err
	}
	// The clock was far behind at that event, so it has jumped over t, unless t is where it was set back.
	if t.UnixMilli() != last.ID.Timestamp().UnixMilli() {
		return seq, true, nil
	}
	step, err := c.stepBefore(c.First()-1, last)
	return step.Seq - 1, false, err
}

// withoutJumps drops the passages whose gap is far longer than the shortest: there the clock jumped.
func withoutJumps(passages []timeCrossing) []timeCrossing {
	shortest := time.Duration(math.MaxInt64)
	for _, p := range passages {
		shortest = min(shortest, p.gap)
	}
	return slices.DeleteFunc(passages, func(p timeCrossing) bool {
		return p.gap > ordinarySilence && p.gap/10 > shortest
	})
}

// passagesAfter returns where the clock passed t again after event seq, in order.
func (c *Reader) passagesAfter(seq uint64, t time.Time) ([]timeCrossing, error) {
	var passages []timeCrossing
	for len(passages) < maxPassages {
		back, err := c.setBackAfter(seq, t)
		if err != nil || back == 0 {
			return passages, err
		}
		after, err := c.firstWhere(back, c.Head.Position.Seq, func(p eventlog.Position) bool { return p.Time.After(t) })
		if err != nil {
			return nil, err
		}
		seq = after - 1
		found, err := c.passageAt(seq, t)
		if err != nil {
			return nil, err
		}
		passages = append(passages, found)
	}
	return passages, nil
}

func (c *Reader) passageAt(seq uint64, t time.Time) (timeCrossing, error) {
	before, err := c.Log.Position(seq)
	if err != nil {
		return timeCrossing{}, err
	}
	if seq == c.Head.Position.Seq {
		return timeCrossing{seq: seq, gap: t.Sub(before.Time)}, nil
	}
	after, err := c.Log.Position(seq + 1)
	return timeCrossing{seq: seq, gap: after.Time.Sub(before.Time)}, err
}

// setBackAfter returns an event after seq for which the clock had been set back to t or earlier, or 0.
// It looks at ever longer distances. That is enough, because the IDs stay ahead of the clock for as long
// as the step was large, and a step that reaches back to t from far away is a large one.
func (c *Reader) setBackAfter(seq uint64, t time.Time) (uint64, error) {
	head := c.Head.Position.Seq
	last := seq
	for stride := uint64(1); last < head; stride += 1 + stride/2 {
		next := min(last+stride, head)
		p, err := c.Log.Position(next)
		if err != nil {
			return 0, err
		}
		if behindItsID(p) && p.Time.After(t) {
			// The clock was at its earliest just after the step.
			p, err = c.stepBefore(last, p)
			if err != nil {
				return 0, err
			}
		}
		if behindItsID(p) && !p.Time.After(t) {
			return p.Seq, nil
		}
		last = next
	}
	return 0, nil
}

// stepBefore returns the first event after seq of the stretch that lags behind the same ID as p does.
func (c *Reader) stepBefore(seq uint64, p eventlog.Position) (eventlog.Position, error) {
	first, err := c.firstWhere(seq, p.Seq, func(q eventlog.Position) bool {
		return q.ID.Time() == p.ID.Time() && behindItsID(q)
	})
	if err != nil {
		return eventlog.Position{}, err
	}
	return c.Log.Position(first)
}

func behindItsID(p eventlog.Position) bool { return p.ID.Timestamp().Sub(p.Time) > clockTolerance }

// firstWhere bisects the events that follow after, up to last. It returns last+1 if none fits.
func (c *Reader) firstWhere(after, last uint64, fits func(eventlog.Position) bool) (uint64, error) {
	low := after + 1
	high := last + 1
	for low < high {
		middle := low + (high-low)/2
		p, err := c.Log.Position(middle)
		if err != nil {
			return 0, err
		}
		if fits(p) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low, nil
}

func EarlierOf(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func LaterOf(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// SeqAtOrFirst returns the last event at or before a time, or the position before the oldest event kept.
func (c *Reader) SeqAtOrFirst(t time.Time) (uint64, error) {
	seq, _, err := c.SeqAt(t)
	if errors.Is(err, eventlog.ErrTrimmed) {
		return c.First() - 1, nil
	}
	return min(seq, c.Head.Position.Seq), err
}
