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
	servers   *subject.Fleet
	nodes     []*node
	brokers   []*broker
	namesakes []*broker // one for each broker, and down unless a round starts it
	running   sync.WaitGroup
}

// WithFleet calls use once every node routes every broker, and then removes the nodes.
func WithFleet(ctx context.Context, binary string, use func(*Fleet) error) error {
	options := subject.FleetOptions{
		Size:    nodeCount,
		Relayed: true,
		Flags: []string{
			"--failover", "on", "--suspect-after", suspectAfter.String(), "--broker-timeout", lease.String(),
		},
	}
	return subject.WithFleet(ctx, binary, options, func(servers *subject.Fleet) error {
		f := &Fleet{binary: binary, servers: servers}
		ctx, stop := context.WithCancel(ctx)
		defer f.running.Wait()
		defer stop()
		if err := f.start(ctx); err != nil {
			return err
		}
		return use(f)
	})
}

func (f *Fleet) start(ctx context.Context) error {
	for _, server := range f.servers.Nodes {
		h, err := history.Dial(server.HTTPURL(), history.DialOptions{})
		if err != nil {
			return err
		}
		n := &node{Server: server, history: h, told: map[uint64]string{}}
		f.nodes = append(f.nodes, n)
		f.running.Go(func() { n.watch(ctx) })
	}
	for i := range brokerCount {
		master, err := f.addBroker(ctx, brokerName(i))
		if err != nil {
			return err
		}
		namesake, err := f.addBroker(ctx, brokerName(i))
		if err := errors.Join(err, master.start(ctx)); err != nil {
			return err
		}
		f.brokers = append(f.brokers, master)
		f.namesakes = append(f.namesakes, namesake)
	}
	return f.awaitEqual(ctx)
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
