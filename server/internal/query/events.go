package query

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

const (
	// maxPageWork bounds, by effort, what is read for one page however little of it matches.
	maxPageWork = 10_000_000
	// followPause lets a busy event log's commits gather, so that a follower does not wake for each.
	followPause = 20 * time.Millisecond
)

// search is what is left of a range of events, and what to look for in it.
type search struct {
	matcher
	topic        string
	brief        bool
	period       Period // as asked
	from, to     uint64
	topicHistory *TopicHistory // as it stands before from; made when first needed
}

func (c *Reader) newSearch(f Filter, after string) (*search, error) {
	m, err := c.newMatcher(f)
	if err != nil {
		return nil, err
	}
	topic, err := c.topicMeant(f.Topic)
	if err != nil {
		return nil, err
	}
	if after != "" && !f.Newest {
		f.Since = "" // the cursor has passed it, and an age would have moved on
	}
	p, err := c.PeriodOf(f.Since, f.Until)
	if err != nil {
		return nil, err
	}
	s := &search{matcher: m, topic: topic, brief: f.Brief, period: p, from: p.From, to: p.To.Seq}
	if after == "" {
		return s, nil
	}
	seq, err := strconv.ParseUint(after, 10, 64)
	switch {
	case err != nil:
		return nil, Invalid("%q is not the cursor of a page of events", words.Clip(after))
	case f.Newest:
		s.to = min(s.to, max(seq, 1)-1)
	case seq > c.Head.Position.Seq:
		return nil, c.refuse(ErrOutOfRange, Position(after), "is in the future")
	case seq+1 < p.From:
		return nil, c.ExplainTrim(Position(after), eventlog.ErrTrimmed)
	default:
		s.from = seq + 1
	}
	return s, nil
}

func (h *Source) Events(ctx context.Context, filter Filter, page Page) (*Events, error) {
	limit, err := page.Size()
	if err != nil {
		return nil, err
	}
	return Answer(ctx, h, func(c *Reader) (*Events, error) {
		s, err := c.newSearch(filter, page.After)
		if err != nil {
			return nil, err
		}
		found := &Events{Head: s.period.To.Seq}
		// Only the first page can account for the period's end: callers pin later pages to its last event.
		read := pageRange{from: s.from, to: s.to, withEnd: page.After == ""}
		var next uint64
		if filter.Newest {
			found.Events, err = s.newest(c, limit)
			next = s.to + 1
			read.from = next
			read.withStart = s.from > s.to
		} else {
			found.Events, err = s.oldest(c, limit)
			next = s.from - 1
			read.to = next
			read.withStart = page.After == ""
		}
		if err == nil {
			found.Uncovered, err = c.uncoveredOnPage(s.period, read)
		}
		if s.from <= s.to {
			found.Next = strconv.FormatUint(next, 10)
		}
		return found, c.ExplainTrim(seqPosition(s.from), err)
	})
}

