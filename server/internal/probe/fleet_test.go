package probe

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// The longest that a hung master may stay writable on any node.
const outOfWritesWithin = 10 * time.Second

// fleet is three simulated nodes with the same masters. A fault is given to each node that is to see it.
type fleet struct {
	nodes    []*simulation
	apart    bool // the nodes cannot reach each other
	firewall bool // masters answer pings, whatever their probes meet
	pings    map[*master]time.Duration
}

func newFleet(t *testing.T, r *rand.Rand, masters int) *fleet {
	f := &fleet{pings: map[*master]time.Duration{}}
	for range 3 {
		f.nodes = append(f.nodes, newSimulation(t, r, masters))
	}
	f.run(upTo(r, 3*time.Second))
	return f
}

func (f *fleet) run(d time.Duration) {
	for end := f.nodes[0].now + d; f.nodes[0].now < end; {
		for _, n := range f.nodes {
			n.run(tick)
			f.ping(n)
		}
		if f.nodes[0].now%time.Second == 0 && !f.apart { // the slower of the two paces of the exchange
			f.exchange()
		}
	}
}

func (f *fleet) exchange() {
	for _, asker := range f.nodes {
		for i, peer := range f.nodes {
			if peer != asker {
				reports := peer.rules.reports(peer.state, asker.rules.question(asker.now), peer.now, false)
				asker.rules.hear(fmt.Sprint("node-", i), reports, asker.now)
			}
		}
	}
}

func (f *fleet) ping(n *simulation) {
	for _, b := range n.rules.startPings(n.now) {
		f.pings[n.rules.masters[b]] = n.now
	}
	for _, m := range n.rules.masters {
		if m.ping.underWay && (f.firewall || n.now-f.pings[m] >= period/4) {
			n.rules.endPing(m, f.firewall, n.now, false)
		}
	}
}

func hurtOn(nodes []*simulation, kind fault, d time.Duration, masters ...int) {
	for _, n := range nodes {
		for _, i := range masters {
			n.hurt(n.brokers[i], kind, d)
		}
	}
}

// wantWithheld checks that every node withholds just these masters.
func (f *fleet) wantWithheld(masters ...int) {
	for node, n := range f.nodes {
		n.t.Helper()
		for i, b := range n.brokers {
			if n.withheld(b) != slices.Contains(masters, i) {
				n.t.Fatalf("at %v on node %d: withheld is %v for %s", n.now, node, n.withheld(b), b.Name)
			}
		}
	}
}

// keepsWithheld checks wantWithheld at every step of a time.
func (f *fleet) keepsWithheld(d time.Duration, masters ...int) {
	f.nodes[0].t.Helper()
	for range d / tick {
		f.run(tick)
		f.wantWithheld(masters...)
	}
}

func TestMostMastersHangForEveryNode(t *testing.T) {
	seeded(t, 20, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r, 3)
		hurtOn(f.nodes, frozen, time.Hour, 0)
		f.run(upTo(r, 12*time.Second))
		hurtOn(f.nodes, frozen, time.Hour, 1)
		f.run(outOfWritesWithin)
		f.wantWithheld(0, 1)

		f.nodes[0].restart()
		f.keepsWithheld(15*time.Second, 0, 1)
		f.apart = true
		f.nodes[1].restart()
		f.keepsWithheld(15*time.Second, 0, 1)

		hurtOn(f.nodes, frozen, 0, 0, 1)
		f.run(5 * time.Second)
		f.wantWithheld()
	})
}

func TestAllNodesRestartWhileMostMastersHang(t *testing.T) {
	seeded(t, 10, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r, 3)
		hurtOn(f.nodes, frozen, time.Hour, 0, 1)
		f.run(upTo(r, 5*time.Second))
		for _, n := range f.nodes {
			n.restart()
		}
		f.run(outOfWritesWithin)
		f.wantWithheld(0, 1)
	})
}

func TestAFirewallBeforeAllNodesIsNoHang(t *testing.T) {
	seeded(t, 20, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r, 3)
		f.firewall = true
		hurtOn(f.nodes, cutOff, time.Hour, 0, 1)
		f.keepsWithheld(70 * time.Second)
		if got := f.nodes[0].rules.status(f.nodes[0].now, time.Now()).Majorities; len(got) != 1 || !got[0].Firewall {
			t.Errorf("the majorities are %+v", got)
		}

		// Behind the firewall, they now hang too.
		f.firewall = false
		f.run(pingEvery + outOfWritesWithin)
		f.wantWithheld(0, 1)
	})
}

func TestTwoNodesThatAreCutOffBelieveTheThird(t *testing.T) {
	seeded(t, 20, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r, 3)
		hurtOn(f.nodes[:2], cutOff, time.Hour, 0, 1)
		f.keepsWithheld(30 * time.Second)
	})
}

func TestANodeThatNeverReachedAMasterFollowsItsPeers(t *testing.T) {
	f := newFleet(t, rand.New(rand.NewPCG(1, 1)), 3)
	blind := f.nodes[0]
	blind.hurt(blind.brokers[0], cutOff, time.Hour)
	blind.rules = nil // it forgets who has answered
	blind.restart()
	f.keepsWithheld(20 * time.Second)

	hurtOn(f.nodes[1:], frozen, 30*time.Second, 0)
	f.run(outOfWritesWithin)
	f.wantWithheld(0)
	blind.restart()
	f.keepsWithheld(15*time.Second, 0)
	f.run(10 * time.Second)
	f.wantWithheld()

	// Without peers, their suspicion stands until the master is heard.
	hurtOn(f.nodes[1:], frozen, time.Hour, 0)
	f.run(outOfWritesWithin)
	f.apart = true
	f.keepsWithheld(20*time.Second, 0)
	heard := event.Event{Time: time.Unix(1, 0).Add(blind.now), Data: &event.Heartbeat{Broker: blind.brokers[0].Broker}}
	blind.state = projections.Apply(blind.state, heard)
	f.run(tick)
	if blind.suspect(blind.brokers[0]) {
		t.Error("the master is heard, and still suspect")
	}
}

func TestANewNodeLearnsThatAMasterHasAnsweredBefore(t *testing.T) {
	seeded(t, 10, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r, 3)
		hurtOn(f.nodes, frozen, time.Hour, 0)
		f.run(upTo(r, 5*time.Second))
		f.nodes[0].rules = nil
		f.nodes[0].restart()
		f.exchange()
		f.apart = true
		f.run(outOfWritesWithin)
		f.wantWithheld(0)
	})
}

func TestANodeCallsNoMasterWellJustAfterItsOwnPause(t *testing.T) {
	s := newSimulation(t, rand.New(rand.NewPCG(1, 1)), 2)
	asked := []event.Broker{s.brokers[0].Broker}
	if got := s.rules.reports(s.state, asked, s.now, false); len(got) != 1 || got[0].Result != ResultAnswers {
		t.Errorf("it reports %+v", got)
	}
	if got := s.rules.reports(s.state, asked, s.now, true); len(got) != 0 {
		t.Errorf("after a pause it reports %+v", got)
	}
}
