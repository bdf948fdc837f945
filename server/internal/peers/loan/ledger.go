package loan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

// Ledger is a borrower's memory. Carry out the steps of one call before making the next. Times are readings of a clock
// that skips the node's own pauses.
type Ledger struct {
	options Options
	peers   map[string]*peer
	loans   map[event.Broker]*loan
	ended   map[event.Broker]departure
}

// peer is what a possible lender has said.
type peer struct {
	answered   time.Duration
	brokers    []HeldBroker
	candidates map[event.Broker]*candidate // those of them that we may need
	overfull   bool                        // a limit kept us from taking one
}

// candidate is a broker that a peer holds, and that we lack or may soon lack.
type candidate struct {
	hasLease bool // the peer's last report was that it hears the broker
	missed   bool // the broker has reached the peer and not us, since missedAt
	wanted   bool // the next query asks for an offer

	missedAt time.Duration
	version  event.DataVersion // the peer's
}

type loan struct {
	lender string
	digest uint64
	topics int
	leads  bool          // it has had its group's lowest id here since its offer was applied, so the topics are its own
	taken  time.Duration // when the lender's offer was last applied
	heard  time.Duration // when the lender last heard the broker
	until  time.Duration

	unconfirmed bool // it is from before our start, and its lender has not reported on it yet
	dropped     bool // the lender has lost the broker, and the loan lasts only while another may take its place
	droppedFor  event.LoanEnd
}

// departure is our removal of a broker.
type departure struct {
	cause Cause
	why   event.LoanEnd
	at    time.Duration
	heard time.Duration // the broker's last sign of life that we knew of
}

// Answer is what a peer said to the queries that Ask gave.
type Answer struct {
	Peer    string
	Asked   time.Duration // when the queries were sent
	Brokers []HeldBroker
	Reports []PeerReport
}

// NewLedger returns the memory of a node that has just started.
func NewLedger(options Options) *Ledger {
	return &Ledger{
		options: options,
		peers:   map[string]*peer{},
		loans:   map[event.Broker]*loan{},
		ended:   map[event.Broker]departure{},
	}
}

func (l *Ledger) peer(addr string) *peer {
	if l.peers[addr] == nil {
		l.peers[addr] = &peer{candidates: map[event.Broker]*candidate{}}
	}
	return l.peers[addr]
}

// follow makes the loans those of the tables, where a broker's own request may have ended one.
func (l *Ledger) follow(n Node) {
	for b, held := range l.loans {
		if live, ok := n.live(b); !ok || live.Lender != held.lender {
			delete(l.loans, b)
		}
	}
	for live := range n.State.Brokers() {
		if live.Lender != "" && l.loans[live.Broker] == nil {
			l.loans[live.Broker] = &loan{lender: live.Lender, unconfirmed: true}
		}
	}
}

// Ask returns the queries for a peer. There are none while we hear every broker that the peer holds.
func (l *Ledger) Ask(n Node, addr string) []Query {
	l.follow(n)
	p := l.peer(addr)
	candidates := map[event.Broker]*candidate{}
	note := func(b event.Broker, version event.DataVersion) {
		if !n.hearsWell(b, version) && len(candidates) < MaxBrokers {
			candidates[b] = cmp.Or(p.candidates[b], new(candidate))
			candidates[b].version = version
		}
	}
	for b, held := range l.loans {
		if held.lender == addr {
			note(b, event.DataVersion{})
		}
	}
	for b, c := range p.candidates {
		if c.hasLease {
			note(b, event.DataVersion{})
		}
	}
	for _, h := range p.brokers {
		note(h.Broker, h.Version)
	}
	p.candidates = candidates

	var queries []Query
	for _, b := range sorted(candidates) {
		queries = append(queries, Query{Broker: b, Offer: candidates[b].wanted})
	}
	return queries
}

