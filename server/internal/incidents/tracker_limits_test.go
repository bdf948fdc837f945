package incidents

import (
	"fmt"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/words"
)

// trackedTables feeds a tracker as a scan does, with one event a second.
type trackedTables struct {
	*tracker
	state *projections.State
	seq   uint64
}

func (t *trackedTables) do(c projections.Command) {
	for _, data := range projections.Decide(t.state, c) {
		t.seq++
		e := event.Event{Seq: t.seq, Time: time.Unix(int64(t.seq), 0), Data: data}
		step := lifecycle.NewStep(t.state, e)
		t.follow(step)
		t.state = step.After
	}
}

// visit has a master register topics, and then lose its connection.
func (t *trackedTables) visit(group, prefix string, topics int) {
	c := projections.Register{Broker: event.Broker{Cluster: "prod", Name: group, Addr: group + ":10911"}}
	for i := range topics {
		queues := event.Queues{Read: 4, Write: 4, Perm: 6}
		c.Topics = append(c.Topics, projections.TopicConfig{Name: fmt.Sprintf("%s-%016d", prefix, i), Queues: queues})
	}
	t.do(c)
	t.do(projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{c.Broker}})
}

func withOneMasterAway() *trackedTables {
	t := &trackedTables{tracker: newTracker(followedFor), state: projections.Empty()}
	t.visit("away", "away", 2)
	return t
}

func TestAnOpenIncidentDoesNotGrowWithReconnects(t *testing.T) {
	t.Parallel()
	for topics, reconnects := range map[int]int{2: 10_000, 1000: 200} {
		tables := withOneMasterAway()
		for range reconnects {
			tables.visit("flapping", "orders", topics)
		}

		records := tables.records()
		r := records[0]
		if len(records) != 1 || r.size() > 2*maxExactSize {
			t.Fatalf("%d incidents, the first of size %d", len(records), r.size())
		}
		want := "away and flapping disconnected without unregistering; " + words.Count(topics+2, "topic") + " had no route"
		if r.Summary != want || !r.Merged {
			t.Errorf("the summary is %q, and merged is %v", r.Summary, r.Merged)
		}
		// Each topic's trouble still runs from the first loss, and has not ended.
		for _, hit := range r.hitTopics(newTopicIndex(r), 0) {
			if hit.From.Unix() > 4 || !hit.Until.IsZero() {
				t.Fatalf("a topic was hit as %+v", hit)
			}
		}
	}
}

func TestAnIncidentOfEverNewTopicsIsGivenUp(t *testing.T) {
	t.Parallel()
	tables := withOneMasterAway()
	for i := range 50 {
		tables.visit("flapping", fmt.Sprint(i), 4000)
	}
	if len(tables.Finished) == 0 || !tables.Finished[0].TooLarge || len(tables.hurt) > baseOpenSize/openTopicSize/2 {
		t.Errorf("%d incidents have ended, and %d topics are followed", len(tables.Finished), len(tables.hurt))
	}
}
