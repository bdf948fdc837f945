package guardtest

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// The broker that most tests have, and the route that it gives its topics.
var brokerA = servertest.Broker("a", 0, 1)

const routeA = "a q4 p6 0=127.0.1.1"

// socket is a connection that sends whatever bytes a test likes.
type socket struct {
	net.Conn
	t testing.TB
}

// dial connects from a loopback address of the test's choice.
func dial(t testing.TB, from, addr string) socket {
	t.Helper()
	conn, err := dialer(from).DialContext(servertest.Context(t), "tcp", addr)
	if errors.Is(err, syscall.EADDRNOTAVAIL) && from != "127.0.0.1" {
		t.Skipf("this system has no loopback address %s", from)
	}
	servertest.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	servertest.Check(t, conn.SetDeadline(time.Now().Add(servertest.Patience)))
	return socket{conn, t}
}

func dialer(from string) *net.Dialer {
	return &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
}

func (s socket) send(b []byte) socket {
	s.t.Helper()
	_, err := s.Write(b)
	servertest.Check(s.t, err)
	return s
}

func (s socket) ask(req *remoting.Frame) *remoting.Frame {
	s.t.Helper()
	reply, err := remoting.ReadFrame(s.send(req.Append(nil)), remoting.DefaultMaxFrame)
	servertest.Check(s.t, err)
	return reply
}

func (s socket) must(req *remoting.Frame) *remoting.Frame {
	s.t.Helper()
	reply := s.ask(req)
	servertest.Check(s.t, reply.Err())
	return reply
}

// wantClosed checks that the node closes the connection without a reply.
func (s socket) wantClosed() {
	s.t.Helper()
	if n, err := io.Copy(io.Discard, s); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatalf("want a close, got %d bytes and %v", n, err)
	}
}

func (s socket) port() string { return s.LocalAddr().String() }

func lookup(topic string) *remoting.Frame {
	return remoting.NewRequest(remoting.GetRoute, "topic", topic)
}

func putKV(key, value string) *remoting.Frame {
	return remoting.NewRequest(remoting.PutKV, "namespace", "n", "key", key, "value", value)
}

// prefix is the start of a frame that claims these sizes.
func prefix(frame, header int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(frame-4)), uint32(header))
}

func withHeader(header string) []byte {
	return append(prefix(remoting.PrefixSize+len(header), len(header)), header...)
}

// withBody is a registration from a broker that no test has, with any body.
func withBody(body []byte) *remoting.Frame {
	req := servertest.Broker("stranger", 0, 200).Register(&remoting.Registration{})
	req.Body = body
	req.Fields.Set("bodyCrc32", "0")
	return req
}

// inflatesTo returns a small, well-formed compressed body that inflates to more than size bytes.
func inflatesTo(size int) []byte {
	var body bytes.Buffer
	w := zlib.NewWriter(&body)
	_, _ = w.Write([]byte("\x00\x00\x00\x02{}" + "\x00\x00\x00\x00" + "\x00\x00\x00\x02[]" + "\x00\x00\x00\x00"))
	_, _ = w.Write(make([]byte, size))
	_ = w.Close()
	return body.Bytes()
}

// topics returns n names of a usual length.
func topics(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%%RETRY%%order-fulfilment-events-consumer-group-%06d", i)
	}
	return names
}

func hasAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// awaitLog waits for a line that has all the parts.
func awaitLog(t testing.TB, log *servertest.Buffer, parts ...string) {
	t.Helper()
	servertest.Eventually(t, func() error {
		for line := range strings.Lines(log.String()) {
			if hasAll(line, parts) {
				return nil
			}
		}
		return fmt.Errorf("no line of the log has %q", parts)
	})
}

func digest(t testing.TB, node *servertest.Endpoint) string {
	t.Helper()
	state, err := node.History().State(servertest.Context(t), "", history.Page{Limit: 1})
	servertest.Check(t, err)
	return fmt.Sprint(state.Digest)
}

func refusals(cause string) string {
	return `routelog_connection_refusals_total{cause="` + cause + `"}`
}

func jsonOf[T any](t testing.TB, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	servertest.Check(t, err)
	return string(text)
}
