package loan

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

const (
	step       = 100 * time.Millisecond
	lease      = 12 * time.Second
	beat       = 3 * time.Second // between a broker's registrations
	askTimeout = 3 * time.Second
)

// world is nodes and brokers on virtual time. Its nodes keep leases as the registry does.
type world struct {
	t       *testing.T
	rand    *rand.Rand
	now     time.Duration
	nodes   []*node
	brokers []*broker
	delay   time.Duration   // the longest that a message between nodes takes
	cut     map[string]bool // "FROM>TO", by names
}

type broker struct {
	event.Broker
	version  int64
	topics   []string
	alive    bool
	nextBeat time.Duration
}

type node struct {
	name    string
	state   *projections.State
	ledger  *Ledger
	clock   time.Duration // stands still while the node is paused
	paused  bool
	down    bool
	wokeAt  time.Duration
	heard   map[event.Broker]*sign
	gone    map[event.Broker]*sign
	unread  []func()                       // what brokers sent during a pause
	calls   map[*node]*call                // by peer
	lastAny map[event.Broker]time.Duration // on this node's clock: when any node last heard the broker
	events  int
	loanEnd event.LoanEnd // of the last expiry
}

// sign is a broker's last sign of life on a node.
type sign struct {
	real, clock        time.Duration
	unheard, connected bool
	cause              Cause
	goneAt             time.Duration
}

// call is an exchange in flight, or the wait for the next.
type call struct {
	queries  []Query
	answer   *Answer
	sent     bool
	asked    time.Duration
	began    time.Duration
	nextStep time.Duration
}

func newWorld(t *testing.T, seed uint64, nodes, groups int) *world {
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 16)), cut: map[string]bool{}}
	for i := range nodes {
		n := &node{name: fmt.Sprint("n", i), state: projections.Empty(), lastAny: map[event.Broker]time.Duration{}}
		w.nodes = append(w.nodes, n)
		w.start(n)
	}
	for i := range 2 * groups {
		name := fmt.Sprint("b", i/2)
		w.brokers = append(w.brokers, &broker{
			Broker:   event.Broker{Cluster: "prod", Name: name, ID: int64(i % 2), Addr: fmt.Sprintf("%s-%d", name, i%2)},
			topics:   []string{"orders", name},
			alive:    true,
			nextBeat: w.upTo(beat),
		})
	}
	return w
}

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(d) + 1))
}

// start begins a run of a node. It ends the loans of the last run, as a node does that no peer answers in time.
func (w *world) start(n *node) {
	n.down = false
	n.paused = false
	n.unread = nil
	n.ledger = NewLedger(Options{})
	n.heard = map[event.Broker]*sign{}
	n.gone = map[event.Broker]*sign{}
	n.calls = map[*node]*call{}
	w.do(n, projections.Start{Configured: event.DefaultSwitches()})
	for live := range n.state.Brokers() {
		if live.Lender == "" {
			n.heard[live.Broker] = &sign{real: w.now, clock: n.clock, unheard: true}
			n.lastAny[live.Broker] = n.clock // a start gives a recovered broker a fresh lease, on that node alone
		}
	}
	w.carryOut(n, n.ledger.Expire(w.view(n), n.clock))
}

func (w *world) do(n *node, c projections.Command) {
	for _, data := range projections.Decide(n.state, c) {
		if refused, ok := data.(*event.Refused); ok {
			w.t.Fatalf("at %v %s refused: %s", w.now, n.name, refused.Reason)
		}
		e := event.Event{Data: data}
		n.state = projections.Apply(n.state, e)
		if !e.Quiet() {
			n.events++
		}
		if expired, ok := data.(*event.Expired); ok {
			n.loanEnd = expired.LoanEnd
		}
		if r, ok := data.(*event.Registered); ok && r.Lease != nil && r.Lease.Lender != "" {
			delete(n.heard, r.Broker)
		}
		for _, r := range e.Removals() {
			delete(n.heard, r.Broker)
		}
	}
}

func (w *world) carryOut(n *node, steps []Step) {
	for _, s := range steps {
		for _, c := range s.Commands(n.state) {
			w.do(n, c)
		}
	}
}

func (w *world) view(n *node) Node {
	hearings := map[event.Broker]LastHeard{}
	for b, s := range n.gone {
		hearings[b] = LastHeard{Age: w.now - s.real, Gone: s.cause, GoneFor: n.clock - s.goneAt}
	}
	for b, s := range n.heard {
		justWoke := n.wokeAt > 0 && w.now-n.wokeAt < 5*time.Second
		hearings[b] = LastHeard{Age: w.now - s.real, Left: s.clock + lease - n.clock, Unheard: s.unheard, Connected: s.connected && !justWoke}
	}
	return Node{State: n.state, LastHeard: hearings, Timeout: lease}
}

// send delivers what a broker does to each node that it reaches.
func (w *world) send(b *broker, arrive func(*node)) {
	for _, n := range w.nodes {
		switch {
		case n.down || w.cut[b.Addr+">"+n.name]:
		case n.paused:
			n.unread = append(n.unread, func() { arrive(n) })
		default:
			arrive(n)
		}
	}
}

func (w *world) register(b *broker) {
	c := projections.Register{Broker: b.Broker, Modern: true, Lease: event.Lease{DataVersion: event.DataVersion{Counter: b.version}}}
	for _, topic := range b.topics {
		c.Topics = append(c.Topics, projections.TopicConfig{Name: topic, Queues: event.Queues{Read: 4, Write: 4, Perm: 6}})
	}
	w.send(b, func(n *node) {
		w.do(n, c)
		n.heard[b.Broker] = &sign{real: w.now, clock: n.clock, connected: true}
		delete(n.gone, b.Broker)
		for _, each := range w.nodes {
			each.lastAny[b.Broker] = each.clock
		}
	})
	b.nextBeat = w.now + beat
}

