package history_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

var masterC = event.Broker{Cluster: "prod", Name: "broker-c", ID: 0, Addr: "127.0.3.1:10911"}

// incidentWorld is a world with a record of clients, on the same clock.
type incidentWorld struct {
	*world
	recorder *lookups.Recorder
	zero     time.Time // times are written as seconds since then
}

func newIncidentWorldAt(tb testing.TB, now time.Time) *incidentWorld {
	w := &incidentWorld{world: &world{tb: tb, dir: tb.TempDir(), state: projections.Empty(), now: now.UTC().Truncate(time.Second)}}
	w.live.Store(&history.Live{Recording: true})
	w.open(snapshots.Options{Node: "n1"})
	w.start()
	w.recorder = lookups.New(lookups.Config{
		Dir:   filepath.Join(w.dir, lookups.Folder),
		SeqOf: func(uint64) uint64 { return w.head() },
		Now:   func() time.Time { return w.now },
	})
	return w
}

// threeGroups has orders on a and b, solo on a alone, and other on c. Its clock is at second 0.
func threeGroups(tb testing.TB) *incidentWorld {
	w := newIncidentWorldAt(tb, time.Now().Add(-time.Hour))
	w.register(masterA, 1, "orders", "solo", "TBW102", "broker-a")
	w.register(masterB, 1, "orders", "TBW102")
	w.register(masterC, 1, "other", "TBW102")
	w.pass(time.Minute)
	w.zero = w.now
	return w
}

// at does a command at a second.
func (w *incidentWorld) at(second int, c projections.Command) {
	w.now = w.zero.Add(time.Duration(second-1) * time.Second)
	w.do(c)
}

type poller struct {
	w    *incidentWorld
	conn *lookups.Conn
}

func (w *incidentWorld) client(host int, identity string) poller {
	caller := lookups.Caller{Host: netip.AddrFrom4([4]byte{127, 9, byte(host >> 8), byte(host)}), Language: "JAVA", Version: 513, Identity: identity}
	return poller{w: w, conn: w.recorder.Open(caller, routes.Options{})}
}

func (p poller) poll(second int, topics ...string) {
	p.w.now = p.w.zero.Add(time.Duration(second) * time.Second)
	for _, topic := range topics {
		body, _ := routes.Append(nil, p.w.state, topic, routes.Options{})
		p.conn.Told(lookups.Answer{Topic: topic, State: p.w.state, Body: body}, p.w.now)
	}
	p.w.recorder.Save()
}

func (w *incidentWorld) second(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return fmt.Sprint(t.Sub(w.zero).Seconds())
}

// end stops the node, and returns its directory.
func (w *incidentWorld) end() history.History {
	w.record(&event.Stopped{})
	w.recorder.Save()
	return w.stopped()
}

// lines has a line for each incident, the oldest first.
func (w *incidentWorld) lines(h history.History, query history.IncidentQuery) []string {
	var lines []string
	for _, in := range must(h.Incidents(w.tb.Context(), query))(w.tb).Incidents {
		lines = append([]string{fmt.Sprintf("%s..%s %s: %s %v", w.second(in.Start), w.second(in.End), in.Cause, in.Summary, in.Topics)}, lines...)
	}
	return lines
}

func (w *incidentWorld) newest(h history.History) *history.IncidentReport {
	list := must(h.Incidents(w.tb.Context(), history.IncidentQuery{}))(w.tb)
	return must(h.Incident(w.tb.Context(), list.Incidents[0].ID, 0))(w.tb)
}

func (w *incidentWorld) hits(report *history.IncidentReport) []string {
	var lines []string
	for _, c := range report.Clients {
		lines = append(lines, fmt.Sprintf("%s %v from %s %s", c.Host, c.Topics, w.second(c.From), c.Describe(w.second)))
	}
	return lines
}

func hangs(b event.Broker) projections.Command {
	return projections.Suspect{Suspicion: event.Suspicion{Broker: b, Cause: "no answer"}, Silent: 6 * time.Second}
}

func answers(b event.Broker) projections.Command {
	return projections.Clear{Broker: b, Reason: event.ClearAnswered}
}

func dies(b event.Broker) projections.Command {
	return projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{b}}
}

func expires(b event.Broker) projections.Command {
	return projections.Expire{Holder: projections.HolderOf(b), Silent: 120 * time.Second}
}

