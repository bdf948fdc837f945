package load

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routelog/routelog/server/remoting"
)

// Applications are clients that poll as stock ones do, each from a loopback address of its own.
type Applications struct {
	conns  []*conn
	topics [][]int // of each: indexes of the cluster's topics
}

// Applications connects n clients, each with some random topics. The connections end with ctx.
func (c *Cluster) Applications(ctx context.Context, n, topics int) (*Applications, error) {
	a := &Applications{}
	random := seeded()
	for i := range n {
		source := &net.TCPAddr{IP: net.IPv4(127, 50, byte(i/250), byte(i%250+1))}
		client, err := dialFrom(ctx, source, c.addr, 1<<10)
		if err != nil {
			a.Close()
			return nil, err
		}

		var own []int
		for len(own) < topics {
			if t := random.IntN(c.shape.Topics); !slices.Contains(own, t) {
				own = append(own, t)
			}
		}
		a.conns = append(a.conns, client)
		a.topics = append(a.topics, own)
	}
	return a, nil
}

// Close hangs up.
func (a *Applications) Close() {
	for _, client := range a.conns {
		client.close()
	}
}

// Poll has each client ask for its topics one after another, with their starts spread evenly over an interval.
// The routes must be those of a cluster. It returns how long each lookup took.
func (a *Applications) Poll(of *Cluster, interval time.Duration) ([]time.Duration, error) {
	took := make([][]time.Duration, len(a.conns))
	began := time.Now()
	var g errgroup.Group
	g.SetLimit(256)
	for i, client := range a.conns {
		time.Sleep(time.Until(began.Add(interval * time.Duration(i) / time.Duration(len(a.conns)))))
		g.Go(func() error {
			checker := of.newChecker()
			for _, t := range a.topics[i] {
				req := request{lookup(of.topics[t].name, t)}
				sent := time.Now()
				reply, err := client.call(req)
				if err != nil {
					return err
				}
				took[i] = append(took[i], time.Since(sent))
				if err := checker.check(of.topics[t], reply); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := g.Wait()
	return slices.Concat(took...), err
}

// AskForNames asks on one connection for n different topics that do not exist.
func AskForNames(ctx context.Context, addr string, n int) error {
	const depth = 100
	client, err := dial(ctx, addr)
	if err != nil {
		return err
	}
	defer client.close()

	for from := 0; from < n; from += depth {
		var batch []byte
		for i := range depth {
			batch = append(batch, lookup(fmt.Sprint("made-up-", from+i), i)...)
		}
		if err := client.send(batch); err != nil {
			return err
		}
		for range depth {
			reply, err := client.read()
			if err != nil {
				return err
			}
			if reply.Code != remoting.NoTopic {
				return fmt.Errorf("a topic that nobody registered was answered with code %d", reply.Code)
			}
		}
	}
	return nil
}

// Reconnect looks a topic up n times, each on a new connection.
func (c *Cluster) Reconnect(ctx context.Context, n int) error {
	checker := c.newChecker()
	for i := range n {
		client, err := dial(ctx, c.addr)
		if err != nil {
			return err
		}
		t := c.topics[i%c.shape.Topics]
		reply, err := client.call(request{lookup(t.name, 0)})
		client.reset() // so that no port stays taken
		if err != nil {
			return err
		}
		if err := checker.check(t, reply); err != nil {
			return err
		}
	}
	return nil
}
