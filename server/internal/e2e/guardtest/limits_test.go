package guardtest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// patient leaves a node no timeout that could close a connection or free its memory within a test.
func patient(c *server.Config) { c.FrameTimeout, c.IdleTimeout = time.Hour, time.Hour }

func TestABadFrameClosesOnlyItsConnection(t *testing.T) {
	node := servertest.Start(t, patient)
	broker := node.Dial()
	broker.Register(brokerA, 1, "T", "U")
	events := len(node.Events())

	crowded := lookup("T")
	for i := range 128 {
		crowded.Fields.Set(fmt.Sprint(i), "")
	}
	for i, c := range []struct {
		sends []byte
		named string
	}{
		{prefix(64<<20+1, 2)[:4], "67108865 bytes is over the limit of 67108864 (--max-frame)"},
		{[]byte("PRI * HTTP/2.0\r\n\r\n"), "gRPC client"},
		{prefix(1<<20, 128<<10+1), "header size limit of 131072"},
		{withHeader(`{"code":105,"x":` + strings.Repeat("[", 32)), "nesting limit of 32"},
		{crowded.Append(nil), "limit of 128 fields"},
		{make([]byte, 4), "no room for a header"},
		{prefix(100, 200), "does not fit its frame"},
		{prefix(100, 7<<24), "neither JSON (0) nor binary (1)"},
		{withHeader(`{"code":"lookup"}`), "field code"},
		{withHeader(`{"code":105`), "ends at byte 11"},
		{append(prefix(12, 1<<24|4), "cut."...), "binary header"},
		{[]byte("PROXY TCP4 nonsense\r\n"), "bad PROXY header"},
	} {
		s := dial(t, fmt.Sprint("127.0.2.", i+1), node.Addr).send(c.sends)
		s.wantClosed()
		awaitLog(t, node.Log, s.port(), c.named)
		broker.WantRoute("T", routeA)
	}
	servertest.Equal(t, len(node.Events()), events)
	node.AwaitMetric(refusals("frame_size"), 1)
	node.AwaitMetric(refusals("malformed"), 11)
}

func TestARequestOverALimitIsToldWhichAndChangesNothing(t *testing.T) {
	node := servertest.Start(t)
	conn := node.Dial()
	conn.Register(brokerA, 1, "T", "U")
	before := digest(t, &node.Endpoint)

	long := strings.Repeat("n", remoting.MaxName+1)
	config := remoting.NewRequest(remoting.UpdateConfig)
	config.Body = bytes.Repeat([]byte("enableTopicList=false\n"), 3000)
	cases := []struct {
		req   *remoting.Frame
		named string
	}{
		{withBody(inflatesTo(64 << 20)), "inflated size limit of 67108864"},
		{withBody([]byte(`{"filterServerList":[` + strings.Repeat("1,", 1<<20) + "1]}")), "decoded size limit of 32 MiB"},
		{withBody([]byte(`{"x":` + strings.Repeat("[", 1<<20))), "nesting limit of 32"},
		{servertest.Broker(long, 0, 2).Register(servertest.Body(1, "T", "U")), "brokerName has 1025 bytes, over the name length limit"},
		{putKV(long, "v"), "key has 1025 bytes, over the name length limit"},
		{putKV("k", strings.Repeat("v", 64<<10+1)), "KV size limit of 65536"},
		{config, "config size limit of 65536"},
	}
	for _, c := range cases {
		servertest.WantReply(t, conn.Ask(c.req), remoting.SystemError, c.named)
	}
	servertest.Equal(t, digest(t, &node.Endpoint), before)
	servertest.Equal(t, len(node.Events("request.refused")), len(cases))

	// What is just within the limits is taken.
	conn.Register(servertest.Broker(long[1:], 0, 2), 1, "T", long[1:])
	conn.Must(putKV(long[1:], strings.Repeat("v", 64<<10)))
}

func TestABrokerAboveApachesFrameLimit(t *testing.T) {
	names := topics(70_000)
	req := brokerA.Register(servertest.Body(1, names...))
	if len(req.Body) <= 16<<20 {
		t.Fatalf("the body has only %d bytes", len(req.Body))
	}
	node := servertest.Start(t)
	node.Dial().Must(req)

	node.Config.MaxFrame = 16 << 20
	node.Restart()
	servertest.Equal(t, node.Topics, len(names))
	other := node.Dial()
	other.WantRoute(names[len(names)-1], routeA)

	s, frame := dial(t, "127.0.0.1", node.Addr), req.Append(nil)
	_, _ = s.Write(frame) // the node may hang up first
	s.wantClosed()
	awaitLog(t, node.Log, s.port(), fmt.Sprint(len(frame), " bytes"), "--max-frame")
	other.WantRoute(names[0], routeA)
}

