package routes

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/remoting"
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

// A group keeps its fragments from state to state, and a restored state has none.
func TestFragmentsAndTheCacheNeverChangeAnAnswer(t *testing.T) {
	topics := []string{"T", "U", "V", "rmq_sys_SYNC_BROKER_MEMBER_x"}
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		var cache Cache
		states := []*projections.State{projections.Empty()}
		for step := range 300 {
			s, c := states[len(states)-1], registration(r.IntN(2), r.Int64N(2), topics...)
			c.Zone, c.Lease.FilterServers = fmt.Sprint(r.IntN(2)), []string{"127.0.0.9:1"}[:r.IntN(2)]
			c.Mappings = []event.Mapping{{Topic: "V", BName: c.Broker.Name, Scope: "__global__", Epoch: r.Int64N(2)}}[:r.IntN(2)]
			c.Topics[r.IntN(len(topics))].Read = 4 << r.IntN(2)
			commands := []projections.Command{
				c, c, projections.Unregister{Broker: c.Broker}, projections.Heartbeat{Holder: projections.HolderOf(c.Broker)},
				projections.WipeWrite{Group: c.Broker.Name}, projections.Adopt{Tables: states[r.IntN(len(states))].Tables()},
				projections.PutKV{Namespace: projections.OrderNamespace, Key: "U", Value: c.Zone},
				projections.UpdateConfig{Set: []event.Pair{{Key: []string{"orderMessageEnable", "supportActingMaster"}[r.IntN(2)], Value: fmt.Sprint(r.IntN(2) == 0)}}},
			}
			states = append(states, do(s, commands[r.IntN(len(commands))]))
			for i := range 6 {
				asked := states[len(states)-1-r.IntN(2)] // a lookup may still hold the state before
				topic, o := topics[r.IntN(len(topics))], Options{BareKeys: r.IntN(2) == 0, Zone: []string{"", "", "1"}[r.IntN(3)]}
				want, found := Append([]byte("head"), projections.Restore(asked.Tables()), topic, o)
				if got, ok := cache.Append([]byte("head"), asked, topic, o); ok != found || !bytes.Equal(got, want) {
					t.Fatalf("seed %d, step %d, %s %+v:\n got %s\nwant %s", seed, step, topic, o, got, want)
				}
				if found && o.Zone == "" && i == 0 {
					wantSameAsValues(t, asked, topic, want[len("head"):])
				}
			}
		}
	}
}

func wantSameAsValues(t *testing.T, s *projections.State, topic string, body []byte) {
	t.Helper()
	parsed, err := remoting.ParseRoute(body)
	if err != nil {
		t.Fatal(err)
	}
	values := &remoting.Route{Mappings: Mappings(s, topic), FilterServers: map[string][]string{}}
	values.OrderTopicConf, _ = s.OrderConf(topic)
	for g, e := range s.Parts(s.Entries(topic), true) {
		values.BrokerDatas = append(values.BrokerDatas, BrokerData(g, s.Promotes(topic, g, e.Perm)))
		maps.Copy(values.FilterServers, FilterServers(s, g))
	}
	for e := range s.Entries(topic).All() {
		values.QueueDatas = append(values.QueueDatas, QueueData(e))
	}
	if diff := cmp.Diff(parsed, values, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(remoting.Mapping{}, "Key")); diff != "" {
		t.Fatalf("%s (-bytes +values):\n%s", topic, diff)
	}
}

func TestEveryQueueEntryIsWrittenAsItIs(t *testing.T) {
	for _, q := range []event.Queues{
		{Read: 0, Write: 0, Perm: 0},
		{Read: 64, Write: 64, Perm: 7},
		{Read: 65, Write: 65, Perm: 6},
		{Read: 4, Write: 4, Perm: 8},
		{Read: -1, Write: -1, Perm: 6},
		{Read: 4, Write: 4, Perm: -1},
		{Read: 4, Write: 8, Perm: 6},
		{Read: 4, Write: 4, Perm: 6, SysFlag: 1},
	} {
		c := registration(1, 0, "T", "U")
		c.Topics[0].Queues = q
		body, _ := Append(nil, do(projections.Empty(), c), "T", Options{})
		want := fmt.Sprintf(`[{"brokerName":"broker-1","perm":%d,"readQueueNums":%d,"topicSysFlag":%d,"writeQueueNums":%d}]}`, q.Perm, q.Read, q.SysFlag, q.Write)
		if !bytes.HasSuffix(body, []byte(want)) {
			t.Errorf("got %s, want it to end in %s", body, want)
		}
	}
}

func TestProducersPassOverAGroupWithNoMaster(t *testing.T) {
	slave := registration(2, 1, "T", "U")
	slave.ActingMaster = false
	s := do(do(projections.Empty(), registration(1, 0, "T", "U")), slave)
	if read, write := TopicQueues(s, "T"); read != 16 || write != 8 {
		t.Errorf("got %d queues to read and %d to write, want 16 and 8", read, write)
	}
}

func BenchmarkUnlikeRoute(b *testing.B) {
	for _, groups := range []int{8, 100, 1000} {
		r := rand.New(rand.NewPCG(1, 1))
		var names []string
		for i := range 2000 {
			names = append(names, fmt.Sprint("topic-", i))
		}
		s := projections.Empty()
		for group := range groups {
			c := registration(group, 0, names...)
			for i := range c.Topics {
				c.Topics[i].Read = 1 + r.Int32N(16)
				c.Topics[i].Write = c.Topics[i].Read
			}
			s = do(s, c)
		}
		b.Run(fmt.Sprint(groups, " groups"), func(b *testing.B) {
			var body []byte
			for i := 0; b.Loop(); i++ {
				body, _ = Append(body[:0], s, names[i*7%len(names)], Options{})
			}
			b.SetBytes(int64(len(body)))
		})
	}
}
