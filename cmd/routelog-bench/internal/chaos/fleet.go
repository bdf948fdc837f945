package chaos

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/history"
)

// Fleet is the nodes and their brokers.
type Fleet struct {
	binary    string
	nodes     []*node
	brokers   []*broker
	namesakes []*broker // one for each broker, and down unless a round starts it

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start returns once every node routes every broker. Close the Fleet even after an error.
func Start(ctx context.Context, binary string) (*Fleet, error) {
	f := &Fleet{binary: binary}
	ctx, f.stop = context.WithCancel(ctx)
	if err := f.startNodes(ctx); err != nil {
		return f, err
	}
	for i := range brokerCount {
		master, err := f.addBroker(ctx, brokerName(i))
		if err != nil {
			return f, err
		}
		namesake, err := f.addBroker(ctx, brokerName(i))
		if err := errors.Join(err, master.start(ctx)); err != nil {
			return f, err
		}
		f.brokers = append(f.brokers, master)
		f.namesakes = append(f.namesakes, namesake)
	}
	return f, f.awaitEqual(ctx)
}

// startNodes lets each node reach each peer through a relay of its own, which can be cut.
func (f *Fleet) startNodes(ctx context.Context) error {
	for i := range nodeCount {
		n := &node{told: map[uint64]string{}}
		var peers []string
		var err error
		for j := range nodeCount {
			if j == i {
				continue
			}
			if n.toPeers[j], err = subject.NewRelay(); err != nil {
				return err
			}
			context.AfterFunc(ctx, func() { _ = n.toPeers[j].Close() })
			peers = append(peers, n.toPeers[j].Addr)
		}
		n.Server, err = subject.Routelog(f.binary, "--node", fmt.Sprint("node-", i),
			"--failover", "on", "--suspect-after", suspectAfter.String(), "--broker-timeout", lease.String(),
			"--peers", strings.Join(peers, ","), "--peers-heal")
		if err != nil {
			return err
		}
		f.nodes = append(f.nodes, n)
		if n.history, err = history.Dial(n.HTTPURL(), history.DialOptions{}); err != nil {
			return err
		}
	}

	for _, n := range f.nodes {
		for j, relay := range n.toPeers {
			if relay != nil {
				go relay.Serve(f.nodes[j].Addr)
			}
		}
	}
	for _, n := range f.nodes {
		if err := n.Start(ctx); err != nil {
			return err
		}
		f.running.Go(func() { n.watch(ctx) })
	}
	return nil
}

func (f *Fleet) addBroker(ctx context.Context, name string) (*broker, error) {
	b, err := newBroker(name)
	if err != nil {
		return nil, err
	}
	for i, n := range f.nodes {
		f.running.Go(func() { b.keepLink(ctx, &b.links[i], n.Addr) })
	}
	return b, nil
}

// Close ends the nodes, and removes their files.
func (f *Fleet) Close() error {
	f.stop()
	f.running.Wait()
	var errs []error
	for _, n := range f.nodes {
		errs = append(errs, n.Close())
	}
	return errors.Join(errs...)
}

// command runs routelog with the addresses of all nodes as its last argument.
func (f *Fleet) command(ctx context.Context, args ...string) error {
	var addrs []string
	for _, n := range f.nodes {
		addrs = append(addrs, n.Addr)
	}
	args = append(args, strings.Join(addrs, ","))
	if said, err := exec.CommandContext(ctx, f.binary, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("routelog %s: %w\n%s", args[0], err, said)
	}
	return nil
}
