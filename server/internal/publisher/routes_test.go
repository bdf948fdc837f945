package publisher_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

var someTopics = []string{"orders", "refunds", "%RETRY%g", "a|b", "订单", "mq-1.prod", "<q>\"", "rmq_sys_SYNC_BROKER_MEMBER_b0"}

// randomCommand draws on everything that can change a route.
func randomCommand(rng *rand.Rand, groups int) projections.Command {
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	coin := func() bool { return rng.IntN(2) == 0 }
	g, member, topic := rng.IntN(groups), rng.IntN(3), pick(someTopics...)
	b := event.Broker{Cluster: pick("x", "x", "x", "y"), Name: fmt.Sprint("b", g), ID: int64(rng.IntN(3)), Addr: fmt.Sprintf("127.0.%d.%d:10911", g, member)}
	holder := projections.Holder{Cluster: b.Cluster, Addr: b.Addr}
	queues := event.Queues{Read: 4 << rng.IntN(2), Write: 4, Perm: 4 | 2*int32(rng.IntN(2)), SysFlag: int32(rng.IntN(2))}
	switch rng.IntN(26) {
	case 0:
		return projections.Unregister{Broker: b}
	case 1:
		return projections.Expire{Holder: holder, Silent: time.Minute}
	case 2, 3:
		g = rng.IntN(groups)
		other := event.Broker{Cluster: "x", Name: fmt.Sprint("b", g), Addr: fmt.Sprintf("127.0.%d.%d:10911", g, member)}
		return projections.Close{Reason: event.ReasonError, Brokers: []event.Broker{b, other}}
	case 4:
		return projections.Heartbeat{Holder: holder, Code: 904}
	case 5:
		return projections.DeleteTopic{Topic: topic, Cluster: pick("", "x")}
	case 6:
		return projections.RegisterTopic{Topic: topic, Queues: []projections.GroupQueues{{Group: b.Name, Queues: queues}}}
	case 7:
		return projections.WipeWrite{Group: b.Name}
	case 8:
		return projections.AddWrite{Group: b.Name}
	case 9:
		return projections.PutKV{Namespace: projections.OrderNamespace, Key: topic, Value: strings.Repeat("b0:4;", 1+rng.IntN(2)*rng.IntN(900))}
	case 10:
		return projections.DeleteKV{Namespace: projections.OrderNamespace, Key: topic}
	case 11, 12:
		key := pick("orderMessageEnable", "supportActingMaster", "deleteTopicWithBrokerRegistration")
		return projections.UpdateConfig{Set: []event.Pair{{Key: key, Value: pick("true", "true", "false")}}}
	case 13:
		return projections.Retract{Broker: b, Topics: []string{topic}, Mappings: []string{pick(someTopics...)}}
	case 14:
		return projections.Drain{Group: b.Name, Reason: pick("", "new disk"), By: pick("ops", "cron"), Force: coin(), Now: time.Now()}
	case 15:
		return projections.Undrain{Group: b.Name}
	}
	r := projections.Register{Broker: b, Zone: pick("", "", "east"), Modern: true, ActingMaster: g%2 == 0}
	r.Lease = event.Lease{DataVersion: event.DataVersion{Counter: rng.Int64N(3)}, FilterServers: []string{}}
	if rng.IntN(5) == 0 {
		r.Lease.FilterServers = []string{pick("127.0.0.1:1", "127.0.0.1:2")}
	}
	for _, name := range someTopics {
		if name == "orders" || coin() {
			r.Topics = append(r.Topics, projections.TopicConfig{Name: name, Queues: queues})
		}
	}
	r.Lease.Lender = pick("", "", "", "127.0.9.1:9876", "127.0.9.2:9876")
	if rng.IntN(6) == 0 {
		r.Mappings = []event.Mapping{{Topic: topic, Group: b.Name, BName: b.Name, Scope: "__global__", Epoch: rng.Int64N(2), TotalQueues: 2, Queues: []event.QueuePair{{Logical: 1}}}}
	}
	return r
}