func (h *Source) Follow(ctx context.Context, filter Filter, after string) iter.Seq2[Event, error] {
	filter.Newest = false
	return func(yield func(Event, error) bool) {
		var s *search // nil until the first page has been read
		nextPage := func(c *Reader) (*Events, error) {
			if s != nil {
				return s.followOn(c, filter.Until == "")
			}
			// A stream cannot say what it leaves out, so it does not begin with a gap.
			if _, err := c.Resolve(filter.Since); after == "" && errors.Is(err, errNotKept) {
				return nil, err
			}
			fresh, err := c.newSearch(filter, after)
			if err != nil {
				return nil, err
			}
			found, err := fresh.followOn(c, false)
			if err == nil {
				s = fresh
			}
			return found, err
		}
		for {
			run := Answer[Events]
			if s != nil {
				run = answerOnce[Events] // what retention takes from here on would be a gap
			}
			found, err := run(ctx, h, nextPage)
			if err != nil {
				yield(Event{}, err)
				return
			}
			for _, e := range found.Events {
				if !yield(e, nil) {
					return
				}
			}
			if s.from <= s.to {
				continue
			}
			if filter.Until != "" || h.Live == nil {
				return
			}
			time.Sleep(followPause)
			if err := h.Store.Log().Wait(ctx, s.from); err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}

// followOn takes the next page. With toHead, it first extends the range to the newest event.
func (s *search) followOn(c *Reader, toHead bool) (*Events, error) {
	if toHead {
		s.to = c.Head.Position.Seq
	}
	events, err := s.oldest(c, DefaultLimit)
	return &Events{Events: events}, c.ExplainTrim(seqPosition(s.from), err)
}

// eventPage is a page being filled.
type eventPage struct {
	events []Event
	limit  int
	weight int // of the events on the page
	work   int // of all the events that were read for it
}

// take notes an event that was read, and reports whether the page has room for more.
func (page *eventPage) take(s *search, e event.Event, matches bool) bool {
	page.work += Effort(e)
	if matches {
		if s.topic != "" {
			e = Narrow(e, s.topic)
		}
		listed := Summarized(e)
		if s.brief {
			listed.Event = WithWritesCut(listed.Event, func(event.Write) []string { return []string{} })
		}
		page.weight += Weigh(listed.Event)
		page.events = append(page.events, listed)
	}
	return len(page.events) < page.limit && page.weight < MaxPageWeight && page.work < maxPageWork
}

// forward shows visit each event that it reads, and whether that matches, until visit returns false.
func (s *search) forward(c *Reader, visit func(e event.Event, matches bool) bool) (err error) {
	if s.from > s.to {
		return nil
	}
	if s.topic != "" && s.topicHistory == nil {
		if s.topicHistory, err = c.TopicHistoryAfter(s.topic, s.from-1, true); err != nil {
			return err
		}
	}
	events := c.Log.Changes(s.from, s.to)
	if s.all {
		events = c.Log.Events(s.from, s.to)
	} else if s.topicHistory != nil {
		events = s.topicHistory.Candidates(c.Log, s.from, s.to)
	}
	for e, err := range c.Paced(events) {
		if err != nil {
			return err
		}
		matches, err := s.matches(c, e)
		if err != nil {
			return err
		}
		touchesTopic := s.topicHistory == nil || s.topicHistory.Step(e)
		s.from = e.Seq + 1
		if !visit(e, matches && touchesTopic) {
			return nil
		}
	}
	s.from = s.to + 1
	return nil
}

// oldest takes a page off the start of the range.
func (s *search) oldest(c *Reader, limit int) ([]Event, error) {
	page := eventPage{events: []Event{}, limit: limit}
	err := s.forward(c, func(e event.Event, matches bool) bool { return page.take(s, e, matches) })
	return page.events, err
}

// newest takes a page off the end of the range.
func (s *search) newest(c *Reader, limit int) ([]Event, error) {
	page := eventPage{events: []Event{}, limit: limit}
	var err error
	switch {
	case s.from > s.to:
	case s.all || s.topic != "":
		err = s.fillReversed(c, &page)
	default:
		err = s.fillBackward(c, &page)
	}
	return page.events, err
}

// fillBackward fills the page from the changes, newest first.
func (s *search) fillBackward(c *Reader, page *eventPage) error {
	for e, err := range c.Paced(c.Log.ChangesBackward(s.from, s.to)) {
		if err != nil {
			return err
		}
		matches, err := s.matches(c, e)
		if err != nil {
			return err
		}
		s.to = e.Seq - 1
		if !page.take(s, e, matches) {
			return nil
		}
	}
	s.to = s.from - 1
	return nil
}

// fillReversed is for what can only be read forwards: it reads the last stretch of the range, and
// turns that round.
func (s *search) fillReversed(c *Reader, page *eventPage) error {
	stretch, err := s.lastStretch(c, page.limit)
	if err != nil {
		return err
	}
	start := stretch.from
	var matching []uint64
	err = stretch.forward(c, func(e event.Event, matches bool) bool {
		if matches {
			matching = append(matching, e.Seq)
		}
		return true
	})
	if err != nil {
		return err
	}
	for _, seq := range slices.Backward(matching) {
		if err := c.Pace(); err != nil {
			return err
		}
		e, err := c.Log.Event(seq)
		if err != nil {
			return err
		}
		s.to = seq - 1
		if !page.take(s, e, true) {
			return nil
		}
	}
	s.to = start - 1
	return nil
}

// lastStretch returns a search of the end of the range that is short, yet likely to fill a page.
func (s *search) lastStretch(c *Reader, limit int) (*search, error) {
	stretch := *s
	if s.all {
		stretch.from = s.to - min(s.to-s.from, 2*MaxLimit)
		return &stretch, nil
	}
	var named, work int
	for e, err := range c.Paced(c.Log.Narrow(s.topic).TaggedBackward(s.from, s.to, eventlog.TopicTag(s.topic))) {
		if err != nil {
			return nil, err
		}
		named++
		work += Effort(e)
		if named == limit || work >= maxPageWork {
			stretch.from = e.Seq
			break
		}
	}
	return &stretch, nil
}
