package demo

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

const maxProbeSize = 1 << 16

// loopbackHost returns a loopback address of its own for a simulated machine. Where the system has no such address,
// as on macOS, it returns 127.0.0.1.
func loopbackHost(network, machine int) string {
	host := fmt.Sprintf("127.0.%d.%d", network, machine)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return localhost
	}
	_ = listener.Close()
	return host
}

// port is where a simulated broker answers the node's probes. It stays open while the broker is dead, so that no
// other program can get its address.
type port struct {
	listener net.Listener
	frozen   atomic.Bool  // it reads probes, and answers none
	answers  atomic.Int64 // how many probes it has answered

	stop    context.CancelFunc
	serving sync.WaitGroup
}

func openPort(host string) (*port, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &port{listener: listener, stop: stop}
	p.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.serving.Go(func() { p.serve(ctx, conn) })
		}
	})
	return p, nil
}

func (p *port) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for {
		probe, err := remoting.ReadFrame(conn, maxProbeSize)
		if err != nil {
			return
		}
		if p.frozen.Load() {
			continue
		}
		reply := probe.Reply(remoting.Success)
		if _, err := conn.Write(reply.Append(nil)); err != nil {
			return
		}
		p.answers.Add(1)
	}
}

// awaitProbes returns once the node has had an answer. It suspects only a master that has answered before.
func (p *port) awaitProbes(ctx context.Context) error {
	for p.answers.Load() < 2 { // the second probe shows that the first answer has arrived
		if err := wait.For(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (p *port) close() {
	_ = p.listener.Close()
	p.stop()
	p.serving.Wait()
}
