package snapshots

import (
	"context"
	"iter"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// TopicAt is like At for a caller that cares about one topic, or none, and takes a fraction of the time
// on large tables. The result may lack every other topic. All else is as in At's result.
func (st *Store) TopicAt(ctx context.Context, seq uint64, topic string) (*projections.State, error) {
	return st.topicAt(ctx, seq, topic, st.allEvents)
}

// RouteAt is like TopicAt, but passes over heartbeats. When each broker was last heard may be out of date.
func (st *Store) RouteAt(ctx context.Context, seq uint64, topic string) (*projections.State, error) {
	return st.topicAt(ctx, seq, topic, eventlog.Narrowed.Changes)
}

// narrowRead yields the events to replay.
type narrowRead func(log eventlog.Narrowed, from, to uint64) iter.Seq2[event.Event, error]

// allEvents yields the narrowed changes, and the quiet events between them.
func (st *Store) allEvents(log eventlog.Narrowed, from, to uint64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		next := from
		quietUpTo := func(last uint64) bool {
			for e, err := range st.log.Events(next, last) {
				if !yield(e, err) || err != nil {
					return false
				}
			}
			return true
		}
		for change, err := range log.Changes(from, to) {
			if err != nil {
				yield(change, err)
				return
			}
			if !quietUpTo(change.Seq-1) || !yield(change, nil) {
				return
			}
			next = change.Seq + 1
		}
		quietUpTo(to)
	}
}

func (st *Store) topicAt(ctx context.Context, seq uint64, topic string, read narrowRead) (*projections.State, error) {
	if seq < st.Head().Position.Seq {
		state, ok := st.rebuildTopic(ctx, seq, topic, read)
		if ok {
			return state, nil
		}
	}
	// At knows how to get round a bad snapshot or a trim, and how to name what it cannot get round.
	im, err := st.At(ctx, seq)
	return im.State, err
}

// rebuildTopic reports false if anything is amiss.
func (st *Store) rebuildTopic(
	ctx context.Context, seq uint64, topic string, read narrowRead,
) (*projections.State, bool) {
	s, ok := st.loadLatest(seq, func(b []byte) (*event.Tables, error) { return event.DecodeTablesNarrow(b, topic) })
	if !ok {
		return nil, false
	}
	r := replayerFrom(s.image())
	for e, err := range read(st.log.Narrow(topic), s.Position.Seq+1, seq) {
		if err != nil || ctx.Err() != nil {
			return nil, false
		}
		r.add(e)
	}
	return r.image().State, true
}