func TestTheConnectionLimitSparesBrokersAndOtherHosts(t *testing.T) {
	node := servertest.Start(t, patient, func(c *server.Config) { c.MaxConnections = 10 })
	broker, client := dial(t, "127.0.0.2", node.Addr), dial(t, "127.0.0.3", node.Addr)
	broker.must(brokerA.Register(servertest.Body(1, "T", "U")))
	client.must(lookup("T"))
	for range 50 {
		dial(t, "127.0.0.2", node.Addr).must(lookup("T"))
	}
	node.AwaitMetric("routelog_connections", 10)
	node.AwaitMetric(refusals("connections"), 42)
	awaitLog(t, node.Log, "127.0.0.2", "limit of 10 connections (--max-connections)")
	broker.must(brokerA.Heartbeat())
	client.must(lookup("T"))
}

func TestTimeLimits(t *testing.T) {
	node := servertest.Start(t, func(c *server.Config) { c.FrameTimeout = 500 * time.Millisecond })
	client := node.Dial()
	client.Register(brokerA, 1, "T", "U")

	unfinished := dial(t, "127.0.0.2", node.Addr).send(lookup("T").Append(nil)[:20])
	handshake := dial(t, "127.0.0.3", node.Addr).send([]byte{0x16})
	deaf := dial(t, "127.0.0.4", node.Addr)
	for batch := bytes.Repeat(lookup("T").Append(nil), 1000); ; {
		if _, err := deaf.Write(batch); err != nil {
			break
		}
	}
	awaitLog(t, node.Log, unfinished.port(), "finish a frame within the time limit of 500ms (--frame-timeout)")
	awaitLog(t, node.Log, handshake.port(), "TLS handshake within the time limit of 500ms (--frame-timeout)")
	awaitLog(t, node.Log, deaf.port(), "replies unread for the time limit of 500ms (--frame-timeout)")
	unfinished.wantClosed()
	client.WantRoute("T", routeA)
	node.AwaitMetric("routelog_buffered_bytes", 0)
}

func TestAStalledFrameGivesWayAtTheLimitOfBufferedBytes(t *testing.T) {
	node := servertest.Start(t, patient)
	stalled := dial(t, "127.0.0.2", node.Addr).send(append(prefix(64<<20, 2), make([]byte, 8<<10)...))
	node.AwaitMetric("routelog_buffered_bytes", 64<<20)

	req := withBody(append([]byte("{}"), bytes.Repeat([]byte(" "), 10<<20)...))
	node.Dial().Must(req)
	stalled.wantClosed()
	awaitLog(t, node.Log, stalled.port(), "limit of 96 MiB of buffered bytes")
}

func TestProbesLeaveNoTrace(t *testing.T) {
	node := servertest.Run(t)
	descriptors := func() int {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", node.PID()))
		if err != nil {
			t.Skip("counting descriptors takes /proc")
		}
		return len(open)
	}
	messages := subscribe(t, node.NATSURL)
	broker := node.Dial()
	broker.Register(brokerA, 1, "T", "U")
	messages.until("route.U")
	events, open := len(node.Events()), descriptors()

	starts := []string{"", "PROXY UNKNOWN\r\n", "\r\n\r\n\x00\r\nQUIT\n\x20\x00\x00\x00", "\x16\x03\x01"}
	for i := range 1000 {
		s := dial(t, "127.0.0.1", node.Addr).send([]byte(starts[i%len(starts)]))
		if i%5 != 0 {
			servertest.Check(t, s.Conn.(*net.TCPConn).SetLinger(0))
		}
		servertest.Check(t, s.Close())
	}
	node.AwaitMetric("routelog_connections_accepted_total", 1001)
	node.AwaitMetric("routelog_connections", 1)
	servertest.Eventually(t, func() error {
		if now := descriptors(); now > open {
			return fmt.Errorf("%d descriptors are open, and %d were", now, open)
		}
		return nil
	})
	servertest.Equal(t, len(node.Events()), events)

	// The feed keeps its order, so whatever the probes caused would come before this.
	broker.Register(brokerA, 2, "V")
	for _, m := range messages.until("route.V") {
		if !strings.HasSuffix(m.Subject, ".route.V") && !strings.HasSuffix(m.Subject, ".change.broker.registered") {
			t.Errorf("a message on %s", m.Subject)
		}
	}
	node.Stop()
	for line := range strings.Lines(node.Log.String()) {
		if !strings.Contains(line, `"level":"INFO"`) && !strings.Contains(line, "--allow-brokers") {
			t.Errorf("logged %s", line)
		}
	}
}

type subscription struct {
	*nats.Subscription
	t testing.TB
}

// subscribe hears all that the node publishes.
func subscribe(t testing.TB, url string, options ...nats.Option) subscription {
	t.Helper()
	var nc *nats.Conn
	servertest.Eventually(t, func() (err error) { // NATS starts beside the node
		nc, err = nats.Connect(url, options...)
		return err
	})
	t.Cleanup(nc.Close)
	sub, err := nc.SubscribeSync("routelog.>")
	servertest.Check(t, err)
	servertest.Check(t, nc.FlushTimeout(servertest.Patience))
	return subscription{sub, t}
}

// until returns the messages up to one whose subject has the suffix.
func (s subscription) until(suffix string) (messages []*nats.Msg) {
	s.t.Helper()
	for {
		m, err := s.NextMsg(servertest.Patience)
		servertest.Check(s.t, err)
		if messages = append(messages, m); strings.HasSuffix(m.Subject, suffix) {
			return messages
		}
	}
}