// randomCommands returns up to most commands. Some are about the masters that the tables hold now, since a
// suspicion of any other broker comes to nothing.
func randomCommands(rng *rand.Rand, groups, most int, s *projections.State) []projections.Command {
	commands := make([]projections.Command, 1+rng.IntN(most))
	for i := range commands {
		commands[i] = randomCommand(rng, groups)
		master, ok := s.Group(fmt.Sprint("b", rng.IntN(groups))).Member(event.MasterID)
		if !ok {
			continue
		}
		switch rng.IntN(16) {
		case 0, 1, 2:
			restraint := []event.Restraint{"", "", "", event.RestraintObserve, event.RestraintMajority}[rng.IntN(5)]
			commands[i] = projections.Suspect{Suspicion: event.Suspicion{Broker: master, Since: time.Now(), Restraint: restraint}}
		case 3:
			commands[i] = projections.Clear{Broker: master, Reason: event.ClearAnswered}
		case 4:
			commands[i] = projections.Expire{Holder: projections.HolderOf(master), Silent: time.Minute}
		}
	}
	return commands
}

// marksOf returns the marks that a subscriber should hold in a state.
func marksOf(s *projections.State) Marks {
	marks := Marks{}
	edit := func(group string, change func(*feed.Mark)) {
		m := marks[group]
		m.Broker = group
		change(&m)
		marks[group] = m
	}
	for suspicion := range s.Suspicions() {
		edit(suspicion.Broker.Name, func(m *feed.Mark) { m.Suspicion = &suspicion })
	}
	for drain := range s.Drains() {
		edit(drain.Group, func(m *feed.Mark) { m.Drain = &drain })
	}
	for live := range s.Brokers() {
		if live.Lender != "" {
			edit(live.Name, func(m *feed.Mark) {
				lenders := map[string]string{live.Addr: live.Lender}
				maps.Copy(lenders, m.Lenders)
				m.Lenders = lenders
			})
		}
	}
	return marks
}

// Whatever happens, Watch holds what clients were told at each position, and route messages say the same.
func TestFeedTellsWhatClientsWereTold(t *testing.T) {
	for seed, c := range []struct {
		groups     int
		maxPayload int32 // 0: the embedded server
	}{{2, 0}, {3, 0}, {30, 0}, {2, 1 << 20}, {4, 1024}, {30, 1024}} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var config publisher.Config
			if c.maxPayload > 0 {
				config.URL = StartNATS(t, &server.Options{MaxPayload: c.maxPayload}).URL
			}
			n := StartNode(t, config)
			live, m := Subscribe(t, n.URL(), "routelog.n1.route.*"), Watch(t, feed.Options{URL: n.URL()}, nil)
			n.Caller = event.Caller{Addr: "127.0.0.9:4000", Identity: "key:ops"}
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			for range 80 {
				n.Do(randomCommands(rng, c.groups, 8, n.Store.Head().State)...)
			}
			n.Register("last", "one", "two")
			m.Await(n.Routes())
			late := Watch(t, feed.Options{URL: n.URL()}, nil)
			late.Await(n.Routes())
			servertest.Check(t, late.Marks().Equal(marksOf(n.Store.Head().State)))
			Changes(t, n.URL(), "n1")

			state, held, batches := projections.Empty(), Routes{}, m.Batches()[1:]
			marks := Marks{}
			for e, err := range n.Store.Log().Events(1, n.Store.Head().Position.Seq) {
				servertest.Check(t, err)
				if state = projections.Apply(state, e); batches[0].Position.Seq == e.Seq {
					servertest.Check(t, held.Apply(batches[0]))
					marks.Apply(batches[0])
					for _, want := range batches[0].Updates {
						got, subject := Next[feed.Update](t, live)
						if want.Cause.Kind != e.Kind() || want.ID != e.ID || subject != feed.RouteSubject("n1", want.Topic) {
							t.Fatalf("event %d, a %s, gave %+v on %s", e.Seq, e.Kind(), want, subject)
						}
						sameUpdate(t, want, got, int(c.maxPayload))
					}
					batches = batches[1:]
				}
				if err := errors.Join(held.Equal(RoutesOf(t, state)), marks.Equal(marksOf(state))); err != nil {
					t.Fatalf("after event %d, a %s: %v", e.Seq, e.Kind(), err)
				}
			}
		})
	}
}

func sameUpdate(t *testing.T, want, got feed.Update, maxPayload int) {
	t.Helper()
	whole, _ := json.Marshal(want)
	if want.Route != nil && (len(want.Route.QueueDatas) > feed.MaxRouteGroups || got.Route == nil && maxPayload > 0 && len(whole) >= maxPayload) {
		want.Route = nil
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("route message (-Watch +message):\n%s", diff)
	}
}

