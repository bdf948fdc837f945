package history_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/local"
	"github.com/routelog/routelog/server/internal/query"
)

// account returns what doctor, brokers, the timeline, incidents and explain say, a minute and a half
// after the last event. By then no broker is still expected back.
func (w *incidentWorld) account(topic string) (lines []string) {
	w.pass(90 * time.Second)
	w.record(&event.Heartbeat{Broker: masterA}, &event.Heartbeat{Broker: masterB}, &event.Heartbeat{Broker: masterC})
	h := w.end()
	ctx := w.tb.Context()
	last := seq(must(h.Status(ctx))(w.tb).Seq - 1)

	for _, f := range must(h.Diagnose(ctx, last))(w.tb).Findings {
		lines = append(lines, "doctor: "+strings.TrimSuffix(f.Text, " No application is known to ask this node for it."))
	}
	for _, b := range must(h.Brokers(ctx, last))(w.tb).Lost {
		lines = append(lines, "brokers: "+b.Name+" was last seen at "+w.second(b.LastSeen))
	}
	for _, lane := range must(h.Timeline(ctx, "", last))(w.tb).Lanes {
		if span := lane.Spans[len(lane.Spans)-1]; lane.Name == masterB.Name && strings.Contains(span.Cause, "peer") {
			lines = append(lines, "timeline: "+span.Cause)
		}
	}
	for _, line := range w.lines(h, history.IncidentQuery{}) {
		lines = append(lines, "incidents: "+line)
	}
	for _, f := range must(h.Explain(ctx, topic, last))(w.tb).Findings {
		if f.Code != "asking" && f.Code != "not_on" {
			lines = append(lines, "explain: "+f.Text)
		}
	}
	return lines
}

func loanEnds(b event.Broker, why event.LoanEnd) projections.Command {
	return projections.Expire{Holder: projections.HolderOf(b), Silent: 23 * time.Second, LoanEnd: why}
}

func retire(w *incidentWorld, group string) projections.Command {
	until := w.zero.Add(time.Minute).Format(time.RFC3339)
	return projections.PutKV{Namespace: projections.RetiredNamespace, Key: group, Value: until}
}

