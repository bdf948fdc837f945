package history_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/routes"
)

// incident records one event of every kind, but for those of failover.
func incident(w *world) {
	w.register(masterA, 1, "orders", "refunds")                                   // 2
	w.register(masterB, 1, "audit", "refunds")                                    // 3
	w.register(slaveA, 1, "orders", "refunds")                                    // 4
	w.do(projections.Heartbeat{Holder: projections.HolderOf(masterA), Code: 904}) // 5
	w.register(masterB, 1, "audit", "refunds")                                    // 6
	w.do(projections.WipeWrite{Group: "broker-a"})                                // 7
	w.do(projections.WipeWrite{Group: "broker-b"})                                // 8
	w.do(projections.AddWrite{Group: "broker-b"})                                 // 9
	w.register(masterA, 2, "orders", "refunds")                                   // 10
	w.close(masterA)                                                              // 11
	w.do(projections.Expire{Holder: projections.HolderOf(slaveA), Silent: 121 * time.Second})
	w.register(masterA, 2, "orders") // 13
	w.do(projections.RegisterTopic{Topic: "orders", Queues: []projections.GroupQueues{{Group: "broker-b", Queues: event.Queues{Read: 1, Write: 1, Perm: 6}}}})
	w.do(projections.PutKV{Namespace: "ORDER_TOPIC_CONFIG", Key: "orders", Value: "broker-b:1"}) // 15
	w.do(projections.UpdateConfig{Set: []event.Pair{{Key: "orderMessageEnable", Value: "true"}}})
	w.do(projections.DeleteKV{Namespace: "other", Key: "orders"})         // 17
	w.do(projections.DeleteTopic{Topic: "orders", Cluster: "prod"})       // 18
	w.do(projections.Retract{Broker: masterB, Topics: []string{"audit"}}) // 19
	w.do(projections.Unregister{Broker: masterB})                         // 20
	w.record(&event.Rebased{Reason: event.RebaseGap, Detail: "the disk was full", Lost: 7, Tables: *w.state.Tables()})
	w.do(projections.Stop{}) // 22
}

// hangAndDrain records ten events: a loan, and every kind of failover.
func hangAndDrain(w *world) {
	w.register(masterA, 1, "orders", "refunds", "ledger")
	w.borrow(masterB, "orders", "ledger")
	w.do(projections.PutKV{Namespace: projections.OrderNamespace, Key: "ledger", Value: "broker-a:4"})
	w.suspect(masterA, event.RestraintObserve)
	w.suspect(masterA, "")
	w.do(projections.Clear{Broker: masterA, Reason: event.ClearAnswered})
	w.do(projections.Drain{Group: "broker-a", Now: w.now})
	w.drain("broker-a")
	w.do(projections.Undrain{Group: "broker-a", By: "deploy@ci"})
	w.register(masterB, 1, "orders", "ledger")
}

const spared = "left as the last writable broker of 1 topic; left writable on 1 ordered or exempt topic"

