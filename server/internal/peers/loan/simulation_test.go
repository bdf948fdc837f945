package loan

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
)

var seeds = flag.Uint64("seeds", 20, "how many random schedules each simulation runs")

func forSeeds(t *testing.T, test func(w *world)) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(newWorld(t, seed, 3+int(seed%3), 2)) })
	}
}

func pick[T any](w *world, from []T) T { return from[w.rand.IntN(len(from))] }

func (w *world) fault() {
	n := pick(w, w.nodes)
	b := pick(w, w.brokers)
	switch w.rand.IntN(12) {
	case 0, 1: // packets are dropped, or flow again
		w.cut[b.Addr+">"+n.name] = !w.cut[b.Addr+">"+n.name]
	case 2: // the connection is reset, and a new one is refused
		if !n.paused && !n.down {
			w.remove(n, b.Broker, Closed)
		}
		w.cut[b.Addr+">"+n.name] = true
	case 3, 4:
		link := n.name + ">" + pick(w, w.nodes).name
		w.cut[link] = !w.cut[link]
	case 5:
		w.delay = w.upTo(2 * time.Second)
	case 6:
		if n.paused {
			w.wake(n)
		} else {
			n.paused = !n.down
		}
	case 7:
		n.down = true
	case 8:
		w.start(n)
	case 9:
		w.stop(b, pick(w, []Cause{Unregistered, Closed, Silent}))
	case 10:
		b.alive = true
	case 11:
		topic := fmt.Sprint("topic-", w.now)
		for _, member := range w.brokers {
			if member.Name == b.Name {
				member.topics = append(member.topics, topic)
				member.version++
			}
		}
	}
}

// calm ends every fault, except that each broker goes on missing some nodes.
func (w *world) calm() {
	clear(w.cut)
	w.delay = 0
	for _, n := range w.nodes {
		if n.down {
			w.start(n)
		} else if n.paused {
			w.wake(n)
		}
	}
	for _, b := range w.brokers {
		w.onlyReaches(b, pick(w, w.nodes), pick(w, w.nodes))
	}
}

// The world checks the other property at every step: no broker is routed longer than its lease after any node heard it.
func TestNodesAgreeOnceFaultsStop(t *testing.T) {
	forSeeds(t, func(w *world) {
		for range 40 {
			w.fault()
			w.run(w.upTo(3*time.Second), nil)
		}
		w.calm()
		w.run(lease+2*beat, nil)

		events := func() (sum int) {
			for _, n := range w.nodes {
				sum += n.events
			}
			return sum
		}
		before := events()
		w.run(lease, w.wantAgreement)
		for _, b := range w.brokers {
			if w.nodes[0].routes(b) != b.alive {
				w.t.Errorf("%s is alive: %t, and the nodes tell %s", b.Addr, b.alive, w.nodes[0].told())
			}
		}
		if after := events(); after != before {
			w.t.Errorf("nodes that agree recorded %d changes", after-before)
		}
	})
}

func TestBorrowersFollowInTime(t *testing.T) {
	forSeeds(t, func(w *world) {
		master := w.brokers[0]
		w.brokers[1].alive = false
		master.alive = false
		w.onlyReaches(master, w.nodes[0], pick(w, w.nodes))
		w.run(beat+w.upTo(beat), nil)

		master.alive = true
		w.run(3*time.Second, nil)
		w.wantAgreement()

		w.gainTopic(master, "new")
		w.run(2*time.Second, nil)
		w.wantAgreement()

		w.stop(master, pick(w, []Cause{Unregistered, Closed}))
		w.run(2*time.Second, nil)
		w.run(lease, func() {
			if slices.ContainsFunc(w.nodes, func(n *node) bool { return n.routes(master) }) {
				w.t.Fatalf("at %v the master is still routed", w.now)
			}
		})
	})
}