func TestARouteTravelsWithUpToSixteenGroups(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	live := Subscribe(t, n.URL(), "routelog.*.route.orders")
	for i, group := range Names("broker", 17) {
		n.Register(group, "orders", "refunds")
		if u, _ := Next[feed.Update](t, live); (u.Route != nil) != (i < 16) || len(u.Groups) != 1 || u.Groups[0] != group {
			t.Fatalf("with %d groups: %+v", i+1, u)
		}
	}
}

func TestEachTopicBlamesItsOwnBroker(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	n.Register("a", "a1", "a2")
	n.Register("b", "b1", "b2")
	n.Settle()
	live := Subscribe(t, n.URL(), "routelog.n1.route.*")
	n.Do(Hangup("a", "b"))
	for range 4 {
		u, _ := Next[feed.Update](t, live)
		group := u.Topic[:1]
		if want := (feed.Cause{Kind: event.ChannelClosed, Broker: group, Addr: Master(group).Addr}); u.Cause != want || u.Change != feed.Deleted {
			t.Errorf("got %+v, want it deleted by %+v", u, want)
		}
	}
}

func TestWhatChangesNoRouteSendsNothing(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	all, first := Subscribe(t, n.URL(), "routelog.>"), n.Registration("a", "orders", "refunds")
	n.Do(first)
	n.Do(first, projections.Heartbeat{Holder: Holder("a"), Code: 904}, n.Registration("a", "orders", "refunds"))
	n.Do(projections.PutKV{Namespace: "other", Key: "orders", Value: "v"}, projections.DeleteTopic{Topic: "refunds"})
	var got []string
	for range 5 {
		h, subject := Next[feed.Header](t, all)
		got = append(got, fmt.Sprint(h.Seq, " ", strings.TrimPrefix(subject, "routelog.n1.")))
	}
	want := []string{"1 route.orders", "1 route.refunds", "1 change.broker.registered", "6 route.refunds", "6 change.topic.deleted"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestARebaseIsAChangeLikeAnyOther(t *testing.T) {
	t.Parallel()
	peer := NewNode(t, publisher.Config{})
	for _, group := range Names("broker", 12) {
		peer.Register(group, "orders", group)
	}
	peer.Do(projections.Drain{Group: "away", Force: true, Now: time.Now()})
	n := StartNode(t, publisher.Config{})
	n.Register("old", "orders", "refunds")
	n.Do(projections.Drain{Group: "other", Force: true, Now: time.Now()})
	n.Settle()
	m := Watch(t, feed.Options{URL: n.URL()}, nil)
	e := event.Event{Time: time.Now(), Data: &event.Rebased{Reason: event.RebaseGap, Tables: *peer.Store.Head().State.Tables()}}
	servertest.Check(t, n.Store.Append([]event.Event{e}, projections.Apply(n.Store.Head().State, e)))
	m.Await(peer.Routes())
	servertest.Check(t, m.Marks().Equal(marksOf(peer.Store.Head().State)))
	if b := m.Last(); b.Break != "" || b.Updates[0].Cause.Kind != event.NodeRebased {
		t.Errorf("got %+v", b)
	}
}

func TestOnlyAnAdminWriteNamesItsCaller(t *testing.T) {
	t.Parallel()
	url := StartNATS(t, &server.Options{MaxPayload: 1024}).URL
	n := StartNode(t, publisher.Config{URL: url})
	m := Watch(t, feed.Options{URL: url}, nil)
	live := Subscribe(t, url, "routelog.n1.route.orders")
	operator := event.Caller{Addr: "127.0.0.9:4000", Language: "JAVA", Identity: "key:ops", Verified: true}
	tooLong := event.Caller{Identity: "cert:" + strings.Repeat("x", 2000)} // for one message

	n.Caller = operator
	n.Register("a", "orders", "refunds")
	n.Do(projections.WipeWrite{Group: "a"})
	n.Caller = tooLong
	n.Do(projections.DeleteTopic{Topic: "orders"})
	m.Tells("whole", "+orders +refunds", "~orders ~refunds", "-orders")

	for i, want := range []event.Caller{{}, operator, tooLong} {
		if b := m.Batches()[i+1]; b.Caller != want || b.Updates[0].Caller != want {
			t.Errorf("batch %d is %+v, want the caller %+v", i+1, b, want)
		}
	}
	for _, want := range []event.Caller{{}, operator, {}} {
		if u, _ := Next[feed.Update](t, live); u.Caller != want {
			t.Errorf("the route message is %+v, want the caller %+v", u, want)
		}
	}
}
