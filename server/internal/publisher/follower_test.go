package publisher_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/snapshots"
)

// follow records the commands in one commit, checks that following them gives what comparing the tables
// gives, and returns how many changes were found by a shortcut.
func follow(t *testing.T, n *Node, commands ...projections.Command) int {
	t.Helper()
	from := n.Store.Head()
	n.Do(commands...)
	head := n.Store.Head()
	deltas, shortcuts, err := publisher.Follow(n.Store.Log(), from, head)
	servertest.Check(t, err)
	before := from.State
	for e, err := range n.Store.Log().Events(from.Position.Seq+1, head.Position.Seq) {
		servertest.Check(t, err)
		after := projections.Apply(before, e)
		if diff := cmp.Diff(publisher.Compare(before, after, e), deltas[0]); diff != "" {
			t.Fatalf("event %d, a %s (-compared +followed):\n%s", e.Seq, e.Kind(), diff)
		}
		before = after
		deltas = deltas[1:]
	}
	return shortcuts
}

// A change that was cut short is finished by comparing, so the two ways must agree to the byte.
func TestAShortcutGivesWhatComparingGives(t *testing.T) {
	for seed, groups := range []int{1, 2, 3, 6, 12, 40} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			n := NewNode(t, publisher.Config{})
			rng := rand.New(rand.NewPCG(uint64(seed), 1))
			shortcuts := 0
			for range 40 {
				commands := randomCommands(rng, groups, 40, n.Store.Head().State)
				for i, c := range commands {
					commands[i] = varied(rng, c)
				}
				shortcuts += follow(t, n, commands...)
			}
			if shortcuts < 20 {
				t.Errorf("only %d shortcuts were tried", shortcuts)
			}
		})
	}
}

// varied gives a registration unlike topics, and lets it share its address.
func varied(rng *rand.Rand, c projections.Command) projections.Command {
	r, ok := c.(projections.Register)
	if !ok {
		return c
	}
	r.Share = rng.IntN(2) == 0
	for i := range r.Topics {
		r.Topics[i].Read = 4 << rng.IntN(2)
		r.Topics[i].Perm = 4 | 2*rng.Int32N(2)
	}
	return r
}

func TestAStormThatNobodyHearsAppliesNoEntryAgain(t *testing.T) {
	t.Parallel()
	n := NewNode(t, publisher.Config{})
	n.Register("stays", "orders", "refunds")
	n.Do(
		projections.UpdateConfig{Set: []event.Pair{{Key: "orderMessageEnable", Value: "true"}}},
		projections.PutKV{Namespace: projections.OrderNamespace, Key: "orders", Value: "stays:4"},
	)
	var joins, closes []projections.Command
	for _, group := range Names("broker", 50) {
		master := n.Registration(group, "orders", "refunds", group)
		slave := master
		slave.Broker.ID = 1
		slave.Broker.Addr += "1"
		joins = append(joins, master, slave)
		closes = append(closes, projections.Unregister{Broker: slave.Broker}, Hangup(group))
	}
	for _, storm := range [][]projections.Command{joins, closes, joins} {
		if shortcuts := follow(t, n, storm...); shortcuts != len(storm) {
			t.Errorf("%d of %d changes were found by a shortcut", shortcuts, len(storm))
		}
	}
}

func TestAListenerToOneTopicHearsEachStepOfAStorm(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	live := Subscribe(t, n.URL(), "routelog.n1.route.orders")
	slave := n.Registration("b", "orders", "refunds")
	slave.Broker.ID = 1
	slave.Broker.Addr += "1"
	n.Do(
		n.Registration("a", "audit", "refunds"),
		n.Registration("b", "orders", "refunds"),
		n.Registration("c", "audit", "refunds"),
		slave,
		Hangup("a"),
		projections.Unregister{Broker: slave.Broker},
		Hangup("b"),
	)
	for _, want := range []string{"2 created 1", "4 updated 2", "6 updated 1", "7 deleted 0"} {
		u, _ := Next[feed.Update](t, live)
		brokers := 0
		if u.Route != nil {
			brokers = len(u.Route.BrokerDatas[0].Addrs)
		}
		if got := fmt.Sprintf("%d %s %d", u.Seq, u.Change, brokers); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// BenchmarkShortcuts finds the changes of a rack's failure and return both ways. Of 100 groups with 10,000 unlike
// topics, 50 are in the rack.
func BenchmarkShortcuts(b *testing.B) {
	n := NewNode(b, publisher.Config{})
	random := rand.New(rand.NewPCG(1, 1))
	topics := Names("payment-settlement-log", 10_000)
	var closes, joins []projections.Command
	for i, group := range Names("broker", 100) {
		c := n.Registration(group, topics...)
		for t := range c.Topics {
			c.Topics[t].Write <<= random.IntN(2)
		}
		n.Do(c)
		if i%2 == 0 {
			closes = append(closes, Hangup(group))
			joins = append(joins, c)
		}
	}
	images := []snapshots.Image{n.Store.Head()}
	for _, storm := range [][]projections.Command{closes, joins} {
		n.Do(storm...)
		images = append(images, n.Store.Head())
	}

	b.Run("with", func(b *testing.B) {
		for b.Loop() {
			for i, head := range images[1:] {
				_, _, err := publisher.Follow(n.Store.Log(), images[i], head)
				servertest.Check(b, err)
			}
		}
	})
	b.Run("without", func(b *testing.B) {
		for b.Loop() {
			before := images[0].State
			for e, err := range n.Store.Log().Events(images[0].Position.Seq+1, images[2].Position.Seq) {
				servertest.Check(b, err)
				after := projections.Apply(before, e)
				publisher.Compare(before, after, e)
				before = after
			}
		}
	})
}