// A node may have been cut off from the broker for a while, so that it takes the broker for alive, or may have missed a
// registration, so that its lease ends first.
func TestKilledBrokerNeverComesBack(t *testing.T) {
	forSeeds(t, func(w *world) {
		b := w.brokers[0]
		w.delay = w.upTo(time.Second)
		w.run(2*beat, nil)
		w.cut[b.Addr+">n0"] = w.rand.IntN(2) == 0
		w.run(beat+w.upTo(beat), nil)

		cause := pick(w, []Cause{Unregistered, Closed, Silent})
		b.alive = false
		removed := map[*node]bool{}
		check := func() {
			for _, n := range w.nodes {
				if removed[n] && n.routes(b) {
					w.t.Fatalf("at %v it came back on %s, after cause %d", w.now, n.name, cause)
				}
				removed[n] = removed[n] || !n.routes(b)
			}
		}
		for _, n := range w.nodes { // the news takes most of a second to reach them all
			if cause != Silent && !w.cut[b.Addr+">"+n.name] {
				w.remove(n, b.Broker, cause)
			}
			w.run(2*step, check)
		}
		w.run(2*lease, check)
		w.wantAgreement()
	})
}

func TestDroppedPacketsLeaveNoGapInRoutes(t *testing.T) {
	forSeeds(t, func(w *world) {
		b := w.brokers[0]
		w.run(2*beat+w.upTo(beat), nil)
		w.onlyReaches(b, w.nodes[0], w.nodes[1])
		w.run(2*lease, w.wantAgreement)

		// Whichever of the two lends it, the other takes over.
		w.onlyReaches(b, pick(w, w.nodes[:2]))
		w.run(2*lease, w.wantAgreement)
	})
}

func TestChangeBehindDroppedPacketsIsFollowed(t *testing.T) {
	forSeeds(t, func(w *world) {
		b := w.brokers[0]
		w.run(2*beat+w.upTo(beat), nil)
		w.onlyReaches(b, pick(w, w.nodes))
		w.run(w.upTo(beat), nil)

		w.gainTopic(b, "new")
		w.run(2*time.Second+step, nil)
		w.run(2*lease, w.wantAgreement)
	})
}

// A paused node gets each registration later than its peers do, and a slow link brings their word late.
func TestChangeThatReachesEveryNodeIsNotBorrowed(t *testing.T) {
	forSeeds(t, func(w *world) {
		w.run(2*beat, nil)
		w.delay = w.upTo(2 * time.Second)
		noLoan := func() {
			for _, n := range w.nodes {
				if len(n.ledger.loans) > 0 {
					w.t.Fatalf("at %v %s has borrowed %v", w.now, n.name, sorted(n.ledger.loans))
				}
			}
		}
		for i := range 10 {
			late := pick(w, w.nodes)
			late.paused = true
			w.gainTopic(w.brokers[0], fmt.Sprint("topic-", i))
			w.run(w.upTo(beat), noLoan)
			w.wake(late)
			w.run(w.upTo(beat), noLoan)
		}
	})
}

// A broker whose files were restored goes back to an earlier data version.
func TestLaterVersionThatIsOldNewsIsNotBorrowed(t *testing.T) {
	forSeeds(t, func(w *world) {
		b := w.brokers[0]
		w.gainTopic(b, "new")
		w.run(2*beat, nil)
		w.onlyReaches(b, w.nodes[0])
		b.version = 0
		w.register(b)
		w.run(lease, func() {
			if len(w.nodes[0].ledger.loans) > 0 {
				w.t.Fatalf("at %v the node that hears the broker has borrowed it", w.now)
			}
		})
	})
}

func TestPeerThatLostItsTablesRemovesNoRecoveredBroker(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 2, 1)
	w.run(2*beat, nil)
	for _, b := range w.brokers {
		b.nextBeat = w.now + lease
	}
	before := w.nodes[0].told()
	w.start(w.nodes[0])
	w.run(2*time.Second, nil)
	w.nodes[1].state = projections.Empty()
	w.start(w.nodes[1])
	w.run(2*time.Second, nil)
	if after := w.nodes[0].told(); after != before {
		t.Errorf("the node told %s, and now tells %s", before, after)
	}
}