func TestWhatIsAnIncident(t *testing.T) {
	t.Parallel()
	aReturns := registration(masterA, 2, "orders", "solo")
	bReturns := registration(masterB, 2, "orders", "TBW102")
	cReturns := registration(masterC, 2, "other", "TBW102")
	type step struct {
		second  int
		command projections.Command
	}
	cases := map[string]struct {
		steps []step
		want  []string
	}{
		"a drain and a goodbye that hurt no topic": {steps: []step{
			{10, projections.Drain{Group: "broker-b"}}, {50, projections.Unregister{Broker: masterB}}, {60, bReturns}, {70, projections.Undrain{Group: "broker-b"}},
		}},
		"a lost slave":                      {steps: []step{{10, registration(slaveA, 1, "orders", "solo")}, {20, dies(slaveA)}}},
		"a deletion that no client notices": {steps: []step{{10, projections.DeleteTopic{Topic: "solo"}}}},
		"a goodbye that hurts": {
			steps: []step{{10, projections.Unregister{Broker: masterC}}, {40, cReturns}},
			want:  []string{"10..40 stopped: broker-c stopped; 1 topic had no route [other]"},
		},
		"a forced drain": {
			steps: []step{{10, projections.Drain{Group: "broker-a", Force: true}}, {40, projections.Undrain{Group: "broker-a"}}},
			want:  []string{"10..40 drained: an operator took broker-a out of writes; 1 topic had no write queue [solo]"},
		},
		"a suspect that expires and returns": {
			steps: []step{{10, hangs(masterB)}, {124, expires(masterB)}, {200, bReturns}},
			want:  []string{"4..200 hung: broker-b hung [orders]"},
		},
		"a rack": {
			steps: []step{{10, dies(masterA)}, {11, dies(masterB)}, {12, dies(masterC)}, {50, aReturns}, {60, cReturns}, {70, bReturns}},
			want:  []string{"10..70 lost: broker-a, broker-b and broker-c disconnected without unregistering; 3 topics had no route [orders other solo]"},
		},
		"a rack that expires": {
			steps: []step{{130, expires(masterB)}, {155, expires(masterC)}},
			want:  []string{"10..- hung: broker-b and broker-c hung; 1 topic had no route [orders other]"},
		},
		"two faults apart": {
			steps: []step{{10, dies(masterB)}, {100, hangs(masterC)}, {110, answers(masterC)}},
			want:  []string{"10..- lost: broker-b disconnected without unregistering [orders]", "94..110 hung: broker-c hung [other]"},
		},
		"a slave is promoted": {
			steps: []step{
				{5, registration(slaveA, 1, "orders", "solo")}, {10, dies(masterA)},
				{15, registration(event.Broker{Cluster: "prod", Name: "broker-a", Addr: slaveA.Addr}, 2, "orders", "solo")},
			},
			want: []string{"10..15 lost: broker-a disconnected without unregistering; 1 topic had no write queue [orders solo]"},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := threeGroups(t)
			live := w.History
			for _, s := range c.steps {
				w.at(s.second, s.command)
				w.lines(live, history.IncidentQuery{}) // a node reads its history piece by piece
			}
			equal(t, "over HTTP", w.lines(w.remote(), history.IncidentQuery{}), c.want)
			equal(t, "from the directory", w.lines(w.end(), history.IncidentQuery{}), c.want)
		})
	}
}

func TestAnIncidentIsTheSameInEveryPeriod(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	w.at(10, hangs(masterB))
	w.at(100, answers(masterB))
	w.at(200, dies(masterC))
	w.at(200_000, registration(masterC, 2, "other", "TBW102"))
	h := w.end()
	around := func(since, until int) []string {
		second := func(n int) history.Position { return at(w.zero.Add(time.Duration(n) * time.Second)) }
		return w.lines(h, history.IncidentQuery{Since: second(since), Until: second(until)})
	}
	hung := []string{"4..100 hung: broker-b hung [orders]"}
	equal(t, "before it was noticed", around(5, 5), hung)
	equal(t, "within it", around(50, 60), hung)
	equal(t, "between two", around(101, 199), nil)
	equal(t, "not followed for ever", around(300, 400), []string{"200..86600 lost: broker-c disconnected without unregistering; 1 topic had no route [other]"})
	equal(t, "unmended", w.newest(h).Unmended, true)

	_, err := h.Incident(t.Context(), "7", 0)
	equal(t, "not an id", errors.Is(err, history.ErrInvalid), true)
	_, err = h.Incident(t.Context(), "01K9Z3M5T8R2V6W4X7Y0ABCDEF", 0)
	equal(t, "another node's id", errors.Is(err, history.ErrOutOfRange), true)
}

func TestWhoHeldARouteToAHungBroker(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	quick, slow, stuck, elsewhere := w.client(1, ""), w.client(2, ""), w.client(3, ""), w.client(4, "")
	quitter, newcomer, earlier := w.client(5, ""), w.client(6, ""), w.client(7, "")
	quick.poll(0, "orders", "TBW102")
	slow.poll(1, "orders")
	stuck.poll(1, "orders", "solo")
	elsewhere.poll(1, "other", "TBW102")
	quitter.poll(2, "orders")
	earlier.poll(2, "orders")
	earlier.conn.Close(w.now)

	w.at(10, hangs(masterA))
	quick.poll(12, "orders", "TBW102")
	quitter.conn.Close(w.now.Add(time.Second))
	newcomer.poll(14, "orders")
	stuck.poll(15, "orders", "solo")
	elsewhere.poll(16, "other", "TBW102")
	w.at(20, answers(masterA))
	slow.poll(31, "orders")
	quick.poll(42, "orders")

	report := w.newest(w.end())
	equal(t, "clients", w.hits(report), []string{
		"127.9.0.2 [orders] from 4 held a route to the hung broker until 20, when the broker was back",
		"127.9.0.3 [orders solo] from 4 held a route to the hung broker until 20, when the broker was back",
		"127.9.0.5 [orders] from 4 held a route to the hung broker until 13, when it was last seen",
		"127.9.0.1 [orders] from 4 held a route to the hung broker until 12",
	})
	equal(t, "topics", []string{report.HitTopics[0].Topic + " " + report.HitTopics[0].Describe(w.second), report.HitTopics[1].Describe(w.second)},
		[]string{"solo was routed to the hung broker until 20", "was routed to the hung broker until 10"})
}

