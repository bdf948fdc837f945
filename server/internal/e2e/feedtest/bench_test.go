package feedtest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

const (
	benchGroups = 100
	benchTopics = 10_000
)

// large is `routelog serve` with its defaults, and groups of a master and a slave that all hold every topic.
type large struct {
	*servertest.Process
	topics []string
	unlike bool // each topic has its own mix of queue counts, so that no two routes share any work
	conns  [benchGroups * 2]*servertest.Conn
}

func (l *large) join(i int) {
	body, rng := servertest.Body(1, l.topics...), rand.New(rand.NewPCG(uint64(i/2), 0))
	for t := range body.Topics {
		if l.unlike {
			body.Topics[t].Write <<= rng.IntN(2)
		}
	}
	l.conns[i] = l.Dial()
	l.conns[i].Must(servertest.Broker(fmt.Sprintf("broker-%03d", i/2), int64(i%2), i).Register(body))
}

// BenchmarkFeed is run with -benchtime 1x. Each part repeats its work and reports the median and the worst.
func BenchmarkFeed(b *testing.B) {
	b.Run("alike", func(b *testing.B) { benchmark(b, false) })
	b.Run("unlike", func(b *testing.B) { benchmark(b, true) })
}

func benchmark(b *testing.B, unlike bool) {
	l := &large{unlike: unlike, Process: servertest.Run(b, "--broker-timeout", "1h", "--idle-timeout", "1h"), topics: Names("orders-eu-payments", benchTopics)}
	for i := range l.conns {
		l.join(i)
	}
	Settle(b, &l.Endpoint)
	b.Run("CloseOfASmallBroker", l.closeSmall)
	b.Run("CloseToLastTopic", l.closeLarge)
	b.Run("WatchCurrentRoutes", l.watch)
	b.Run("RollingRestart", l.restart)
}

func report(b *testing.B, runs int, run func() time.Duration) {
	times := make([]time.Duration, runs)
	for i := range times {
		times[i] = run()
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[runs/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[runs-1].Seconds()*1000, "worst-ms")
}

// timeClose returns the time from closing a broker's connection until a plain subscriber has the last
// of its topics.
func (l *large) timeClose(b *testing.B, conn *servertest.Conn, topics int) time.Duration {
	Settle(b, &l.Endpoint)
	nc, _ := Connect(b, l.NATSURL)
	defer nc.Close()
	live, err := nc.SubscribeSync("routelog.*.route.*")
	servertest.Check(b, errors.Join(err, nc.Flush()))
	start := time.Now()
	conn.Close()
	for range topics {
		m, err := live.NextMsg(servertest.Patience)
		if servertest.Check(b, err); !bytes.Contains(m.Data, []byte(`"channel.closed"`)) {
			b.Fatalf("got %s", m.Data)
		}
	}
	return time.Since(start)
}

func (l *large) closeSmall(b *testing.B) {
	report(b, 101, func() time.Duration {
		conn := l.Dial()
		conn.Register(servertest.Broker("small", 0, 1000), 1, l.topics[:10]...)
		return l.timeClose(b, conn, 10)
	})
}

// closeLarge takes a group's last broker, so that each topic loses its queues too.
func (l *large) closeLarge(b *testing.B) {
	report(b, 11, func() time.Duration {
		l.timeClose(b, l.conns[1], benchTopics)
		defer l.join(1)
		defer l.join(0)
		return l.timeClose(b, l.conns[0], benchTopics)
	})
}

func (l *large) watch(b *testing.B) {
	Settle(b, &l.Endpoint)
	done := errors.New("done")
	report(b, 5, func() time.Duration {
		// A change, so that no run finds its pages ready.
		l.Dial().Must(remoting.NewRequest(remoting.WipeWritePerm, "brokerName", "broker-000"))
		l.Dial().Must(remoting.NewRequest(remoting.AddWritePerm, "brokerName", "broker-000"))
		Settle(b, &l.Endpoint)
		start := time.Now()
		err := feed.Watch(b.Context(), feed.Options{URL: l.NATSURL}, func(batch feed.Batch) error {
			if len(batch.Updates) != benchTopics || len(batch.Updates[0].Route.QueueDatas) != benchGroups {
				return fmt.Errorf("got %d routes", len(batch.Updates))
			}
			return done
		})
		if !errors.Is(err, done) {
			b.Fatal(err)
		}
		return time.Since(start)
	})
}

// restart takes each group down whole and brings it back, which stores more than a broker at a time.
func (l *large) restart(b *testing.B) {
	before, client := streamOf(b, &l.Endpoint), l.Dial()
	for i := 0; i < len(l.conns); i += 2 {
		l.conns[i].Close()
		l.conns[i+1].Close()
		servertest.Eventually(b, func() error {
			info, err := client.ClusterInfo(b.Context())
			return Unless(err == nil && len(info.Brokers) == benchGroups-1, "the group is still there: %v", err)
		})
		l.join(i)
		l.join(i + 1)
	}
	after := streamOf(b, &l.Endpoint)
	if after.FirstSeq != 1 {
		b.Fatal("the stream has dropped messages")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(after.Bytes-before.Bytes)/(1<<20), "MiB-stored")
}
