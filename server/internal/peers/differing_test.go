package peers

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// askDiffering returns what a peer answers to a node.
func askDiffering(t *testing.T, own, peer *projections.State) differingTables {
	t.Helper()
	local := &Local{State: func() *projections.State { return peer }}
	body, err := local.Answer(question{Part: partDiffering, Groups: new(digests).ofGroups(own)}.request().Body)
	if err != nil {
		t.Fatal(err)
	}
	tables, err := parseDiffering(body)
	if err != nil {
		t.Fatal(err)
	}
	return tables
}

func TestOnlyTheDrainedGroupIsFetched(t *testing.T) {
	t.Parallel()
	other := event.Broker{Cluster: "prod", Name: "broker-b", Addr: "127.0.1.2:10911"}
	own := register(register(projections.Empty(), lent), other)
	peer := after(own, projections.Drain{Group: other.Name, Force: true})
	got := askDiffering(t, own, peer)
	if fmt.Sprint(got.Groups) != "[broker-b]" || len(got.image.Entries) != 1 || got.image.Entries[0].Group != other.Name {
		t.Errorf("got groups %v and entries %v", got.Groups, got.image.Entries)
	}
}

func randomCommand(r *rand.Rand) projections.Command {
	name := fmt.Sprint("broker-", r.IntN(5))
	id := r.Int64N(2)
	b := event.Broker{Cluster: "prod", Name: name, ID: id, Addr: fmt.Sprintf("127.0.%d.%s:10911", id, name[7:])}
	topic := func() string { return fmt.Sprint("topic-", r.IntN(8)) }
	switch r.IntN(14) {
	case 0, 1:
		return projections.Unregister{Broker: b}
	case 2:
		return projections.Drain{Group: name, Force: true}
	case 3:
		return projections.WipeWrite{Group: name}
	case 4:
		return projections.AddWrite{Group: name}
	case 5:
		return projections.Suspect{Suspicion: event.Suspicion{Broker: b}}
	case 6:
		return projections.DeleteTopic{Topic: topic()}
	case 7:
		return projections.PutKV{Namespace: projections.OrderNamespace, Key: topic(), Value: name + ":4"}
	case 8:
		key := []string{"orderMessageEnable", "supportActingMaster"}[r.IntN(2)]
		return projections.UpdateConfig{Set: []event.Pair{{Key: key, Value: fmt.Sprint(r.IntN(2) == 0)}}}
	}
	c := projections.Register{Broker: b, Modern: true, ActingMaster: true}
	c.Lease.DataVersion.Counter = r.Int64()
	for _, i := range r.Perm(8)[:2+r.IntN(2)] {
		queues := event.Queues{Read: 4 << r.IntN(2), Write: 4, Perm: 6}
		c.Topics = append(c.Topics, projections.TopicConfig{Name: fmt.Sprint("topic-", i), Queues: queues})
	}
	if r.IntN(4) == 0 {
		c.Lease.FilterServers = []string{fmt.Sprint("127.0.9.1:", r.IntN(2))}
	}
	if r.IntN(4) == 0 {
		c.Mappings = []event.Mapping{{Topic: c.Topics[0].Name, BName: name, Epoch: r.Int64N(2)}}
	}
	return c
}

func TestDifferingGroupsGiveTheDifferencesOfWholeTables(t *testing.T) {
	t.Parallel()
	kindsSeen := map[string]bool{}
	for seed := range uint64(700) {
		r := rand.New(rand.NewPCG(seed, 0))
		own := projections.Empty()
		for range 25 {
			own = after(own, randomCommand(r))
		}
		peer := projections.Restore(own.Tables())
		for range r.IntN(3) {
			own = after(own, randomCommand(r))
		}
		peer = after(peer, randomCommand(r))

		p := newParser()
		wholeOurs, oursErr := viewOf(thisNode, own, p)
		wholeTheirs, theirsErr := viewOf("peer", peer, p)
		ours, theirs, err := askDiffering(t, own, peer).views(own, "peer")
		if err != nil || oursErr != nil || theirsErr != nil {
			t.Fatal(seed, err, oursErr, theirsErr)
		}
		want, _ := diff([]*view{wholeOurs, wholeTheirs}, nil, time.Time{}).lasting(time.Time{})
		got, _ := diff([]*view{ours, theirs}, nil, time.Time{}).lasting(time.Time{})
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\ngot  %+v\nwant %+v", seed, got, want)
		}
		if got, want := theirs.topicsBeyond(ours), wholeTheirs.topicsBeyond(wholeOurs); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: only the peer has %v, want %v", seed, got, want)
		}

		third := after(own, randomCommand(r))
		wholeThird, thirdErr := viewOf("third", third, p)
		three, err := viewsOfDiffering([]string{thisNode, "peer", "third"}, []*projections.State{own, peer, third})
		if err != nil || thirdErr != nil {
			t.Fatal(seed, err, thirdErr)
		}
		want, _ = diff([]*view{wholeOurs, wholeTheirs, wholeThird}, nil, time.Time{}).lasting(time.Time{})
		got, _ = diff(three, nil, time.Time{}).lasting(time.Time{})
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d, three nodes:\ngot  %+v\nwant %+v", seed, got, want)
		}
		for _, d := range want {
			kindsSeen[d.Kind] = true
		}
	}
	for _, k := range []*kind{
		brokerMissing, topicMissing, queuesMissing, drainDiffers, suspicionDiffers, writeDiffers, countDiffers,
		mappingDiffers, orderedServed, actingDiffers, filtersDiffer,
	} {
		if !kindsSeen[k.name] {
			t.Errorf("no story had a difference of the kind %s", k.name)
		}
	}
}
