package history_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
)

var benchIncidents = flag.Int("incidents", 100, "incidents in the benchmark's week")

// BenchmarkIncidents asks about a week of 10,000 clients of 50 topics each. Except in list-again, it opens
// the directory anew for each question, so nothing is remembered from the last.
func BenchmarkIncidents(b *testing.B) {
	w := weekOfIncidents(b, *benchIncidents)
	stopped := w.end()
	ask := func(b *testing.B, question func(history.History)) {
		for b.Loop() {
			h := must(history.Open(w.dir))(b)
			question(h)
			must(0, h.Close())(b)
		}
	}

	b.Run("list", func(b *testing.B) {
		var list *history.Incidents
		ask(b, func(h history.History) {
			list = must(h.Incidents(b.Context(), history.IncidentQuery{Since: "8d"}))(b)
		})
		equal(b, "incidents", len(list.Incidents), *benchIncidents)
		equal(b, "the oldest has its clients", list.Incidents[*benchIncidents-1].Impact != nil, true)
	})
	b.Run("list-again", func(b *testing.B) {
		must(stopped.Incidents(b.Context(), history.IncidentQuery{Since: "8d"}))(b)
		for b.Loop() {
			must(stopped.Incidents(b.Context(), history.IncidentQuery{Since: "8d"}))(b)
		}
	})
	b.Run("rack", func(b *testing.B) {
		rack := must(stopped.Incidents(b.Context(), history.IncidentQuery{Until: at(w.zero), Limit: 1}))(b).Incidents[0]
		var report *history.IncidentReport
		ask(b, func(h history.History) { report = must(h.Incident(b.Context(), rack.ID, 0))(b) })
		equal(b, "clients hit", len(report.Clients), 10_000)
	})
}

// weekOfIncidents has 40 groups, and 2,000 topics that are each on 3 of them at random. In each incident a master hangs for
// a minute. In every tenth, a rack of 10 does, and w.zero is in the last of those.
func weekOfIncidents(b *testing.B, incidents int) *incidentWorld {
	const week = 7 * 24 * time.Hour
	random := rand.New(rand.NewPCG(1, 2))
	w := newIncidentWorldAt(b, time.Now().Add(-week-2*time.Hour))

	topics := numbered(2000)
	held := make([][]string, 40)
	for _, topic := range topics {
		for _, group := range random.Perm(len(held))[:3] {
			held[group] = append(held[group], topic)
		}
	}
	var masters []event.Broker
	for i, topics := range held {
		masters = append(masters, event.Broker{Cluster: "prod", Name: fmt.Sprintf("broker-%02d", i), Addr: fmt.Sprintf("127.1.0.%d:10911", i+1)})
		w.register(masters[i], 1, topics...)
	}

	clients := make([]poller, 10_000)
	asked := make([][]int, len(clients))
	for i := range clients {
		clients[i] = w.client(i+1, "")
		asked[i] = random.Perm(len(topics))[:50]
	}
	// Polls that get the same answer write nothing, so only those around an incident are played.
	everyonePolls := func() {
		bodies := make([][]byte, len(topics))
		for i, topic := range topics {
			bodies[i], _ = routes.Append(nil, w.state, topic, routes.Options{})
		}
		for i, client := range clients {
			w.now = w.now.Add(30 * time.Second / time.Duration(len(clients)))
			for _, topic := range asked[i] {
				client.conn.Told(lookups.Answer{Topic: topics[topic], State: w.state, Body: bodies[topic]}, w.now)
			}
		}
		w.recorder.Save()
	}
	heartbeatsUntil := func(end time.Time) {
		var events []event.Event
		for i := 0; w.now.Before(end); i++ {
			w.now = w.now.Add(30 * time.Second / time.Duration(len(masters)))
			events = append(events, event.Event{Time: w.now, Data: &event.Heartbeat{Broker: masters[i%len(masters)], Code: 904}})
		}
		w.state = projections.Apply(w.state, events...)
		must(0, w.store.Append(events, w.state))(b)
	}

	began := w.now
	for i := range incidents {
		heartbeatsUntil(began.Add(week / time.Duration(incidents) * time.Duration(i+1)))
		everyonePolls()
		hung := random.Perm(len(masters))[:1]
		if i%10 == 0 {
			hung = random.Perm(len(masters))[:10]
			w.zero = w.now
		}
		for _, group := range hung {
			w.do(hangs(masters[group]))
		}
		everyonePolls()
		for _, group := range hung {
			w.do(answers(masters[group]))
		}
		everyonePolls()
	}
	return w
}
