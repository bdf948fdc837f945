package incidents

import (
	"math"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
)

// maxFinishedSize bounds the incidents that have ended and are kept in memory, in units of 16 bytes.
const maxFinishedSize = 3_000_000

// scan is the incidents of a run of events. Its exported fields are saved.
type scan struct {
	Tracker *tracker
	Next    uint64 // the first event that it has not seen
	Size    int
	Counted int // how many of the finished incidents are in Size
	// Forgotten is the end of the last incident that was dropped for room.
	Forgotten time.Time

	// tables are those after event tablesSeq, or nil. Whenever the scan has caught up they are the node's own,
	// so they cost no memory.
	tables    *projections.State
	tablesSeq uint64
	// work counts what was read since the scan was last saved, in names.
	work int
}

func newScan(from uint64, forgetAfter time.Duration) *scan {
	return &scan{Tracker: newTracker(forgetAfter), Next: from}
}

// advance reads the changes up to an event, or until it has done mostWork. After an error it can go on from
// where it stopped.
func (s *scan) advance(c *query.Reader, to uint64, mostWork int) error {
	enough := s.work + min(mostWork, math.MaxInt-s.work)
	for e, err := range c.Paced(c.Log.Skim().Changes(s.Next, to)) {
		if err == nil && !s.Tracker.skip(e) {
			err = s.follow(c, e)
		}
		if err != nil {
			return err
		}
		s.Next = e.Seq + 1
		s.work += query.Effort(e)
		s.makeRoom()
		if s.work >= enough {
			return nil
		}
	}
	s.Next = max(s.Next, to+1)
	if s.Next == c.Head.Position.Seq+1 {
		s.tables = c.Head.State
		s.tablesSeq = c.Head.Position.Seq
	}
	return nil
}

func (s *scan) follow(c *query.Reader, e event.Event) error {
	before, err := s.tablesAfter(c, e.Seq-1)
	if err != nil {
		return err
	}
	e, err = query.WithLastHeard(c.Ctx, c.Store, e)
	if err != nil {
		return err
	}
	step := lifecycle.NewStep(before, e)
	s.Tracker.follow(step)
	s.tables = step.After
	s.tablesSeq = e.Seq
	s.work += len(step.Topics)
	return nil
}

// tablesAfter returns the tables after an event. They are not exact about when each broker was last heard.
func (s *scan) tablesAfter(c *query.Reader, seq uint64) (*projections.State, error) {
	if s.tables == nil {
		return c.StateAt(seq)
	}
	tables := s.tables
	for e, err := range c.Paced(c.Log.Skim().Changes(s.tablesSeq+1, seq)) { // those that were skipped
		if err != nil {
			s.tables = nil // retention may have taken them
			return nil, err
		}
		tables = projections.Apply(tables, e)
	}
	return tables, nil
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

// size is roughly the scan's memory, in units of 16 bytes.
func (s *scan) size() int {
	size := s.Size
	for _, in := range s.Tracker.Open {
		size += in.size()
	}
	return size
}
