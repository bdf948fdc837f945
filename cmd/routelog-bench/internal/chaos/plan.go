// Package chaos runs three real routelog nodes under seeded faults, and holds what they say against what was done.
package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	nodeCount   = 3
	brokerCount = 7
	sharedTopic = "orders" // every broker has it, so none is ever its last writable broker
	soleCount   = 5        // this many brokers also have a topic that no other has

	// These are shorter than the defaults, so that a round passes through a suspicion and an expiry.
	suspectAfter  = 3 * time.Second
	registerEvery = 2 * time.Second
	lease         = 20 * time.Second

	// outWithin leaves as much room above suspectAfter as 10 s leaves above the default.
	outWithin   = suspectAfter + 4*time.Second
	equalWithin = 30 * time.Second
	toldWithin  = 10 * time.Second // for doctor to tell of a topic without writes, and of its repair
	callTimeout = 3 * time.Second
	tick        = 50 * time.Millisecond
)

// Kind is a kind of fault.
type Kind string

// The kinds of fault. Each lasts to the end of its round, unless it says otherwise.
const (
	none Kind = ""

	Crash    Kind = "crash"
	Stop     Kind = "stop"
	Hang     Kind = "hang"
	Drain    Kind = "drain"    // with --force
	Namesake Kind = "namesake" // a second broker of that name starts

	FullDisk     Kind = "full disk"
	StalledFlush Kind = "stalled flush"
	FrozenSlave  Kind = "frozen slave"

	EmptyStore Kind = "empty store" // a crash, and after its Length a start without the applications' topics
	Deletion   Kind = "deleteTopic" // of the topic that only this broker has
	ReadOnly   Kind = "read-only"   // it registers every topic without the write bit

	LinkReset Kind = "link reset" // once
	LinkDown  Kind = "link down"  // the connection ends, and no other can be made
	LinkDrop  Kind = "link drop"  // nothing arrives, not even a close

	PeerCut     Kind = "peer cut"     // between the node and the next
	NodeRestart Kind = "node restart" // kill -9, and a start after its Length
	NodeEmptied Kind = "node emptied" // the same, with a new data directory
	NodePause   Kind = "node pause"   // for its Length
)

var (
	masterFaults = []Kind{Hang, Hang, Crash, Crash, Stop, FullDisk, StalledFlush, FrozenSlave}
	topicFaults  = []Kind{EmptyStore, Deletion, ReadOnly}
	linkFaults   = []Kind{LinkReset, LinkDown, LinkDrop}
	nodeFaults   = []Kind{PeerCut, NodeRestart, NodeEmptied, NodePause}
)

// Fault is one thing that is done to a broker, a node, or the link between the two.
type Fault struct {
	Kind   Kind
	Broker int
	Node   int
	At     time.Duration // from the start of the round
	Length time.Duration
}

func brokerName(i int) string { return fmt.Sprint("broker-", i) }

// soleTopic names the topic that only that broker has, if it is one of the first soleCount.
func soleTopic(broker int) string { return fmt.Sprint("only-on-", broker) }

func (f Fault) String() string {
	subject := brokerName(f.Broker)
	if slices.Contains(linkFaults, f.Kind) {
		subject += fmt.Sprint(" to node ", f.Node)
	} else if slices.Contains(nodeFaults, f.Kind) {
		subject = fmt.Sprint("node ", f.Node)
	}
	return fmt.Sprintf("%s of %s at %v", f.Kind, subject, f.At)
}

// Round is faults that overlap, in order of time. At its end all are undone.
type Round struct {
	Faults []Fault
	Length time.Duration
}

// Plan returns the round that a seed stands for. At most three masters fail, which is never most of them.
func Plan(seed uint64) Round {
	r := rand.New(rand.NewPCG(seed, 0))
	between := func(from, to time.Duration) time.Duration {
		return (from + time.Duration(r.Int64N(int64(to-from)))).Round(100 * time.Millisecond)
	}
	pick := func(kinds []Kind) Kind { return kinds[r.IntN(len(kinds))] }
	brokers := r.Perm(brokerCount)

	var round Round
	add := func(kind Kind, broker int, latest time.Duration) {
		round.Faults = append(round.Faults, Fault{
			Kind:   kind,
			Broker: broker,
			Node:   r.IntN(nodeCount),
			At:     between(0, latest),
			Length: between(0, 6*time.Second),
		})
	}
	for _, broker := range brokers[:1+r.IntN(2)] {
		add(pick(masterFaults), broker, 5*time.Second)
	}
	// Links fail where it matters most: to a master that fails too, and to one that has a namesake.
	for _, broker := range []int{brokers[0], brokers[2+r.IntN(3)]} {
		if r.IntN(4) > 0 {
			add(pick(linkFaults), broker, 10*time.Second)
		}
	}
	if r.IntN(4) > 0 {
		add(pick(nodeFaults), 0, 10*time.Second)
	}
	if r.IntN(2) == 0 {
		add(Drain, brokers[2], 5*time.Second)
	}
	if r.IntN(2) == 0 {
		add(Namesake, brokers[3], 5*time.Second)
	}
	if r.IntN(4) > 0 {
		kind := pick(topicFaults)
		if kind != Deletion || brokers[4] < soleCount {
			add(kind, brokers[4], 5*time.Second)
		}
	}

	slices.SortStableFunc(round.Faults, func(a, b Fault) int { return int(a.At - b.At) })
	round.Length = between(20*time.Second, 30*time.Second)
	return round
}