func (w *world) gainTopic(b *broker, topic string) {
	b.topics = append(b.topics, topic)
	b.version++
	w.register(b)
}

// remove takes a broker that a node holds first-hand out of its tables.
func (w *world) remove(n *node, b event.Broker, cause Cause) {
	s := n.heard[b]
	if s == nil || cause == Closed && !s.connected {
		return
	}
	w.do(n, removal(b, departure{cause: cause}))
	s.cause = cause
	s.goneAt = n.clock
	n.gone[b] = s
}

// stop ends a broker. Silent means that no node is told.
func (w *world) stop(b *broker, cause Cause) {
	b.alive = false
	if cause != Silent {
		w.send(b, func(n *node) { w.remove(n, b.Broker, cause) })
	}
}

func (w *world) wake(n *node) {
	n.paused = false
	n.wokeAt = w.now
	for _, arrive := range n.unread {
		arrive()
	}
	n.unread = nil
}

// run passes time, and checks the lease at every step.
func (w *world) run(d time.Duration, check func()) {
	for end := w.now + d; w.now < end; {
		w.now += step
		for _, n := range w.nodes {
			if !n.paused {
				n.clock += step
			}
		}
		for _, b := range w.brokers {
			if b.alive && w.now >= b.nextBeat {
				w.register(b)
			}
		}
		for _, n := range w.nodes {
			if !n.paused && !n.down {
				w.work(n)
				w.checkLeases(n)
			}
		}
		if check != nil {
			check()
		}
	}
}

func (w *world) work(n *node) {
	for _, b := range sorted(n.heard) {
		if n.clock-n.heard[b].clock >= lease {
			w.remove(n, b, Silent)
		}
	}
	for _, peer := range w.nodes {
		if peer != n {
			w.exchange(n, peer)
		}
	}
	if n.clock%Tick == 0 {
		w.carryOut(n, n.ledger.Expire(w.view(n), n.clock))
	}
}

// exchange moves a call on: the question is sent, the peer answers, and the answer arrives.
func (w *world) exchange(n, peer *node) {
	c := n.calls[peer]
	switch {
	case c == nil:
		n.calls[peer] = &call{nextStep: w.now + w.upTo(Poll)}
	case c.sent && w.now-c.began > askTimeout:
		*c = call{nextStep: w.now + Poll}
	case w.now < c.nextStep:
	case !c.sent:
		*c = call{queries: n.ledger.Ask(w.view(n), peer.name), sent: true, asked: n.clock, began: w.now, nextStep: w.now + w.upTo(w.delay)}
		w.exchange(n, peer)
	case c.answer == nil && (peer.down || peer.paused || w.cut[n.name+">"+peer.name]):
	case c.answer == nil:
		c.answer = w.answer(peer, c)
		c.nextStep = w.now + w.upTo(w.delay)
		w.exchange(n, peer)
	case !w.cut[peer.name+">"+n.name]:
		steps, again := n.ledger.Hear(w.view(n), *c.answer, n.clock)
		w.carryOut(n, steps)
		*c = call{nextStep: w.now + Poll}
		if again {
			c.nextStep = w.now
		}
	}
}

func (w *world) answer(peer *node, c *call) *Answer {
	a := &Answer{Peer: peer.name, Asked: c.asked}
	for live := range peer.state.Brokers() {
		if live.Lender == "" {
			a.Brokers = append(a.Brokers, HeldBrokerOf(live))
		}
	}
	a.Reports = Lend(w.view(peer), c.queries, func(g *projections.Group) uint64 {
		sum := fnv.New64a()
		for topic := range g.Topics() {
			sum.Write([]byte(topic))
		}
		return sum.Sum64()
	})
	if err := CheckReports(c.queries, a.Reports); err != nil {
		w.t.Fatalf("at %v the answer of %s: %v", w.now, peer.name, err)
	}
	return a
}

// checkLeases fails if a node routes a broker for longer than its lease after any node last heard it. The node's own
// pauses do not count.
func (w *world) checkLeases(n *node) {
	for live := range n.state.Brokers() {
		if silent := n.clock - n.lastAny[live.Broker]; silent > lease {
			w.t.Fatalf("at %v %s routes %s (lender %q), which no node has heard for %v", w.now, n.name, live.Addr, live.Lender, silent)
		}
	}
}

func (n *node) routes(b *broker) bool {
	_, routed := Node{State: n.state}.live(b.Broker)
	return routed
}

// told is all that a node tells its clients.
func (n *node) told() string {
	byGroup := map[string][]string{}
	for g := range n.state.Groups() {
		byGroup[g.Name] = slices.Collect(g.Topics())
		for _, m := range g.Members {
			byGroup[g.Name] = append(byGroup[g.Name], m.Addr)
		}
	}
	text, _ := json.Marshal(byGroup) // it has only strings
	return string(text)
}

func (w *world) wantAgreement() {
	w.t.Helper()
	for _, n := range w.nodes {
		if first := w.nodes[0]; n.told() != first.told() {
			w.t.Fatalf("at %v %s tells %s\nand %s tells %s", w.now, first.name, first.told(), n.name, n.told())
		}
	}
}

// onlyReaches cuts a broker off from every other node.
func (w *world) onlyReaches(b *broker, reached ...*node) {
	for _, n := range w.nodes {
		w.cut[b.Addr+">"+n.name] = !slices.Contains(reached, n)
	}
}