func TestEveryAnswerTellsTheSameStory(t *testing.T) {
	t.Parallel()
	const b = "broker-b/0 (127.0.2.1:10911)"
	borrowB := func(w *incidentWorld) {
		w.at(1, projections.Unregister{Broker: masterB})
		w.borrow(masterB, "orders", "TBW102")
	}
	lostB := func(how string) string {
		return "doctor: " + b + " is gone, and did not unregister: it " + how + ". Its group left the routes of 2 topics."
	}
	leftB := func(how string) string {
		return "explain: It lost broker-b when the last broker there, " + b + ", " + how + "."
	}
	const (
		crashed   = "lost its connection to peer 127.0.0.2:9876"
		restarted = "does not reach this node, and its loan from peer 127.0.0.2:9876 has ended: " +
			"no peer confirmed it after this node's restart"
		frozen = "was silent for 2m6s, until its connection was closed as idle"
	)

	stories := map[string]struct {
		play func(w *incidentWorld)
		want []string
	}{
		"a borrowed broker crashed": {
			play: func(w *incidentWorld) {
				borrowB(w)
				w.at(30, loanEnds(masterB, event.LoanDisconnected))
			},
			want: []string{
				lostB(crashed),
				"brokers: broker-b was last seen at 7",
				"timeline: " + b + " " + crashed + ", taking its group out of 2 topics",
				"incidents: 30..- lost: broker-b disconnected without unregistering [orders]",
				leftB(crashed),
			},
		},
		"the borrower restarted": {
			play: func(w *incidentWorld) {
				borrowB(w)
				w.at(30, loanEnds(masterB, event.LoanUnconfirmed))
			},
			want: []string{
				lostB(restarted),
				"brokers: broker-b was last seen at 7",
				"timeline: " + b + " " + restarted + ", taking its group out of 2 topics",
				"incidents: 30..- loan_ended: the loan of broker-b ended []",
				leftB(restarted),
			},
		},
		"a frozen broker's connection was closed as idle": {
			play: func(w *incidentWorld) {
				w.at(4, projections.Heartbeat{Holder: projections.HolderOf(masterB)})
				w.at(130, projections.Close{Reason: event.ReasonIdle, Brokers: []event.Broker{masterB}})
			},
			want: []string{
				lostB(frozen),
				"brokers: broker-b was last seen at 4",
				"incidents: 4..- hung: broker-b hung [orders]",
				leftB(frozen) + " Clients were sent to it for all that time.",
			},
		},
		"the same in a record of an earlier release": {
			play: func(w *incidentWorld) {
				w.at(4, projections.Heartbeat{Holder: projections.HolderOf(masterB)})
				w.pass(125 * time.Second)
				removal := event.Removal{Broker: masterB, Last: true, Topics: 2}
				w.record(&event.Closed{Reason: event.ReasonIdle, Removed: []event.Removal{removal}})
			},
			want: []string{
				lostB(frozen),
				"brokers: broker-b was last seen at 4",
				"incidents: 4..- hung: broker-b hung [orders]",
				leftB(frozen) + " Clients were sent to it for all that time.",
			},
		},
		"an election replaced a hung master": {
			play: func(w *incidentWorld) {
				w.at(4, projections.Heartbeat{Holder: projections.HolderOf(masterA)})
				w.at(5, registration(slaveA, 1, "orders", "solo"))
				winner := slaveA
				winner.ID = event.MasterID
				w.at(20, registration(winner, 1, "orders", "solo"))
				w.pass(50 * time.Second)
				w.at(70, projections.Heartbeat{Holder: projections.HolderOf(winner)})
				w.now = w.zero.Add(30 * time.Second)
			},
			want: []string{
				"doctor: broker-a/0 (127.0.1.1:10911) is gone, and did not unregister: it was replaced by 127.0.1.2:10911.",
				"brokers: broker-a was last seen at 4",
				"incidents: 20..20 replaced: the master of broker-a was replaced [orders solo]",
			},
		},
		"a lost broker was retired": {
			play: func(w *incidentWorld) {
				w.at(10, dies(masterC))
				w.at(60, retire(w, "broker-c"))
			},
			want: []string{
				"doctor: other has no route, because broker-c/0 (127.0.3.1:10911) lost its connection.",
				"incidents: 10..60 lost: broker-c disconnected without unregistering; 1 topic had no route [other]",
			},
		},
		"a broker was drained, stopped and retired": {
			play: func(w *incidentWorld) {
				w.at(10, projections.Drain{Group: "broker-c", Force: true})
				w.at(40, projections.Unregister{Broker: masterC})
				w.at(50, projections.Undrain{Group: "broker-c"})
				w.at(60, retire(w, "broker-c"))
			},
			want: []string{
				"doctor: other has no route, because broker-c/0 (127.0.3.1:10911) unregistered.",
				"incidents: 10..40 drained: an operator took broker-c out of writes; 1 topic had no write queue [other]",
				"incidents: 40..60 stopped: broker-c stopped; 1 topic had no route [other]",
			},
		},
		"one of a topic's two lost brokers was retired": {
			play: func(w *incidentWorld) {
				w.at(10, dies(masterB))
				w.at(30, dies(masterA))
				w.at(60, retire(w, "broker-a"))
			},
			want: []string{
				lostB("lost its connection"),
				"doctor: orders has no route, because " + b + " lost its connection.",
				"doctor: solo has no route, because broker-a/0 (127.0.1.1:10911) lost its connection.",
				"brokers: broker-b was last seen at -61",
				"incidents: 10..- lost: broker-b disconnected without unregistering; 1 topic had no route [orders]",
				"incidents: 30..60 lost: broker-a disconnected without unregistering; 2 topics had no route [orders solo]",
				leftB("lost its connection"),
				"explain: It lost broker-a when the last broker there, broker-a/0 (127.0.1.1:10911), lost its connection.",
			},
		},
		"a retired master's slave stays": {
			play: func(w *incidentWorld) {
				w.at(5, registration(event.Broker{Cluster: "prod", Name: "broker-c", ID: 1, Addr: "127.0.3.2:1"}, 1, "other", "TBW102"))
				w.at(10, dies(masterC))
				w.at(11, retire(w, "broker-c"))
				w.now = w.zero.Add(-30 * time.Second)
			},
			want: []string{
				"doctor: other has no writable queue, because broker-c has no master.",
				"doctor: broker-c has no master.",
				"incidents: 10..- lost: broker-c disconnected without unregistering; 1 topic had no write queue [other]",
			},
		},
		"a broker that had expired unregistered": {
			play: func(w *incidentWorld) {
				w.at(130, expires(masterB))
				w.at(140, projections.Unregister{Broker: masterB})
			},
			want: []string{
				"doctor: " + b + " unregistered, as at a clean shutdown. Its group left the routes of 2 topics.",
				"incidents: 10..140 hung: broker-b hung [orders]",
				leftB("expired after 2m of silence") + " Clients were sent to it for all that time.",
			},
		},
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := threeGroups(t)
			story.play(w)
			equal(t, "the account", w.account("orders"), story.want)
		})
	}
}

