//go:build unix

package guardtest

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestSIGTERMAnswersEveryCallThatWasSent(t *testing.T) {
	t.Parallel()
	const callers, callsEach = 8, 200
	node := servertest.Run(t, "--no-nats")
	node.Dial().Register(brokerA, 1, "orders", "refunds")
	var sockets []socket
	for range callers {
		s := dial(t, "127.0.0.1", node.Addr)
		s.must(lookup("orders"))
		sockets = append(sockets, s)
	}

	// The node stands still, so that the signal finds all these calls unanswered.
	node.Freeze()
	for i, s := range sockets {
		var calls []byte
		for j := range callsEach / 2 {
			calls = lookup("orders").Append(calls)
			calls = putKV(fmt.Sprint(i, "-", j), "v").Append(calls)
		}
		s.send(calls)
	}
	node.Signal(syscall.SIGTERM)
	node.Signal(syscall.SIGCONT)

	for _, s := range sockets {
		for range callsEach {
			reply, err := remoting.ReadFrame(s, remoting.DefaultMaxFrame)
			servertest.Check(t, err)
			servertest.Check(t, reply.Err())
		}
	}
	for _, s := range sockets {
		if _, err := s.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("after the replies came %v, want a clean close", err)
		}
		_ = s.Close()
	}
	servertest.Equal(t, node.Wait(), 0)
	node.Start()
	node.Dial().WantRoute("orders", routeA)
	servertest.Equal(t, len(node.Events("kv.put")), callers*callsEach/2)
}
