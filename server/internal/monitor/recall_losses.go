package monitor

import (
	"context"
	"errors"
	"slices"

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
	for e, err := range r.paced(ctx, r.Store.Log().Changes(seq+1, scope.last)) {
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

	scope := &lossScope{now: r.State, deleted: map[string]bool{}}
	for e, err := range r.paced(ctx, log.Narrow("").Changes(from+1, r.Seq)) {
		if err != nil {
			return nil, err
		}
		if !lifecycle.MayTake(e) {
			continue
		}
		if scope.first == 0 {
			scope.first = e.Seq
		}
		scope.last = e.Seq
		if d, ok := e.Data.(*event.TopicRemoved); ok {
			scope.deleted[d.Topic] = true
		}
	}
	return scope, nil
}

// cutWrite returns the topics of a write that are in the scope.
func (s *lossScope) cutWrite(w event.Write) (kept []string) {
	for _, topic := range w.Topics {
		if s.deleted[topic] || !hasSound(s.now.Entries(topic), w.Entry.Group) {
			kept = append(kept, topic)
		}
	}
	return kept
}

// cutTables leaves in the tables only the entries that are in the scope.
func (s *lossScope) cutTables(tables *event.Tables) *event.Tables {
	whole := *tables
	tables.Rows = nil
	tables.Topics = nil
	for _, topic := range whole.Topics {
		row := slices.Clone(whole.Rows[topic.Row])
		if !s.deleted[topic.Name] {
			now := s.now.Entries(topic.Name)
			row = slices.DeleteFunc(row, func(entry uint32) bool { return hasSound(now, whole.Entries[entry].Group) })
		}
		if len(row) > 0 {
			tables.Topics = append(tables.Topics, event.Topic{Name: topic.Name, Row: uint32(len(tables.Rows))})
			tables.Rows = append(tables.Rows, row)
		}
	}
	return tables
}

// hasSound reports whether a group has an entry in a row that makes up for any that it has lost there.
func hasSound(row projections.Row, group string) bool {
	entry, _ := row.Find(group)
	return lifecycle.AcceptsSends(entry)
}
