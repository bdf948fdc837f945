package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
)

// agent is a client with the agent, which has asked for its topics at second 0.
func (w *incidentWorld) agent(host int, topics ...string) poller {
	p := w.client(host, "")
	p.poll(0, topics...)
	p.conn.MarkAgent()
	return p
}

// endLater stops the node when every stock client has polled again.
func (w *incidentWorld) endLater() history.History {
	w.pass(time.Minute)
	return w.end()
}

func agentsOf(report *history.IncidentReport) (lines []string) {
	for _, c := range report.Clients {
		lines = append(lines, fmt.Sprintf("%s for %s: %s", c.Host, c.Length(), c.Agent))
	}
	slices.Sort(lines)
	return lines
}

func TestWhatTheAgentSaved(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		topic string
		story func(w *incidentWorld, p poller)
		want  string
	}{
		"half a poll, and nothing of the time before the route changed": {
			topic: "orders",
			story: func(w *incidentWorld, p poller) {
				w.at(10, hangs(masterA))
				p.poll(10, "orders")
			},
			want: "for 6s: yes, saved about 15s",
		},
		"no more than until the broker was back": {
			topic: "orders",
			story: func(w *incidentWorld, p poller) {
				w.at(10, hangs(masterA))
				p.poll(10, "orders")
				w.at(13, answers(masterA))
			},
			want: "for 6s: yes, saved about 2.9s",
		},
		"no more than until the client left": {
			topic: "orders",
			story: func(w *incidentWorld, p poller) {
				w.at(10, dies(masterA))
				p.poll(10, "orders")
				p.conn.Close(w.now.Add(3 * time.Second))
			},
			want: "for 0s: yes, saved about 2.9s",
		},
		"no more than until the other broker died": {
			topic: "orders",
			story: func(w *incidentWorld, p poller) {
				w.at(10, dies(masterA))
				p.poll(10, "orders")
				w.at(13, dies(masterB))
			},
			want: "for -: yes, saved about 2.9s",
		},
		"nothing for a topic with no other broker": {
			topic: "solo",
			story: func(w *incidentWorld, p poller) {
				w.at(10, dies(masterA))
				p.poll(11, "solo")
				w.at(50, registration(masterA, 1, "orders", "solo"))
				p.poll(50, "solo")
			},
			want: "for 40s: yes",
		},
		"nothing when the topic had no write queue": {
			topic: "solo",
			story: func(w *incidentWorld, p poller) {
				w.at(10, projections.Drain{Group: "broker-a", Force: true})
				p.poll(10, "solo")
				w.at(50, projections.Undrain{Group: "broker-a"})
				p.poll(50, "solo")
			},
			want: "for 40s: yes",
		},
		"nothing if the client's own poll brought the route": {
			topic: "orders",
			story: func(w *incidentWorld, p poller) {
				w.at(10, dies(masterA))
				p.poll(22, "orders")
			},
			want: "for 12s: yes",
		},
		"the record's clock is behind the event log's": {
			topic: "orders",
			story: func(w *incidentWorld, p poller) {
				w.at(10, dies(masterA))
				w.zero = w.zero.Add(-3 * time.Millisecond)
				p.poll(10, "orders")
			},
			want: "for 0s: yes, saved about 15s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := threeGroups(t)
			c.story(w, w.agent(1, c.topic))
			equal(t, "clients", agentsOf(w.newest(w.endLater())), []string{"127.9.0.1 " + c.want})
		})
	}
}

func TestAnIncidentCountsAgentsByConnectionAndNode(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	first, second := w.agent(1, "orders"), w.agent(1, "orders")
	third, stock := w.client(1, ""), w.client(2, "")
	third.poll(0, "orders")
	stock.poll(0, "orders")
	w.at(10, dies(masterB))
	first.poll(10, "orders")
	second.poll(10, "orders")
	third.poll(20, "orders")
	stock.poll(30, "orders")

	report := w.newest(w.endLater())
	equal(t, "clients", agentsOf(report),
		[]string{"127.9.0.1 for 10s: 2 of 3, saved about 15s", "127.9.0.2 for 20s: no"})
	servertest.Contains(t, report.PostMortem(time.UTC),
		"- Agent: 2 of 4 Java connections had it. By estimate, it saved 2 connections about 15s on a bad route.",
		"| 2 of 3, saved about 15s | `orders` | 10s |", "- Exactly what the agent saved.")

	other := *report
	other.Node = "n2"
	joined := history.JoinIncidentReports([]*history.IncidentReport{report, &other}, 1)
	equal(t, "joined", joined.Impact.Agent, history.AgentEffect{
		AgentCount:       history.AgentCount{JavaConnections: 8, Agents: 4},
		Helped:           4,
		EstimatedSavedMs: 60_000,
	})
}

func TestALaterProcessDoesNotChangeWhoHadTheAgent(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	with, without := w.agent(1, "orders"), w.client(2, "")
	without.poll(0, "orders")
	w.at(10, dies(masterB))
	with.poll(10, "orders")
	without.poll(12, "orders")

	// Each application restarts with the opposite setting.
	w.now = w.zero.Add(50 * time.Second)
	with.conn.Close(w.now)
	without.conn.Close(w.now)
	w.client(1, "").poll(51, "orders")
	restarted := w.client(2, "")
	restarted.conn.MarkAgent()
	restarted.poll(51, "orders")

	equal(t, "clients", agentsOf(w.newest(w.endLater())),
		[]string{"127.9.0.1 for 0s: yes, saved about 15s", "127.9.0.2 for 2s: no"})
}
