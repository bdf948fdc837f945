package routes

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

func do(s *projections.State, c projections.Command) *projections.State {
	for _, data := range projections.Decide(s, c) {
		s = projections.Apply(s, event.Event{Data: data})
	}
	return s
}

func registration(group int, id int64, topics ...string) projections.Register {
	c := projections.Register{Modern: true, ActingMaster: true, Broker: event.Broker{
		Cluster: "prod", Name: fmt.Sprint("broker-", group), ID: id, Addr: fmt.Sprintf("127.0.%d.%d:10911", group, id+1),
	}}
	for _, name := range topics {
		c.Topics = append(c.Topics, projections.TopicConfig{Name: name, Queues: event.Queues{Read: 8, Write: 8, Perm: 6}})
	}
	return c
}

func TestTheCacheNeverChangesAnAnswer(t *testing.T) {
	topics := []string{"T", "U", "V", "rmq_sys_SYNC_BROKER_MEMBER_x"}
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		var cache Cache
		states := []*projections.State{projections.Empty()}
		for step := range 300 {
			s, c := states[len(states)-1], registration(r.IntN(2), r.Int64N(2), topics...)
			c.Zone, c.Lease.FilterServers = fmt.Sprint(r.IntN(2)), []string{"127.0.0.9:1"}[:r.IntN(2)]
			c.Mappings = []event.Mapping{{Topic: "V", BName: c.Broker.Name, Epoch: r.Int64N(2)}}[:r.IntN(2)]
			commands := []projections.Command{
				c, c, projections.Unregister{Broker: c.Broker}, projections.Heartbeat{Holder: projections.HolderOf(c.Broker)},
				projections.WipeWrite{Group: c.Broker.Name}, projections.Adopt{Tables: states[r.IntN(len(states))].Tables()},
				projections.PutKV{Namespace: projections.OrderNamespace, Key: "U", Value: c.Zone},
				projections.UpdateConfig{Set: []event.Pair{{Key: []string{"orderMessageEnable", "supportActingMaster"}[r.IntN(2)], Value: fmt.Sprint(r.IntN(2) == 0)}}},
			}
			states = append(states, do(s, commands[r.IntN(len(commands))]))
			for range 12 {
				asked := states[len(states)-1-r.IntN(2)] // a lookup may still hold the state before
				topic, o := topics[r.IntN(len(topics))], Options{BareKeys: r.IntN(2) == 0, Zone: []string{"", "", "1"}[r.IntN(3)]}
				want, found := Append([]byte("head"), asked, topic, o)
				if got, ok := cache.Append([]byte("head"), asked, topic, o); ok != found || !bytes.Equal(got, want) {
					t.Fatalf("seed %d, step %d, %s %+v:\n got %s\nwant %s", seed, step, topic, o, got, want)
				}
			}
		}
	}
}

// unlikeRoutes returns tables of eight groups in which no two topics have the same route.
func unlikeRoutes(topics int) (s *projections.State, names []string) {
	for i := range topics {
		names = append(names, fmt.Sprint("topic-", i))
	}
	s = projections.Empty()
	for i := range 16 {
		c := registration(i/2, int64(i%2), names...)
		for t := range c.Topics {
			c.Topics[t].Read = int32(t)
		}
		s = do(s, c)
	}
	return s, names
}

func TestRoutesThatShareASlotAreStillCached(t *testing.T) {
	s, names := unlikeRoutes(2000)
	var cache Cache
	for _, topic := range slices.Repeat(names, 2) {
		want, _ := Append(nil, s, topic, Options{})
		if got, _ := cache.Append(nil, s, topic, Options{}); !bytes.Equal(got, want) {
			t.Fatalf("%s:\n got %s\nwant %s", topic, got, want)
		}
	}
	kept, g := 0, cache.current.Load()
	for i := range g.slots {
		if g.slots[i].Load() != nil {
			kept++
		}
	}
	if kept < 1900 { // a few find all their slots taken
		t.Errorf("%d of %d routes are cached", kept, len(names))
	}
}

func BenchmarkRouteOfEightGroups(b *testing.B) {
	for _, kinds := range []int{4, 2000} {
		s, names := unlikeRoutes(kinds)
		for name, write := range map[string]func([]byte, *projections.State, string, Options) ([]byte, bool){"built": Append, "cached": new(Cache).Append} {
			b.Run(fmt.Sprintf("%d kinds/%s", kinds, name), func(b *testing.B) {
				var body []byte
				for i := 0; b.Loop(); i++ {
					body, _ = write(body[:0], s, names[i*7%kinds], Options{})
				}
			})
		}
	}
}
