package eventlog

import (
	"fmt"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

func heartbeats(n int) []event.Event {
	events := make([]event.Event, n)
	for i := range events {
		events[i] = heartbeat(i%1000, time.Now())
	}
	return events
}

// BenchmarkAppend commits heartbeats durably, a batch at a time.
func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{1, 100, 1000} {
		b.Run(fmt.Sprint("batch=", size), func(b *testing.B) {
			l, events := open(b, b.TempDir(), Options{}), heartbeats(size)
			for b.Loop() {
				must(b, l.Append(events))
			}
			total := float64(l.Last().Seq)
			b.ReportMetric(total/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(float64(l.Size())/total, "disk-B/event")
		})
	}
}

// BenchmarkCheckTail is the most that checking adds to a start: a full segment of heartbeats.
func BenchmarkCheckTail(b *testing.B) {
	dir, events := b.TempDir(), heartbeats(1000)
	l := open(b, dir, Options{})
	for l.Size() < DefaultSegmentSize {
		must(b, l.Append(events))
	}
	must(b, l.Close())
	for b.Loop() {
		l, err := Open(dir, Options{})
		must(b, err)
		must(b, l.CheckTail())
		must(b, l.Close())
	}
}
