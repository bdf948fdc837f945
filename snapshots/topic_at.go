package snapshots

import (
	"bufio"
	"context"
	"os"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// TopicAt is like At for a caller that cares about one topic, or none, and takes a fraction of the time
// on large tables. The result may lack every other topic, and when each broker was last heard may be out
// of date. All else is exact, so the topic has the route that it has in At's result.
func (st *Store) TopicAt(ctx context.Context, seq uint64, topic string) (*projections.State, error) {
	if seq < st.Head().Position.Seq {
		state, ok := st.rebuildTopic(ctx, seq, topic)
		if ok {
			return state, nil
		}
	}
	// At knows how to get round a bad snapshot or a trim, and how to name what it cannot get round.
	im, err := st.At(ctx, seq)
	return im.State, err
}

// rebuildTopic reports false if anything is amiss.
func (st *Store) rebuildTopic(ctx context.Context, seq uint64, topic string) (*projections.State, bool) {
	files, err := st.dir.snapshots().list()
	files = upTo(files, seq)
	if err != nil || len(files) == 0 {
		return nil, false
	}
	nearest := files[len(files)-1]
	tables, ok := st.loadTopic(nearest, topic)
	if !ok {
		return nil, false
	}
	state := projections.Restore(tables)
	for e, err := range st.log.Narrow(topic).Changes(nearest.seq+1, seq) {
		if err != nil || ctx.Err() != nil {
			return nil, false
		}
		state = projections.Apply(state, e)
	}
	return state, true
}

// loadTopic reports false unless the snapshot is whole, and the event log passes through it.
func (st *Store) loadTopic(f file, topic string) (*event.Tables, bool) {
	position, err := st.log.Position(f.seq)
	if err != nil {
		return nil, false
	}
	in, err := os.Open(f.path())
	if err != nil {
		return nil, false
	}
	defer in.Close()
	r := bufio.NewReader(in)
	header, err := readHeader[snapshot](r, "snapshot")
	if err != nil || header.Log != st.log.ID() || header.Position.Hash != position.Hash {
		return nil, false
	}
	encoded, err := readFrame(r)
	if err != nil {
		return nil, false
	}
	tables, err := event.DecodeTablesNarrow(encoded, topic)
	return tables, err == nil
}
