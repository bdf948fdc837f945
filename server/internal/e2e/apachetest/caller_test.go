//go:build apache && unix

package apachetest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wiretest"
)

// caller is one connection to a NameServer. Any trouble with the connection fails the test.
type caller struct {
	*servertest.Conn
	t *testing.T
}

func dial(t *testing.T, addr string) *caller {
	t.Helper()
	return &caller{Conn: servertest.Dial(t, addr, remoting.Options{}), t: t}
}

func (c *caller) ask(code remoting.Code, fields ...string) *remoting.Frame {
	c.t.Helper()
	return c.Ask(remoting.NewRequest(code, fields...))
}

func (c *caller) configure(properties string) *remoting.Frame {
	c.t.Helper()
	return c.Ask(&remoting.Frame{Code: remoting.UpdateConfig, Body: []byte(properties)})
}

func (c *caller) clusterInfo() *remoting.ClusterInfo {
	c.t.Helper()
	info, err := c.ClusterInfo(c.t.Context())
	servertest.Check(c.t, err)
	return info
}

// route is empty for a topic that has none.
func (c *caller) route(topic string) *remoting.Route {
	c.t.Helper()
	route, err := c.Route(c.t.Context(), topic)
	if refusal := new(remoting.ReplyError); errors.As(err, &refusal) && refusal.Code == remoting.NoTopic {
		return new(remoting.Route)
	}
	servertest.Check(c.t, err)
	return route
}

// gone returns an error while a group lists the address. Unlike the cluster table, which Apache's
// NameServer reads without its lock, this shows a removal only once all of it is done.
func (c *caller) gone(group, addr string) error {
	reply := c.ask(remoting.GetMemberGroup, "clusterName", "any", "brokerName", group)
	if contains(string(reply.Body), `"`+addr+`"`) == nil {
		return fmt.Errorf("%s is still in %s", addr, reply.Body)
	}
	return reply.Err()
}

// awaitRoute waits until the topic's route lists all of the addresses and no others.
func (c *caller) awaitRoute(topic string, addrs ...string) {
	c.t.Helper()
	eventually(c.t, func() error {
		var got []string
		for _, group := range c.route(topic).BrokerDatas {
			for _, addr := range group.Addrs {
				got = append(got, addr)
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(addrs))) {
			return fmt.Errorf("%s is routed to %v, want %v", topic, got, addrs)
		}
		return nil
	})
}

// tap listens on loopback, and keeps the frames that it is sent.
type tap struct {
	addr   string
	cut    atomic.Bool  // refuse new connections
	opened atomic.Int32 // how many connections it has taken
	mu     sync.Mutex   // guards frames
	frames []*remoting.Frame
}

// startTap passes each connection on to target, unless that is empty.
func startTap(t *testing.T, target string) *tap {
	t.Helper()
	p := new(tap)
	p.addr = wiretest.Serve(t, "127.0.0.1:0", func(conn net.Conn) { p.serve(conn, target) })
	return p
}

func (p *tap) serve(conn net.Conn, target string) {
	if p.cut.Load() {
		return
	}
	p.opened.Add(1)
	var from io.Reader = conn
	if target != "" {
		onward, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer onward.Close()
		go func() {
			_, _ = io.Copy(conn, onward) // until either side hangs up
			conn.Close()
		}()
		from = io.TeeReader(conn, onward)
	}
	for {
		frame, err := remoting.ReadFrame(from, remoting.DefaultMaxFrame)
		if err != nil {
			return
		}
		p.mu.Lock()
		p.frames = append(p.frames, frame)
		p.mu.Unlock()
	}
}

// seen returns the frames with a code, oldest first.
func (p *tap) seen(code remoting.Code) []*remoting.Frame {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.frames), func(f *remoting.Frame) bool { return f.Code != code })
}

// await waits for a frame with a code that match accepts.
func (p *tap) await(t *testing.T, code remoting.Code, match func(*remoting.Frame) bool) {
	t.Helper()
	eventually(t, func() error {
		if frames := p.seen(code); !slices.ContainsFunc(frames, match) {
			return fmt.Errorf("none of %d frames with code %d is the one awaited", len(frames), code)
		}
		return nil
	})
}

// awaitMore waits for n further frames with a code.
func (p *tap) awaitMore(t *testing.T, code remoting.Code, n int) {
	t.Helper()
	want := len(p.seen(code)) + n
	p.await(t, code, func(*remoting.Frame) bool { return len(p.seen(code)) >= want })
}