func TestEveryKindHasASummary(t *testing.T) {
	w := newWorld(t)
	incident(w)
	w.do(projections.DeleteKV{Namespace: projections.OrderNamespace, Key: "orders"})
	hangAndDrain(w)
	contest := event.Contest{Namesake: masterA, Master: masterA}
	contest.Namesake.Addr = "127.0.9.1:10911"
	w.do(projections.SetContest{Contest: contest})
	contest.Proven = true
	w.do(projections.SetContest{Contest: contest})
	w.do(projections.SetContest{Contest: contest, Ended: event.ContestLeft})
	var got []string
	missing := event.Kinds()
	for _, e := range must(w.Events(t.Context(), history.Filter{All: true}, history.Page{}))(t).Events {
		got = append(got, e.Summary)
		missing = slices.DeleteFunc(missing, func(k event.Kind) bool { return k == e.Kind() })
	}
	equal(t, "kinds left out", missing, []event.Kind{ // a note gives its own summary
		event.KindNodePaused, event.KindNodeRestored, event.KindNodeImported, event.KindNodeConfigured,
		event.KindNodeFound,
	})
	equal(t, "summaries", got, []string{
		"node n1 started with 0 brokers and 0 topics",
		"broker-a/0 (127.0.1.1:10911) joined with 2 topics; set orders and refunds (4 read, 4 write, perm 6)",
		"broker-b/0 (127.0.2.1:10911) joined with 2 topics; set audit and refunds (4 read, 4 write, perm 6)",
		"broker-a/1 (127.0.1.2:10911) joined with 2 topics",
		"broker-a/0 (127.0.1.1:10911) is alive",
		"broker-b/0 (127.0.2.1:10911) registered 2 topics; no change",
		"wiped the write permission of broker-a on 2 topics",
		"wiped the write permission of broker-b on 2 topics",
		"restored the write permission of broker-b on 2 topics",
		"broker-a/0 (127.0.1.1:10911) registered 2 topics; lifted the wipe from 2 topics; set orders and refunds (4 read, 4 write, perm 6)",
		"connection closed: broker-a/0 (127.0.1.1:10911) left",
		"broker-a/1 (127.0.1.2:10911) expired after 2m1s of silence, taking its group out of 2 topics",
		"refused register broker (request 103) of broker-a/0 (127.0.1.1:10911): " + projections.ReasonOneTopic,
		"registered orders on broker-b",
		"set ORDER_TOPIC_CONFIG/orders to broker-b:1",
		"set orderMessageEnable=true",
		"deleted other/orders; nothing changed",
		"deleted orders from broker-b in cluster prod",
		"swept what broker-b no longer registers: audit",
		"broker-b/0 (127.0.2.1:10911) unregistered, taking its group out of 1 topic",
		"tables replaced (gap): the disk was full; 7 events lost",
		"node stopped",
		"deleted ORDER_TOPIC_CONFIG/orders",
		"broker-a/0 (127.0.1.1:10911) joined with 3 topics; set ledger, orders and refunds (4 read, 4 write, perm 6)",
		"broker-b/0 (127.0.2.1:10911) joined with 2 topics; borrowed from peer 127.0.0.2:9876; set ledger and orders (4 read, 4 write, perm 6)",
		"set ORDER_TOPIC_CONFIG/ledger to broker-a:4",
		"broker-a/0 (127.0.1.1:10911) is suspect after 6s (no answer); only observed: --failover on would take it out of writes for 1 topic; " + spared,
		"broker-a/0 (127.0.1.1:10911) is still suspect; taken out of writes for orders; out of writes on 1 topic; " + spared,
		"broker-a/0 (127.0.1.1:10911) is no longer suspect: it answers its probes again; gave back writes of 1 topic",
		"refused wipe write permission (request 205) of broker-a: broker-a is the last writable broker of refunds; to drain it anyway, use --force",
		"drained broker-a on 3 topics, with --force; by deploy@ci; reason: new disk",
		"undrained broker-a on 3 topics; by deploy@ci",
		"broker-b/0 (127.0.2.1:10911) registered 2 topics; heard first-hand, so its loan from peer 127.0.0.2:9876 ended",
		"broker-a/0 (127.0.9.1:10911) is kept out: broker-a/0 (127.0.1.1:10911) has the name",
		"broker-a/0 (127.0.9.1:10911) is kept out: it and broker-a/0 (127.0.1.1:10911) both register, so they are two brokers",
		"broker-a/0 (127.0.9.1:10911) has gone, and no longer claims the name of broker-a/0 (127.0.1.1:10911)",
	})
}

func TestSummariesAndDiffsAreInWords(t *testing.T) {
	w := newWorld(t)
	w.register(masterA, 1, "orders", "refunds")
	second := registration(event.Broker{Cluster: "prod", Name: "broker-z", Addr: masterA.Addr}, 1)
	second.Share = true
	w.do(second)
	zoned := registration(masterA, 1, "orders", "refunds")
	zoned.Zone = "east"
	w.do(zoned)
	zoned.Lease.DataVersion.Counter++
	zoned.Mappings = []event.Mapping{{Topic: "orders", BName: "broker-a", Epoch: 7, TotalQueues: 4, Queues: []event.QueuePair{{Logical: 2, Physical: 0}}}}
	w.do(zoned)

	events := must(w.Events(t.Context(), history.Filter{Since: "3"}, history.Page{}))(t).Events
	equal(t, "a shared address", events[0].Summary,
		"broker-z/0 (127.0.1.1:10911) joined with 0 topics; shares its address with a broker of another name, and both are kept")
	equal(t, "a new zone", events[1].Summary, "broker-a/0 (127.0.1.1:10911) registered 2 topics; its group is now in prod, zone east")
	equal(t, "a mapping", must(w.Diff(t.Context(), "4", "5", history.Page{}))(t).Changes[0].After, "epoch 7, 1 of 4 queues (2=0)")
}

