package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/remoting"
)

// HungRack is masters of a sparse cluster that hang together, while the others go on working.
type HungRack struct {
	nodes   []*Cluster // the same cluster, as each NameServer has it
	hung    map[*group]bool
	healthy []int        // indexes of brokers
	frozen  sync.RWMutex // held for writing while the rack hangs
}

// Disruption is what a change of the rack cost.
type Disruption struct {
	Took time.Duration // until every node showed it

	// The longest waits meanwhile.
	Lookup, Registration, Removal time.Duration
}

// NewHungRack takes a cluster and its mirrors, registers them, and picks count masters. Until ctx ends, every master
// answers probes on its address.
func NewHungRack(ctx context.Context, nodes []*Cluster, count int) (*HungRack, error) {
	r := &HungRack{nodes: nodes, hung: map[*group]bool{}}
	for _, b := range nodes[0].randomMasters(count) {
		r.hung[b.group] = true
	}
	for i, b := range nodes[0].brokers {
		if !r.hung[b.group] {
			r.healthy = append(r.healthy, i)
		}
	}
	err := nodes[0].answerProbes(ctx, func(b *broker) {
		if r.hung[b.group] {
			r.frozen.RLock()
			defer r.frozen.RUnlock()
		}
	})
	if err != nil {
		return nil, err
	}
	for i := range nodes[0].brokers { // each with all nodes at once, as a real broker does
		join := func(node *Cluster, b *broker) error { return b.join(ctx, node.addr) }
		if _, err := onEveryNode(nodes, i, join); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Hang freezes the rack, and waits until every node has taken all of it out of writes. Wake must follow.
func (r *HungRack) Hang(ctx context.Context) (Disruption, error) {
	r.frozen.Lock()
	return r.measure(ctx, r.hung)
}

// Wake ends the hang, and waits until every node has given the rack its writes back.
func (r *HungRack) Wake(ctx context.Context) (Disruption, error) {
	r.frozen.Unlock()
	return r.measure(ctx, nil)
}

// measure keeps other work going until the groups that are out of writes are just those, and then checks routes.
func (r *HungRack) measure(ctx context.Context, out map[*group]bool) (Disruption, error) {
	var d Disruption
	began := time.Now()
	done := make(chan struct{})
	var others errgroup.Group
	others.Go(func() error { return repeat(done, &d.Registration, r.registerTopic) })
	others.Go(func() error {
		return repeat(done, &d.Removal, func(turn int) (time.Duration, error) { return r.crash(ctx, turn) })
	})

	lookups := make([]time.Duration, len(r.nodes))
	var watchers errgroup.Group
	for i, node := range r.nodes {
		watchers.Go(func() (err error) {
			lookups[i], err = node.awaitWithheld(ctx, len(out))
			return err
		})
	}
	err := watchers.Wait()
	d.Took = time.Since(began)
	d.Lookup = slices.Max(lookups)
	close(done)
	if err := errors.Join(err, others.Wait()); err != nil {
		return d, err
	}

	for _, node := range r.nodes {
		if err := node.verifyWithheld(ctx, out); err != nil {
			return d, err
		}
	}
	return d, nil
}

// repeat does work five times a second until done is closed, and keeps its longest time.
func repeat(done <-chan struct{}, longest *time.Duration, work func(turn int) (time.Duration, error)) error {
	for turn := 0; ; turn++ {
		took, err := work(turn)
		if err != nil {
			return err
		}
		*longest = max(*longest, took)
		select {
		case <-done:
			return nil
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// onEveryNode does work for one broker on all nodes at once, and returns how long that took.
func onEveryNode(nodes []*Cluster, index int, work func(*Cluster, *broker) error) (time.Duration, error) {
	began := time.Now()
	var all errgroup.Group
	for _, node := range nodes {
		all.Go(func() error { return work(node, node.brokers[index]) })
	}
	err := all.Wait()
	return time.Since(began), err
}

// registerTopic has a master of the first half of the healthy ones register with a new topic.
func (r *HungRack) registerTopic(turn int) (time.Duration, error) {
	index := r.healthy[turn%(len(r.healthy)/2)]
	version := r.nodes[0].brokers[index].version
	version.Counter++
	return onEveryNode(r.nodes, index, func(_ *Cluster, b *broker) error {
		b.addTopic()
		b.version = version // the same on every node
		return b.register(b.registration())
	})
}

// crash closes the connections of a master of the second half, and returns the time until no node routes it. The master
// then registers again.
func (r *HungRack) crash(ctx context.Context, turn int) (time.Duration, error) {
	index := r.healthy[len(r.healthy)-1-turn%(len(r.healthy)/2)]
	took, err := onEveryNode(r.nodes, index, func(node *Cluster, b *broker) error {
		b.disconnect()
		if err := b.connect(ctx, node.addr); err != nil {
			return err
		}
		return subject.Await(ctx, "the removal of "+b.Name, 5*time.Millisecond, func() (bool, error) {
			reply, err := b.conn.call(request{lookup(b.Name, 0)})
			return err == nil && reply.Code == remoting.NoTopic, err
		})
	})
	if err == nil {
		_, err = onEveryNode(r.nodes, index, func(node *Cluster, b *broker) error { return b.join(ctx, node.addr) })
	}
	return took, err
}

// awaitWithheld asks for the topic that every group holds, until that many lack the write bit. It returns the longest
// time of a lookup.
func (c *Cluster) awaitWithheld(ctx context.Context, count int) (longest time.Duration, err error) {
	client, err := dial(ctx, c.addr)
	if err != nil {
		return 0, err
	}
	defer client.close()
	withheld := []byte(`"perm":` + strconv.Itoa(readOnly|inherit))
	err = subject.Await(ctx, fmt.Sprint(count, " groups out of writes"), 50*time.Millisecond, func() (bool, error) {
		asked := time.Now()
		reply, err := client.call(request{lookup(template, 0)})
		longest = max(longest, time.Since(asked))
		return err == nil && reply.Code == remoting.Success && bytes.Count(reply.Body, withheld) == count, err
	})
	return longest, err
}

const readOnly = 4

// verifyWithheld checks every tenth topic, and the template. Just the groups in out lack the write bit, except on a
// topic that has no other group.
func (c *Cluster) verifyWithheld(ctx context.Context, out map[*group]bool) error {
	client, err := dial(ctx, c.addr)
	if err != nil {
		return err
	}
	defer client.close()
	for i := len(c.topics) - 1; i >= 0; i -= 10 {
		t := c.topics[i]
		reply, err := client.call(request{lookup(t.name, 0)})
		if err != nil {
			return err
		}
		served := slices.ContainsFunc(t.entries, func(e entry) bool { return !out[c.groups[e.group]] })
		for _, e := range t.entries {
			g := c.groups[e.group]
			perm := t.perm
			if served && out[g] {
				perm &= readOnly | inherit
			}
			if !bytes.Contains(reply.Body, appendQueueData(nil, g.name, perm, e.queues)) {
				return fmt.Errorf("%w: %s does not have perm %d on %s", ErrWrong, t.name, perm, g.name)
			}
		}
	}
	return nil
}
