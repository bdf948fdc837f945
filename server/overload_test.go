package server_test

import (
	"encoding/binary"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// holdFrameMemory takes all the memory that the node has for large frames, until release is called. Two
// made-up brokers each begin a frame, and send it too slowly to finish but fast enough to keep their place.
func holdFrameMemory(t *testing.T, n *st.Node) (release func()) {
	const size, part = 48 << 20, 6 << 20
	stop := make(chan struct{})
	var holders sync.WaitGroup
	for i := range 2 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", n.Addr)
		st.Check(t, err)
		_, err = conn.Write(st.Broker(fmt.Sprint("holder-", i), 0, 900+i).Register(st.Body(1, "H", "I")).Append(nil))
		st.Check(t, err)
		_, err = remoting.ReadFrame(conn, 1<<20)
		st.Check(t, err)

		holders.Go(func() {
			defer conn.Close()
			_, err := conn.Write(binary.BigEndian.AppendUint64(nil, (size-4)<<32|2))
			for zeros := make([]byte, part); err == nil; {
				_, err = conn.Write(zeros)
				select {
				case <-stop:
					return
				case <-time.After(3 * time.Second):
				}
			}
		})
	}
	release = sync.OnceFunc(func() {
		close(stop)
		holders.Wait()
	})
	t.Cleanup(release)
	n.AwaitMetric("routelog_buffered_bytes", 2*size)
	return release
}

// The collapse: a rack's connections are reset, and its brokers register again all at once. Every broker's
// next registration then has to wait, with its heartbeats unread behind it. If those brokers expire, they
// reconnect and add to the crowd, until nobody is routed.
func TestAStormOfRegistrationsExpiresNobody(t *testing.T) {
	t.Parallel()
	const (
		brokerCount = 60
		reconnected = 20
		lease       = 4 * time.Second
	)
	n := st.Start(t)
	topics := make([]string, 100)
	for i := range topics {
		topics[i] = fmt.Sprint("topic-", i)
	}
	release := holdFrameMemory(t, n)

	var storm sync.WaitGroup
	for i := range brokerCount {
		b := st.Broker(fmt.Sprint("broker-", i), 0, i)
		b.Timeout = lease
		conn := n.Dial()
		conn.Register(b, 1, "T", "U")
		if i < reconnected {
			conn = n.Dial() // the node has not seen the old connection end, and the large frame comes first
		}
		storm.Go(func() {
			if _, err := conn.Call(st.Context(t), b.Register(st.Body(2, topics...))); err != nil {
				t.Errorf("%s: %v", b.Name, err)
			}
			if _, err := conn.Call(st.Context(t), b.Unregister()); err != nil {
				t.Errorf("%s: %v", b.Name, err)
			}
		})
	}

	// This broker really is silent. When it has expired, the others' leases would have run out too.
	silent := st.Broker("silent", 0, 800)
	silent.Timeout = lease
	n.Dial().Register(silent, 1, "S", "Z")
	n.Dial().AwaitRoute("S", "")
	release()
	storm.Wait()
	var expired []string
	for _, e := range logged[*event.Expired](&n.Endpoint) {
		expired = append(expired, e.Broker.Name)
	}
	st.Equal(t, expired, []string{silent.Name})
}

func TestAHeartbeatingBrokerIsNotClosedForRoom(t *testing.T) {
	t.Parallel()
	n := st.Start(t, func(c *server.Config) { c.MaxConnections = 4 })
	n.Dial().Register(masterA, 1, "T", "U")
	n.Restart()
	broker := n.Dial()
	broker.Must(masterA.Heartbeat())
	for range 20 {
		n.Dial().WantRoute("T", onlyA)
	}
	broker.Must(masterA.Heartbeat())
}

func TestABrokerThatBreaksALimitKeepsItsRoutes(t *testing.T) {
	t.Parallel()
	n := st.Start(t, func(c *server.Config) { c.MaxFrame = 2 << 10 })
	broker := n.Dial()
	broker.Register(masterA, 1, "T", "U")
	tooLarge := masterA.Heartbeat()
	tooLarge.Body = make([]byte, 2<<10)
	if _, err := broker.Call(st.Context(t), tooLarge); err == nil {
		t.Fatal("the frame was taken")
	}
	st.Equal(t, len(awaitClose(t, n).Kept), 1)
	n.Dial().WantRoute("T", onlyA)
}

// awaitClose returns the first close of a broker's connection.
func awaitClose(t *testing.T, n *st.Node) *event.Closed {
	t.Helper()
	var closes []*event.Closed
	st.Eventually(t, func() error {
		closes = logged[*event.Closed](&n.Endpoint)
		if len(closes) == 0 {
			return fmt.Errorf("no %s is recorded", event.ChannelClosed)
		}
		return nil
	})
	return closes[0]
}
