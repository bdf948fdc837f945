package probe

import (
	"bufio"
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
)

// listen starts a broker that gives one reply to each request, or hangs up if answer is nil.
func listen(t *testing.T, answer func(*remoting.Frame) remoting.Frame) (port string, connections *atomic.Int64) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	connections = new(atomic.Int64)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			connections.Add(1)
			in := bufio.NewReader(conn)
			for req, err := remoting.ReadFrame(in, 1<<20); err == nil && answer != nil; req, err = remoting.ReadFrame(in, 1<<20) {
				reply := answer(req)
				_, _ = conn.Write(reply.Append(nil)) // the worker sees a failure
			}
			_ = conn.Close()
		}
	}()
	_, port, _ = net.SplitHostPort(l.Addr().String())
	return port, connections
}

func noSend() *remoting.Frame { return nil }

func replying(code remoting.Code) func(*remoting.Frame) remoting.Frame {
	return func(req *remoting.Frame) remoting.Frame { return req.Reply(code) }
}

func TestOnlyAllowedHostsAreDialled(t *testing.T) {
	for _, c := range []struct {
		host, from, networks string
		allowed              bool
	}{
		{host: "127.0.0.1", from: "127.0.0.1", allowed: true},
		{host: "127.0.0.1", from: "::ffff:127.0.0.1", allowed: true},
		{host: "localhost", from: "127.0.0.1", allowed: true},
		{host: "127.0.0.1", from: "127.0.0.2", networks: "127.0.0.0/30", allowed: true},
		{host: "127.0.0.1", from: "127.0.0.2"},
		{host: "localhost", from: "127.0.0.2"},
		{host: "::ffff:127.0.0.1", from: "127.0.0.2"},
		{host: "127.0.0.1", from: "127.0.0.2", networks: "127.0.1.0/24"},
	} {
		port, connections := listen(t, replying(remoting.SystemError))
		networks, err := access.ParseNetworks([]string{c.networks})
		if err != nil {
			t.Fatal(err)
		}
		w := &worker{addr: c.host + ":" + port, from: c.from, networks: networks, interval: time.Minute, realSend: noSend}
		o := w.probe(t.Context())
		w.disconnect()
		if c.allowed != (o == outcome{}) || !c.allowed && (o.reason != Forbidden || connections.Load() > 0) {
			t.Errorf("%+v: %+v after %d connections", c, o, connections.Load())
		}
	}
}

func TestWhatEachAnswerMeans(t *testing.T) {
	denying := func(codes ...remoting.Code) func(*remoting.Frame) remoting.Frame {
		return func(req *remoting.Frame) remoting.Frame {
			reply := req.Reply(remoting.Success)
			for _, code := range codes {
				if req.Code == code {
					reply.Code = remoting.SystemError
					reply.Remark = "org.apache.rocketmq.acl.common.AclException: No default permission " + strings.Repeat("x", 1000)
				}
			}
			return reply
		}
	}
	for name, c := range map[string]struct {
		answer func(*remoting.Frame) remoting.Frame
		good   bool
		reason Reason
		light  bool
	}{
		"4.x":                  {answer: replying(remoting.SystemError), good: true},
		"ACL 2.0":              {answer: replying(remoting.NoPermission), good: true},
		"busy":                 {answer: replying(remoting.Busy)},
		"ACL 1.0 with a key":   {answer: denying(310), good: true, light: true},
		"ACL 1.0 without one":  {answer: denying(310, 46), reason: Denied},
		"TLS that is enforced": {reason: HangsUp},
	} {
		port, _ := listen(t, c.answer)
		w := &worker{addr: "127.0.0.1:" + port, from: "127.0.0.1", interval: time.Minute, realSend: noSend}
		o := w.probe(t.Context())
		w.disconnect()
		if (o.cause == "") != c.good || o.reason != c.reason || w.light != c.light || len(o.cause) > maxDetail {
			t.Errorf("%s: %+v, light %v", name, o, w.light)
		}
	}
}

