package agents

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/lookups"
	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/internal/routes"
	"github.com/routelog/routelog/server/remoting"
)

// world runs a Hub round by round, on a clock of its own.
type world struct {
	t      *testing.T
	hub    *Hub
	tables *projections.State
	now    time.Time
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, tables: projections.Empty(), now: time.Now()}
	recorder := lookups.New(lookups.Config{
		SeqOf:  func(uint64) uint64 { return 0 },
		Logger: slog.New(slog.DiscardHandler),
	})
	state := func() *projections.State { return w.tables }
	w.hub = New(Config{Lookups: recorder, State: state, IdleTimeout: time.Hour}, w.tables)
	return w
}

func broker(name string, id int64) event.Broker {
	return event.Broker{Cluster: "prod", Name: name, ID: id, Addr: fmt.Sprintf("127.0.%d.%d:10911", name[0], id+1)}
}

func joins(name string, id int64, topics ...string) projections.Command {
	c := projections.Register{Broker: broker(name, id), Modern: true}
	for _, topic := range append([]string{name, "filler"}, topics...) {
		queues := event.Queues{Read: 4, Write: 4, Perm: event.PermRead | event.PermWrite}
		c.Topics = append(c.Topics, projections.TopicConfig{Name: topic, Queues: queues})
	}
	return c
}

func leaves(name string, id int64) projections.Command {
	return projections.Unregister{Broker: broker(name, id)}
}

// commit makes some commands visible as one batch.
func (w *world) commit(commands ...projections.Command) {
	var changes []registry.Change
	for _, command := range commands {
		for _, data := range projections.Decide(w.tables, command) {
			e := event.Event{Time: w.now, Data: data}
			w.tables = projections.Apply(w.tables, e)
			if !e.Quiet() {
				changes = append(changes, registry.Change{Event: e})
			}
		}
	}
	w.hub.Observe(changes, w.tables)
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	w.hub.round(w.now)
}

// app is an application with the agent.
type app struct {
	*world
	agent   *Agent
	record  *lookups.Conn
	routes  map[string]string
	notice  []string
	waiting bool
}

func (w *world) newApp(topics ...string) *app {
	a := &app{world: w, routes: map[string]string{}, record: w.hub.config.Lookups.Open(lookups.Caller{}, routes.Options{})}
	a.agent = w.hub.Open(a.record, func(reply *remoting.Frame) {
		a.waiting = false
		a.notice = strings.FieldsFunc(string(reply.Body), func(r rune) bool { return r == '\n' })
	})
	for _, topic := range topics {
		a.lookUp(topic)
	}
	a.follow()
	a.want(0, "")
	return a
}

func (a *app) lookUp(topic string) { a.lookUpIn(a.tables, topic) }

func (a *app) lookUpIn(tables *projections.State, topic string) {
	body, found := routes.Append(nil, tables, topic, routes.Options{})
	if _, asked := a.routes[topic]; found || !asked {
		a.routes[topic] = string(body)
	}
	a.record.Told(lookups.Answer{Topic: topic, State: tables, Body: body}, a.now)
	a.agent.LookedUp(a.record, topic, tables)
}

// follow looks up what the last notice says to, asks again, and returns that notice.
func (a *app) follow() string {
	notice := a.notice
	a.notice = nil
	for _, line := range notice {
		if topic, named := strings.CutPrefix(line, "topic "); named {
			if _, asked := a.routes[topic]; !asked {
				a.t.Fatalf("it was told of %s, which it never looked up", topic)
			}
			a.lookUp(topic)
		}
	}
	if !a.waiting {
		a.waiting = true
		a.agent.Await(remoting.NewRequest(remoting.AwaitChange))
		a.agent.since = a.now
	}
	return strings.Join(notice, ", ")
}

// want lets time pass, and checks the notice that came.
func (a *app) want(after time.Duration, notice string) {
	a.t.Helper()
	a.pass(after)
	if got := a.follow(); got != notice {
		a.t.Fatalf("the notice is %q, want %q", got, notice)
	}
}

// flapOnce returns an application whose broker b has left, come back and left again.
func flapOnce(t *testing.T) *app {
	w := newWorld(t)
	w.commit(joins("a", 0, "orders"), joins("b", 0, "orders"), joins("c", 0, "orders"))
	a := w.newApp("orders")
	a.commit(leaves("b", 0))
	a.want(time.Second, "topic orders")
	a.commit(joins("b", 0, "orders"))
	a.want(time.Second, "topic orders, gained")
	a.commit(leaves("b", 0))
	a.want(time.Second, "topic orders")
	return a
}

