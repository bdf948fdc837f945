package history

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

const (
	// maxPageWork bounds, by effort, what is read for one page however little of it matches.
	maxPageWork = 10_000_000
	// followPause lets a busy log's commits gather, so that a follower does not wake for each.
	followPause = 20 * time.Millisecond
)

// search is what is left of a range of events, and what to look for in it.
type search struct {
	matcher
	topic    string
	from, to uint64
	trail    *trail // as it stands before from; made when first needed
}

func (c *call) newSearch(f Filter, after string) (s *search, end uint64, err error) {
	m, err := f.matcher()
	if err != nil {
		return nil, 0, err
	}
	if after != "" && !f.Newest {
		f.Since = "" // the cursor has passed it, and an age would have moved on
	}
	from, to, err := c.between(f.Since, f.Until)
	if err != nil {
		return nil, 0, err
	}
	s = &search{matcher: m, topic: f.Topic, from: from, to: to.Seq}
	if after == "" {
		return s, to.Seq, nil
	}
	seq, err := strconv.ParseUint(after, 10, 64)
	switch {
	case err != nil:
		return nil, 0, invalid("%q is not the cursor of a page of events", clip(after))
	case f.Newest:
		s.to = min(s.to, max(seq, 1)-1)
	case seq > c.head.Position.Seq:
		return nil, 0, c.refuse(ErrOutOfRange, Position(after), "is in the future")
	case seq+1 < from:
		return nil, 0, c.explainTrim(Position(after), eventlog.ErrTrimmed)
	default:
		s.from = seq + 1
	}
	return s, to.Seq, nil
}

func (h *local) Events(ctx context.Context, filter Filter, page Page) (*Events, error) {
	limit, err := page.limit()
	if err != nil {
		return nil, err
	}
	return answer(ctx, h, func(c *call) (*Events, error) {
		s, end, err := c.newSearch(filter, page.After)
		if err != nil {
			return nil, err
		}
		found, next := &Events{Head: end}, uint64(0)
		if filter.Newest {
			found.Events, err = s.newest(c, limit)
			next = s.to + 1
		} else {
			found.Events, err = s.oldest(c, limit)
			next = s.from - 1
		}
		if s.from <= s.to {
			found.Next = strconv.FormatUint(next, 10)
		}
		return found, c.explainTrim(Position(strconv.FormatUint(s.from, 10)), err)
	})
}

func (h *local) Follow(ctx context.Context, filter Filter, after string) iter.Seq2[Event, error] {
	filter.Newest = false
	return func(yield func(Event, error) bool) {
		s, err := answer(ctx, h, func(c *call) (*search, error) {
			s, _, err := c.newSearch(filter, after)
			return s, err
		})
		for err == nil {
			var found *Events
			found, err = answer(ctx, h, func(c *call) (*Events, error) {
				if filter.Until == "" {
					s.to = c.head.Position.Seq
				}
				events, err := s.oldest(c, DefaultLimit)
				return &Events{Events: events}, c.explainTrim(Position(strconv.FormatUint(s.from, 10)), err)
			})
			for i := 0; err == nil && i < len(found.Events); i++ {
				if !yield(found.Events[i], nil) {
					return
				}
			}
			if err != nil || s.from <= s.to {
				continue
			}
			if filter.Until != "" || h.live == nil {
				return
			}
			time.Sleep(followPause)
			err = h.store.Log().Wait(ctx, s.from)
		}
		yield(Event{}, err)
	}
}

// gather is a page being filled.
type gather struct {
	events              []Event
	limit, weight, work int
}

// take notes an event that was read, and reports whether the page has room for more.
func (g *gather) take(s *search, e event.Event, matches bool) bool {
	if g.work += effort(e); matches {
		if s.topic != "" {
			e = narrow(e, s.topic)
		}
		g.weight, g.events = g.weight+weigh(e), append(g.events, summarized(e))
	}
	return len(g.events) < g.limit && g.weight < maxPageWeight && g.work < maxPageWork
}

// forward shows visit each event that it reads, and whether that matches, until visit returns false.
func (s *search) forward(c *call, visit func(e event.Event, matches bool) bool) (err error) {
	if s.from > s.to {
		return nil
	}
	if s.topic != "" && s.trail == nil {
		if s.trail, err = c.trailAfter(s.topic, s.from-1); err != nil {
			return err
		}
	}
	events := c.log.Changes(s.from, s.to)
	if s.all {
		events = c.log.Events(s.from, s.to)
	} else if s.trail != nil {
		events = s.trail.candidates(c.log, s.from, s.to)
	}
	for e, err := range c.paced(events) {
		if err != nil {
			return err
		}
		if s.from = e.Seq + 1; !visit(e, (s.trail == nil || s.trail.step(e)) && s.matches(e)) {
			return nil
		}
	}
	s.from = s.to + 1
	return nil
}

// paced shares the processor while it yields the events, and ends with an error if the caller leaves.
func (c *call) paced(events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for e, err := range events {
			if err == nil {
				err = c.pace()
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// oldest takes a page off the start of the range.
func (s *search) oldest(c *call, limit int) ([]Event, error) {
	g := gather{events: []Event{}, limit: limit}
	err := s.forward(c, func(e event.Event, matches bool) bool { return g.take(s, e, matches) })
	return g.events, err
}

// newest takes a page off the end of the range.
func (s *search) newest(c *call, limit int) ([]Event, error) {
	g := gather{events: []Event{}, limit: limit}
	if s.from > s.to {
		return g.events, nil
	}
	start, events := s.from, c.log.ChangesBackward(s.from, s.to)
	if s.all || s.topic != "" {
		// These can only be read forwards, so read the last stretch of the range and turn it round.
		stretch, err := s.lastStretch(c, limit)
		if err != nil {
			return nil, err
		}
		start = stretch.from
		var seqs []uint64
		err = stretch.forward(c, func(e event.Event, matches bool) bool {
			if matches {
				seqs = append(seqs, e.Seq)
			}
			return true
		})
		if err != nil {
			return nil, err
		}
		events = func(yield func(event.Event, error) bool) {
			for _, seq := range slices.Backward(seqs) {
				if !yield(c.log.Event(seq)) {
					return
				}
			}
		}
	}
	for e, err := range c.paced(events) {
		if err != nil {
			return nil, err
		}
		if s.to = e.Seq - 1; !g.take(s, e, s.matches(e)) {
			return g.events, nil
		}
	}
	s.to = start - 1
	return g.events, nil
}

// lastStretch returns a search of the end of the range that is short, yet likely to fill a page.
func (s *search) lastStretch(c *call, limit int) (*search, error) {
	stretch := *s
	if s.all {
		stretch.from = s.to - min(s.to-s.from, 2*MaxLimit)
		return &stretch, nil
	}
	named, work := 0, 0
	for e, err := range c.paced(c.log.TaggedBackward(s.from, s.to, eventlog.TopicTag(s.topic))) {
		if err != nil {
			return nil, err
		}
		if named, work = named+1, work+effort(e); named == limit || work >= maxPageWork {
			stretch.from = e.Seq
			break
		}
	}
	return &stretch, nil
}
