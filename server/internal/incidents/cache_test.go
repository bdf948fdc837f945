package incidents

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/lifecycle"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/snapshots"
)

// node writes a data directory, with an event every few seconds.
type node struct {
	tb    testing.TB
	store *snapshots.Store
	now   time.Time
}

func newNode(tb testing.TB) *node {
	store, err := snapshots.Open(tb.TempDir(), snapshots.Options{})
	check(tb, err)
	tb.Cleanup(func() { _ = store.Close() })
	return &node{tb: tb, store: store, now: time.Now().Add(-12 * time.Hour).Truncate(time.Second)}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (n *node) do(c projections.Command) {
	n.now = n.now.Add(4 * time.Second)
	state := n.store.Head().State
	var events []event.Event
	for _, data := range projections.Decide(state, c) {
		events = append(events, event.Event{Time: n.now, Data: data})
	}
	if len(events) > 0 {
		check(n.tb, n.store.Append(events, projections.Apply(state, events...)))
	}
}

// start returns an Index as a node has it after a start.
func (n *node) start() *Index {
	events := query.NewSource(n.store, func() query.Live { return query.Live{Recording: true} })
	return New(events, clients.New(events, nil, nil), followedFor)
}

func (n *node) reader(h *Index) *query.Reader {
	c, err := h.events.NewReader(n.tb.Context())
	check(n.tb, err)
	return c
}

func (n *node) catchUp(h *Index) {
	for done := false; !done; {
		var err error
		done, err = h.readSome(n.tb.Context())
		check(n.tb, err)
	}
}

func (n *node) list(h *Index) []Incident {
	list, err := h.Incidents(n.tb.Context(), IncidentQuery{})
	check(n.tb, err)
	for i := range list.Incidents {
		list.Incidents[i].Impact = nil
	}
	return list.Incidents
}

func broker(group, id, host int) event.Broker {
	addr := fmt.Sprintf("127.1.%d.%d:10911", group, host+1)
	return event.Broker{Cluster: "prod", Name: fmt.Sprint("broker-", group), ID: int64(id), Addr: addr}
}

func register(b event.Broker, topics int) projections.Register {
	c := projections.Register{Broker: b}
	r := rand.New(rand.NewPCG(xxhash.Sum64String(b.Name), 1))
	for i := range topics {
		count := 4 + 4*r.Int32N(2)
		queues := event.Queues{Read: count, Write: count, Perm: 6}
		c.Topics = append(c.Topics, projections.TopicConfig{Name: fmt.Sprint("topic-", i), Queues: queues})
	}
	return c
}

func crash(b event.Broker) projections.Command {
	return projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{b}}
}

func (n *node) randomCommand(r *rand.Rand) projections.Command {
	b := broker(r.IntN(3), r.IntN(4)/3, r.IntN(5)/4)
	until := n.now.Add(5 * time.Second).Format(time.RFC3339)
	topic := fmt.Sprint("topic-", r.IntN(5))
	registration := register(b, 2+r.IntN(4))
	registration.Lease.DataVersion.Counter = r.Int64()
	if r.IntN(4) == 0 {
		registration.Topics[r.IntN(2)].Perm = event.PermRead
	}
	if r.IntN(6) == 0 {
		registration.Unnamed = registration.Missing(n.store.Head().State)
	}
	others := []projections.Command{
		crash(b),
		projections.Unregister{Broker: b},
		projections.Expire{Holder: projections.HolderOf(b), Silent: time.Minute},
		projections.Suspect{Suspicion: event.Suspicion{Broker: b}, Silent: time.Second},
		projections.Clear{Broker: b},
		projections.Drain{Group: b.Name, Force: true},
		projections.Undrain{Group: b.Name},
		projections.DeleteTopic{Topic: topic},
		projections.Retract{Broker: b, Topics: []string{topic}},
		projections.WipeWrite{Group: b.Name},
		projections.PutKV{Namespace: projections.RetiredNamespace, Key: b.Name, Value: until},
	}
	if r.IntN(3) > 0 {
		return registration
	}
	return others[r.IntN(len(others))]
}

// checkCounts fails unless the open incidents wait for just the faults and topics that are followed.
func checkCounts(t *testing.T, followed *tracker, state *projections.State) {
	t.Helper()
	failures := 0
	for _, f := range followed.faulty {
		if f.keepsOpen() {
			failures++
		}
	}
	unresolved := 0
	for _, in := range followed.Open {
		unresolved += in.Unresolved
	}
	if want := failures + len(followed.contested) + len(followed.hurt); unresolved != want {
		t.Fatalf("the incidents wait for %d things, and %d are followed", unresolved, want)
	}
	for topic, outage := range followed.hurt {
		if service := lifecycle.ServiceOf(state, topic); outage.Answer.Held != string(service) {
			t.Fatalf("%s is %s, and is followed as %s", topic, service, outage.Answer.Held)
		}
	}
}

