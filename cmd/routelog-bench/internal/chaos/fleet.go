package chaos

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/remoting"
)

// fleet is the nodes and their brokers.
type fleet struct {
	binary    string
	servers   *subject.Fleet
	nodes     []*node
	brokers   []*broker
	namesakes []*broker // one for each broker, and down unless a round starts it
	running   sync.WaitGroup
}

// withFleet calls use once every node routes and probes every broker, and then removes the nodes.
func withFleet(ctx context.Context, binary string, use func(context.Context, *fleet) error) error {
	options := subject.FleetOptions{
		Size:    nodeCount,
		Relayed: true,
		Flags: []string{
			"--failover", "on", "--suspect-after", suspectAfter.String(), "--broker-timeout", lease.String(),
		},
	}
	return subject.WithFleet(ctx, binary, options, func(servers *subject.Fleet) error {
		f := &fleet{binary: binary, servers: servers}
		ctx, stop := context.WithCancel(ctx)
		defer f.running.Wait()
		defer stop()
		if err := f.start(ctx); err != nil {
			return err
		}
		return use(ctx, f)
	})
}

func (f *fleet) start(ctx context.Context) error {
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
		master, err := f.addBroker(ctx, i)
		if err != nil {
			return err
		}
		namesake, err := f.addBroker(ctx, i)
		if err := errors.Join(err, master.start(ctx)); err != nil {
			return err
		}
		f.brokers = append(f.brokers, master)
		f.namesakes = append(f.namesakes, namesake)
	}
	if err := f.awaitEqual(ctx); err != nil {
		return err
	}

	for _, n := range f.nodes {
		f.running.Go(func() { n.consultDoctor(ctx, f.brokers) })
	}
	for _, n := range f.nodes {
		// A master that has never answered cannot become suspect.
		err := subject.Await(ctx, n.Addr+" to probe", tick, func() (bool, error) {
			good, err := n.Metric(ctx, `routelog_probes_total{result="good"}`)
			return good >= 3*brokerCount, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) addBroker(ctx context.Context, i int) (*broker, error) {
	b, err := newBroker(i)
	if err != nil {
		return nil, err
	}
	for i, n := range f.nodes {
		f.running.Go(func() { b.keepLink(ctx, &b.links[i], n.Addr) })
	}
	return b, nil
}

// deleteTopic does the NameServers' part of mqadmin deleteTopic. Like an operator, it repeats what a node has missed.
func (f *fleet) deleteTopic(ctx context.Context, topic string) error {
	var nodes errgroup.Group
	for _, n := range f.nodes {
		nodes.Go(func() error {
			conn := &connection{addr: n.Addr}
			defer conn.close()
			return subject.Await(ctx, n.Addr+" to delete "+topic, 10*tick, func() (bool, error) {
				reply, err := conn.call(ctx, remoting.NewRequest(remoting.DeleteTopic, "topic", topic))
				return err == nil && reply.Code == remoting.Success, nil
			})
		})
	}
	return nodes.Wait()
}

// command runs routelog with the addresses of all nodes as its last argument.
func (f *fleet) command(ctx context.Context, args ...string) error {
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
