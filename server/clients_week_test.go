package server_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/servertest"
)

const (
	weekClients = 10_000
	weekTopics  = 10_000
)

func weekTopic(i int) string { return fmt.Sprintf("payment-settlement-%05d", i) }

// recordWeek writes a week of clients with 50 random topics each. Every hour, the routes of a random tenth of
// the topics change, a hundred clients are replaced, and one client in ten misses a topic.
func recordWeek(dataDir string, end time.Time) {
	const week = 7 * 24 * time.Hour
	var left atomic.Int64
	left.Store(int64(week))
	now := func() time.Time { return end.Add(-time.Duration(left.Load())) }
	recorder := lookups.New(lookups.Config{
		Dir:    filepath.Join(dataDir, lookups.Folder),
		SeqOf:  func(uint64) uint64 { return 1 },
		Now:    now,
		Logger: slog.New(slog.DiscardHandler),
	})

	random := rand.New(rand.NewPCG(1, 1))
	names := make([]string, weekTopics)
	bodies := make([][]byte, weekTopics)
	for i := range names {
		names[i] = weekTopic(i)
		bodies[i] = []byte(names[i])
	}
	conns := make([]*lookups.Conn, weekClients)
	topics := make([][]int, weekClients)
	state := projections.Empty()
	for hour := 0; left.Load() >= 0; hour++ {
		for range weekTopics / 10 {
			bodies[random.IntN(weekTopics)] = fmt.Append(nil, random.Uint64())
		}
		state = projections.Apply(state, event.Event{Data: &event.KeyPut{Namespace: "n", Key: "hour", Value: fmt.Sprint(hour)}})
		at := now()
		for i := range conns {
			if conns[i] == nil || i%100 == hour%100 {
				if conns[i] != nil {
					conns[i].Close(at.Add(-time.Hour))
				}
				host := netip.AddrFrom4([4]byte{10, byte(hour), byte(i >> 8), byte(i)})
				conns[i] = recorder.Open(lookups.Caller{Host: host, Language: "JAVA", Version: 513}, routes.Options{})
				topics[i] = slices.Clone(random.Perm(weekTopics)[:50])
			}
			for _, t := range topics[i] {
				conns[i].Told(lookups.Answer{Topic: names[t], State: state, Body: bodies[t]}, at)
			}
			conns[i].Told(lookups.Answer{Topic: projections.TemplateTopic, State: state}, at)
			if random.IntN(10) == 0 {
				conns[i].Told(lookups.Answer{Topic: names[random.IntN(500)] + "x", State: state}, at)
			}
		}
		recorder.Save()
		left.Add(-int64(time.Hour))
	}
}

func BenchmarkWeekOfClients(b *testing.B) {
	n := servertest.Start(b, func(c *server.Config) { c.Clients.Off = true })
	var topics []string
	for i := range weekTopics {
		topics = append(topics, weekTopic(i))
	}
	n.Dial().Register(servertest.Broker("a", 0, 1), 1, topics...)
	end := time.Now()
	n.Stop()
	recordWeek(n.Config.DataDir, end)
	opened, err := history.Open(n.Config.DataDir)
	servertest.Check(b, err)
	defer opened.Close()
	h := opened

	for name, query := range map[string]history.ClientQuery{"all": {}, "broker": {Broker: "a"}, "stale": {Stale: true}, "topic": {Topic: weekTopic(7)}} {
		b.Run("clients-"+name, func(b *testing.B) {
			for b.Loop() {
				found, err := h.Clients(b.Context(), query)
				servertest.Check(b, err)
				b.ReportMetric(float64(len(found.Clients)), "clients")
			}
		})
	}
	b.Run("misses", func(b *testing.B) {
		for b.Loop() {
			found, err := h.Misses(b.Context(), history.MissQuery{Since: "7d"})
			servertest.Check(b, err)
			b.ReportMetric(float64(len(found.Topics)+found.Omitted), "topics")
		}
	})
}