func TestAFlappingGroupIsToldOfWhenItHasSettled(t *testing.T) {
	a := flapOnce(t)
	for range 100 {
		a.commit(joins("b", 0, "orders"))
		a.want(time.Second/2, "")
		a.commit(joins("b", 1, "orders"))
		a.want(time.Second/2, "")
		a.commit(leaves("b", 0), leaves("b", 1))
		a.want(time.Second, "")
	}
	a.commit(joins("b", 0, "orders"))
	a.want(time.Second, "")
	a.want(settleTime-time.Second, "")
	a.want(time.Second, "topic orders, gained")

	a.want(flapWindow+time.Second, "")
	a.commit(leaves("b", 0))
	a.want(time.Second, "topic orders")
	a.commit(joins("b", 0, "orders"))
	a.want(time.Second, "topic orders, gained")
}

func TestAFlapDelaysNoLoss(t *testing.T) {
	for name, commands := range map[string][][]projections.Command{
		"after":                {{joins("b", 0, "orders")}, {leaves("c", 0)}},
		"before":               {{leaves("c", 0)}, {joins("b", 0, "orders")}},
		"after, in one batch":  {{joins("b", 0, "orders"), leaves("c", 0)}},
		"before, in one batch": {{leaves("c", 0), joins("b", 0, "orders")}},
	} {
		t.Run(name, func(t *testing.T) {
			a := flapOnce(t)
			for _, batch := range commands {
				a.commit(batch...)
			}
			a.want(time.Second, "topic orders, gained")
		})
	}
}

func TestAFlapDelaysNoLossInAStorm(t *testing.T) {
	a := flapOnce(t)
	a.commit(joins("b", 0, "orders"))
	for range maxBatches {
		a.commit(joins("d", 0))
		a.commit(leaves("d", 0))
	}
	a.commit(leaves("c", 0)) // the Hub does not keep this batch
	a.want(time.Second, "topic orders, gained")
}

func TestAFlappingGroupIsToldOfAtOnceIfNoOtherTakesWrites(t *testing.T) {
	a := flapOnce(t)
	a.commit(projections.WipeWrite{Group: "a"}, projections.WipeWrite{Group: "c"})
	a.want(time.Second, "topic orders")
	a.commit(joins("b", 0, "orders"))
	a.want(time.Second, "topic orders, gained")
}

func TestAProducerKeepsTheTemplateUntilEveryBrokerHasItsNewTopic(t *testing.T) {
	w := newWorld(t)
	w.commit(joins("a", 0, projections.TemplateTopic), joins("b", 0, projections.TemplateTopic))
	a := w.newApp(projections.TemplateTopic, "fresh")
	a.commit(joins("a", 0, projections.TemplateTopic, "fresh"))
	a.want(time.Second, "new fresh, gained")
	a.commit(joins("b", 0, projections.TemplateTopic, "fresh"))
	a.want(time.Second, "topic fresh, gained")
}

func TestALookupThatAChangeOvertookIsCorrected(t *testing.T) {
	w := newWorld(t)
	w.commit(joins("a", 0, "orders"), joins("b", 0, "orders"))
	a := w.newApp()
	earlier := w.tables
	a.commit(leaves("b", 0))
	a.want(time.Second, "")
	a.lookUpIn(earlier, "orders")
	a.want(time.Second, "topic orders")
}

func TestAnAgentLearnsNothingOfTheConnectionBeforeIt(t *testing.T) {
	w := newWorld(t)
	w.commit(joins("a", 0, "orders", "refunds", "secret"), joins("b", 0, "orders", "refunds", "secret"))
	earlier := w.newApp("orders", "refunds", "secret")
	earlier.agent.Close()
	earlier.record.Close(w.now)

	a := w.newApp("orders", "refunds") // it takes over the record
	a.commit(leaves("b", 0))
	a.want(time.Second, "topic orders, topic refunds")
}

func TestAnEmptyNodeDoesNotHurryClientsIntoItsFirstRoutes(t *testing.T) {
	w := newWorld(t)
	w.hub.AwaitBrokers()
	fresh := w.newApp("orders")
	moved := w.newApp()
	moved.agent.all = true

	w.commit(joins("a", 0, "orders"))
	fresh.want(time.Second, "topic orders, gained")
	moved.want(registerTime/2, "")
	w.commit(joins("b", 0, "orders"))
	moved.want(time.Second, "")
	w.pass(registerTime)
	moved.want(roundGap, "all, gained")
}

