package guardtest

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// badCaller is one way to misuse the port.
type badCaller struct {
	name  string
	conns int // how many the benchmark opens
	// act returns when its connection has ended.
	act func(net.Conn)
}

// stalls sends these bytes and no more.
func stalls(b []byte) func(net.Conn) {
	return func(c net.Conn) {
		if _, err := c.Write(b); err == nil {
			_, _ = c.Read(make([]byte, 1))
		}
	}
}

// deaf sends these bytes again and again, and reads nothing.
func deaf(b []byte) func(net.Conn) {
	return func(c net.Conn) {
		for {
			if _, err := c.Write(b); err != nil {
				return
			}
		}
	}
}

// floods is deaf, but takes the replies.
func floods(b []byte) func(net.Conn) {
	return func(c net.Conn) {
		go func() { _, _ = io.Copy(io.Discard, c) }()
		deaf(b)(c)
	}
}

func overTLS(act func(net.Conn)) func(net.Conn) {
	return func(c net.Conn) { act(tls.Client(c, &tls.Config{InsecureSkipVerify: true})) }
}

func times(n int, req *remoting.Frame) []byte { return bytes.Repeat(req.Append(nil), n) }

// badCallers expects a node that was given the tables of populate.
func badCallers() []badCaller {
	largest := withBody(bytes.Repeat([]byte(" "), remoting.DefaultMaxFrame-1<<10)).Append(nil)
	bloated := withBody([]byte(`{"filterServerList":[` + strings.Repeat("1,", 1<<20) + "1]}"))
	longHeader := lookup(strings.Repeat("t", remoting.MaxHeader-1<<10))
	halfSmall := append(prefix(4000, 2), make([]byte, 2000)...)
	return []badCaller{
		{"silent", 17_000, stalls(nil)},
		{"half-a-small-frame", 17_000, stalls(halfSmall)},
		{"claims-the-largest-frame", 17_000, stalls(largest[:8<<10])},
		{"nearly-the-largest-frame", 200, stalls(largest[:len(largest)-1])},
		{"largest-frames", 200, floods(largest)},
		{"long-headers", 1000, floods(times(1, longHeader))},
		{"inflating-bodies", 200, floods(times(1, withBody(inflatesTo(64<<20))))},
		{"bloating-bodies", 200, floods(times(1, bloated))},
		{"garbage", 200, stalls([]byte("garbage!"))},
		{"lookups", 200, floods(times(100, lookup("T")))},
		{"topic-lists", 200, floods(times(100, remoting.NewRequest(remoting.GetAllTopics)))},
		{"bad-writes", 1000, floods(times(100, remoting.NewRequest(remoting.PutKV)))},
		{"mixed-writes", 200, floods(bytes.Repeat(append(times(1, putKV("k", "v")), times(1, servertest.Broker("stranger", 0, 200).Heartbeat())...), 10))},
		{"unread-lookups", 4000, deaf(times(100, lookup("T")))},
		{"unread-values", 4000, deaf(times(100, remoting.NewRequest(remoting.GetKV, "namespace", "n", "key", "large")))},
		{"unread-topic-lists", 4000, deaf(times(100, remoting.NewRequest(remoting.GetAllTopics)))},
		{"half-a-handshake", 17_000, stalls(append([]byte{0x16, 3, 1, 0x40, 0}, make([]byte, 16_000)...))},
		{"half-a-frame-over-tls", 4000, overTLS(stalls(largest[:32<<10]))},
	}
}

// populate gives a node the tables that bad callers ask about, and returns its broker's connection.
func populate(node *servertest.Endpoint, topicCount int) *servertest.Conn {
	broker := node.Dial()
	broker.Register(brokerA, 1, append(topics(topicCount), "T")...)
	broker.Must(putKV("large", strings.Repeat("v", 60<<10)))
	return broker
}

// crowd is bad callers at work. Each connects again when it is closed.
type crowd struct {
	dialed atomic.Int64
	stop   func()
}

// gather starts share(caller) connections of each kind from one host, and returns once all have connected.
func gather(t testing.TB, addr string, callers []badCaller, share func(badCaller) int) *crowd {
	servertest.Check(t, dial(t, outsider, addr).Close())
	ctx, cancel := context.WithCancel(context.Background())
	var working, connected sync.WaitGroup
	c := &crowd{stop: func() { cancel(); working.Wait() }}
	t.Cleanup(c.stop)
	dialing := make(chan struct{}, 16) // more would overflow the port's backlog, which is the system's
	for _, caller := range callers {
		for range share(caller) {
			connected.Add(1)
			once := sync.OnceFunc(connected.Done)
			working.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
					dialing <- struct{}{}
					conn, err := dialer(outsider).DialContext(ctx, "tcp", addr)
					<-dialing
					if once(); err == nil {
						c.dialed.Add(1)
						_ = conn.(*net.TCPConn).SetLinger(0) // so that ports do not run out
						release := context.AfterFunc(ctx, func() { _ = conn.Close() })
						caller.act(conn)
						release()
						_ = conn.Close()
					}
				}
			})
		}
	}
	connected.Wait()
	return c
}

// No timeout of the node's ends within this test, so what is answered did not wait for a bad caller to go.
func TestBadCallersStopNobodyAndDoNotFloodTheLog(t *testing.T) {
	node := servertest.Run(t, "--frame-timeout", "1h")
	broker, began := populate(&node.Endpoint, 2000), time.Now()
	crowd := gather(t, node.Addr, badCallers(), func(badCaller) int { return 4 })

	names := topics(10_000)
	for round := range 3 {
		node.Dial().WantRoute("T", routeA)
		broker.Register(brokerA, int64(round), append(names, fmt.Sprint("new-", round))...)
		broker.Must(brokerA.Heartbeat())
		newcomer := node.Dial()
		newcomer.Register(servertest.Broker(fmt.Sprint("b", round), 0, 10+round), 1, names...)
		newcomer.WantRoute(fmt.Sprint("new-", round), routeA)
	}
	servertest.Eventually(t, func() error {
		if n, err := node.Metric(refusals("malformed")); err != nil || n < 100 {
			return fmt.Errorf("only %v callers were refused for garbage: %w", n, err)
		}
		return nil
	})
	crowd.stop()
	node.AwaitMetric("routelog_buffered_bytes", 0)
	node.AwaitMetric(`routelog_brokers{role="master"}`, 4)

	// Three lines for each of the seven causes that a caller can give, then one a minute.
	most := 1 + 7*(3+int(time.Since(began)/time.Minute))
	if warnings := strings.Count(node.Log.String(), `"level":"WARN"`); warnings > most {
		t.Errorf("%d warnings, want at most %d", warnings, most)
	}
}
