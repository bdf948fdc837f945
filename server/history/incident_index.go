package history

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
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

// incidentIndex keeps a scan of the whole history, so that a question reads only the events since the last question.
// Since every question sees the same scan, an incident and its id do not depend on the period that is asked about.
type incidentIndex struct {
	once sync.Once
	turn chan struct{} // holds a token while scan is in use
	scan *incidentScan
}

// incidentsAround returns at least the incidents that overlap a period of events, and the time before which some may be
// missing.
func (c *call) incidentsAround(from uint64, to Moment) ([]*incidentRecord, time.Time, error) {
	records, forgotten, err := c.indexedIncidents()
	damaged := errors.As(err, new(*eventlog.DamageError))
	if !damaged && (err != nil || to.AsOf.After(forgotten)) {
		return records, forgotten, err
	}

	// Damage outside the period must not hide it, and neither must a flood of later incidents.
	scan := newIncidentScan(c.first())
	last := to.Seq
	if damaged {
		scan.next = from
	} else if seq, _, err := c.seqAt(earlierOf(to.AsOf.Add(followedFor), c.head.Position.Time)); err == nil {
		last = max(last, min(seq, c.head.Position.Seq))
	}
	if err := c.advance(scan, last); err != nil {
		return nil, time.Time{}, err
	}
	scan.tracker.giveUpBefore(earlierOf(to.AsOf.Add(followedFor), c.present().AsOf))
	return scan.tracker.records(), scan.forgotten, nil
}

func (c *call) indexedIncidents() ([]*incidentRecord, time.Time, error) {
	index := &c.incidents
	index.once.Do(func() { index.turn = make(chan struct{}, 1) })
	c.rest()
	select {
	case index.turn <- struct{}{}:
		defer func() { <-index.turn }()
	case <-c.ctx.Done():
		return nil, time.Time{}, c.ctx.Err()
	}

	if index.scan == nil || index.scan.next < c.first() {
		index.scan = newIncidentScan(c.first())
	}
	if err := c.advance(index.scan, c.head.Position.Seq); err != nil {
		return nil, time.Time{}, err
	}
	index.scan.tracker.giveUpBefore(c.present().AsOf)
	trimmed := func(r *incidentRecord) bool { return r.firstSeq < c.first() && !r.End.IsZero() }
	return slices.DeleteFunc(index.scan.tracker.records(), trimmed), index.scan.forgotten, nil
}

// advance reads the changes up to an event. After an error the scan can go on from where it stopped. It keeps no
// tables, which would double a node's memory.
func (c *call) advance(scan *incidentScan, to uint64) error {
	var state *projections.State
	for e, err := range c.paced(c.log.Changes(scan.next, to)) {
		if err == nil && state == nil {
			state, err = c.stateAt(e.Seq - 1)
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
func (c *call) lastHeardIfIdle(e event.Event) (map[event.Broker]time.Time, error) {
	closed, ok := e.Data.(*event.Closed)
	if !ok || closed.Reason != event.ReasonIdle || len(closed.Removed) == 0 {
		return nil, nil
	}
	v, err := c.topicView(Moment{Seq: e.Seq - 1}, "")
	if err != nil {
		return nil, err
	}
	heard := map[event.Broker]time.Time{}
	for live := range v.state.Brokers() {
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
		s.forgotten = laterOf(s.forgotten, oldest.End)
		t.finished = slices.Delete(t.finished, 0, 1)
		s.counted--
	}
}