// The reference applies every event to the tables, and is never saved.
func TestSkippingAndSavingChangeNoIncident(t *testing.T) {
	t.Parallel()
	for seed := range uint64(15) {
		r := rand.New(rand.NewPCG(seed, 1))
		n := newNode(t)
		h := n.start()
		for range 120 {
			n.do(n.randomCommand(r))
			if r.IntN(4) > 0 {
				continue
			}
			n.catchUp(h)
			if r.IntN(2) == 0 {
				cache, err := h.scan.encode(n.reader(h))
				check(t, err)
				check(t, os.WriteFile(filepath.Join(n.store.Dir(), CacheFile), cache, 0o600))
				h = n.start()
			}
		}
		n.catchUp(h)

		reference := newTracker(followedFor)
		state := projections.Empty()
		for e, err := range n.store.Log().Changes(1, n.store.Head().Position.Seq) {
			check(t, err)
			step := lifecycle.NewStep(state, e)
			reference.follow(step)
			state = step.After
			checkCounts(t, reference, state)
		}
		want := reference.records()
		options := cmp.Options{
			cmpopts.IgnoreUnexported(record{}),
			cmp.AllowUnexported(badAnswer{}),
			cmpopts.EquateEmpty(),
		}
		if diff := cmp.Diff(want, h.scan.Tracker.records(), options); diff != "" || len(want) == 0 {
			t.Fatalf("seed %d has %d incidents (-want +got):\n%s", seed, len(want), diff)
		}
	}
}

// restartedFleet has groups that have the same topics with 4 or 8 queues each, and, whose masters have each left once and come back.
func restartedFleet(tb testing.TB, groups, topics int, leave func(event.Broker) projections.Command) *node {
	n := newNode(tb)
	for group := range groups {
		n.do(register(broker(group, 0, 0), topics))
	}
	for group := range groups {
		n.do(leave(broker(group, 0, 0)))
		n.do(register(broker(group, 0, 0), topics))
	}
	return n
}

func TestAStartGoesOnFromTheCache(t *testing.T) {
	t.Parallel()
	n := restartedFleet(t, 5, 5000, crash)
	h := n.start()
	n.catchUp(h)
	want := n.list(h)
	if len(want) != 5 {
		t.Fatalf("%d incidents, want 5", len(want))
	}
	path := filepath.Join(n.store.Dir(), CacheFile)
	whole, err := os.ReadFile(path)
	check(t, err)
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1

	other := restartedFleet(t, 4, 5000, crash)
	other.catchUp(other.start())
	foreign, err := os.ReadFile(filepath.Join(other.store.Dir(), CacheFile))
	check(t, err)

	caches := map[string][]byte{
		"whole":       whole,
		"empty":       nil,
		"cut":         whole[:len(whole)-1],
		"flipped":     flipped,
		"another log": foreign,
	}
	for name, cache := range caches {
		check(t, os.WriteFile(path, cache, 0o600))
		h := n.start()
		if diff := cmp.Diff(want, n.list(h)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if replayed := h.scan.work >= leastSavedWork; replayed != (name != "whole") {
			t.Errorf("%s: the first question read %d names", name, h.scan.work)
		}
	}
}

// Long names make a scan larger than the work of reading it.
func TestALargeScanIsSavedOnceItHasCaughtUp(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	for range 30 {
		registration := register(broker(0, 0, 0), 3000)
		for i := range registration.Topics {
			registration.Topics[i].Name += strings.Repeat("-long", 20)
		}
		n.do(registration)
		n.do(crash(registration.Broker))
		n.do(registration)
	}
	n.catchUp(n.start())

	h := n.start()
	n.list(h)
	if h.scan.work >= h.scan.size()/savedPerWork+leastSavedWork {
		t.Errorf("the first question read %d names", h.scan.work)
	}
}

func TestARunningNodeSavesOnceItIsQuietAndWhenItStops(t *testing.T) {
	t.Parallel()
	for _, stops := range []bool{false, true} {
		n := restartedFleet(t, 5, 5000, crash)
		saved := func() bool { return loadScan(n.reader(n.start())) != nil }
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go n.start().KeepUp(ctx, slog.Default())
			time.Sleep(quietFor - time.Second)
			if saved() {
				t.Error("it did not wait for quiet")
			}
			if stops {
				stop()
			} else {
				time.Sleep(time.Second)
			}
			synctest.Wait()
			if !saved() {
				t.Errorf("nothing is saved; the node stops: %v", stops)
			}
		})
	}
}

// BenchmarkFirstQuestion asks a node that has just started about 100 groups of 10,000 topics.
func BenchmarkFirstQuestion(b *testing.B) {
	stop := func(b event.Broker) projections.Command { return projections.Unregister{Broker: b} }
	for name, leave := range map[string]func(event.Broker) projections.Command{"stopped": stop, "crashed": crash} {
		n := restartedFleet(b, 100, 10_000, leave)
		ask := func(b *testing.B) {
			for b.Loop() {
				_, err := n.start().Incidents(b.Context(), IncidentQuery{Limit: 1})
				check(b, err)
			}
		}
		b.Run(name+"/without-cache", ask)
		n.catchUp(n.start())
		b.Run(name+"/with-cache", ask)
	}
}