// hearsWell reports whether we hear a broker ourselves, its data version here is not behind a peer's, and its
// lease is not about to end.
func (n Node) hearsWell(b event.Broker, peerVersion event.DataVersion) bool {
	live, ok := n.live(b)
	if !ok || live.Lender != "" || isLater(peerVersion, live.DataVersion) {
		return false
	}
	last := n.LastHeard[b]
	return last.Gone != 0 || !last.Unheard && !nearEnd(last.Left, projections.LeaseLength(live.Lease, n.Timeout))
}

func nearEnd(left, lease time.Duration) bool { return left <= min(handover, lease/3) }

// Hear takes a peer's answer. If it reports again, the next queries should be sent at once. It looks at
// the Node only if the answer has reports.
func (l *Ledger) Hear(n Node, a Answer, now time.Duration) (steps []Step, again bool) {
	p := l.peer(a.Peer)
	// A new data version alone can wait for the next poll: on a busy cluster, every answer has one.
	again = !slices.EqualFunc(p.brokers, a.Brokers, func(old, now HeldBroker) bool { return old.Broker == now.Broker })
	p.brokers = a.Brokers
	p.answered = now
	p.overfull = false
	if len(a.Reports) == 0 {
		return nil, again
	}

	l.follow(n)
	j := decision{Ledger: l, node: n, source: p, answer: a, now: now}
	for _, held := range l.loans {
		j.topics += held.topics
	}
	for _, r := range a.Reports {
		c := p.candidates[r.Broker]
		if c == nil || n.hearsWell(r.Broker, c.version) {
			continue
		}
		j.onReport(r, c)
		again = again || c.wanted
	}
	return j.steps, again
}

// Forget drops what a peer has said. From now on it counts as a peer that has never answered.
func (l *Ledger) Forget(addr string) { delete(l.peers, addr) }

// Overfull reports whether a limit kept the node from borrowing all that a peer last offered.
func (l *Ledger) Overfull(addr string) bool { return l.peer(addr).overfull }

// Expire ends the loans that would run out before the next Tick. On a new Ledger, that is all of them.
func (l *Ledger) Expire(n Node, now time.Duration) []Step {
	l.follow(n)
	maps.DeleteFunc(l.ended, func(_ event.Broker, d departure) bool { return now-d.at > Memory })

	var steps []Step
	for _, b := range sorted(l.loans) {
		held := l.loans[b]
		d := departure{cause: Silent, why: event.LoanSilent, at: now, heard: held.heard}
		switch {
		case held.unconfirmed:
			steps = append(steps, newStep(n, b, removal(b, departure{cause: Silent, why: event.LoanUnconfirmed})))
			continue
		case held.until > now+Tick:
			continue
		case held.dropped:
			d.cause = Closed
			d.why = held.droppedFor
		case now-l.peer(held.lender).answered > unanswered:
			d.why = event.LoanPeerLost
		}
		steps = append(steps, l.end(n, b, d))
	}
	return steps
}

func (l *Ledger) end(n Node, b event.Broker, d departure) Step {
	delete(l.loans, b)
	if len(l.ended) < MaxBrokers {
		l.ended[b] = d
	}
	return newStep(n, b, removal(b, d))
}

// lastDeparture returns our latest removal of a broker, whether it was borrowed then or not.
func (l *Ledger) lastDeparture(n Node, b event.Broker, now time.Duration) (departure, bool) {
	d, ok := l.ended[b]
	if h := n.LastHeard[b]; h.Gone != 0 && (!ok || now-h.GoneFor > d.at+Tick) {
		return departure{cause: h.Gone, at: now - h.GoneFor, heard: now - h.Age}, true
	}
	return d, ok
}

func sorted[V any](byBroker map[event.Broker]V) []event.Broker {
	return slices.SortedFunc(maps.Keys(byBroker), func(a, b event.Broker) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Addr, b.Addr),
			cmp.Compare(a.Cluster, b.Cluster))
	})
}
