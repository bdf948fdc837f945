package incidents

import (
	"errors"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/query"
)

// maxFinishedSize bounds the incidents that have ended and are kept in memory, in units of 16 bytes.
const maxFinishedSize = 3_000_000

// scan is the incidents of a run of events.
type scan struct {
	Tracker *tracker
	Next    uint64 // the first event that it has not seen
	Size    int
	Counted int // how many of the finished incidents are in size
	// Forgotten is the end of the last incident that was dropped for room.
	Forgotten time.Time
}

func newScan(from uint64) *scan {
	return &scan{Tracker: newTracker(), Next: from}
}

// Index keeps a scan of the whole history, so that a question reads only the events since the last question.
// Since every question sees the same scan, an incident and its id do not depend on the period that is asked about.
type Index struct {
	events  *query.Source
	clients *clients.Record
	turn    chan struct{} // holds a token while scan is in use
	scan    *scan
}

// New returns an Index.
func New(events *query.Source, record *clients.Record) *Index {
	return &Index{events: events, clients: record, turn: make(chan struct{}, 1)}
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

// incidentsAround returns at least the incidents that overlap a period of events, and the time before which some may be
// missing.
func (c *reader) incidentsAround(from uint64, to query.Moment) ([]*record, time.Time, error) {
	records, forgotten, err := c.indexedIncidents()
	damaged := errors.As(err, new(*eventlog.DamageError))
	if !damaged && (err != nil || to.AsOf.After(forgotten)) {
		return records, forgotten, err
	}

	// Damage outside the period must not hide it, and neither must a flood of later incidents.
	scan := newScan(c.First())
	last := to.Seq
	if damaged {
		scan.Next = from
	} else if seq, _, err := c.SeqAt(query.EarlierOf(to.AsOf.Add(followedFor), c.Head.Position.Time)); err == nil {
		last = max(last, min(seq, c.Head.Position.Seq))
	}
	if err := c.advance(scan, last); err != nil {
		return nil, time.Time{}, err
	}
	scan.Tracker.giveUpBefore(query.EarlierOf(to.AsOf.Add(followedFor), c.Present().AsOf))
	return scan.Tracker.records(), scan.Forgotten, nil
}

func (c *reader) indexedIncidents() ([]*record, time.Time, error) {
	index := c.index
	c.Rest()
	select {
	case index.turn <- struct{}{}:
		defer func() { <-index.turn }()
	case <-c.Ctx.Done():
		return nil, time.Time{}, c.Ctx.Err()
	}

	if index.scan == nil || index.scan.Next < c.First() {
		index.scan = newScan(c.First())
	}
	if err := c.advance(index.scan, c.Head.Position.Seq); err != nil {
		return nil, time.Time{}, err
	}
	index.scan.Tracker.giveUpBefore(c.Present().AsOf)
	trimmed := func(r *record) bool { return r.FirstSeq < c.First() && !r.End.IsZero() }
	return slices.DeleteFunc(index.scan.Tracker.records(), trimmed), index.scan.Forgotten, nil
}

// advance reads the changes up to an event. After an error the scan can go on from where it stopped. It keeps no
// tables, which would double a node's memory.
func (c *reader) advance(scan *scan, to uint64) error {
	var state *projections.State
	for e, err := range c.Paced(c.Log.Changes(scan.Next, to)) {
		if err == nil && state == nil {
			state, err = c.StateAt(e.Seq - 1)
		}
		if err != nil {
			return err
		}
		change := &tableChange{Event: e, before: state, after: projections.Apply(state, e)}
		if change.lastHeard, err = c.lastHeardIfIdle(e); err != nil {
			return err
		}
		scan.Tracker.step(change)
		scan.Next = e.Seq + 1
		scan.makeRoom()
		state = change.after
	}
	scan.Next = max(scan.Next, to+1)
	return nil
}

// lastHeardIfIdle returns tableChange.lastHeard. Heartbeats are not changes, so a scan's own tables cannot tell.
func (c *reader) lastHeardIfIdle(e event.Event) (map[event.Broker]time.Time, error) {
	closed, ok := e.Data.(*event.Closed)
	if !ok || closed.Reason != event.ReasonIdle || len(closed.Removed) == 0 {
		return nil, nil
	}
	v, err := c.TopicView(query.Moment{Seq: e.Seq - 1}, "")
	if err != nil {
		return nil, err
	}
	heard := map[event.Broker]time.Time{}
	for live := range v.State.Brokers() {
		heard[live.Broker] = live.LastSeen
	}
	return heard, nil
}

// makeRoom drops the oldest incidents that have ended, until the rest fit.
func (s *scan) makeRoom() {
	t := s.Tracker
	for ; s.Counted < len(t.Finished); s.Counted++ {
		s.Size += t.Finished[s.Counted].size()
	}
	for s.Size > maxFinishedSize && len(t.Finished) > 1 {
		oldest := t.Finished[0]
		s.Size -= oldest.size()
		s.Forgotten = query.LaterOf(s.Forgotten, oldest.End)
		t.Finished = slices.Delete(t.Finished, 0, 1)
		s.Counted--
	}
}
