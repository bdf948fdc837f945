package feed_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/servertest"
)

// relay returns an address that leads to a node's NATS server. What the server sends goes through pass.
func relay(t *testing.T, n *servertest.Node, pass func(client, server net.Conn)) string {
	l, err := net.Listen("tcp", servertest.AnyPort())
	servertest.Check(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			if server, err := net.Dial("tcp", n.Config.NATS.Listen); err == nil {
				go func() { _, _ = io.Copy(server, client); server.Close() }()
				go func() { pass(client, server); client.Close() }()
			}
		}
	}()
	return l.Addr().String()
}

// The NATS client closes for good at most errors that a server sends.
func TestWatchOutlivesAServersError(t *testing.T) {
	t.Parallel()
	n, servers := start(t, "n1", ""), make(chan net.Conn, 100)
	m := Watch(t, feed.Options{URL: relay(t, n, func(client, server net.Conn) {
		servers <- server
		_, _ = io.Copy(client, server)
		fmt.Fprint(client, "-ERR 'Maximum Payload Violation'\r\n")
	})}, nil)
	(<-servers).Close()
	join(n, "a", "orders", "refunds")
	m.Tells("whole", "+orders +refunds")
}

func TestWatchOutlastsAServerThatRestartsAsItConnects(t *testing.T) {
	t.Parallel()
	n := start(t, "n1", "")
	join(n, "a", "orders", "refunds")
	Settle(t, &n.Endpoint)
	var connections atomic.Int32
	url := relay(t, n, func(client, server net.Conn) {
		switch connections.Add(1) {
		case 1: // a reset
			_ = client.(*net.TCPConn).SetLinger(0)
		case 2: // a close
		case 3: // a close after the greeting
			greeting, _ := bufio.NewReader(server).ReadString('\n')
			fmt.Fprint(client, greeting)
		default:
			_, _ = io.Copy(client, server)
		}
	})
	Watch(t, feed.Options{URL: url, Patience: servertest.Patience}, nil).Tells("whole +orders +refunds")
}

func TestWatchGivesUpOnAServerThatAlwaysDropsIt(t *testing.T) {
	t.Parallel()
	url := relay(t, start(t, "n1", ""), func(_, _ net.Conn) {})
	err := feed.Watch(servertest.Context(t), feed.Options{URL: url, Patience: 300 * time.Millisecond}, nil)
	if !strings.HasPrefix(fmt.Sprint(err), "connect to NATS at nats://"+url) {
		t.Errorf("got %v", err)
	}
}

func TestWatchGetsALargeChangeOverASlowLink(t *testing.T) {
	t.Parallel()
	n := start(t, "n1", "")
	m := Watch(t, feed.Options{Topics: []string{"orders"}, URL: relay(t, n, func(client, server net.Conn) {
		for buf := make([]byte, 8<<10); ; time.Sleep(50 * time.Millisecond) {
			size, err := server.Read(buf)
			if _, _ = client.Write(buf[:size]); err != nil {
				return
			}
		}
	})}, nil)
	join(n, "a", append(Names(strings.Repeat("x", 200), 1000), "orders")...) // a second and a third on this link
	m.Tells("whole", "+orders")
}