func TestAnIncidentEndsWhenDoctorForgetsItsBroker(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	w.at(10, dies(masterC))
	events := query.NewSource(w.store, func() history.Live { return history.Live{Recording: true} })
	h := local.New(events, clients.New(events, nil, nil), 10*time.Minute)

	for _, f := range must(h.Diagnose(t.Context(), ""))(t).Findings {
		equal(t, "doctor still reports it", f.Code == "broker_lost", false)
	}
	equal(t, "incidents", w.lines(h, history.IncidentQuery{}), []string{
		"10..610 lost: broker-c disconnected without unregistering; 1 topic had no route [other]",
	})
}

func TestExplainSaysWhoIsSentToASilentSuspect(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	w.at(10, hangs(masterA))
	w.at(20, projections.Heartbeat{Holder: projections.HolderOf(masterB)})
	moment := seq(w.head())
	sentTo := func(topic string) (who []string) {
		for _, f := range must(w.Explain(t.Context(), topic, moment))(t).Findings {
			if f.Code == "silent" {
				who = append(who, regexp.MustCompile(`\w+ are sent to it`).FindString(f.Text))
			}
		}
		return who
	}
	for range 2 { // the second time, explain knows how the silence ends
		equal(t, "a topic that producers skip it for", sentTo("orders"), []string{"Consumers are sent to it"})
		equal(t, "a topic that has no other broker", sentTo("solo"), []string{"Clients are sent to it"})
		w.at(60, expires(masterA))
	}
}

func TestNoRouteIsDatedFromWhenTheRouteWent(t *testing.T) {
	t.Parallel()
	topicLines := func(w *incidentWorld) (lines []string) {
		h := w.end()
		for _, in := range slices.Backward(must(h.Incidents(t.Context(), history.IncidentQuery{}))(t).Incidents) {
			report := must(h.Incident(t.Context(), in.ID, 0))(t)
			lines = append(lines, in.Cause+" until "+w.second(in.End)+": "+report.HitTopics[0].Describe(w.second))
			lines = append(lines, w.hits(report)...)
		}
		return lines
	}
	drainAndThen := func(next projections.Command) *incidentWorld {
		w := threeGroups(t)
		client := w.client(1, "")
		w.at(10, projections.Drain{Group: "broker-c", Force: true})
		client.poll(20, "other")
		w.at(100, next)
		client.poll(110, "other")
		return w
	}

	equal(t, "deleted", topicLines(drainAndThen(projections.DeleteTopic{Topic: "other"})), []string{
		"drained until 100: had no write queue until 100, when it lost its route",
		"127.9.0.1 [other] from 20 held a route with no write queue until 100, when the topic lost its route",
		"deleted until -: had no route from 100, and was not fixed",
		"127.9.0.1 [other] from 110 was told that there is no route from 110, and was not seen to get a good one",
	})
	equal(t, "stopped", topicLines(drainAndThen(projections.Unregister{Broker: masterC})), []string{
		"drained until 100: had no write queue until 100, when it lost its route",
		"127.9.0.1 [other] from 20 held a route with no write queue until 100, when the topic lost its route",
		"stopped until -: had no route from 100, and was not fixed",
		"127.9.0.1 [other] from 110 was told that there is no route from 110, and was not seen to get a good one",
	})

	w := threeGroups(t)
	client := w.client(1, "")
	client.poll(0, "other")
	w.at(10, hangs(masterC))
	w.at(124, expires(masterC))
	client.poll(130, "other")
	equal(t, "hung", topicLines(w), []string{
		"hung until -: had no route from 124, and was not fixed",
		"127.9.0.1 [other] from 4 was told that there is no route from 130, and was not seen to get a good one",
	})
}

func TestDiffSeesAFIFOTopicRebuiltAsAPlainOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	registerAs := func(version int64, order event.OrderFlag, attributes string) history.Position {
		r := registration(masterA, version, "orders", "refunds")
		r.Topics[0].Ordered = attributes != "" && attributes != "{}"
		r.Topics[0].Order = order
		r.Topics[0].Attributes = attributes
		return w.do(r)
	}
	unknown := registerAs(1, event.OrderNotKnown, "")
	fifo := registerAs(2, event.OrderOff, `{"message.type":"FIFO"}`)
	plain := registerAs(3, event.OrderOff, "{}")
	changes := func(from, to history.Position) (lines []string) {
		for _, c := range must(w.Diff(t.Context(), from, to, history.Page{}))(t).Changes {
			lines = append(lines, fmt.Sprint(c.Topics, " ", c.Before, " -> ", c.After))
		}
		return lines
	}
	equal(t, "rebuilt", changes(fifo, plain), []string{
		`[orders] 4 read, 4 write, perm 6, ordered, attributes {"message.type":"FIFO"} -> 4 read, 4 write, perm 6`,
	})
	equal(t, "after an upgrade", changes(unknown, fifo), nil)
}
