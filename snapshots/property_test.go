package snapshots

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

var seeds = flag.Uint64("seeds", 3, "how many random histories to try")

// chance makes up commands. It has few names, so that brokers collide over ids, addresses and topics.
type chance struct{ *rand.Rand }

func (c chance) name(prefix string, n int) string { return fmt.Sprint(prefix, c.IntN(n)) }
func (c chance) coin() bool                       { return c.IntN(2) == 0 }

func (c chance) registration(b event.Broker) projections.Register {
	r := projections.Register{Broker: b, Zone: c.name("zone-", 2), Modern: c.coin(), ActingMaster: c.coin(), StickyWipe: c.coin()}
	r.Lease.DataVersion.Counter = c.Int64N(3)
	if c.IntN(6) == 0 {
		r.Lease.FilterServers = []string{"127.0.2.1:9000"}
		r.Mappings = []event.Mapping{{Topic: "topic-1", BName: b.Name, Epoch: c.Int64N(3), Queues: []event.QueuePair{{Logical: 1}}}}
	}
	for _, i := range c.Perm(30)[:c.IntN(30)] {
		r.Topics = append(r.Topics, projections.TopicConfig{Name: fmt.Sprint("topic-", i), Queues: event.Queues{Read: 4, Write: 4 + c.Int32N(2), Perm: 6}})
	}
	return r
}

func (c chance) command(now time.Time) projections.Command {
	b := event.Broker{Cluster: "prod", Name: c.name("broker-", 4), ID: c.Int64N(2), Addr: c.name("127.0.1.", 7) + ":10911"}
	holder, topic := projections.HolderOf(b), c.name("topic-", 30)
	if n := c.IntN(10); n < 3 {
		return projections.Heartbeat{Holder: holder, Code: 904}
	} else if n < 6 {
		return c.registration(b)
	}
	others := []projections.Command{
		projections.Unregister{Broker: b},
		projections.Expire{Holder: holder, Silent: 2 * time.Minute},
		projections.Close{Reason: event.ReasonError, Brokers: []event.Broker{b}, Spare: c.coin()},
		projections.WipeWrite{Group: b.Name},
		projections.AddWrite{Group: b.Name},
		projections.RegisterTopic{Topic: topic, Queues: []projections.GroupQueues{{Group: b.Name, Queues: event.Queues{Read: 2, Write: 2, Perm: 6}}}},
		projections.DeleteTopic{Topic: topic},
		projections.Retract{Broker: b, Topics: []string{topic}, Mappings: []string{"topic-1"}},
		projections.PutKV{Namespace: projections.OrderNamespace, Key: topic, Value: b.Name + ":4"},
		projections.DeleteKV{Namespace: projections.OrderNamespace, Key: topic},
		projections.UpdateConfig{Set: []event.Pair{{Key: "supportActingMaster", Value: fmt.Sprint(c.coin())}}},
		projections.Start{Node: "ns-1", Configured: event.DefaultSwitches(), Now: now, MaxAge: time.Minute},
		projections.Stop{},
	}
	return others[c.IntN(len(others))]
}

// randomHistory returns events, and the live tables at each position from 0.
func randomHistory(seed uint64, n int) (events []event.Event, live []*projections.State) {
	c, now := chance{rand.New(rand.NewPCG(seed, 0))}, time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	live = []*projections.State{projections.Empty()}
	for len(events) < n {
		now = now.Add(time.Duration(c.Int64N(int64(time.Second))))
		payloads := projections.Decide(live[len(events)], c.command(now))
		if c.IntN(150) == 0 {
			payloads = []event.Payload{&event.Rebased{Reason: event.RebaseGap, Tables: *live[c.IntN(len(live))].Tables()}}
		}
		for _, data := range payloads {
			e := event.Event{Time: now, Data: data}
			live, events = append(live, projections.Apply(live[len(events)], e)), append(events, e)
		}
	}
	return events, live
}

// writeHistory commits the events in batches of random sizes, with seals, snapshots, stops and crashes
// at random places. It returns the node that holds them at the end.
func writeHistory(t *testing.T, c chance, events []event.Event, live []*projections.State, maxBatch int) *node {
	events = slices.Clone(events) // Append stamps them, and other tests are writing the same history
	n := open(t, t.TempDir(), Options{Node: "ns-1"})
	for done := 0; done < len(events); {
		end := min(done+1+c.IntN(maxBatch), len(events))
		must(t, n.Append(events[done:end], live[end]))
		done = end
		switch dir := string(n.dir); c.IntN(4 + 60/maxBatch) {
		case 0:
			n.seal()
		case 1:
			n.keeper.save(n.Head(), false)
		case 2:
			if c.coin() {
				dir = n.crash()
			}
			must(t, n.Close())
			if n = open(t, dir, Options{}); !sameTables(n.Head().State, live[done]) {
				t.Fatalf("a start at %d recovered other tables", done)
			}
		}
	}
	n.settle()
	return n
}

func TestLiveStateReplayAndEverySnapshotHaveOneDigest(t *testing.T) {
	for seed := range *seeds {
		events, live := randomHistory(seed, 300)
		last := uint64(len(events))
		for _, maxBatch := range []int{1, 7, 100} {
			t.Run(fmt.Sprintf("seed=%d,batch=%d", seed, maxBatch), func(t *testing.T) {
				t.Parallel()
				c := chance{rand.New(rand.NewPCG(seed, uint64(maxBatch)))}
				n := writeHistory(t, c, events, live, maxBatch)
				check := func(what string, seq uint64, im Image, err error) {
					t.Helper()
					if err != nil || im.Position.Seq != seq || !sameTables(im.State, live[seq]) {
						t.Fatalf("%s does not give the live tables at %d: %v", what, seq, err)
					}
				}
				im, err := n.replay(t.Context(), Image{State: projections.Empty()}, last, new(pacer))
				check("a full replay", last, im, err)

				files, err := n.dir.snapshots().list()
				if len(files) == 0 {
					t.Fatalf("no snapshot: %v", err)
				}
				for _, f := range files {
					s, err := n.load(f)
					must(t, err)
					check(f.name(), f.seq, s.image(), nil)
					im, err := n.replay(t.Context(), s.image(), last, new(pacer))
					check(f.name()+" with its tail", last, im, err)
				}
				for range 20 {
					seq := c.Uint64N(last + 1)
					im, err := n.At(t.Context(), seq)
					check("At", seq, im, err)
				}
				whole(t, n.Store)

				dir := filepath.Join(t.TempDir(), "restored")
				_, err = Restore(t.Context(), bytes.NewReader(n.backup()), dir)
				check("a restored backup", last, open(t, dir, Options{}).Head(), err)
			})
		}
	}
}
