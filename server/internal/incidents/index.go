// Package incidents gathers the faults of package lifecycle into incidents, and joins them with the record of clients.
package incidents

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/query"
)

// Index keeps a scan of the whole history, so that a question reads only the events that the scan has not seen.
// Since every question sees the same scan, an incident and its id do not depend on the period that is asked about.
type Index struct {
	events  *query.Source
	clients *clients.Record

	forgetAfter time.Duration // how long health reports a broker that has left

	turn chan struct{} // holds a token while scan is in use
	scan *scan         // nil until it is first needed
}

// New returns an Index.
func New(events *query.Source, record *clients.Record, forgetAfter time.Duration) *Index {
	return &Index{
		events:      events,
		clients:     record,
		forgetAfter: forgetAfter,
		turn:        make(chan struct{}, 1),
	}
}

// reader is one question being answered.
type reader struct {
	*query.Reader
	index   *Index
	clients *clients.Reader
}

func (h *Index) readerFor(r *query.Reader) *reader {
	return &reader{Reader: r, index: h, clients: h.clients.For(r)}
}

// takeTurn returns once nobody else has the scan. Unless it fails, the caller must call endTurn.
func (h *Index) takeTurn(c *query.Reader) error {
	c.Rest()
	select {
	case h.turn <- struct{}{}:
		return nil
	case <-c.Ctx.Done():
		return c.Ctx.Err()
	}
}

func (h *Index) endTurn() { <-h.turn }

// withScan runs use in its turn, and loads the scan first if need be.
func (h *Index) withScan(c *query.Reader, use func(*scan) error) error {
	if err := h.takeTurn(c); err != nil {
		return err
	}
	defer h.endTurn()

	s := h.scan
	if s == nil {
		s = loadScan(c)
	}
	if s == nil || s.Next < c.First() {
		s = newScan(c.First(), h.forgetAfter)
	}
	s.Tracker.ForgetAfter = h.forgetAfter

	h.scan = nil // so that a panic leaves no half-changed scan
	err := use(s)
	h.scan = s
	return err
}

// incidentsAround returns at least the incidents that overlap a period of events, and the time before which some may
// be missing.
func (c *reader) incidentsAround(from uint64, to query.Moment) (records []*record, forgotten time.Time, err error) {
	err = c.index.withScan(c.Reader, func(s *scan) error {
		if err := s.advance(c.Reader, c.Head.Position.Seq, math.MaxInt); err != nil {
			return err
		}
		s.Tracker.passTime(c.Present().AsOf)
		trimmed := func(r *record) bool { return r.FirstSeq < c.First() && !r.End.IsZero() }
		records = slices.DeleteFunc(s.Tracker.records(), trimmed)
		forgotten = s.Forgotten
		return nil
	})
	damaged := errors.As(err, new(*eventlog.DamageError))
	if !damaged && (err != nil || to.AsOf.After(forgotten)) {
		return records, forgotten, err
	}

	// Damage outside the period must not hide it, and neither must a flood of later incidents.
	s := newScan(c.First(), c.index.forgetAfter)
	last := to.Seq
	if damaged {
		s.Next = from
	} else if seq, _, err := c.SeqAt(query.EarlierOf(to.AsOf.Add(followedFor), c.Head.Position.Time)); err == nil {
		last = max(last, min(seq, c.Head.Position.Seq))
	}
	if err := s.advance(c.Reader, last, math.MaxInt); err != nil {
		return nil, time.Time{}, err
	}
	s.Tracker.passTime(query.EarlierOf(to.AsOf.Add(followedFor), c.Present().AsOf))
	return s.Tracker.records(), s.Forgotten, nil
}
