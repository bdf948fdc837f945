package snapshots

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// shape is a cluster in which no two routes are alike.
type shape struct {
	name           string
	groups, topics int
	holders        func(*rand.Rand) []int // the groups that hold one topic; nil for all
	queues         []int32
}

var shapes = []shape{
	{name: "unlike", groups: 100, topics: 10_000, queues: []int32{4, 8}},
	{name: "tenfold", groups: 100, topics: 100_000, queues: []int32{4, 8}},
	{
		name: "sparse", groups: 1000, topics: 100_000,
		queues:  []int32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
		holders: func(r *rand.Rand) []int { return r.Perm(1000)[:2+r.IntN(29)] },
	},
}

// joins returns each group's first registration.
func (s shape) joins() []*event.Registered {
	random := rand.New(rand.NewPCG(1, 2))
	joins := make([]*event.Registered, s.groups)
	holders := make([]int, s.groups)
	for g := range joins {
		holders[g] = g
		joins[g] = joined(g, 0)
		entry := joins[g].Topics.Writes[0].Entry
		joins[g].Topics.Writes = nil
		for _, queues := range s.queues {
			entry.Reported.Read = queues
			entry.Reported.Write = queues
			joins[g].Topics.Writes = append(joins[g].Topics.Writes, event.Write{Entry: entry})
		}
	}
	for i := range s.topics {
		name := fmt.Sprintf("orders-of-region-%06d", i)
		if s.holders != nil {
			holders = s.holders(random)
		}
		for _, g := range holders {
			w := &joins[g].Topics.Writes[random.IntN(len(s.queues))]
			w.Topics = append(w.Topics, name)
			joins[g].Named++
		}
	}
	return joins
}

// storm returns the events with which half of the groups leave, and those with which they come back.
func storm(joins []*event.Registered) (leaves, returns []event.Payload) {
	for g, join := range joins[:len(joins)/2] {
		leaves = append(leaves, left(g, int(join.Named)))
		returns = append(returns, join)
	}
	return leaves, returns
}

// BenchmarkStorm measures a cluster's snapshot, and compares each sort of replay with the pacer's estimate.
func BenchmarkStorm(b *testing.B) {
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			joins := s.joins()
			n := open(b, b.TempDir(), Options{})
			commit := func(payloads ...event.Payload) (from Image, to uint64) {
				from = n.Head()
				for _, p := range payloads {
					n.record(p)
					clear(n.past)
				}
				n.settle()
				return from, n.Head().Position.Seq
			}
			replay := func(name string, payloads ...event.Payload) {
				from, to := commit(payloads...)
				b.Run("replay="+name, func(b *testing.B) {
					var p pacer
					for b.Loop() {
						p = pacer{}
						_, err := n.replay(b.Context(), from, to, &p)
						must(b, err)
					}
					b.ReportMetric(float64(p.work/time.Nanosecond), "estimated-ns/op")
				})
			}

			for _, join := range joins {
				commit(join)
			}
			leaves, returns := storm(joins)
			replay("leaves", leaves...)
			replay("returns", returns...)
			var newTopics, wipes []event.Payload
			for g := range 50 {
				r := joined(g, 0)
				r.Joined = false
				r.Group = nil
				r.Topics.Writes[0].Topics = []string{fmt.Sprint("new-", g)}
				newTopics = append(newTopics, r)
				wipes = append(wipes, &event.WriteWiped{Group: r.Broker.Name, Topics: joins[g].Named})
			}
			replay("new-topics", newTopics...)
			replay("wipes", wipes[:10]...)

			saved := file{dir: snapshotDir(b.TempDir()), seq: n.Head().Position.Seq}
			must(b, saved.write(n.log, n.Head()))
			b.Run("save", func(b *testing.B) {
				for b.Loop() {
					must(b, saved.write(n.log, n.Head()))
				}
				b.ReportMetric(float64(saved.size()), "file-B")
			})
			b.Run("load", func(b *testing.B) {
				for b.Loop() {
					s, err := saved.read(event.DecodeTables)
					must(b, err)
					projections.Restore(s.tables)
				}
			})
			b.Run("slowest-at", func(b *testing.B) { benchmarkSlowestAt(b, n) })
		})
	}
}

// benchmarkSlowestAt asks for the tables just before the last snapshots, where the replay is longest.
func benchmarkSlowestAt(b *testing.B, n *node) {
	files, err := n.dir.snapshots().list()
	must(b, err)
	var slowest time.Duration
	for b.Loop() {
		for _, f := range files[max(0, len(files)-3):] {
			began := time.Now()
			_, err := n.At(b.Context(), f.seq-1)
			must(b, err)
			slowest = max(slowest, time.Since(began))
		}
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
	b.ReportMetric(float64(len(files)), "snapshots")
}