func TestFiltersInEveryOrderAndPageSize(t *testing.T) {
	w := newWorld(t)
	first := w.now
	incident(w)
	remote := w.remote()
	for name, c := range map[string]struct {
		filter history.Filter
		want   []uint64
	}{
		"topic":                {history.Filter{Topic: "orders"}, []uint64{2, 4, 7, 10, 11, 12, 14, 15, 16, 18}},
		"topic from mid-way":   {history.Filter{Topic: "orders", Since: "7", Until: "12"}, []uint64{7, 10, 11, 12}},
		"topic and heartbeats": {history.Filter{Topic: "orders", Until: "7", All: true}, []uint64{2, 4, 5, 7}},
		"topic and kind":       {history.Filter{Topic: "audit", Kinds: []string{"perm"}}, []uint64{8, 9}},
		"unknown topic":        {history.Filter{Topic: "order"}, nil},
		"broker by name":       {history.Filter{Broker: "broker-b"}, []uint64{3, 8, 9, 14, 18, 19, 20}},
		"broker by address":    {history.Filter{Broker: slaveA.Addr}, []uint64{4, 7, 12}},
		"address, all of it":   {history.Filter{Broker: masterB.Addr}, []uint64{3, 8, 9, 14, 18, 19, 20}},
		"address and topic":    {history.Filter{Broker: masterB.Addr, Topic: "orders"}, []uint64{14, 18}},
		"name and id":          {history.Filter{Broker: "broker-a/1"}, []uint64{4, 7, 12}},
		"as in a summary":      {history.Filter{Broker: "broker-a/0 (127.0.1.1:10911)"}, []uint64{2, 7, 10, 11, 13}},
		"as in a route":        {history.Filter{Broker: "1=127.0.1.2:10911"}, []uint64{4, 7, 12}},
		"pasted":               {history.Filter{Broker: " broker-b/0\r\n", Topic: "\u200baudit\u00a0", Kinds: []string{" perm"}}, []uint64{8, 9}},
		"kinds":                {history.Filter{Kinds: []string{"node", "channel.closed"}}, []uint64{1, 11, 21, 22}},
		"heartbeats by kind":   {history.Filter{Kinds: []string{"broker.heartbeat"}}, []uint64{5}},
		"all":                  {history.Filter{Since: "4", Until: "7", All: true}, []uint64{4, 5, 6, 7}},
		"times are inclusive":  {history.Filter{Since: at(first.Add(time.Second)), Until: at(first.Add(3 * time.Second))}, []uint64{2, 3, 4}},
		"between two events":   {history.Filter{Since: at(first.Add(1500 * time.Millisecond)), Until: "3"}, []uint64{3}},
		"since before it all":  {history.Filter{Since: "30d", Until: "2"}, []uint64{1, 2}},
		"since now":            {history.Filter{Since: "now"}, nil},
	} {
		for _, limit := range []int{0, 1, 3} {
			what := fmt.Sprintf("%s, in pages of %d", name, limit)
			equal(t, what, allEvents(t, remote, c.filter, limit), c.want)
			newest := c.filter
			newest.Newest = true
			got := allEvents(t, remote, newest, limit)
			slices.Reverse(got)
			equal(t, what+", newest first", got, c.want)
		}
	}
}

