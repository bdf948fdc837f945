package projections_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

var topicNames = strings.Fields("t0 t1 t2 t3 t4 t5")

// randomCommand draws from few names, so that brokers collide over ids, addresses and clusters.
func randomCommand(r *rand.Rand, groups int) projections.Command {
	pick := func(prefix string, n int) string { return fmt.Sprint(prefix, r.IntN(n)) }
	b := event.Broker{Cluster: pick("c", 2), Name: pick("g", groups), ID: r.Int64N(4) - 1, Addr: pick("a", 2*groups)}
	queues := func() event.Queues { return event.Queues{Read: 1 + r.Int32N(2), Write: 1, Perm: 4 + 2*r.Int32N(2)} }
	topic := func() string { return pick("t", len(topicNames)) }
	switch r.IntN(22) {
	case 0:
		return projections.Unregister{Broker: b}
	case 1:
		var c projections.Close
		for _, addr := range []string{b.Addr, pick("a", 2*groups)} {
			for g := range groups {
				c.Brokers = append(c.Brokers, event.Broker{Cluster: b.Cluster, Name: fmt.Sprint("g", g), Addr: addr})
			}
		}
		return c
	case 2:
		return projections.Heartbeat{Holder: projections.HolderOf(b)}
	case 3:
		return projections.WipeWrite{Group: b.Name}
	case 4:
		return projections.AddWrite{Group: b.Name}
	case 5:
		return projections.DeleteTopic{Topic: topic(), Cluster: []string{"", b.Cluster}[r.IntN(2)]}
	case 6:
		return projections.RegisterTopic{Topic: topic(), Queues: []projections.GroupQueues{{Group: b.Name, Queues: queues()}, {Group: pick("g", groups), Queues: queues()}}}
	case 7:
		return projections.Retract{Broker: b, Topics: []string{topic()}, Mappings: []string{topic()}}
	case 8:
		return projections.PutKV{Namespace: projections.OrderNamespace, Key: topic(), Value: pick("v", 2)}
	case 9:
		return projections.DeleteKV{Namespace: projections.OrderNamespace, Key: topic()}
	case 10:
		key := []string{"orderMessageEnable", "supportActingMaster", "deleteTopicWithBrokerRegistration"}[r.IntN(3)]
		return projections.UpdateConfig{Set: []event.Pair{{Key: key, Value: fmt.Sprint(r.IntN(2) == 0)}}}
	case 11:
		return projections.Start{Configured: event.DefaultSwitches()}
	}
	c := projections.Register{Broker: b, Modern: true, ActingMaster: r.IntN(2) == 0, StickyWipe: r.IntN(4) == 0, Zone: pick("z", 2)}
	c.Share = r.IntN(4) == 0
	c.Lease = event.Lease{DataVersion: event.DataVersion{Counter: r.Int64N(2), StateVersion: r.Int64N(2)}, FilterServers: []string{"f"}[:r.IntN(2)]}
	for _, i := range r.Perm(len(topicNames))[:r.IntN(len(topicNames))] {
		c.Topics = append(c.Topics, projections.TopicConfig{Name: topicNames[i], Queues: queues()})
	}
	if r.IntN(4) == 0 {
		c.Mappings = []event.Mapping{{Topic: topic(), BName: b.Name, Epoch: r.Int64N(2)}}
	}
	return c
}

func image(s *projections.State) []byte { return s.Tables().Append(nil) }

func TestRandomHistoriesKeepTheInvariants(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		groups := []int{2, 5, 40}[seed%3] // 40 takes rows across the sizes at which their order changes
		s, loud := projections.Empty(), projections.Empty()
		for step := range 400 {
			command := randomCommand(r, groups)
			if seed >= 12 && r.IntN(2) == 0 {
				command = failoverCommand(r, s, groups)
			}
			for _, data := range projections.Decide(s, command) {
				e := event.Event{Time: time.Unix(int64(step+1), 123456), Data: data}
				before, kept := s, image(s)
				s = projections.Apply(before, e)
				if !e.Quiet() {
					loud = projections.Apply(loud, e)
				}
				problem := cmp.Or(consistency(s), harmOfSuspicion(s))
				_, affected := projections.Affected(before, s, e)
				switch {
				case !bytes.Equal(image(before), kept):
					problem = "Apply changed the state that it was given"
				case !bytes.Equal(image(projections.Apply(projections.Restore(before.Tables()), e)), image(s)):
					problem = "a restored state went another way"
				case loud.Digest() != s.Digest():
					problem = "a quiet event changed the digest"
				case slices.ContainsFunc(topicNames, func(topic string) bool {
					return !slices.Contains(affected, topic) && !projections.SameRoute(before, s, topic)
				}):
					problem = "a route changed that Affected did not name"
				}
				if problem != "" {
					t.Fatalf("seed %d, step %d, %s: %s", seed, step, describe(e), problem)
				}
			}
			if problem := unsettled(s); problem != "" {
				t.Fatalf("seed %d, step %d, after %+v: %s", seed, step, command, problem)
			}
		}
	}
}

