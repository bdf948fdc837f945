package snapshots

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
)

// grow appends heartbeats until the log has that many events.
func (n *node) grow(events uint64) {
	for batch := beats(1000); n.Head().Position.Seq < events; clear(n.past) {
		n.record(batch...)
	}
}

const groups, topics = 100, 10000

// largeCluster returns a node that has just started on a million queue entries.
func largeCluster(b *testing.B) *node {
	n := open(b, b.TempDir(), Options{})
	for i := range groups {
		n.record(joined(i, topics))
		clear(n.past)
	}
	must(b, n.Close())
	return open(b, string(n.dir), Options{})
}

// benchmarkOpen times a start on the directory as a kill would leave it now.
func benchmarkOpen(b *testing.B, n *node) {
	dir, want := n.crash(), n.Head().Position
	for b.Loop() {
		st, err := Open(dir, Options{})
		must(b, err)
		b.StopTimer()
		if st.Head().Position != want {
			b.Fatalf("recovered to %+v", st.Head().Position)
		}
		st.keeper.cancel() // as a kill would: without a last snapshot
		st.keeper.running.Wait()
		must(b, st.release())
		runtime.GC()
		b.StartTimer()
	}
}

// longestTail repeats step until one more would bring a snapshot.
func (n *node) longestTail(step func(i int)) {
	for i := 0; ; i++ {
		before := n.pacer.work
		step(i)
		if next := (pacer{work: 2*n.pacer.work - before}); next.due(n.Head().State) {
			return
		}
	}
}

// BenchmarkOpen recovers 100 groups of 10,000 topics after a kill, from the longest tail of each sort.
func BenchmarkOpen(b *testing.B) {
	for _, tail := range []struct {
		name string
		step func(n *node, i int)
	}{
		{"heartbeats", func(n *node, _ int) { n.record(beats(1000)...) }},
		{"restarts", func(n *node, i int) { n.record(left(i%groups, topics), joined(i%groups, topics)) }},
		{"new-topics", func(n *node, i int) {
			var batch []event.Payload
			for g := range groups {
				r := joined(g, 1)
				r.Joined, r.Group, r.Topics.Writes[0].Topics[0] = false, nil, fmt.Sprint("new-", i)
				batch = append(batch, r)
			}
			n.record(batch...)
		}},
	} {
		b.Run("tail="+tail.name, func(b *testing.B) {
			n := largeCluster(b)
			n.longestTail(func(i int) { tail.step(n, i); clear(n.past) })
			benchmarkOpen(b, n)
		})
	}
}

// BenchmarkOpenByLength starts on logs that differ in length alone: each ends in a nearly full segment.
func BenchmarkOpenByLength(b *testing.B) {
	n := largeCluster(b)
	for _, events := range []uint64{300_000, 3_000_000} {
		b.Run(fmt.Sprint("events=", events), func(b *testing.B) {
			n.t = b
			n.grow(events - 140_000)
			n.seal()
			n.grow(events)
			benchmarkOpen(b, n)
		})
	}
}

// BenchmarkVerify also reports the live heap at its highest, which must not grow with the log.
func BenchmarkVerify(b *testing.B) {
	n := largeCluster(b)
	for _, events := range []uint64{300_000, 3_000_000} {
		b.Run(fmt.Sprint("events=", events), func(b *testing.B) {
			n.t = b
			n.grow(events)
			dir := n.crash()
			var peak uint64
			for b.Loop() {
				report, err := Verify(b.Context(), dir, VerifyOptions{Progress: func(_, _ uint64) { peak = max(peak, liveHeap()) }})
				if err != nil || report.Fault != nil || report.Events < events {
					b.Fatalf("%+v: %v", report, err)
				}
			}
			b.ReportMetric(float64(events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(float64(peak)/(1<<20), "heap-MiB")
		})
	}
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