func TestAListRemembersClientsOnlyIfItCouldReadThem(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	client := w.client(1, "")
	client.poll(0, "orders")
	w.at(10, hangs(masterA))
	client.poll(12, "orders")
	w.at(20, answers(masterA))
	h := w.end()

	path := must(filepath.Glob(filepath.Join(w.dir, lookups.Folder, "uses-*")))(t)[0]
	whole := must(os.ReadFile(path))(t)
	damaged := make([]byte, len(whole))
	damaged[3] = 1 // a frame of one byte, with the wrong checksum
	hitWith := func(content []byte) int {
		servertest.Check(t, os.WriteFile(path, content, 0o600))
		return must(h.Incidents(t.Context(), history.IncidentQuery{}))(t).Incidents[0].Impact.ClientCount
	}
	equal(t, "while damaged", hitWith(damaged), 0)
	equal(t, "once repaired", hitWith(whole), 1)
	equal(t, "from memory", hitWith(damaged), 1)
}

func TestADrainEndsTheHarmOfAHungBroker(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	client, newcomer := w.client(1, ""), w.client(2, "")
	client.poll(0, "orders")
	w.at(50, projections.Drain{Group: "broker-b"})
	client.poll(60, "orders")
	newcomer.poll(70, "orders")
	w.at(130, expires(masterB))
	client.poll(140, "orders")
	newcomer.poll(141, "orders")
	equal(t, "clients", w.hits(w.newest(w.end())), []string{"127.9.0.1 [orders] from 10 held a route to the hung broker until 60"})
}

func TestAClientThatMissedTheRespiteIsNotHitAgain(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	informed, unaware := w.client(1, ""), w.client(2, "")
	informed.poll(0, "orders")
	unaware.poll(0, "orders")
	w.at(10, hangs(masterB))
	informed.poll(11, "orders")
	w.at(15, answers(masterB))
	w.at(25, hangs(masterB))
	unaware.poll(30, "orders")
	informed.poll(41, "orders")
	equal(t, "clients", w.hits(w.newest(w.end())), []string{"127.9.0.2 [orders] from 19 held a route to the hung broker until 30"})
}

func TestASuspectThatIsGivenBackHitsClientsAgain(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	client := w.client(1, "")
	client.poll(0, "orders")
	w.at(10, hangs(masterB))
	client.poll(30, "orders")
	w.at(40, projections.Drain{Group: "broker-a", Force: true}) // which leaves orders only the suspect
	client.poll(60, "orders")
	w.at(70, projections.Undrain{Group: "broker-a"})
	client.poll(90, "orders")
	h := w.end()
	hung := must(h.Incidents(t.Context(), history.IncidentQuery{Until: at(w.zero.Add(20 * time.Second))}))(t).Incidents[0]
	equal(t, "the last client", hung.Impact.Applications[0].Describe(w.second), "held a route to the hung broker until 90")
}

func TestADeletedTopicThatIsStillAskedFor(t *testing.T) {
	t.Parallel()
	w := threeGroups(t)
	client := w.client(1, "")
	client.poll(0, "solo")
	w.at(10, projections.DeleteTopic{Topic: "solo"})
	client.poll(30, "solo")
	w.at(40, registration(masterA, 2, "orders", "solo"))
	client.poll(60, "solo")
	h := w.end()
	equal(t, "incidents", w.lines(h, history.IncidentQuery{}), []string{"10..40 deleted: topics were deleted from broker-a; 1 topic had no route [solo]"})
	equal(t, "clients", w.hits(w.newest(h)), []string{"127.9.0.1 [solo] from 30 was told that there is no route until 60"})
}

func TestNamesStayTextInAPostMortem(t *testing.T) {
	t.Parallel()
	const name = "x`|<b>\n# @all\u202e"
	w := threeGroups(t)
	odd := event.Broker{Cluster: "prod", Name: "broker" + name, Addr: "127.0.4.1:10911"}
	w.at(1, registration(odd, 1, name, "TBW102"))
	w.client(1, name).poll(2, name)
	w.at(10, dies(odd))
	text := w.newest(w.end()).PostMortem(time.UTC)
	servertest.Contains(t, text, "## Summary", "## Timeline", "## Impact", "## What is not known", "`x\\u0060\\u007c<b>\\u000a# @all\\u202e`")
	for line := range strings.Lines(text) {
		for i, part := range strings.Split(line, "`") {
			inSpan := i%2 == 1
			if inSpan && strings.ContainsAny(part, "|\n") || !inSpan && strings.ContainsAny(part, "<@\u202e") {
				t.Errorf("a name has become Markdown: %s", line)
			}
		}
	}
}
