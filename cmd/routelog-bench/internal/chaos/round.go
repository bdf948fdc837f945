package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/wait"
)

// Outcome is what the checks of one round found.
type Outcome struct {
	Wrong      []string      // each is a sentence
	SlowestOut time.Duration // the longest that a node wrote to a master that was down
	Sightings  int           // the lookups that were checked
	Replayed   int           // the past routes that were checked, those of earlier rounds included
	Incidents  int
}

// Play does a round's faults, undoes them, and checks the nodes. ctx must last as long as the Fleet.
func (f *Fleet) Play(ctx context.Context, round Round) (Outcome, error) {
	t := &truth{began: time.Now(), addrs: f.masters()}
	var mu sync.Mutex // guards t.faults
	var faults errgroup.Group
	undos := make([]func() error, len(round.Faults))
	for i, fault := range round.Faults {
		faults.Go(func() (err error) {
			if err := wait.For(ctx, fault.At); err != nil {
				return err
			}
			var tookEffect bool
			undos[i], tookEffect, err = f.inflict(ctx, fault)
			if tookEffect {
				mu.Lock()
				defer mu.Unlock()
				t.faults = append(t.faults, done{Fault: fault, at: time.Now()})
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
func (f *Fleet) inflict(ctx context.Context, fault Fault) (undo func() error, tookEffect bool, err error) {
	b := f.brokers[fault.Broker]
	n := f.nodes[fault.Node]
	l := &b.links[fault.Node]
	undo = func() error { return nil }

	switch fault.Kind {
	case Crash, Stop:
		b.end(fault.Kind)
		undo = func() error { return b.start(ctx) }
	case Hang:
		b.set(Hang)
		undo = func() error { return b.start(ctx) }
	case Drain:
		// A drain that missed a node is undone like any other, and promises nothing meanwhile.
		missed := f.command(ctx, "drain", b.Name, "--nodes")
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

func (f *Fleet) masters() map[string]string {
	addrs := map[string]string{}
	for _, b := range f.brokers {
		addrs[b.Name] = b.Addr
	}
	return addrs
}

// awaitEqual waits until every node hears every broker itself and writes to it, and compare finds no difference.
func (f *Fleet) awaitEqual(ctx context.Context) error {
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

func (f *Fleet) whole(ctx context.Context) error {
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

func (f *Fleet) check(ctx context.Context, i int, t *truth, outcome *Outcome) error {
	n := f.nodes[i]
	sightings := n.takeSightings()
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
	// An incident's id has the time of its first event. Its start may be earlier.
	incidents := slices.DeleteFunc(listed.Incidents, func(in history.Incident) bool {
		return ulid.MustParse(in.ID).Timestamp().Before(t.began.Truncate(time.Millisecond))
	})

	for _, text := range slices.Concat(wrong, wrongPast, t.wrongIncidents(i, incidents)) {
		outcome.Wrong = append(outcome.Wrong, fmt.Sprintf("Node %d %s.", i, text))
	}
	outcome.SlowestOut = max(outcome.SlowestOut, slowest)
	outcome.Sightings += len(sightings)
	outcome.Replayed += replayed
	outcome.Incidents += len(incidents)
	return nil
}
