package remoting

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// piped returns a client and the other end of its connection.
func piped(t *testing.T, options Options) (*Client, net.Conn) {
	near, far := net.Pipe()
	c := NewClient(near, options)
	t.Cleanup(func() { _ = c.Close() })
	return c, far
}

func answer(conn net.Conn, req *Frame, code Code, remark string) {
	reply := req.Reply(code)
	reply.Remark = remark
	_, _ = conn.Write(reply.Append(nil))
}

func TestRepliesFindTheirCallsInAnyOrder(t *testing.T) {
	const calls = 20
	c, server := piped(t, Options{Binary: true, AccessKey: "user", Secret: "secret"})
	var wg sync.WaitGroup
	for i := range calls {
		wg.Go(func() {
			req := NewRequest(GetRoute, "topic", fmt.Sprint(i))
			equal(t, must(c.Do(t.Context(), req)).Remark, fmt.Sprint(i))
			equal(t, req, NewRequest(GetRoute, "topic", fmt.Sprint(i)))
		})
	}
	var requests []*Frame
	for range calls {
		requests = append([]*Frame{must(ReadFrame(server, DefaultMaxFrame))}, requests...)
	}
	for _, req := range requests {
		equal(t, req.Binary && req.SignedWith("secret"), true)
		must(server.Write(req.Append(nil))) // a request with the same opaque is no reply
		answer(server, req, Success, req.Fields.Get("topic"))
	}
	wg.Wait()
}

func TestReplyBeforeACloseIsDelivered(t *testing.T) {
	c, server := piped(t, Options{})
	go func() {
		answer(server, must(ReadFrame(server, DefaultMaxFrame)), NoTopic, "none")
		_ = server.Close()
	}()
	_, err := c.Route(t.Context(), "t")
	refusal, _ := errors.AsType[*ReplyError](err)
	equal(t, refusal, &ReplyError{NoTopic, "none"})
	<-c.Done()
	_, err = c.Route(t.Context(), "t")
	wantError(t, err, "request 105", "the connection ended")
}

func TestCallsEndWithTheirContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := piped(t, Options{})
		timeOut := func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if _, err := c.Call(ctx, NewRequest(GetClusterInfo)); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		}
		go func() { must(ReadFrame(server, DefaultMaxFrame)) }()
		timeOut() // unanswered, which leaves the connection usable
		go func() { equal(t, must(ReadFrame(server, DefaultMaxFrame)).OneWay(), true) }()
		if err := c.Send(t.Context(), NewRequest(BrokerHeartbeat)); err != nil {
			t.Fatal(err)
		}
		timeOut() // unread, which does not
		<-c.Done()
	})
}

func TestSignatureVariants(t *testing.T) {
	signed := func(after ...string) *Frame {
		f := NewRequest(GetRoute, "topic", "orders")
		f.Body = []byte("body")
		f.Sign("user", "secret")
		for _, field := range NewRequest(0, after...).Fields {
			f.Fields.Set(field.Key, field.Value)
		}
		return f
	}
	equal(t, signed().SignedWith("secret"), true)
	equal(t, signed("SecurityToken", "t").SignedWith("secret"), true)
	equal(t, signed("__ZONE_MODE", "true", "__ZONE_NAME", "z").SignedWith("secret"), true)
	equal(t, signed("SecurityToken", "t", "__ZONE_NAME", "z").SignedWith("secret"), true)
	equal(t, signed("topic", "refunds").SignedWith("secret"), false)
	equal(t, signed("clusterName", "c").SignedWith("secret"), false)
	equal(t, signed("Signature", "").SignedWith("secret"), false)
	changed := signed()
	changed.Body = []byte("bodY")
	equal(t, changed.SignedWith("secret"), false)

	all := signed("SecurityToken", "t", "__ZONE_NAME", "z")
	all.Sign("user", "secret")
	equal(t, all.SignedWith("secret"), true)
}
