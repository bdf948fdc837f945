package history_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/snapshots"
)

var benchLogs = flag.String("logs", "", "keep the benchmarks' event logs in this directory, and reuse them")

// shape is a cluster in which no two routes are alike.
type shape struct {
	groups, topics int
	sparse         bool // each topic is on 2 to 30 groups; otherwise it is on all
}

func (s shape) String() string {
	name := "unlike"
	if s.sparse {
		name = "sparse"
	}
	return fmt.Sprintf("%s-%dx%d", name, s.groups, s.topics)
}

// registrations returns a function that gives each group's registration, always the same.
func (s shape) registrations() func(group int) projections.Register {
	names := numbered(s.topics)
	held := make([][]string, s.groups)
	r := rand.New(rand.NewPCG(1, 1))
	for i := 0; s.sparse && i < s.topics; i++ {
		groups := map[int]bool{}
		for wanted := 2 + r.IntN(29); len(groups) < wanted; {
			groups[r.IntN(s.groups)] = true
		}
		for group := range groups {
			held[group] = append(held[group], names[i])
		}
	}
	return func(group int) projections.Register {
		broker := event.Broker{Cluster: "prod", Name: fmt.Sprintf("broker-%03d", group), Addr: fmt.Sprintf("127.1.%d.%d:10911", group/250, 1+group%250)}
		if !s.sparse {
			return unlike(registration(broker, 1, names...), group, 4, 8)
		}
		return unlike(registration(broker, 1, append(held[group], "TBW102")...), group, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
	}
}

// unlike gives each topic one of the numbers of queues, at random.
func unlike(c projections.Register, seed int, queues ...int32) projections.Register {
	r := rand.New(rand.NewPCG(2, uint64(seed)))
	for i := range c.Topics {
		c.Topics[i].Read = queues[r.IntN(len(queues))]
		c.Topics[i].Write = c.Topics[i].Read
	}
	return c
}

// record writes the shape's history, or finds it written: every group joins, a tenth of the groups lose
// their connections and return, and then five groups are wiped, closed or restored one after another.
func (s shape) record(b *testing.B) (dir string) {
	root := *benchLogs
	if root == "" {
		root = b.TempDir()
	}
	dir = filepath.Join(root, s.String())
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	w := &world{tb: b, dir: dir + ".part", state: projections.Empty(), now: time.Now().Add(-24 * time.Hour)}
	must(0, os.RemoveAll(w.dir))(b)
	w.open(snapshots.Options{Node: "n1"})
	w.start()
	registrationOf := s.registrations()
	for group := range s.groups {
		w.do(registrationOf(group))
	}
	for group := range s.groups / 10 {
		w.close(registrationOf(group).Broker)
	}
	for group := range s.groups / 10 {
		w.do(registrationOf(group))
	}
	w.do(projections.WipeWrite{Group: "broker-020"})
	w.close(registrationOf(21).Broker)
	w.close(registrationOf(22).Broker)
	w.do(registrationOf(21))
	w.do(projections.WipeWrite{Group: "broker-023"})
	w.do(projections.PutKV{Namespace: "n", Key: "k"})
	must(0, errors.Join(w.store.Close(), os.Rename(w.dir, dir)))(b)
	return dir
}

// BenchmarkQuestions asks over HTTP. Each question goes to a new History, so nothing is cached.
// With -short it leaves out the two largest shapes, which hold 100 million queue entries each.
func BenchmarkQuestions(b *testing.B) {
	shapes := []shape{
		{groups: 100, topics: 10_000},
		{groups: 100, topics: 100_000},
		{groups: 1000, topics: 100_000, sparse: true},
	}
	if !testing.Short() {
		shapes = append(shapes, shape{groups: 1000, topics: 100_000}, shape{groups: 100, topics: 1_000_000})
	}
	for _, s := range shapes {
		b.Run(s.String(), func(b *testing.B) {
			w := &world{tb: b, dir: s.record(b)}
			w.live.Store(&history.Live{Recording: true})
			w.open(snapshots.Options{})
			benchQuestions(b, w, s)
		})
	}
}

func benchQuestions(b *testing.B, w *world, s shape) {
	const topic = "topic-00007"
	ctx := b.Context()
	past, fiveEarlier := seq(w.head()-1), seq(w.head()-6)
	run := func(name string, ask func(history.History) bool) {
		b.Run(name, func(b *testing.B) {
			began := cpuTime(b)
			for b.Loop() {
				w.History = w.fresh()
				if !ask(w.remote()) {
					b.Fatal("the answer is not what was recorded")
				}
			}
			b.ReportMetric((cpuTime(b)-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
	run("route-at", func(h history.History) bool { return must(h.Route(ctx, topic, past))(b).Found })
	run("diff", func(h history.History) bool {
		return len(must(h.Diff(ctx, fiveEarlier, past, history.Page{Limit: 3}))(b).Changes) > 5
	})
	run("explain", func(h history.History) bool { return must(h.Explain(ctx, topic, ""))(b).Found })
	run("explain-at", func(h history.History) bool { return must(h.Explain(ctx, topic, past))(b).Found })
	run("explain-misspelt", func(h history.History) bool { return len(must(h.Explain(ctx, "topci-00007", ""))(b).Near) > 0 })
	run("doctor-at", func(h history.History) bool { return !must(h.Diagnose(ctx, past))(b).Well })
	run("timeline", func(h history.History) bool { return len(must(h.Timeline(ctx, "", ""))(b).Lanes) == s.groups })
	if !s.sparse {
		return
	}
	run("explain-TBW102", func(h history.History) bool { return must(h.Explain(ctx, "TBW102", ""))(b).Found })
	run("explain-by-20", func(h history.History) bool {
		var people sync.WaitGroup
		errs := make([]error, 20)
		for i := range errs {
			people.Go(func() { _, errs[i] = h.Explain(ctx, fmt.Sprintf("topic-%05d", 1000*i), "") })
		}
		people.Wait()
		return must(true, errors.Join(errs...))(b)
	})
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))(b)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