func TestATopicsEventsIncludeEveryChangeToItsRoute(t *testing.T) {
	for _, seed := range []uint64{0, 1, 2, 5} {
		w, r := newWorld(t), rand.New(rand.NewPCG(seed, 0))
		for range 300 {
			churn(w, r)
		}
		changed := map[string][]uint64{}
		_, states := replayed(w)
		for n := uint64(1); n <= w.head(); n++ {
			for _, topic := range someTopics {
				was, _ := routes.Append(nil, states[n-1], topic, routes.Options{})
				if is, _ := routes.Append(nil, states[n], topic, routes.Options{}); !slices.Equal(was, is) {
					changed[topic] = append(changed[topic], n)
				}
			}
		}
		for _, topic := range someTopics {
			listed := allEvents(t, w, history.Filter{Topic: topic}, 0)
			for _, n := range changed[topic] {
				if !slices.Contains(listed, n) {
					t.Errorf("seed %d: %s lacks %s", seed, topic, asJSON(t, must(w.store.Log().Event(n))(t)))
				}
			}
			// The index must agree with a plain reading of the whole log, from wherever a page begins.
			plain := slices.DeleteFunc(allEvents(t, w, history.Filter{Topic: topic, All: true}, 0), func(n uint64) bool {
				return must(w.store.Log().Event(n))(t).Quiet()
			})
			equal(t, fmt.Sprintf("seed %d: %s without the index", seed, topic), listed, plain)
			paged := allEvents(t, w, history.Filter{Topic: topic, Newest: true}, 20)
			slices.Reverse(paged)
			equal(t, fmt.Sprintf("seed %d: %s in pages", seed, topic), paged, listed)
			for n := uint64(1); n < w.head(); n += 37 {
				if why := must(w.Explain(t.Context(), topic, seq(n)))(t); !why.Found && len(why.Findings) == 0 {
					t.Errorf("seed %d: no reason why %s has no route at %d", seed, topic, n)
				}
			}
		}
	}
}

func TestFollowGoesOnFromThePastAndEndsWhenAsked(t *testing.T) {
	for name, source := range map[string]func(*world) history.History{
		"local": func(w *world) history.History { return w.History }, "remote": (*world).remote,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.register(masterA, 1, "orders", "refunds")
			ctx, cancel := context.WithCancel(t.Context())
			next, stop := iter.Pull2(source(w).Follow(ctx, history.Filter{Topic: "orders"}, ""))
			defer stop()
			expect := func(want uint64) {
				t.Helper()
				if e, err, _ := next(); err != nil || e.Seq != want {
					t.Fatalf("got event %d, %v; want %d", e.Seq, err, want)
				}
			}
			expect(2)
			w.register(masterB, 1, "audit", "refunds")
			w.close(masterB)
			w.close(masterA)
			expect(5)
			cancel()
			if _, err, _ := next(); !errors.Is(err, context.Canceled) {
				t.Errorf("after cancelling: %v", err)
			}

			var seqs []uint64
			for e, err := range source(w).Follow(t.Context(), history.Filter{Until: "4"}, "2") {
				seqs = append(seqs, must(e, err)(t).Seq)
			}
			equal(t, "after 2, until 4", seqs, []uint64{3, 4})
		})
	}
}

func TestAPageOfLargeEventsIsShort(t *testing.T) {
	w := newWorld(t)
	for range 4 {
		w.register(masterA, 1, numbered(30_000)...)
		w.close(masterA)
	}
	page := must(w.Events(t.Context(), history.Filter{}, history.Page{}))(t)
	equal(t, "the first page's end", page.Next, "4")
	equal(t, "all pages", len(allEvents(t, w, history.Filter{}, 0)), 9)

	page = must(w.Events(t.Context(), history.Filter{Topic: "topic-00007"}, history.Page{}))(t)
	equal(t, "one topic's events", len(page.Events), 8)
	equal(t, "their topics", page.Events[0].Data.(*event.Registered).Topics.Writes[0].Topics, []string{"topic-00007"})
}

func numbered(n int) []string {
	topics := make([]string, n)
	for i := range topics {
		topics[i] = fmt.Sprintf("topic-%05d", i)
	}
	return topics
}

func TestBriefEventsLackOnlyTheTopicsOfTheirWrites(t *testing.T) {
	w := newWorld(t)
	incident(w)
	hangAndDrain(w)
	want := must(w.Events(t.Context(), history.Filter{}, history.Page{}))(t).Events
	for _, e := range want {
		for i := range e.TopicChange().Writes {
			e.TopicChange().Writes[i].Topics = []string{}
		}
	}
	got := must(w.Events(t.Context(), history.Filter{Brief: true}, history.Page{}))(t).Events
	equal(t, "brief events", got, want)
}