func TestAgentsTakeTurns(t *testing.T) {
	w := newWorld(t)
	w.commit(joins("a", 0, "orders"), joins("b", 0, "orders"))
	apps := make([]*app, 2*maxTurns+10)
	for i := range apps {
		apps[i] = w.newApp("orders")
	}
	w.pass(time.Second)
	wantTold := func(after time.Duration, want int) []*app {
		t.Helper()
		w.pass(after)
		told := slices.DeleteFunc(slices.Clone(apps), func(a *app) bool { return a.waiting })
		if len(told) != want {
			t.Fatalf("%d agents are at work, want %d", len(told), want)
		}
		return told
	}

	w.commit(leaves("b", 0))
	first := wantTold(roundGap, maxTurns)
	first[0].follow()
	wantTold(roundGap, maxTurns)
	first[1].agent.Close()
	first[1].waiting = true // it is no longer counted
	wantTold(roundGap, maxTurns)

	// Those that are silent lose their turns. Those that go on looking up keep them, but not for ever.
	second := wantTold(turnSilence, 2*maxTurns)
	for range longestTurn/(turnSilence/2) - 1 {
		for _, a := range second {
			a.lookUp("orders")
		}
		wantTold(turnSilence/2, 2*maxTurns)
	}
	wantTold(turnSilence/2, len(apps)-2)
}

func TestNoChangeIsLost(t *testing.T) {
	topics := []string{"t0", "t1", "t2", "t3", "t4"}
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		some := func() []string {
			return slices.DeleteFunc(slices.Clone(topics), func(string) bool { return r.IntN(2) == 0 })
		}
		randomCommand := func() projections.Command {
			name := string(rune('a' + r.IntN(3)))
			return []projections.Command{
				joins(name, 0, some()...),
				joins(name, r.Int64N(2), some()...),
				leaves(name, 0),
				leaves(name, r.Int64N(2)),
				projections.WipeWrite{Group: name},
				projections.AddWrite{Group: name},
				projections.DeleteTopic{Topic: topics[r.IntN(len(topics))]},
			}[r.IntN(7)]
		}

		w := newWorld(t)
		apps := []*app{w.newApp(some()...), w.newApp(some()...), w.newApp(some()...)}
		for range 20 {
			batches := 1 + r.IntN(3)
			if r.IntN(200) == 0 {
				batches = 2 * maxBatches
			}
			for range batches {
				w.commit([]projections.Command{randomCommand(), randomCommand(), randomCommand()}[r.IntN(3):]...)
				apps[r.IntN(len(apps))].lookUp(topics[r.IntN(len(topics))])
			}
			w.pass(time.Second)
			apps[r.IntN(len(apps))].follow()
			if r.IntN(3) > 0 {
				continue
			}

			// At once, an application lacks at most some groups. After a while it lacks nothing.
			pause := []time.Duration{roundGap, roundGap, settleTime}[r.IntN(3)]
			for range 3 {
				w.pass(pause)
				for _, a := range apps {
					a.follow()
				}
			}
			for _, a := range apps {
				for topic, held := range a.routes {
					present, found := routes.Append(nil, w.tables, topic, routes.Options{})
					if found && held != string(present) && (pause == settleTime || !isPartOf(t, held, string(present))) {
						t.Fatalf("seed %d: an application holds %s for %s, want %s", seed, held, topic, present)
					}
				}
			}
		}
	}
}

// isPartOf reports whether every queue and broker of one route is in another. No route is part of every route.
func isPartOf(t *testing.T, part, whole string) bool {
	if part == "" {
		return true
	}
	small, smallErr := remoting.ParseRoute([]byte(part))
	large, largeErr := remoting.ParseRoute([]byte(whole))
	if smallErr != nil || largeErr != nil {
		t.Fatal(smallErr, largeErr)
	}
	for _, q := range small.QueueDatas {
		if !slices.Contains(large.QueueDatas, q) {
			return false
		}
	}
	for _, b := range small.BrokerDatas {
		if !slices.ContainsFunc(large.BrokerDatas, func(other remoting.BrokerData) bool { return reflect.DeepEqual(b, other) }) {
			return false
		}
	}
	return true
}
