//go:build apache

package apachetest

import (
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
)

// startStalledPort returns a port where a connection attempt gets no answer until open is called. Linux repeats the
// attempt after a second. The port then passes each connection on to target.
func startStalledPort(t *testing.T, target string) (addr string, open func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	addr = listener.Addr().String()

	// With a backlog of 0, one connection fills the queue.
	raw, err := listener.(*net.TCPListener).SyscallConn()
	servertest.Check(t, err)
	servertest.Check(t, raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), 0) }))
	servertest.Check(t, err)
	dial(t, addr)

	return addr, func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go new(tap).serve(conn, target)
		}
	}
}

// A 5.x client turns to its next node if it gets a request while it is still connecting.
func TestAgentWaitsWhileItsClientConnects(t *testing.T) {
	eachClient(t, func(t *testing.T, version string) {
		nodes := startTwoNodes(t)
		var addrs []string
		var opens []func()
		for _, n := range nodes {
			addr, open := startStalledPort(t, n.addr)
			addrs = append(addrs, addr)
			opens = append(opens, open)
		}

		a := startApp(t, version)
		a.must("producer", strings.Join(addrs, ";"))
		for _, open := range opens {
			time.AfterFunc(time.Second/2, open)
		}
		a.followsOneOf(nodes)
	})
}
