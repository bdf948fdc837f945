package monitor

import (
	"cmp"
	"context"
	"errors"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/snapshots"
)

// readLosses reads what each event took from topics, in the tables just before it.
//
// Groups have got back nearly all that they ever lost, and a Memory forgets those entries. So the tables that it
// replays hold only the others.
func (r Recall) readLosses(ctx context.Context, memory *health.Memory) error {
	scope, err := r.findLossScope(ctx)
	if err != nil || scope.first == 0 || !snapshots.FitsPastTables() {
		return err // without room, a broker is reported as lost, but its topics are not named
	}
	tables, seq, err := r.Store.TablesUpTo(ctx, scope.first-1)
	if errors.Is(err, eventlog.ErrTrimmed) {
		return nil
	}
	if err != nil {
		return err
	}

	past := projections.Restore(scope.cutTables(tables))
	for e, err := range r.paced(ctx, r.Store.Log().Skim().Changes(seq+1, scope.last)) {
		if err != nil {
			return err
		}
		e = query.WithWritesCut(e, scope.cutWrite)
		if e.Seq >= scope.first && lifecycle.MayTake(e) {
			taken := lifecycle.TakenBy(past, e)
			if taken.Deletion == nil {
				memory.Settle(past)
			}
			memory.Lose(taken)
		}
		past = projections.Apply(past, e)
	}
	return nil
}

// lossScope says which events and which queue entries can bear on a Memory's losses.
type lossScope struct {
	first, last uint64 // of the events that may take something; 0 if there is none

	now     *projections.State
	rebased bool            // one of them takes from every group
	losers  map[string]bool // the groups that those events may take from
	deleted map[string]bool // topics; a deletion is judged by all of its entries
}

func (r Recall) findLossScope(ctx context.Context) (*lossScope, error) {
	log := r.Store.Log()
	from, err := log.SeqAt(r.Now.Add(-r.ForgetAfter))
	if errors.Is(err, eventlog.ErrTrimmed) {
		from = log.First().Seq - 1
	} else if err != nil {
		return nil, err
	}

	scope := &lossScope{now: r.State, losers: map[string]bool{}, deleted: map[string]bool{}}
	for e, err := range r.paced(ctx, log.Skim().WithoutNames().Changes(from+1, r.Seq)) {
		if err != nil {
			return nil, err
		}
		if lifecycle.MayTake(e) {
			scope.add(e)
		}
	}
	return scope, nil
}

func (s *lossScope) add(e event.Event) {
	s.first = cmp.Or(s.first, e.Seq)
	s.last = e.Seq
	s.rebased = s.rebased || e.Kind() == event.NodeRebased
	if d, ok := e.Data.(*event.TopicRemoved); ok {
		s.deleted[d.Topic] = true
		return
	}
	for _, b := range e.Brokers() {
		s.losers[b.Name] = true
	}
	for _, w := range e.TopicChange().Writes {
		s.losers[w.Entry.Group] = true
	}
}

// mayLack reports whether a group may have lost anything that it has not got back.
func (s *lossScope) mayLack(group string) bool { return s.rebased || s.losers[group] }

// cutWrite returns the topics of a write that are in the scope.
func (s *lossScope) cutWrite(w event.Write) (kept []string) {
	if len(s.deleted) == 0 && !s.mayLack(w.Entry.Group) {
		return nil
	}
	if s.now.Group(w.Entry.Group) == nil {
		return w.Topics
	}
	for topic, entry := range s.now.EntriesAmong(w.Entry.Group, w.Topics) {
		if s.deleted[topic] || !lifecycle.AcceptsSends(entry) {
			kept = append(kept, topic)
		}
	}
	return kept
}

// cutTables leaves in the tables only the entries that are in the scope.
func (s *lossScope) cutTables(tables *event.Tables) *event.Tables {
	whole := *tables
	mayLack := make([]bool, len(whole.Entries))
	for i, entry := range whole.Entries {
		mayLack[i] = s.mayLack(entry.Group)
	}

	tables.Rows = nil
	tables.Topics = nil
	for _, topic := range whole.Topics {
		deleted := s.deleted[topic.Name]
		now := s.now.Entries(topic.Name)
		var row event.Row
		for _, i := range whole.Rows[topic.Row] {
			if deleted || mayLack[i] && !acceptsSends(now, whole.Entries[i].Group) {
				row = append(row, i)
			}
		}
		if len(row) > 0 {
			tables.Topics = append(tables.Topics, event.Topic{Name: topic.Name, Row: uint32(len(tables.Rows))})
			tables.Rows = append(tables.Rows, row)
		}
	}
	return tables
}

// acceptsSends reports whether a group has an entry in a row that makes up for any that it has lost there.
func acceptsSends(row projections.Row, group string) bool {
	entry, _ := row.Find(group)
	return lifecycle.AcceptsSends(entry)
}