func TestAHealthyMasterKeepsOneConnection(t *testing.T) {
	port, connections := listen(t, replying(remoting.SystemError))
	w := &worker{addr: "127.0.0.1:" + port, from: "127.0.0.1", interval: time.Minute, realSend: noSend}
	defer w.disconnect()
	for range 20 {
		if o := w.probe(context.Background()); o.cause != "" {
			t.Fatal(o)
		}
	}
	if connections.Load() != 1 {
		t.Errorf("%d connections", connections.Load())
	}
}

func TestAnOldBrokerGetsFewSendsUnlessItIsBusy(t *testing.T) {
	var sends atomic.Int64
	var stuck atomic.Bool
	port, _ := listen(t, func(req *remoting.Frame) remoting.Frame {
		if req.Code != sendProbe.Code {
			return req.Reply(remoting.Success)
		}
		sends.Add(1)
		if stuck.Load() {
			return req.Reply(remoting.Busy)
		}
		return req.Reply(remoting.NoTopic)
	})
	w := &worker{addr: "127.0.0.1:" + port, from: "127.0.0.1", interval: time.Minute, realSend: noSend}
	defer w.disconnect()
	for range 2 * (1 + quietTurnsPerSend) {
		if o := w.probe(t.Context()); o.cause != "" {
			t.Fatal(o)
		}
	}
	if sends.Load() != 2 {
		t.Errorf("%d sends", sends.Load())
	}

	stuck.Store(true)
	for range 5 {
		if o := w.probe(t.Context()); !o.busy {
			t.Fatalf("a stuck disk gave %+v", o)
		}
	}
}

func TestWhatEachAnswerToARealSendMeans(t *testing.T) {
	for _, c := range []struct {
		code   remoting.Code
		remark string
		fails  bool
		fault  event.SendFault
	}{
		{code: remoting.NoPermission},
		{code: remoting.NoTopic},
		{code: slaveNotAvailable},
		{code: remoting.SystemError, remark: "a hook does not know this producer"},
		{code: remoting.SystemError, remark: "[PC_SYNCHRONIZED]broker busy", fails: true},
		{code: remoting.SystemError, remark: "create mapped file failed", fails: true, fault: event.FaultStore},
		{code: remoting.SystemError, remark: "in-sync replicas not enough", fails: true, fault: event.FaultSlave},
	} {
		port, _ := listen(t, func(req *remoting.Frame) remoting.Frame {
			reply := req.Reply(c.code)
			reply.Remark = c.remark
			return reply
		})
		w := &worker{addr: "127.0.0.1:" + port, from: "127.0.0.1", interval: time.Minute}
		w.realSend = func() *remoting.Frame { return newSend("a", 0) }
		o := w.probe(t.Context())
		w.disconnect()
		if (o.cause != "") != c.fails || o.fault != c.fault || c.fails && !strings.Contains(o.cause, c.remark) {
			t.Errorf("%+v: got %+v", c, o)
		}
	}
}

func TestAFaultThatIsNamedLateIsReported(t *testing.T) {
	gaveUp := make(chan struct{})
	port, _ := listen(t, func(req *remoting.Frame) remoting.Frame {
		<-gaveUp
		return req.Reply(flushDiskTimeout)
	})
	late := make(chan outcome)
	w := &worker{addr: "127.0.0.1:" + port, from: "127.0.0.1", interval: time.Minute}
	w.realSend = func() *remoting.Frame { return newSend("a", 0) }
	w.report = func(o outcome) { late <- o }
	defer w.disconnect()
	if o := w.connect(t.Context()); o.cause != "" {
		t.Fatal(o)
	}

	w.interval = 100 * time.Millisecond
	o := w.probe(t.Context())
	close(gaveUp)
	if o.cause != causeSilent {
		t.Fatalf("got %+v", o)
	}
	if o := <-late; o.fault != event.FaultFlush {
		t.Errorf("got %+v", o)
	}
}
