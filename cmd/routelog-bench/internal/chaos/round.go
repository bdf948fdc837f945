package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/wait"
)

// Outcome is what the checks of one round found.
type Outcome struct {
	Wrong      []string      // each is a sentence
	SlowestOut time.Duration // the longest that a node wrote to a master that was down
	Sightings  int           // the lookups that were checked
	Replayed   int           // the past routes that were checked
	Incidents  int

	Checkups       int           // the answers of doctor that were checked
	Starved        int           // the topics that took no writes for toldWithin, counted for each node
	SlowestTold    time.Duration // the longest that doctor was silent about a topic without writes
	SlowestContent time.Duration // the longest that it complained after the last repair
}

// Play does a round's faults, undoes them, and checks the nodes. Each round has new nodes and brokers: old ones would
// rightly be reported as flapping.
func Play(ctx context.Context, binary string, round Round) (outcome Outcome, err error) {
	err = withFleet(ctx, binary, func(ctx context.Context, f *fleet) error {
		outcome, err = f.play(ctx, round)
		return err
	})
	return outcome, err
}

func (f *fleet) play(ctx context.Context, round Round) (Outcome, error) {
	t := &truth{began: time.Now(), addrs: f.masters()}
	var mu sync.Mutex // guards t.faults and t.partial
	var faults errgroup.Group
	undos := make([]func() error, len(round.Faults))
	for i, fault := range round.Faults {
		faults.Go(func() (err error) {
			if err := wait.For(ctx, fault.At); err != nil {
				return err
			}
			var tookEffect bool
			undos[i], tookEffect, err = f.inflict(ctx, fault)
			mu.Lock()
			defer mu.Unlock()
			if tookEffect {
				t.faults = append(t.faults, done{Fault: fault, at: time.Now()})
			} else {
				t.partial = append(t.partial, done{Fault: fault})
			}
			return err
		})
	}
	if err := errors.Join(faults.Wait(), wait.For(ctx, round.Length-time.Since(t.began))); err != nil {
		return Outcome{}, err
	}

	// A lookup that was sent just before the faults are undone may be answered after that.
	t.undone = time.Now().Add(-callTimeout / 3)
	for _, undo := range undos {
		if err := undo(); err != nil {
			return Outcome{}, err
		}
	}
	t.repaired = time.Now()
	if err := wait.For(ctx, toldWithin+3*checkupEvery); err != nil {
		return Outcome{}, err
	}

	var outcome Outcome
	if err := f.awaitEqual(ctx); err != nil {
		outcome.Wrong = append(outcome.Wrong, "The nodes did not end equal: "+err.Error())
	}
	for i := range f.nodes {
		if err := f.check(ctx, i, t, &outcome); err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

// inflict returns how to undo the fault. A node's absence is over when it returns.
func (f *fleet) inflict(ctx context.Context, fault Fault) (undo func() error, tookEffect bool, err error) {
	b := f.brokers[fault.Broker]
	n := f.nodes[fault.Node]
	l := &b.links[fault.Node]
	undo = func() error { return nil }

	switch fault.Kind {
	case Crash, Stop:
		b.end(fault.Kind)
		undo = func() error { return b.start(ctx) }
	case Hang, FullDisk, StalledFlush, FrozenSlave:
		b.set(fault.Kind)
		undo = func() error { b.set(none); return nil }
	case EmptyStore, Deletion, ReadOnly:
		err = f.takeTopics(ctx, b, fault)
		undo = func() error { b.setTable(none); return nil }
	case Drain:
		// A drain that missed a node is undone like any other, and promises nothing meanwhile.
		missed := f.command(ctx, "drain", b.Name, "--force", "--nodes")
		return func() error { return f.command(ctx, "undrain", b.Name, "--nodes") }, missed == nil, nil
	case Namesake:
		namesake := f.namesakes[fault.Broker]
		err = namesake.start(ctx)
		undo = func() error { namesake.end(Crash); return nil }
	case LinkReset:
		l.reset.Store(true)
	case LinkDown, LinkDrop:
		l.set(fault.Kind)
		undo = func() error { l.set(none); return nil }
	case PeerCut:
		cut := func(isCut bool) {
			for _, relay := range f.servers.Between(fault.Node, (fault.Node+1)%nodeCount) {
				relay.Cut(isCut)
			}
		}
		cut(true)
		undo = func() error { cut(false); return nil }
	case NodeRestart, NodeEmptied:
		err = n.restart(ctx, fault)
	case NodePause:
		err = errors.Join(n.Signal("STOP"), wait.For(ctx, fault.Length))
		n.noteUp()
		err = errors.Join(err, n.Signal("CONT"))
	case none:
	}
	return undo, true, err
}

func (f *fleet) takeTopics(ctx context.Context, b *broker, fault Fault) error {
	if fault.Kind == EmptyStore {
		b.end(Crash)
		b.setTable(EmptyStore)
		return errors.Join(wait.For(ctx, fault.Length), b.start(ctx))
	}
	b.setTable(fault.Kind)
	if fault.Kind == Deletion {
		return errors.Join(wait.For(ctx, 4*tick), f.deleteTopic(ctx, b.sole))
	}
	return nil
}

func (n *node) restart(ctx context.Context, fault Fault) error {
	n.Kill()
	if err := wait.For(ctx, fault.Length); err != nil {
		return err
	}
	if fault.Kind == NodeEmptied {
		if err := n.empty(); err != nil {
			return err
		}
	}
	n.noteUp()
	return n.Start(ctx)
}

func (f *fleet) masters() map[string]string {
	addrs := map[string]string{}
	for _, b := range f.brokers {
		addrs[b.Name] = b.Addr
	}
	return addrs
}

// awaitEqual waits until every node hears every broker itself and writes to it, and compare finds no difference.
func (f *fleet) awaitEqual(ctx context.Context) error {
	deadline := time.Now().Add(equalWithin)
	for {
		err := f.whole(ctx)
		if err == nil {
			err = f.command(ctx, "compare")
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if err := wait.For(ctx, 10*tick); err != nil {
			return err
		}
	}
}

func (f *fleet) whole(ctx context.Context) error {
	for i, n := range f.nodes {
		route, err := n.history.Route(ctx, sharedTopic, "")
		if err != nil {
			return err
		}
		if writable := writableIn(route.Route); !maps.Equal(writable, f.masters()) {
			return fmt.Errorf("node %d writes to %v", i, writable)
		}
		listed, err := n.history.Brokers(ctx, "")
		if err != nil {
			return err
		}
		unsettled := func(b history.Broker) bool { return b.Lender != "" || b.Recovered || b.Suspicion != nil }
		if slices.ContainsFunc(listed.Brokers, unsettled) || len(listed.Contests) > 0 {
			return fmt.Errorf("node %d has the brokers %+v and the contests %+v", i, listed.Brokers, listed.Contests)
		}
	}
	return nil
}

func (f *fleet) check(ctx context.Context, i int, t *truth, outcome *Outcome) error {
	n := f.nodes[i]
	sightings, checkups := n.seen()
	wrong, slowest := t.wrongRoutes(sightings)
	if len(sightings) == 0 {
		wrong = append(wrong, "answered no lookup")
	}

	replayed, wrongPast, err := n.replay(ctx)
	if err != nil {
		return err
	}
	listed, err := n.history.Incidents(ctx, history.IncidentQuery{})
	if err != nil {
		return err
	}
	doctor := t.judgeDoctor(i, checkups)

	for _, text := range slices.Concat(wrong, wrongPast, t.wrongIncidents(i, listed.Incidents), doctor.wrong) {
		outcome.Wrong = append(outcome.Wrong, fmt.Sprintf("Node %d %s.", i, text))
	}
	outcome.SlowestOut = max(outcome.SlowestOut, slowest)
	outcome.Sightings += len(sightings)
	outcome.Replayed += replayed
	outcome.Incidents += len(listed.Incidents)
	outcome.Checkups += len(checkups)
	outcome.Starved += len(doctor.starved)
	outcome.SlowestTold = max(outcome.SlowestTold, doctor.slowestTold)
	outcome.SlowestContent = max(outcome.SlowestContent, doctor.slowestContent)
	return nil
}