// consistency holds the tables against each other.
func consistency(s *projections.State) string {
	held, wiped := map[string][]string{}, map[string]int{}
	for topic, row := range s.Topics("") {
		var names []string
		for e := range row.All() {
			names, held[e.Group] = append(names, e.Group), append(held[e.Group], topic)
			if e.Wiped {
				wiped[e.Group]++
			}
		}
		sorted := slices.Clone(names)
		if projections.SortNames(sorted, false); len(names) == 0 || !slices.Equal(names, sorted) {
			return fmt.Sprintf("%s has the entries %v", topic, names)
		}
	}
	members := 0
	for g := range s.Groups() {
		if len(g.Members) == 0 || !slices.Equal(slices.Collect(g.Topics()), held[g.Name]) || g.WipedTopics() != wiped[g.Name] {
			return fmt.Sprintf("group %+v disagrees with its entries %v", g, held[g.Name])
		}
		for _, m := range g.Members {
			if live, _ := s.BrokerNamed(m.Cluster, m.Addr, m.Name); live.Broker != m {
				return who(m) + " has no lease"
			}
		}
		members += len(g.Members)
		delete(held, g.Name)
	}
	if members != s.BrokerCount() || len(held) > 0 {
		return fmt.Sprintf("%d members, %d leases, entries without a group: %v", members, s.BrokerCount(), held)
	}
	return ""
}

func TestRouteOrderIsJavas(t *testing.T) {
	for _, c := range []struct{ names, queueDatas, brokerDatas string }{
		{"abcd", "dbca", "dbca"},
		{"0123", "2301", "2301"},
		{"abcdefghijkl", "jkhifgdebcal", "jkhifgdelbca"},
	} {
		for want, forBrokerDatas := range map[*string]bool{&c.queueDatas: false, &c.brokerDatas: true} {
			var names []string
			for _, suffix := range c.names {
				names = append(names, "broker-"+string(suffix))
			}
			projections.SortNames(names, forBrokerDatas)
			if got := strings.ReplaceAll(strings.Join(names, ""), "broker-", ""); got != *want {
				t.Errorf("%s, brokerDatas=%v: got %s, want %s", c.names, forBrokerDatas, got, *want)
			}
		}
	}
}

func TestKVConfigIsBounded(t *testing.T) {
	s, value := projections.Empty(), strings.Repeat("v", 1<<20)
	put := func(key string) event.Payload {
		data := projections.Decide(s, projections.PutKV{Namespace: "n", Key: key, Value: value})[0]
		s = projections.Apply(s, event.Event{Data: data})
		return data
	}
	for i := range 63 {
		if data := put(fmt.Sprint(i)); data.Kind() != event.KVPut {
			t.Fatalf("put %d: %+v", i, data)
		}
	}
	if put("more").Kind() != event.RequestRefused || put("0").Kind() != event.KVPut {
		t.Error("at the limit a new key must be refused, and an old one must not")
	}
	s = projections.Apply(s, event.Event{Data: &event.KeyDeleted{Namespace: "n", Key: "1"}})
	if put("more").Kind() != event.KVPut {
		t.Error("deleting a key made no room")
	}
}

func TestAnAdminWriteSaysWhetherItChangedNothing(t *testing.T) {
	queues := event.Queues{Read: 4, Write: 4, Perm: 6}
	s := registerAll(projections.Empty(), []projections.Register{{
		Broker: event.Broker{Cluster: "c", Name: "a", Addr: "127.0.1.1:10911"},
		Topics: []projections.TopicConfig{{Name: "t", Queues: queues}, {Name: "u", Queues: queues}},
	}})
	for _, c := range []projections.Command{
		projections.AddWrite{Group: "a"},
		projections.WipeWrite{Group: "a"},
		projections.AddWrite{Group: "a"},
		projections.WipeWrite{Group: "absent"},
		projections.Drain{Group: "a", Force: true},
		projections.Drain{Group: "a", Reason: "new disk"},
		projections.PutKV{Namespace: "n", Key: "k", Value: "v"},
		projections.PutKV{Namespace: "n", Key: "k", Value: "w"},
		projections.DeleteKV{Namespace: "n", Key: "k"},
		projections.UpdateConfig{Set: []event.Pair{{Key: "orderMessageEnable", Value: "true"}}},
		projections.DeleteTopic{Topic: "t"},
	} {
		for round := range 2 {
			e := event.Event{Data: projections.Outcome(projections.Decide(s, c))}
			before := s.Digest()
			s = projections.Apply(s, e)
			if !e.AdminWrite() || e.ChangedNothing() != (s.Digest() == before) {
				t.Errorf("%+v, round %d, gave %+v", c, round, e.Data)
			}
		}
	}
}
