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

// incidentScan is the incidents of a run of events.
type incidentScan struct {
	tracker *incidentTracker
	next    uint64 // the first event that it has not seen
	size    int
	counted int // how many of the finished incidents are in size
	// forgotten is the end of the last incident that was dropped for room.
	forgotten time.Time
}

func newIncidentScan(from uint64) *incidentScan {
	return &incidentScan{tracker: newIncidentTracker(), next: from}
}

// Index keeps a scan of the whole history, so that a question reads only the events since the last question.
// Since every question sees the same scan, an incident and its id do not depend on the period that is asked about.
type Index struct {
	events  *query.Source
	clients *clients.Record
	turn    chan struct{} // holds a token while scan is in use
	scan    *incidentScan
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
func (c *reader) incidentsAround(from uint64, to query.Moment) ([]*incidentRecord, time.Time, error) {
	records, forgotten, err := c.indexedIncidents()
	damaged := errors.As(err, new(*eventlog.DamageError))
	if !damaged && (err != nil || to.AsOf.After(forgotten)) {
		return records, forgotten, err
	}

	// Damage outside the period must not hide it, and neither must a flood of later incidents.
	scan := newIncidentScan(c.First())
	last := to.Seq
	if damaged {
		scan.next = from
	} else if seq, _, err := c.SeqAt(query.EarlierOf(to.AsOf.Add(followedFor), c.Head.Position.Time)); err == nil {
		last = max(last, min(seq, c.Head.Position.Seq))
	}
	if err := c.advance(scan, last); err != nil {
		return nil, time.Time{}, err
	}
	scan.tracker.giveUpBefore(query.EarlierOf(to.AsOf.Add(followedFor), c.Present().AsOf))
	return scan.tracker.records(), scan.forgotten, nil
}

func (c *reader) indexedIncidents() ([]*incidentRecord, time.Time, error) {
	index := c.index
	c.Rest()
	select {
	case index.turn <- struct{}{}:
		defer func() { <-index.turn }()
	case <-c.Ctx.Done():
		return nil, time.Time{}, c.Ctx.Err()
	}

	if index.scan == nil || index.scan.next < c.First() {
		index.scan = newIncidentScan(c.First())
	}
	if err := c.advance(index.scan, c.Head.Position.Seq); err != nil {
		return nil, time.Time{}, err
	}
	index.scan.tracker.giveUpBefore(c.Present().AsOf)
	trimmed := func(r *incidentRecord) bool { return r.firstSeq < c.First() && !r.End.IsZero() }
	return slices.DeleteFunc(index.scan.tracker.records(), trimmed), index.scan.forgotten, nil
}

// advance reads the changes up to an event. After an error the scan can go on from where it stopped. It keeps no
// tables, which would double a node's memory.
func (c *reader) advance(scan *incidentScan, to uint64) error {
	var state *projections.State
	for e, err := range c.Paced(c.Log.Changes(scan.next, to)) {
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
		scan.tracker.step(change)
		scan.next = e.Seq + 1
		scan.makeRoom()
		state = change.after
	}
	scan.next = max(scan.next, to+1)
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
func (s *incidentScan) makeRoom() {
	t := s.tracker
	for ; s.counted < len(t.finished); s.counted++ {
		s.size += t.finished[s.counted].size()
	}
	for s.size > maxFinishedSize && len(t.finished) > 1 {
		oldest := t.finished[0]
		s.size -= oldest.size()
		s.forgotten = query.LaterOf(s.forgotten, oldest.End)
		t.finished = slices.Delete(t.finished, 0, 1)
		s.counted--
	}
}
